/* Memory as the guest's own instructions reach it, for those that are carried out on the host. */
#ifndef WK_EMULATOR_GUEST_MEMORY_H
#define WK_EMULATOR_GUEST_MEMORY_H

#include "emulator/emulator.h"

struct wk_mapping {
    uint64_t start;
    uint64_t end;
    uint8_t *host;
    uint32_t permissions;
    bool is_owned; /* the emulator allocated `host` */
};

struct wk_mappings {
    WK_ARRAY(struct wk_mapping) list; /* by address */
    struct wk_mapping recent;
};

void wk_mappings_add(struct wk_mappings *mappings, struct wk_mapping mapping);
/* Those that start in the range. */
void wk_mappings_remove(struct wk_mappings *mappings, uint64_t start, uint64_t end);
/* NULL if the address is unmapped. The result lasts until the next call. */
const struct wk_mapping *wk_mapping_at(struct wk_mappings *mappings, uint64_t address);

/* Each of these fails as the instruction now running would, unless every byte has the permission:
 * the trap is noted, and nothing is copied. `access` is WK_PROT_READ or WK_PROT_WRITE. */
bool wk_guest_may(struct wk_emulator *emulator, uint32_t access, uint64_t address, size_t size);
bool wk_guest_load(struct wk_emulator *emulator, uint64_t address, void *bytes, size_t size);
bool wk_guest_store(struct wk_emulator *emulator, uint64_t address, const void *bytes, size_t size);

#endif
