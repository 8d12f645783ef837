/* Rules by address, each with a compact form if it has one.
 *
 * Nearly every rule takes the CFA from sp or a callee-saved register, and loads the rest from
 * beside it. Such a rule gives a run of a packed walk, and needs no state but sp and fp. */
#ifndef WK_WALKERS_CFI_SITES_H
#define WK_WALKERS_CFI_SITES_H

#include "../common/cache.h"
#include "tables/others.h"
#include "tables/tables.h"

enum wk_cfi_form {
    WK_CFI_COMPACT,
    WK_CFI_COMPACT_LEAF,     /* with the return address still in the link register */
    WK_CFI_COMPACT_SAVED_SP, /* with sp loaded too, as on s390x */
    WK_CFI_OUTERMOST,        /* no entry, or an undefined return address */
    WK_CFI_GENERAL,
};

/* All that a compact rule loads lies within this many bytes. */
#define WK_CFI_MAX_SPAN 255
/* So many neighbouring slots are copied at once. */
#define WK_CFI_BLOCK 6
#define WK_CFI_RECENT 2048

/* Where a rule has saved one of wk_target.others. */
struct wk_cfi_other_slot {
    int32_t offset; /* from the site's lowest slot, which may be above it */
    uint16_t index;
    uint16_t size;
};

struct wk_cfi_site {
    uint64_t key;             /* the return address that leads here: the address plus one */
    struct wk_cfi_site *next; /* a guess at the next site that is no record; never NULL */

    /* `slots_offset` for a WK_CFI_COMPACT rule that counts from sp or fp. For any other it leads
     * far outside the stack, so that one test of bounds finds them all. */
    uint64_t quick_offset;
    uint64_t sp_above_slots; /* the caller's sp; above zero unless the rule is a leaf's */
    uint64_t mask;           /* of the caller's run */
    uint64_t value_count;
    bool is_signed;
    uint8_t other_count;
    bool from_fp;
    bool loads_fp;
    bool is_block;       /* the values are neighbours, in order, and at most WK_CFI_BLOCK */
    uint8_t form;        /* enum wk_cfi_form */
    uint8_t return_slot; /* slots are byte offsets from the lowest */
    uint8_t fp_slot;
    uint8_t value_slots[WK_MAX_SAVED];

    uint8_t sp_slot;
    uint8_t span;
    uint64_t slots_offset; /* from the CFA's register to the lowest slot */
    const struct wk_rule *rule;

    const struct wk_cfi_other_slot *others;
    uint64_t others_offset; /* from the lowest slot to the lowest of those */
    uint64_t others_span;
};

struct wk_cfi_sites {
    int32_t sp;
    int32_t fp;         /* the program's, though its instruction sets may differ */
    uint64_t sp_and_fp; /* as bits */
    uint64_t code_mask;
    struct wk_cache cache;
    struct wk_tables *tables;
    struct wk_cfi_site none;

    /* Both go by the low bits of a key. The second has the keys of rules that only follow a frame
     * record: fp points at the caller's fp, then comes the return address, then the caller's sp. */
    struct wk_cfi_site *recent[WK_CFI_RECENT];
    uint64_t records[WK_CFI_RECENT];
};

/* `sites` starts as all zeros. */
void wk_cfi_sites_prepare(struct wk_cfi_sites *sites, const struct wk_target *target,
                          const struct wk_table_format *format);
/* For a new generation of modules. */
void wk_cfi_sites_forget(struct wk_cfi_sites *sites);
void wk_cfi_sites_release(struct wk_cfi_sites *sites);

/* NULL if the address is not code: junk from a bad walk would make the cache grow for ever. */
const struct wk_cfi_site *wk_cfi_site_at(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                         uint64_t address);

#endif
