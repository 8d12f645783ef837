/* What a module's tables say of where code is, and nothing of their rules. */
#ifndef WK_TABLES_LISTING_H
#define WK_TABLES_LISTING_H

#include <walkcheck/walker.h>

/* Addresses are the guest's. */
struct wk_listing {
    const struct wk_target *target;
    const struct wk_module *module;
    void *context;
    /* The module's bytes from an address on; empty if it has none there. */
    struct wk_section (*bytes_at)(void *context, uint64_t address);
    /* `end` is 0 where the format does not say. */
    void (*entry)(void *context, uint64_t start, uint64_t end);
    /* An exception from a call in [start, end) arrives at `pad`. */
    void (*landing_pad)(void *context, uint64_t start, uint64_t end, uint64_t pad);
};

/* Lists the call sites of the language-specific data that gcc's and clang's personalities read. */
void wk_list_landing_pads(const struct wk_listing *listing, uint64_t function, uint64_t lsda);

#endif
