#include "arch/encode.h"

uint64_t wk_code_here(const struct wk_code *code)
{
    return code->origin + code->bytes.count;
}

void wk_code_instruction(struct wk_code *code, const uint8_t *bytes, size_t size)
{
    const uint64_t address = wk_code_here(code);
    WK_APPEND(&code->instructions, address);
    for (size_t i = 0; i < size; i++)
        WK_APPEND(&code->bytes, bytes[i]);
}

void wk_code_effect(struct wk_code *code, enum wk_effect_kind kind, int32_t reg, int32_t base,
                    int64_t offset)
{
    const struct wk_effect effect = {
        .address = code->instructions.items[code->instructions.count - 1],
        .end = wk_code_here(code),
        .kind = kind,
        .reg = reg,
        .base = base,
        .offset = offset,
    };
    WK_APPEND(&code->effects, effect);
}

int32_t wk_float_operand(const struct wk_op *op)
{
    return op->kind == WK_OP_LOAD_FLOAT ? op->to : op->from;
}

void wk_code_float_effect(struct wk_code *code, const struct wk_op *op)
{
    wk_code_effect(code, op->kind == WK_OP_LOAD_FLOAT ? WK_EFFECT_LOAD : WK_EFFECT_STORE,
                   wk_float_operand(op), op->base, op->amount);
}

void wk_code_clear(struct wk_code *code)
{
    free(code->bytes.items);
    free(code->instructions.items);
    free(code->effects.items);
    *code = (struct wk_code){.origin = code->origin};
}

void wk_put_little(struct wk_code *code, uint64_t bits, size_t size)
{
    uint8_t bytes[sizeof bits];
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(bits >> 8 * i);
    wk_code_instruction(code, bytes, size);
}

void wk_put_big(struct wk_code *code, uint64_t bits, size_t size)
{
    wk_put_little(code, __builtin_bswap64(bits) >> 8 * (sizeof bits - size), size);
}

uint32_t wk_reach(struct wk_code *code, uint64_t target, uint32_t ahead, uint32_t width)
{
    const int64_t distance = (int64_t)(target - (wk_code_here(code) + ahead));
    if (!wk_fits(distance, width))
        code->out_of_reach = true;
    return (uint32_t)distance;
}
