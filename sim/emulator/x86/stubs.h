/* Host code that runs one instruction on a frame. */
#ifndef WK_EMULATOR_X86_STUBS_H
#define WK_EMULATOR_X86_STUBS_H

#include "emulator/x86/x86.h"

#define WK_X86_SLOTS 5

/* All the memory that a stub names. */
struct wk_x86_frame {
    _Alignas(WK_ZMM_SIZE) uint8_t memory[WK_ZMM_SIZE];
    uint8_t slots[WK_X86_SLOTS][WK_ZMM_SIZE];
    uint64_t flags;
    uint32_t mxcsr;
    uint32_t host_mxcsr;
};

enum wk_x86_slot_kind {
    WK_X86_GENERAL,
    WK_X86_VECTOR,
    WK_X86_MASK,
};

/* One of the guest's registers, whole. */
struct wk_x86_slot {
    enum wk_x86_slot_kind kind;
    uint8_t number; /* as instructions encode it */
    bool is_written;
    int id; /* Unicorn's, if it has any of the register */
};

struct wk_x86_stub {
    void (*call)(struct wk_x86_frame *frame);
    struct wk_x86_slot slots[WK_X86_SLOTS];
    uint32_t slot_count;
    uint32_t vector_size; /* how much of a vector's slot it loads and stores */
    uint32_t tested_flags;
    uint32_t written_flags;
    bool uses_mxcsr;
};

/* False if an operand is not a general, vector or mask register, a constant, or the one in memory.
 * The code lasts until wk_x86_forget_stubs. */
bool wk_x86_make_stub(struct wk_emulator *emulator, const struct wk_x86_instruction *instruction,
                      struct wk_x86_stub *stub);
void wk_x86_forget_stubs(struct wk_emulator *emulator);
/* The index of the slot for a register; `slot_count` if it has none. */
uint32_t wk_x86_slot_of(const struct wk_x86_stub *stub, ZydisRegister reg);

#endif
