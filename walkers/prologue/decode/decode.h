/* Machine instructions, reduced to what they do to control flow, registers and whole stack words.
 */
#ifndef WK_WALKERS_PROLOGUE_DECODE_H
#define WK_WALKERS_PROLOGUE_DECODE_H

#include "tables/words.h"

#define WK_MAX_ACTIONS 18
#define WK_MAX_INSTRUCTION 15

enum wk_action_kind {
    WK_ACTION_SET,    /* reg = base + index * scale + offset */
    WK_ACTION_INSERT, /* reg = (base & scale) | offset, for building constants */
    WK_ACTION_LOAD,   /* reg = the word at that sum */
    WK_ACTION_STORE,  /* the reverse */
    WK_ACTION_CLOBBER,
};

/* Registers are DWARF numbers. WK_REG_NONE reads as zero, and writing to it does nothing. */
struct wk_action {
    enum wk_action_kind kind;
    int32_t reg;
    int32_t base;
    int32_t index;
    int64_t scale;
    int64_t offset;
};

enum wk_exit {
    WK_EXIT_NEXT,
    WK_EXIT_JUMP, /* to `target` */
    WK_EXIT_CALL,
    WK_EXIT_RETURN,
    WK_EXIT_INDIRECT,
    WK_EXIT_TRAP,
};

struct wk_decoded {
    uint64_t address;
    uint32_t size;
    enum wk_exit exit;
    uint64_t target;
    bool conditional;
    bool delay_slot;
    uint32_t makes_conditional; /* how many of the next instructions, as Thumb's IT does */
    uint32_t action_count;
    struct wk_action actions[WK_MAX_ACTIONS]; /* in order */
};

/* The bytes at wk_decoded.address; past the function's end they are zeros. */
struct wk_decoder_input {
    uint8_t bytes[WK_MAX_INSTRUCTION + 1];
    uint32_t word_size;
    size_t *capstone; /* a handle that the decoder opens if it wants one */
};

/* `out` arrives with its address, and otherwise empty. A size of 0 means an unknown instruction. */
typedef void wk_decoder(const struct wk_decoder_input *input, struct wk_decoded *out);
wk_decoder wk_decode_x86, wk_decode_arm, wk_decode_thumb, wk_decode_arm64, wk_decode_riscv,
    wk_decode_ppc, wk_decode_mips, wk_decode_s390x;

static inline void wk_act(struct wk_decoded *out, struct wk_action action)
{
    if (out->action_count < WK_MAX_ACTIONS)
        out->actions[out->action_count++] = action;
}

static inline void wk_act_set(struct wk_decoded *out, int32_t reg, int32_t base, int64_t offset)
{
    wk_act(out, (struct wk_action){WK_ACTION_SET, reg, base, WK_REG_NONE, 0, offset});
}

static inline void wk_act_sum(struct wk_decoded *out, int32_t reg, int32_t base, int32_t index,
                              int64_t scale)
{
    wk_act(out, (struct wk_action){WK_ACTION_SET, reg, base, index, scale, 0});
}

static inline void wk_act_insert(struct wk_decoded *out, int32_t reg, int32_t base, int64_t kept,
                                 int64_t bits)
{
    wk_act(out, (struct wk_action){WK_ACTION_INSERT, reg, base, WK_REG_NONE, kept, bits});
}

static inline void wk_act_access(struct wk_decoded *out, bool load, int32_t reg, int32_t base,
                                 int64_t offset)
{
    wk_act(out, (struct wk_action){load ? WK_ACTION_LOAD : WK_ACTION_STORE, reg, base, WK_REG_NONE,
                                   0, offset});
}

static inline void wk_act_clobber(struct wk_decoded *out, int32_t reg)
{
    wk_act(out, (struct wk_action){WK_ACTION_CLOBBER, reg, WK_REG_NONE, WK_REG_NONE, 0, 0});
}

static inline void wk_act_jump(struct wk_decoded *out, int64_t distance, bool conditional)
{
    out->exit = WK_EXIT_JUMP;
    out->target = out->address + (uint64_t)distance;
    out->conditional = conditional;
}

/* Bits `high` down to `low`, of which there are fewer than 32. */
static inline int32_t wk_field(uint64_t word, uint32_t high, uint32_t low)
{
    return (int32_t)(word >> low & ((UINT64_C(2) << (high - low)) - 1));
}

static inline int64_t wk_signed_field(uint64_t word, uint32_t high, uint32_t low)
{
    return wk_sign_extend(word >> low, high - low + 1);
}

static inline uint64_t wk_fetch(const struct wk_decoder_input *input, uint32_t size,
                                bool big_endian)
{
    uint64_t word = 0;
    for (uint32_t i = 0; i < size; i++)
        word = word << 8 | input->bytes[big_endian ? i : size - 1 - i];
    return word;
}

#endif
