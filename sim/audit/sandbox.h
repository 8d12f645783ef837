/* A processor on which any function can run without arguments. Its code, constants and stack are
 * real. Every other load succeeds with an invented value, and every other store is dropped.
 *
 * The return address and each callee-saved register start with a value that nothing else has. These
 * *heirlooms* go by their bits in a mask of a frame's values. */
#ifndef WK_AUDIT_SANDBOX_H
#define WK_AUDIT_SANDBOX_H

#include "arch/decode.h"
#include "audit/history.h"
#include "truth/truth.h"

#define WK_RETURN_ADDRESS_BIT 63

/* How a function is called. */
struct wk_entrance {
    uint64_t call; /* the instruction that is feigned to have done it */
    uint32_t call_size;
    uint64_t return_address; /* with its mode bit */
    uint64_t caller_sp;
    uint32_t variation; /* another number gives other invented values, and another alignment */
};

struct wk_touched_word {
    uint64_t address;
    uint64_t before;
};

enum wk_flags_place {
    WK_FLAGS_IN_EMULATOR,
    WK_FLAGS_IN_BOTH,
    WK_FLAGS_IN_SANDBOX,
};

struct wk_sandbox {
    struct wk_emulator *emulator;
    const struct wk_arch *arch;
    const struct wk_target *target;
    const struct wk_convention *convention;
    struct wk_entrance entrance;
    uint32_t variants;
    uint64_t entry_sp;
    uint64_t invented;

    struct wk_history history;
    uint32_t state;
    uint32_t entry_state;
    uint64_t values[WK_MAX_REGISTERS][2]; /* by dense number */
    uint64_t heirlooms[64][2];
    uint64_t all_heirlooms;
    int partly_saved;    /* the one of which only some bits count, if there is one */
    uint64_t in_place;   /* the heirlooms that are in their own registers */
    uint64_t in_slots;   /* and those of which the stack has a copy */
    uint64_t slots_hash; /* of where those are */
    uint32_t copies[64];

    struct wk_range stack;
    uint8_t *stack_bytes;
    WK_ARRAY(struct wk_touched_word) touched; /* by the running instruction */
    bool is_frozen;                           /* stores are dropped */
    uint64_t general;                         /* bit n: there is such a register */
    int heirloom_in[WK_MAX_REGISTERS];        /* -1 for a scratch register */
    int32_t link;                             /* its dense number */
    uint64_t known_registers[2];              /* the dense numbers that `values` has */
    WK_ARRAY(int32_t) float_copies; /* scratch registers that have held what a rule could want */
    uint64_t emulated_vectors;      /* those that may hold what a rule could want */
    uint64_t unsent;                /* general registers whose values the emulator has yet to get */
    struct wk_flag_layout flag_layout;
    uint32_t flags;
    enum wk_flags_place flags_place;
    struct wk_checkpoint *blank;
    WK_ARRAY(struct wk_region) constants; /* and code */
    WK_ARRAY(struct wk_device *) devices;
};

/* It shares the machine's code and constants. NULL if the emulator refuses. */
struct wk_sandbox *wk_sandbox_create(struct wk_machine *machine, const struct wk_arch *arch,
                                     struct wk_entrance entrance, struct wk_error *error);
void wk_sandbox_destroy(struct wk_sandbox *sandbox);

/* Back to the moment of the call, with nothing left of any earlier function. */
void wk_sandbox_reset(struct wk_sandbox *sandbox);
void wk_sandbox_go_to(struct wk_sandbox *sandbox, uint32_t state);

/* Before the emulator runs an instruction that names these vector registers. */
void wk_sandbox_hand_over(struct wk_sandbox *sandbox, uint64_t vectors);
/* Records what that instruction did to registers. */
void wk_sandbox_read_back(struct wk_sandbox *sandbox, const struct wk_instruction *instruction,
                          int32_t float_copy, const struct wk_stand_in *stand_in);
/* Records an instruction's stores. Unless `is_at_sp`, its address may have been invented, so what
 * it stored over a saved value is taken back. */
void wk_sandbox_settle(struct wk_sandbox *sandbox, bool is_at_sp);
/* Undoes an instruction that trapped. */
void wk_sandbox_recover(struct wk_sandbox *sandbox);
void wk_sandbox_stand_in(struct wk_sandbox *sandbox, const struct wk_stand_in *stand_in);
/* If the register has its own heirloom, it gets an invented value. */
void wk_sandbox_displace(struct wk_sandbox *sandbox, int32_t number);

/* Registers go by their DWARF numbers. */
uint64_t wk_sandbox_get(const struct wk_sandbox *sandbox, int32_t number);
void wk_sandbox_set(struct wk_sandbox *sandbox, int32_t number, uint64_t value);
/* Off the stack, a load gives the invented value and a store does nothing. */
uint64_t wk_sandbox_load(const struct wk_sandbox *sandbox, uint64_t address);
void wk_sandbox_store(struct wk_sandbox *sandbox, uint64_t address, uint64_t value);

/* An access as an instruction makes it, of at most a word. */
uint64_t wk_sandbox_read(struct wk_sandbox *sandbox, uint64_t address, uint32_t size);
void wk_sandbox_write(struct wk_sandbox *sandbox, uint64_t address, uint32_t size, uint64_t value);

/* N, Z, C and V, for micro-code. They are no part of a state, since no branch is left to them. */
uint32_t wk_sandbox_flags(struct wk_sandbox *sandbox);

static inline void wk_sandbox_set_flags(struct wk_sandbox *sandbox, uint32_t flags)
{
    sandbox->flags = flags;
    sandbox->flags_place = WK_FLAGS_IN_SANDBOX;
}

static inline bool wk_is_general(const struct wk_sandbox *sandbox, int32_t number)
{
    return (uint32_t)number < 64 && (sandbox->general >> number & 1);
}

static inline uint64_t wk_sandbox_sp(const struct wk_sandbox *sandbox)
{
    return sandbox->values[sandbox->target->sp][0];
}

/* The heirloom that a word is, or is the first part of; -1 if none. */
int wk_heirloom_of(const struct wk_sandbox *sandbox, uint64_t word);
bool wk_points_into_frame(const struct wk_sandbox *sandbox, uint64_t value);
/* Whether a rule could want it: it is part of an heirloom, or points into the frame. */
bool wk_could_matter(const struct wk_sandbox *sandbox, uint64_t word);
/* The heirlooms that are in no register and no slot. */
uint64_t wk_lost_heirlooms(const struct wk_sandbox *sandbox);

#endif
