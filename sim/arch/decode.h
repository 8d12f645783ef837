/* Where an instruction may lead, worked out without running it. An audit steers by this. */
#ifndef WK_ARCH_DECODE_H
#define WK_ARCH_DECODE_H

#include "arch/encode.h"
#include "arch/micro.h"
#include "arch/ports.h"

/* In bytes, wherever the length is the processor's choice, as with SVE and RISC-V's V. */
#define WK_VECTOR_LENGTH 16
/* Of ARM's conditions, in which bit 0 negates. */
#define WK_ALWAYS 14

enum wk_control {
    WK_CONTROL_NEXT,
    WK_CONTROL_JUMP,
    WK_CONTROL_CALL,
    WK_CONTROL_RETURN,
    WK_CONTROL_TRAP, /* nothing follows it */
};

/* Constants among the code. */
struct wk_literal {
    uint64_t address;
    uint32_t size;
    bool is_table; /* of a switch: `size` is that of an entry */
};

/* Registers are DWARF numbers, or WK_REG_NONE. */
struct wk_course {
    uint32_t size; /* 0 if it is no instruction */
    enum wk_control control;
    bool is_conditional;
    bool is_direct;
    uint64_t target; /* with its mode bit; unless it is direct, what is added to `through` */
    int32_t through; /* holds the target, unless that comes from memory */
    int32_t link;    /* gets a call's return address, unless that is pushed */
    uint32_t popped; /* bytes of arguments that a return removes */
    bool has_delay_slot;
    bool is_likely;  /* the delay slot runs only if the branch is taken */
    bool is_filler;  /* it aligns code, or stops speculation */
    bool is_skipped; /* the emulator would run it wrongly, or for too long */
    bool is_at_sp;   /* any store that it makes is at a fixed distance from sp */
    uint8_t condition;
    uint8_t if_then;    /* the low byte of Thumb's IT */
    int32_t float_copy; /* a floating-point register that it may copy to, if no micro-code tells */
    int32_t selected;   /* the register that it writes only on a condition, as cmov does */
    struct wk_literal literal;
};

/* What stands in for an instruction that the emulator does not run. */
struct wk_stand_in {
    uint64_t clobbered;      /* bit n: general register n gets a value that is not known */
    uint64_t clobbered_wide; /* the same for the vector register `first_wide` + n */
    uint64_t sources;        /* bit n: it takes general register n as data, and leaves it */
    int32_t first_wide;
    bool has_effect;
    struct wk_effect effect;    /* a SET, STORE or LOAD; the base of a constant is WK_REG_NONE */
    struct wk_micro_code micro; /* optional; its vectors count from `first_wide` too */
};

/* `code` has WK_DECODED_BYTES, padded if need be. `stand_in` starts as zeros, or is NULL. */
#define WK_DECODED_BYTES 16
typedef struct wk_course wk_decoder(const uint8_t *code, uint64_t address,
                                    struct wk_stand_in *stand_in);
#define WK_DECLARE_DECODER(name) wk_decoder wk_##name##_decode;
WK_PORTS(WK_DECLARE_DECODER)

wk_decoder *wk_decoder_of(const struct wk_arch *arch);
/* The value of a column by which tables ask for the vector length; 0 for any other column. */
uint64_t wk_vector_length_column(const struct wk_target *target, int32_t column);
/* Where compilers keep a second stack, of return addresses; or WK_REG_NONE. */
int32_t wk_shadow_stack_register(const struct wk_target *target);

/* What decoders are written with. */

static inline struct wk_course wk_plain(uint32_t size)
{
    return (struct wk_course){.size = size,
                              .through = WK_REG_NONE,
                              .link = WK_REG_NONE,
                              .condition = WK_ALWAYS,
                              .float_copy = WK_REG_NONE,
                              .selected = WK_REG_NONE};
}

static inline void wk_leads_to(struct wk_course *decoded, enum wk_control control, uint64_t base,
                               int64_t distance)
{
    decoded->control = control;
    decoded->is_direct = true;
    decoded->target = base + (uint64_t)distance;
}

static inline enum wk_control wk_control_of(enum wk_flow flow)
{
    return flow == WK_FLOW_CALL            ? WK_CONTROL_CALL
           : flow == WK_FLOW_RETURN        ? WK_CONTROL_RETURN
           : flow == WK_FLOW_INDIRECT_JUMP ? WK_CONTROL_JUMP
                                           : WK_CONTROL_NEXT;
}

static inline void wk_stands_in(struct wk_stand_in *stand_in, enum wk_effect_kind kind, int32_t reg,
                                int32_t base, int64_t offset)
{
    stand_in->has_effect = true;
    stand_in->effect = (struct wk_effect){.kind = kind, .reg = reg, .base = base, .offset = offset};
}

#endif
