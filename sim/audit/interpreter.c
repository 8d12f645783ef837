#include "audit/interpreter.h"

enum {
    OVERFLOW = 1 << 0,
    CARRY = 1 << 1,
    ZERO = 1 << 2,
    NEGATIVE = 1 << 3,
};

static uint64_t mask_of(uint32_t size)
{
    return size < 8 ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX;
}

static uint32_t flags_after(const struct wk_sandbox *sandbox, const struct wk_micro_op *op,
                            uint64_t a, uint64_t b, uint64_t result)
{
    const uint32_t top = 8U * op->size - 1;
    uint32_t flags = (result >> top & 1 ? NEGATIVE : 0U) | (result ? 0U : ZERO);
    if (op->kind == WK_MICRO_ADD)
        flags |=
            (result < a ? CARRY : 0U) | (uint32_t)((~(a ^ b) & (a ^ result)) >> top & OVERFLOW);
    else if (op->kind == WK_MICRO_SUBTRACT)
        flags |= ((a < b) == sandbox->flag_layout.borrows ? CARRY : 0U) |
                 (uint32_t)(((a ^ b) & (a ^ result)) >> top & OVERFLOW);
    return flags;
}

static uint64_t arithmetic(const struct wk_micro_op *op, uint64_t a, uint64_t b)
{
    const uint32_t bits = 8U * op->size;
    const uint32_t count = (uint32_t)b & (bits == 64 ? 63 : 31);
    switch (op->kind) {
    case WK_MICRO_ADD:
        return a + b;
    case WK_MICRO_SUBTRACT:
        return a - b;
    case WK_MICRO_AND:
        return a & b;
    case WK_MICRO_OR:
        return a | b;
    case WK_MICRO_XOR:
        return a ^ b;
    case WK_MICRO_MULTIPLY:
        return a * b;
    case WK_MICRO_SHIFT_LEFT:
        return a << count;
    case WK_MICRO_SHIFT_RIGHT:
        return a >> count;
    case WK_MICRO_SHIFT_SIGNED:
        return (uint64_t)(wk_sign_extend(a, bits) >> count);
    case WK_MICRO_ROTATE:
        return a >> count | a << (bits - count) % bits;
    default:
        return !b;
    }
}

/* `b` is not yet cut to the size. */
static uint64_t result_of(struct wk_sandbox *sandbox, const struct wk_micro_op *op, uint64_t a,
                          uint64_t b)
{
    const uint64_t mask = mask_of(op->size);
    const uint32_t word = sandbox->target->word_size;
    const uint64_t address = b & mask_of(word);
    if (op->unless && (op->unless >> wk_sandbox_flags(sandbox) & 1))
        return a & mask;
    switch (op->kind) {
    case WK_MICRO_EXTEND:
        return (uint64_t)wk_sign_extend(b & mask, 8U * op->size);
    case WK_MICRO_MERGE:
        return (a & ~mask) | (b & mask);
    case WK_MICRO_LOAD:
        return wk_sandbox_read(sandbox, address, op->size) & mask;
    case WK_MICRO_STORE:
        wk_sandbox_write(sandbox, address, op->size, a);
        return 0;
    case WK_MICRO_STORE_VECTOR:
        for (uint32_t done = 0; done < op->size; done += word)
            wk_sandbox_write(sandbox, address + done, WK_MIN(word, op->size - done),
                             sandbox->invented);
        return 0;
    case WK_MICRO_TO_VECTOR:
    case WK_MICRO_LOAD_VECTOR:
    case WK_MICRO_FROM_VECTOR:
        return sandbox->invented;
    default:
        break;
    }
    const uint64_t result = arithmetic(op, a & mask, b & mask) & mask;
    if (op->sets_flags)
        wk_sandbox_set_flags(sandbox, flags_after(sandbox, op, a & mask, b & mask, result));
    return result;
}

static bool takes_what_matters(const struct wk_sandbox *sandbox, const struct wk_micro_op *op,
                               uint64_t a, uint64_t b)
{
    const uint32_t word = sandbox->target->word_size;
    for (uint32_t done = 0; op->kind == WK_MICRO_LOAD_VECTOR && done < op->size; done += word)
        if (wk_could_matter(sandbox, wk_sandbox_load(sandbox, (b + done) & mask_of(word))))
            return true;
    return op->kind == WK_MICRO_TO_VECTOR && wk_could_matter(sandbox, a);
}

static uint64_t followed_vectors(const struct wk_sandbox *sandbox, int32_t first)
{
    uint64_t vectors = sandbox->emulated_vectors;
    for (uint32_t i = 0; i < sandbox->convention->other_count; i++)
        vectors |= UINT64_C(1) << (sandbox->convention->others[i].number - first);
    return vectors;
}

static uint64_t operand(const struct wk_sandbox *sandbox, const uint64_t *results, int32_t number)
{
    return number >= WK_FIRST_TEMPORARY ? results[number - WK_FIRST_TEMPORARY]
           : number == WK_REG_NONE      ? 0
                                        : sandbox->values[number][0];
}

bool wk_interpret(struct wk_sandbox *sandbox, const struct wk_stand_in *stand_in, bool *is_taken)
{
    const struct wk_micro_code *code = &stand_in->micro;
    if (!code->is_whole ||
        (code->vectors && (code->vectors & followed_vectors(sandbox, stand_in->first_wide))))
        return false;
    uint64_t results[WK_MAX_MICRO_OPS];
    *is_taken = true;
    for (uint32_t i = 0; i < code->count; i++) {
        const struct wk_micro_op *op = &code->ops[i];
        const uint64_t a = operand(sandbox, results, op->left);
        const uint64_t b = operand(sandbox, results, op->right) + (uint64_t)op->constant;
        if (code->vectors && takes_what_matters(sandbox, op, a, b))
            return false;
        results[i] = result_of(sandbox, op, a, b);
        *is_taken = results[i];
        if (op->to != WK_REG_NONE)
            wk_sandbox_set(sandbox, op->to, results[i]);
    }
    return true;
}
