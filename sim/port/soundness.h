/* Holds a descriptor against things that it did not write: Unicorn, libdw, capstone, assembler
 * output and GCC. Each check fills in an empty item. */
#ifndef WK_PORT_SOUNDNESS_H
#define WK_PORT_SOUNDNESS_H

#include "arch/arch.h"
#include "port/checklist.h"

void wk_check_registers(const struct wk_arch *arch, struct wk_item *item);
/* These two need the target's GCC. */
void wk_check_callee_saved(const struct wk_arch *arch, struct wk_item *item);
void wk_check_linux(const struct wk_arch *arch, struct wk_item *item);
/* Tries each operation with `rounds` choices of operands. */
void wk_check_operations(const struct wk_arch *arch, uint64_t seed, uint32_t rounds,
                         struct wk_item *item);
void wk_check_samples(const struct wk_arch *arch, struct wk_item *item);
/* Adds to an item: each of at most 50,000 random encodings must do what `classify` says of it. */
void wk_check_encodings(const struct wk_arch *arch, uint64_t seed, uint32_t encodings,
                        struct wk_item *item);

#define WK_MAX_SAMPLE_BYTES 64

/* Returns the number of bytes. */
size_t wk_sample_bytes(const struct wk_sample *sample, uint8_t bytes[WK_MAX_SAMPLE_BYTES]);
const char *wk_flow_name(enum wk_flow flow);

#endif
