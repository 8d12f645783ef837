/* Windows' function tables: rows in .pdata, which lead to unwind codes in .xdata. */
#ifndef WK_TABLES_PDATA_H
#define WK_TABLES_PDATA_H

#include "tables/cursor.h"
#include "tables/draft.h"

#define WK_PDATA_X64_ROW 12
#define WK_PDATA_ARM64_ROW 8

enum wk_pdata_result {
    WK_PDATA_DRAFTED,
    WK_PDATA_NO_ENTRY,
    WK_PDATA_MALFORMED, /* or it has a code that no rule can stand for */
};

/* The last row that starts at or below `offset`; empty if there is none. */
struct wk_section wk_pdata_row(const struct wk_module *module, uint32_t row_size, uint64_t offset);

/* What a row, and the .xdata that it may point at, say of the code as a whole. */
struct wk_pdata_outline {
    uint64_t size;
    bool is_fragment;      /* it has no prologue of its own, or goes on from another's */
    uint64_t handler_data; /* its address; 0 if there is no exception handler */
};
struct wk_pdata_outline wk_pdata_outline_x64(struct wk_section row, struct wk_section info);
struct wk_pdata_outline wk_pdata_outline_arm64(struct wk_section row, struct wk_section info);

/* `offset` counts from the module's base. */
enum wk_pdata_result wk_pdata_draft_x64(struct wk_snapshot *snapshot,
                                        const struct wk_module *module, uint64_t offset,
                                        struct wk_draft *draft);
enum wk_pdata_result wk_pdata_draft_arm64(struct wk_snapshot *snapshot,
                                          const struct wk_module *module, uint64_t offset,
                                          struct wk_draft *draft);

#endif
