/* Callee-saved floating-point registers, as doubles. */
#include "runtime/assembly.h"

/* WK_REG_NONE past the last. Where a double is a pair of registers, the even one stands for it. */
static int32_t nth_double(const struct wk_arch *arch, int64_t index)
{
    for (uint32_t i = 0; i < arch->convention->other_count; i++) {
        const struct wk_other_register *other = &arch->convention->others[i];
        const bool is_float =
            arch->registers[wk_dense_number(arch, other->number)].kind == WK_CLASS_FLOAT;
        const bool is_double =
            other->size == WK_DOUBLE_BYTES || (is_float && other->number % 2 == 0);
        if (is_double && index-- == 0)
            return other->number;
    }
    return WK_REG_NONE;
}

void wk_use_doubles(struct wk_builder *b, int64_t count)
{
    while (b->doubles < count && nth_double(b->arch, b->doubles) != WK_REG_NONE)
        b->doubles++;
    if (b->doubles)
        b->assembly->last_double = wk_reserve(b, NULL, WK_DOUBLE_BYTES);
}

static void transfer(struct wk_builder *b, enum wk_op_kind kind, int64_t index, int32_t base,
                     int64_t offset)
{
    const int32_t reg = nth_double(b->arch, index);
    wk_emit(b,
            &(struct wk_op){.kind = kind, .to = reg, .from = reg, .base = base, .amount = offset});
}

void wk_emit_store_doubles(struct wk_builder *b, int64_t count, int32_t base, int64_t offset)
{
    for (int64_t i = 0; i < count; i++)
        transfer(b, WK_OP_STORE_FLOAT, i, base, offset + i * WK_DOUBLE_BYTES);
}

void wk_emit_load_doubles(struct wk_builder *b, int64_t count, int32_t base, int64_t offset)
{
    for (int64_t i = 0; i < count; i++)
        transfer(b, WK_OP_LOAD_FLOAT, i, base, offset + i * WK_DOUBLE_BYTES);
}

/* Each word of each value is the next number of one counter. */
void wk_emit_change_doubles(struct wk_builder *b, int64_t count)
{
    if (!count)
        return;
    wk_emit_address(b, b->t1, b->assembly->last_double);
    wk_emit_load(b, b->t0, b->t1, WK_DOUBLE_BYTES - b->word);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t offset = 0; offset < WK_DOUBLE_BYTES; offset += b->word) {
            wk_emit_add(b, b->t0, b->t0, 1);
            wk_emit_store(b, b->t0, b->t1, offset);
        }
        transfer(b, WK_OP_LOAD_FLOAT, i, b->t1, 0);
    }
}
