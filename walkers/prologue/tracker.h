/* Where a function keeps what it needs to return, followed from one instruction to the next. */
#ifndef WK_WALKERS_PROLOGUE_TRACKER_H
#define WK_WALKERS_PROLOGUE_TRACKER_H

#include "../fp/chain.h"
#include "decode/decode.h"

/* DWARF numbers below 32, and then a link register that has a higher one. */
#define WK_SYMBOLIC_REGISTERS 33

struct wk_prologue_abi {
    const struct wk_target *target;
    const struct wk_chain_layout *layout;
    int32_t fp; /* of the instruction set, which on ARM need not be the target's */
};

enum wk_symbolic_kind {
    WK_VALUE_UNKNOWN,
    WK_VALUE_CONSTANT,
    WK_VALUE_STACK,       /* sp at the function's entry, plus `amount` */
    WK_VALUE_MOVED_STACK, /* sp where it was realigned or moved at run time, plus `amount` */
    WK_VALUE_RETURN_ADDRESS,
    WK_VALUE_CALLER_RECORD, /* the frame pointer at the function's entry */
};

struct wk_symbolic {
    enum wk_symbolic_kind kind;
    int32_t amount;
};

struct wk_tracker {
    struct wk_symbolic registers[WK_SYMBOLIC_REGISTERS];
    struct wk_symbolic return_slot; /* the addresses at which those two values are saved */
    struct wk_symbolic record_slot;
    struct wk_symbolic way_back; /* a stack address that is saved in the moved part of the frame */
    struct wk_symbolic way_back_slot;
    uint32_t conditional_left; /* instructions of an IT block */
};

/* A register plus an offset, or the word at that address. */
struct wk_source {
    int32_t reg; /* WK_REG_NONE if the value is lost */
    int32_t offset;
    bool in_memory;
};

/* How to find a frame's return address, and the record from which its caller's chain goes on. */
struct wk_recipe {
    struct wk_source return_address;
    struct wk_source record;
};

struct wk_tracker wk_tracker_at_entry(const struct wk_prologue_abi *convention);
void wk_tracker_apply(struct wk_tracker *tracker, const struct wk_prologue_abi *convention,
                      const struct wk_decoded *instruction);
/* Forgets the registers that a callee may change. */
void wk_tracker_after_call(struct wk_tracker *tracker, const struct wk_prologue_abi *convention);
/* Keeps only what `other` agrees with. True if that changed anything. */
bool wk_tracker_meet(struct wk_tracker *tracker, const struct wk_tracker *other);
struct wk_symbolic wk_tracker_value(const struct wk_tracker *tracker, int32_t number);
struct wk_recipe wk_tracker_recipe(const struct wk_tracker *tracker,
                                   const struct wk_prologue_abi *convention);

#endif
