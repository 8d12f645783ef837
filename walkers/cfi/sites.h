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

enum wk_cfi_trait {
    WK_CFI_FROM_FP = 1 << WK_MAX_SAVED,
    WK_CFI_LOADS_FP = 2 << WK_MAX_SAVED,
};

/* All that a compact rule loads lies within this many bytes. */
#define WK_CFI_MAX_SPAN 255

struct wk_cfi_site {
    uint64_t return_address; /* that which leads here: the site's address plus one */
    /* Guesses from the last walk that came by, which are never NULL. */
    struct wk_cfi_site *caller;
    struct wk_cfi_site *successor; /* where the walk after it started */

    /* `slots_offset` for a WK_CFI_COMPACT rule that counts from sp or fp. For any other it leads
     * far outside the stack, so that one test of bounds finds them all. */
    uint64_t quick_offset;
    uint64_t sp_above_slots; /* the caller's sp; above zero unless the rule is a leaf's */
    uint32_t traits;         /* enum wk_cfi_trait, and bit i if saved[i] is at slots[i] */
    uint8_t return_slot;     /* slots are byte offsets from the lowest */
    uint8_t fp_slot;
    uint8_t slots[WK_MAX_SAVED];

    uint8_t sp_slot;
    uint8_t span;
    uint8_t form;       /* enum wk_cfi_form */
    uint8_t base_field; /* the byte offset in a wk_frame of the register that the CFA counts from */
    uint64_t slots_offset; /* from that register to the lowest slot */
    const struct wk_cfi_rule *rule;
};

/* All zeros is an empty set. */
struct wk_cfi_sites {
    struct wk_cache cache;
    struct wk_cfi_tables tables;
    struct wk_cfi_site *last_start;
    /* The compact way needs these two. */
    uint32_t fp_index; /* in wk_target.saved: one choice, though instruction sets may differ */
    uint64_t kept_registers; /* bit n: register n is sp, or callee-saved */
};

void wk_cfi_sites_prepare(struct wk_cfi_sites *sites, const struct wk_target *target);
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
