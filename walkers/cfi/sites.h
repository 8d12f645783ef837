/* Rules by address, each with a compact form if it has one.
 *
 * Nearly every rule takes the CFA from sp or a callee-saved register, and loads the rest from
 * beside it. Such a rule works on the wk_frame itself, with no other state. */
#ifndef WK_WALKERS_CFI_SITES_H
#define WK_WALKERS_CFI_SITES_H

#include "tables.h"

enum wk_cfi_form {
    WK_CFI_COMPACT,
    WK_CFI_COMPACT_LEAF,     /* with the return address still in the link register */
    WK_CFI_COMPACT_SAVED_SP, /* with sp loaded too, as on s390x */
    WK_CFI_OUTERMOST,        /* no entry, or an undefined return address */
    WK_CFI_GENERAL,
};

struct wk_cfi_site {
    uint64_t address;
    /* Guesses from the last walk that came by, which are never NULL. */
    struct wk_cfi_site *caller;
    struct wk_cfi_site *successor; /* where the walk after it started */

    /* The caller's sp is the wk_frame's field at byte `base_field`, plus `sp_offset`. All that the
     * rule loads is in the `span` bytes at `lowest` from there. */
    int32_t sp_offset;
    int32_t lowest;
    uint32_t loads; /* bit i: saved[i] is at slots[i] */
    uint16_t span;
    uint8_t form; /* enum wk_cfi_form */
    uint8_t base_field;
    uint16_t return_slot;
    uint16_t sp_slot; /* for WK_CFI_COMPACT_SAVED_SP */
    uint16_t slots[WK_MAX_SAVED];

    const struct wk_cfi_rule *rule;
};

/* All zeros is an empty set. */
struct wk_cfi_sites {
    struct wk_cache cache;
    struct wk_cfi_tables tables;
    struct wk_cfi_site *last_start;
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
