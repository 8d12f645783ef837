/* Rules by address, each with a compact form if it has one.
 *
 * Nearly every rule takes the CFA from sp or a callee-saved register, and loads the rest from
 * beside it. Such a rule works on the wk_frame itself, with no other state. */
#ifndef WK_WALKERS_CFI_SITES_H
#define WK_WALKERS_CFI_SITES_H

#include "tables.h"

enum wk_cfi_form {
    WK_CFI_COMPACT,
    WK_CFI_COMPACT_LEAF, /* with the return address still in the link register */
    WK_CFI_OUTERMOST,    /* no entry, or an undefined return address */
    WK_CFI_GENERAL,
};

/* Fields are byte offsets in a wk_frame. Offsets count from the caller's sp. */
struct wk_cfi_load {
    uint32_t field;
    int32_t offset;
};

struct wk_cfi_site {
    uint64_t address;
    struct wk_cfi_site *caller; /* where the last walk went from here; never NULL */
    const struct wk_cfi_rule *rule;
    enum wk_cfi_form form;
    uint32_t base_field; /* the caller's sp is this field plus sp_offset */
    int32_t sp_offset;
    int32_t return_offset;
    uint32_t load_count;
    struct wk_cfi_load loads[];
};

/* All zeros is an empty set. */
struct wk_cfi_sites {
    struct wk_cache cache;
    struct wk_cfi_tables tables;
};

/* NULL if the address is not code: junk from a bad walk would make the cache grow for ever. */
struct wk_cfi_site *wk_cfi_add_site(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                    uint64_t address);
void wk_cfi_sites_clear(struct wk_cfi_sites *sites);

static inline struct wk_cfi_site *wk_cfi_site_at(struct wk_cfi_sites *sites,
                                                 struct wk_snapshot *snapshot, uint64_t address)
{
    struct wk_cfi_site *site = wk_cache_get(&sites->cache, address);
    return site ? site : wk_cfi_add_site(sites, snapshot, address);
}

#endif
