/* Which bytes of its memory operand an instruction touches. A mask can leave some out, and those
 * may then lie in unmapped memory. */
#ifndef WK_EMULATOR_X86_ACCESS_H
#define WK_EMULATOR_X86_ACCESS_H

#include "emulator/x86/stubs.h"

enum wk_x86_masking {
    WK_X86_UNMASKED,
    WK_X86_BY_SIGNS, /* of a vector's elements */
    WK_X86_BY_BITS,  /* of a mask register; elements repeat where there are more bits */
    WK_X86_BY_COUNT, /* of those bits: as many elements, from the first on */
};

struct wk_x86_access {
    struct wk_x86_address address;
    uint32_t size; /* 0 if there is no memory operand */
    bool is_store;
    bool is_aligned;
    bool faults_on_all; /* even on bytes that the mask leaves out */
    enum wk_x86_masking masking;
    uint32_t mask_slot;
    uint32_t mask_bits;
    uint32_t element_size;
};

struct wk_x86_access wk_x86_access_of(const struct wk_emulator *emulator,
                                      const struct wk_x86_instruction *instruction,
                                      const struct wk_x86_stub *stub);

/* Before the stub runs, with its slots filled: checks the access, and does it if it is a load.
 * False once a trap has been noted. */
bool wk_x86_begin_access(struct wk_emulator *emulator, const struct wk_substitute *substitute,
                         const struct wk_x86_access *access, uint64_t address,
                         struct wk_x86_frame *frame);
/* After it has run. */
void wk_x86_finish_store(struct wk_emulator *emulator, const struct wk_x86_access *access,
                         uint64_t address, struct wk_x86_frame *frame);

#endif
