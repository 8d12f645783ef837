/* What emitters and classifiers are written with. */
#ifndef WK_ARCH_ENCODE_H
#define WK_ARCH_ENCODE_H

#include "arch/arch.h"

/* Adds one instruction: the low `size` bytes of `bits`. */
void wk_put_little(struct wk_code *code, uint64_t bits, size_t size);
void wk_put_big(struct wk_code *code, uint64_t bits, size_t size);

/* The distance to `target` from `ahead` bytes past the start of the instruction about to be added.
 * Sets wk_code.out_of_reach if it is no signed number of `width` bits. */
uint32_t wk_reach(struct wk_code *code, uint64_t target, uint32_t ahead, uint32_t width);

/* Whether `value` is a signed number of `width` bits. */
static inline bool wk_fits(int64_t value, uint32_t width)
{
    const int64_t limit = INT64_C(1) << (width - 1);
    return value >= -limit && value < limit;
}

/* Bits `high` down to `low`, as manuals number them. */
static inline uint32_t wk_bits(uint64_t value, uint32_t high, uint32_t low)
{
    return (uint32_t)(value >> low & ((UINT64_C(2) << (high - low)) - 1));
}

/* The register that a field of an instruction names, as a bit. */
static inline uint32_t wk_register_bit(uint64_t value, uint32_t high, uint32_t low)
{
    return 1U << wk_bits(value, high, low);
}

/* `writes` has bit n set if the instruction may write register n. */
static inline struct wk_instruction wk_writing(struct wk_instruction instruction, uint32_t writes,
                                               bool preserves_others)
{
    instruction.preserved = ~writes;
    instruction.preserves_others = preserves_others;
    return instruction;
}

/* Adds WK_INSN_JUMPS and WK_INSN_LOADS_SP. */
static inline struct wk_instruction wk_flagged(struct wk_instruction instruction, bool jumps,
                                               bool loads_sp)
{
    instruction.flags |= (jumps ? WK_INSN_JUMPS : 0U) | (loads_sp ? WK_INSN_LOADS_SP : 0U);
    return instruction;
}

static inline struct wk_instruction wk_reading(struct wk_instruction instruction,
                                               struct wk_operands operands)
{
    instruction.operands = operands;
    return instruction;
}

static inline struct wk_operands wk_computed_from(uint32_t registers)
{
    return (struct wk_operands){registers, false};
}

static inline struct wk_operands wk_loaded_through(uint32_t registers)
{
    return (struct wk_operands){registers, true};
}

/* A classifier's `sources_of_sp` gives the registers that a new sp is computed from or loaded
 * through, as bits. This is its answer if sp stays, or keeps some of its bits. */
#define WK_SAME_STACK UINT32_MAX

static inline uint32_t wk_little16(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

static inline uint32_t wk_little32(const uint8_t *bytes)
{
    return wk_little16(bytes) | wk_little16(bytes + 2) << 16;
}

static inline uint32_t wk_big32(const uint8_t *bytes)
{
    return __builtin_bswap32(wk_little32(bytes));
}

static inline struct wk_instruction wk_classified(enum wk_flow flow, uint32_t flags, uint32_t size)
{
    return (struct wk_instruction){.flow = flow, .flags = flags, .size = size};
}

/* The effects of the instruction added last. */

static inline void wk_sets(struct wk_code *code, int32_t reg, int32_t base, int64_t offset)
{
    wk_code_effect(code, WK_EFFECT_SET, reg, base, offset);
}

static inline void wk_stores(struct wk_code *code, int32_t reg, int32_t base, int64_t offset)
{
    wk_code_effect(code, WK_EFFECT_STORE, reg, base, offset);
}

static inline void wk_loads(struct wk_code *code, int32_t reg, int32_t base, int64_t offset)
{
    wk_code_effect(code, WK_EFFECT_LOAD, reg, base, offset);
}

static inline void wk_clobbers(struct wk_code *code, int32_t reg)
{
    wk_code_effect(code, WK_EFFECT_CLOBBER, reg, WK_REG_NONE, 0);
}

#endif
