/* The .eh_frame and .debug_frame of a guest's modules, read through libdw. */
#ifndef WK_WALKERS_CFI_TABLES_H
#define WK_WALKERS_CFI_TABLES_H

#include "../common/cache.h"
#include "rule.h"

/* All zeros is an empty set; a module's tables are opened when first needed. */
struct wk_cfi_tables {
    struct wk_cfi_module *modules;
    struct wk_cache memory;
    const struct wk_cfi_rule *newest; /* holds for [newest_start, newest_end) */
    uint64_t newest_start;
    uint64_t newest_end;
};

/* NULL if no readable entry covers the address. The rule lasts until the tables are cleared. Each
 * call may allocate, so a walker keeps the result. */
const struct wk_cfi_rule *wk_cfi_rule_at(struct wk_cfi_tables *tables, struct wk_snapshot *snapshot,
                                         uint64_t address);
bool wk_cfi_has_entry(struct wk_cfi_tables *tables, struct wk_snapshot *snapshot, uint64_t address);
void wk_cfi_tables_clear(struct wk_cfi_tables *tables);

#endif
