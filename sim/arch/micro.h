/* The commonest instructions as micro-operations. An audit runs most instructions only once, and
 * interpreting these costs far less than the emulator's translating them. */
#ifndef WK_ARCH_MICRO_H
#define WK_ARCH_MICRO_H

#include "arch/arch.h"

#define WK_MAX_MICRO_OPS 12
/* Operands below this are general registers. Operation n leaves its result in this plus n. */
#define WK_FIRST_TEMPORARY 64

/* Of a = `left` and b = `right` + `constant`, both cut to the size. WK_REG_NONE reads as zero. */
enum wk_micro_kind {
    WK_MICRO_ADD,
    WK_MICRO_SUBTRACT,
    WK_MICRO_AND,
    WK_MICRO_OR,
    WK_MICRO_XOR,
    WK_MICRO_MULTIPLY,
    WK_MICRO_SHIFT_LEFT, /* counts wrap at 32, or at 64 for that size */
    WK_MICRO_SHIFT_RIGHT,
    WK_MICRO_SHIFT_SIGNED,
    WK_MICRO_ROTATE,  /* to the right */
    WK_MICRO_EXTEND,  /* b, with its sign, to 64 bits */
    WK_MICRO_MERGE,   /* b, in the low bytes of the whole of `left` */
    WK_MICRO_IS_ZERO, /* 1 if b is */
    WK_MICRO_LOAD,    /* from the address b, which is a word */
    WK_MICRO_STORE,   /* a, at that address */
    /* Vector and floating-point values are not computed. These mark where values enter those
     * registers, and come before any operation that has an effect... */
    WK_MICRO_TO_VECTOR,
    WK_MICRO_LOAD_VECTOR,
    /* ...and these where they leave. */
    WK_MICRO_FROM_VECTOR,
    WK_MICRO_STORE_VECTOR,
};

/* A condition has bit n set if it holds when the flags N, Z, C and V spell n. */
#define WK_IF_NEGATIVE 0xff00U
#define WK_IF_ZERO 0xf0f0U
#define WK_IF_CARRY 0xccccU
#define WK_IF_OVERFLOW 0xaaaaU
#define WK_IF_LESS (WK_IF_NEGATIVE ^ WK_IF_OVERFLOW)

struct wk_micro_op {
    uint8_t kind;
    uint8_t size;
    int8_t to; /* a register that gets the result too, zero-extended; or WK_REG_NONE */
    int8_t left;
    int8_t right;
    bool sets_flags; /* C and V are cleared, except by an addition or a subtraction */
    uint16_t unless; /* the condition under which the result is `left`, cut to the size */
    int64_t constant;
};

/* A conditional branch is taken if its last result is not zero. */
struct wk_micro_code {
    bool is_whole; /* otherwise only `vectors` means anything */
    uint32_t count;
    uint64_t vectors; /* bit n: it may read or write vector register n */
    struct wk_micro_op ops[WK_MAX_MICRO_OPS];
};

/* Where the status register has the flags. */
struct wk_flag_layout {
    uint8_t bits[4]; /* of V, C, Z and N */
    bool borrows;    /* a subtraction sets C if it borrows, and not if it does not */
};

struct wk_flag_layout wk_flag_layout_of(const struct wk_target *target);

/* What decoders are written with. Gives the operand that holds the result. */
static inline int32_t wk_micro(struct wk_micro_code *code, enum wk_micro_kind kind, uint32_t size,
                               int32_t left, int32_t right, int64_t constant)
{
    code->ops[code->count] = (struct wk_micro_op){.kind = (uint8_t)kind,
                                                  .size = (uint8_t)size,
                                                  .to = WK_REG_NONE,
                                                  .left = (int8_t)left,
                                                  .right = (int8_t)right,
                                                  .constant = constant};
    return WK_FIRST_TEMPORARY + (int32_t)code->count++;
}

static inline int32_t wk_micro_sum(struct wk_micro_code *code, uint32_t size, int32_t operand,
                                   int64_t constant)
{
    return wk_micro(code, WK_MICRO_ADD, size, WK_REG_NONE, operand, constant);
}

static inline struct wk_micro_op *wk_last_micro(struct wk_micro_code *code)
{
    return &code->ops[code->count - 1];
}

static inline void wk_micro_assign(struct wk_micro_code *code, uint32_t size, int32_t reg,
                                   int32_t operand, int64_t constant)
{
    wk_micro_sum(code, size, operand, constant);
    wk_last_micro(code)->to = (int8_t)reg;
}

/* `chosen` + `constant` if the condition holds, and otherwise `other`. */
static inline int32_t wk_micro_select(struct wk_micro_code *code, uint32_t size, uint32_t condition,
                                      int32_t chosen, int64_t constant, int32_t other)
{
    const int32_t result = wk_micro(code, WK_MICRO_MERGE, size, other, chosen, constant);
    wk_last_micro(code)->unless = (uint16_t)~condition;
    return result;
}

/* The decoders that give micro-code. */
void wk_arm64_micro_code(uint32_t word, uint64_t address, struct wk_micro_code *code);

#endif
