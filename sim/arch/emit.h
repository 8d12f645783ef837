/* The neutral operations that runtimes are written in.
 *
 * An operation becomes one or more instructions, and each instruction states its effects, so that
 * unwind tables exact to the instruction are derived in one place for every architecture. An
 * operation's size never depends on `address`: a program is laid out by emitting it twice. */
#ifndef WK_ARCH_EMIT_H
#define WK_ARCH_EMIT_H

#include "base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

#define WK_MAX_LISTED 24

/* Registers are DWARF numbers, and may be sp or the link register wherever that has a meaning.
 * Addresses are below 2^31; `amount` is within 2^20 either way, except for WK_OP_CONSTANT.
 * Any operation may change the flags and wk_arch.scratch, which must not be an operand. */
enum wk_op_kind {
    WK_OP_NOP,
    WK_OP_MOVE,       /* to = from */
    WK_OP_CONSTANT,   /* to = amount, any word */
    WK_OP_ADDRESS,    /* to = address, as given: the caller adds any mode bit */
    WK_OP_ADD,        /* to = from + amount; `to` takes no other value on the way if it is sp */
    WK_OP_ALIGN_DOWN, /* to &= -amount, a power of two up to 256 */
    WK_OP_LOAD,       /* to = [base + amount] */
    WK_OP_STORE,      /* [base + amount] = from */
    /* base -= count words, with list[0] at the lowest address, in the fewest instructions. On sp,
     * nothing is ever live below it, and the caller keeps the alignment that hardware demands. */
    WK_OP_PUSH,
    WK_OP_POP,
    WK_OP_CALL,          /* to address */
    WK_OP_CALL_REGISTER, /* to from */
    WK_OP_JUMP,
    WK_OP_JUMP_REGISTER,
    WK_OP_JUMP_IF_ZERO, /* to address, within 32 KB, if from is zero */
    WK_OP_JUMP_IF_NOT_ZERO,
    WK_OP_RETURN,  /* where a call pushes, also removes `amount` bytes of arguments */
    WK_OP_READ_PC, /* to = the return address of a mock call: `call next; pop`, `bl next` */
    WK_OP_TRAP,
    /* These two take neither sp nor the link register. */
    WK_OP_SUBTRACT,    /* to -= from */
    WK_OP_SHIFT_RIGHT, /* to >>= amount, with zeros; from 1 to a word's bits less 1 */
    /* Only some architectures have these. */
    WK_OP_POP_RETURN,   /* WK_OP_POP with the link register's word going straight to pc */
    WK_OP_SIGN,         /* signs the link register with sp */
    WK_OP_AUTHENTICATE, /* undoes WK_OP_SIGN */
    WK_OP_PUSH_FRAME,   /* [base - amount] = base and base -= amount, in one instruction */
    WK_OP_MILLICALL,    /* to address, linking `to`: a second link register, such as RISC-V's t0 */
    /* WK_OP_LOAD and WK_OP_STORE of the 8 aligned bytes of a callee-saved floating-point register,
     * or of an even one and the next where they are pairs.
     */
    WK_OP_LOAD_FLOAT,
    WK_OP_STORE_FLOAT,
    /* Cortex-M's, which `walkcheck port` tests only through scenarios. A special register is
     * WK_REG_PSP, WK_REG_CONTROL, or WK_REG_STATUS for the number of the running exception. */
    WK_OP_TAKE_EXCEPTION,
    WK_OP_READ_SPECIAL,  /* to = from */
    WK_OP_WRITE_SPECIAL, /* to = from */
};

struct wk_op {
    enum wk_op_kind kind;
    int32_t to;
    int32_t from;
    int32_t base;
    int64_t amount;
    uint64_t address;
    uint32_t count;
    int32_t list[WK_MAX_LISTED];
};

/* An instruction's effects apply in order, once it has run. A call states none: its callee undoes
 * any push, and the link register is understood to be lost. Nor does a return. */
enum wk_effect_kind {
    WK_EFFECT_SET,     /* reg = base + offset */
    WK_EFFECT_STORE,   /* [base + offset] = reg; WK_REG_NONE for a word that is no register's */
    WK_EFFECT_LOAD,    /* reg = [base + offset] */
    WK_EFFECT_CLOBBER, /* reg = something else */
    WK_EFFECT_TOGGLE_SIGNATURE,
};

struct wk_effect {
    uint64_t address; /* of the instruction */
    uint64_t end;     /* from where the effect holds: the address after it */
    enum wk_effect_kind kind;
    int32_t reg;
    int32_t base;
    int64_t offset;
};

struct wk_code {
    uint64_t origin; /* address of bytes.items[0] */
    WK_ARRAY(uint8_t) bytes;
    WK_ARRAY(uint64_t) instructions; /* the address of each */
    WK_ARRAY(struct wk_effect) effects;
    bool out_of_reach; /* some branch could not reach its address: the bytes are no good */
};

uint64_t wk_code_here(const struct wk_code *code);
void wk_code_instruction(struct wk_code *code, const uint8_t *bytes, size_t size);
/* Belongs to the instruction added last. */
void wk_code_effect(struct wk_code *code, enum wk_effect_kind kind, int32_t reg, int32_t base,
                    int64_t offset);
/* The register of a WK_OP_LOAD_FLOAT or WK_OP_STORE_FLOAT, and the effect of its last instruction.
 */
int32_t wk_float_operand(const struct wk_op *op);
void wk_code_float_effect(struct wk_code *code, const struct wk_op *op);
/* Releases the arrays and empties the code. The origin stays. */
void wk_code_clear(struct wk_code *code);

#endif
