/* Runs the call frame instructions of one FDE (DWARF 5, section 6.4.2). */
#ifndef WK_TABLES_DWARF_ROWS_H
#define WK_TABLES_DWARF_ROWS_H

#include "tables/reader.h"

/* An FDE, with what its CIE says. */
struct wk_fde {
    uint64_t start;
    uint64_t end;
    struct wk_section initial_instructions;
    struct wk_section instructions;
    uint64_t code_alignment;
    int64_t data_alignment;
    int32_t return_column;
    uint8_t address_encoding;
    bool has_lsda;
    uint8_t lsda_encoding;
    struct wk_section augmentation;
    bool signal_frame;
    bool uses_b_key;
};

struct wk_dwarf_row {
    uint64_t end; /* it starts where the row before it ends */
    struct wk_rule rule;
};

struct wk_dwarf_rows {
    uint64_t start;
    WK_ARRAY(struct wk_dwarf_row) rows;
};

/* The rows stop short at an instruction that is malformed. The table owns the result. */
struct wk_dwarf_rows *wk_dwarf_rows_of(struct wk_table *table, const struct wk_target *target,
                                       const struct wk_fde *fde);

#endif
