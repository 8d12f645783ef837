#include "arch/families/x86.h"

enum { /* the middle field of a ModRM byte, where it extends the opcode */
    EXTEND_ADD = 0,
    EXTEND_CALL = 2,
    EXTEND_AND = 4,
    EXTEND_JUMP = 4,
    EXTEND_SUB = 5,
    EXTEND_SHR = 5,
};

/* Gathers one instruction at a time. */
struct x86_writer {
    const struct wk_x86_mode *mode;
    struct wk_code *code;
    uint8_t bytes[16];
    size_t size;
};

static uint32_t number(const struct x86_writer *out, int32_t reg)
{
    return out->mode->encodings[reg & 15];
}

static void add(struct x86_writer *out, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        out->bytes[out->size++] = (uint8_t)(value >> 8 * i);
}

static void finish(struct x86_writer *out)
{
    wk_code_instruction(out->code, out->bytes, out->size);
    out->size = 0;
}

static void add_rex(struct x86_writer *out, bool wide, uint32_t middle, uint32_t low)
{
    const uint32_t bits =
        (wide && out->mode->word_size == 8 ? 8U : 0U) | (middle >> 3) << 2 | low >> 3;
    if (bits)
        add(out, 0x40 | bits, 1);
}

static void add_direct(struct x86_writer *out, bool wide, uint32_t opcode, uint32_t middle,
                       int32_t reg)
{
    add_rex(out, wide, middle, number(out, reg));
    add(out, opcode, 1);
    add(out, 0xc0 | (middle & 7) << 3 | (number(out, reg) & 7), 1);
}

/* An opcode that has the register in its low bits. */
static void add_short_form(struct x86_writer *out, bool wide, uint32_t opcode, int32_t reg)
{
    add_rex(out, wide, 0, number(out, reg));
    add(out, opcode | (number(out, reg) & 7), 1);
}

static void put_memory(struct x86_writer *out, uint32_t opcode, int32_t reg, int32_t base,
                       int64_t offset)
{
    const uint32_t low = number(out, base) & 7;
    const size_t width = offset == 0 && low != 5 ? 0 : wk_fits(offset, 8) ? 1 : 4;
    add_rex(out, true, number(out, reg), number(out, base));
    add(out, opcode, 1);
    add(out, WK_MIN(width, 2) << 6 | (number(out, reg) & 7) << 3 | low, 1);
    if (low == 4)
        add(out, 0x24, 1);
    add(out, (uint64_t)offset, width);
    finish(out);
}

static void put_arithmetic(struct x86_writer *out, uint32_t extension, int32_t reg, int64_t amount)
{
    const bool small = wk_fits(amount, 8);
    add_direct(out, true, small ? 0x83 : 0x81, extension, reg);
    add(out, (uint64_t)amount, small ? 1 : 4);
    finish(out);
}

static void put_branch(struct x86_writer *out, uint32_t opcode, uint32_t opcode_size,
                       uint64_t target)
{
    add(out, opcode, opcode_size);
    add(out, wk_reach(out->code, target, opcode_size + 4, 32), 4);
    finish(out);
}

static void emit_add(struct x86_writer *out, int32_t to, int32_t from, int64_t amount)
{
    if (amount == 0) {
        add_direct(out, true, 0x89, number(out, from), to);
        finish(out);
    } else if (to == from) {
        put_arithmetic(out, amount < 0 ? EXTEND_SUB : EXTEND_ADD, to, llabs(amount));
    } else {
        put_memory(out, 0x8d, to, from, amount);
    }
    wk_sets(out->code, to, from, amount);
}

static void emit_constant(struct x86_writer *out, int32_t to, uint64_t value)
{
    const bool wide = out->mode->word_size == 8 && value > UINT32_MAX;
    add_short_form(out, wide, 0xb8, to);
    add(out, value, wide ? 8 : 4);
    finish(out);
    wk_clobbers(out->code, to);
}

static void emit_load(struct x86_writer *out, int32_t to, int32_t base, int64_t offset)
{
    put_memory(out, 0x8b, to, base, offset);
    wk_loads(out->code, to, base, offset);
}

static void emit_store(struct x86_writer *out, int32_t from, int32_t base, int64_t offset)
{
    put_memory(out, 0x89, from, base, offset);
    wk_stores(out->code, from, base, offset);
}

static void emit_push(struct x86_writer *out, const struct wk_op *op)
{
    const int64_t word = out->mode->word_size;
    const bool machine_stack = op->base == out->mode->sp;
    if (!machine_stack && op->count)
        emit_add(out, op->base, op->base, -word * op->count);
    for (uint32_t i = op->count; i-- > 0;) {
        if (machine_stack) {
            add_short_form(out, false, 0x50, op->list[i]);
            finish(out);
            wk_sets(out->code, op->base, op->base, -word);
            wk_stores(out->code, op->list[i], op->base, 0);
        } else {
            emit_store(out, op->list[i], op->base, word * i);
        }
    }
}

static void emit_pop_one(struct x86_writer *out, int32_t to)
{
    add_short_form(out, false, 0x58, to);
    finish(out);
    wk_loads(out->code, to, out->mode->sp, 0);
    wk_sets(out->code, out->mode->sp, out->mode->sp, out->mode->word_size);
}

static void emit_pop(struct x86_writer *out, const struct wk_op *op)
{
    const int64_t word = out->mode->word_size;
    const bool machine_stack = op->base == out->mode->sp;
    for (uint32_t i = 0; i < op->count; i++) {
        if (machine_stack)
            emit_pop_one(out, op->list[i]);
        else
            emit_load(out, op->list[i], op->base, word * i);
    }
    if (!machine_stack && op->count)
        emit_add(out, op->base, op->base, word * op->count);
}

static void emit_read_pc(struct x86_writer *out, int32_t to)
{
    const int32_t sp = out->mode->sp;
    wk_put_little(out->code, 0xe8, 5);
    wk_sets(out->code, sp, sp, -(int64_t)out->mode->word_size);
    wk_stores(out->code, WK_REG_NONE, sp, 0);
    emit_pop_one(out, to);
}

static bool emit_transfer(struct x86_writer *out, const struct wk_op *op)
{
    switch (op->kind) {
    case WK_OP_CALL:
    case WK_OP_JUMP:
        put_branch(out, op->kind == WK_OP_CALL ? 0xe8 : 0xe9, 1, op->address);
        return true;
    case WK_OP_CALL_REGISTER:
    case WK_OP_JUMP_REGISTER:
        add_direct(out, false, 0xff, op->kind == WK_OP_CALL_REGISTER ? EXTEND_CALL : EXTEND_JUMP,
                   op->from);
        finish(out);
        return true;
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        add_direct(out, true, 0x85, number(out, op->from), op->from);
        finish(out);
        put_branch(out, op->kind == WK_OP_JUMP_IF_ZERO ? 0x840f : 0x850f, 2, op->address);
        return true;
    case WK_OP_RETURN:
        if (op->amount < 0 || op->amount > UINT16_MAX)
            return false;
        if (op->amount)
            wk_put_little(out->code, 0xc2 | (uint64_t)op->amount << 8, 3);
        else
            wk_put_little(out->code, 0xc3, 1);
        return true;
    case WK_OP_TRAP:
        wk_put_little(out->code, 0x0b0f, 2);
        return true;
    default:
        return false;
    }
}

bool wk_x86_emit(const struct wk_x86_mode *mode, struct wk_code *code, const struct wk_op *op)
{
    struct x86_writer out = {.mode = mode, .code = code};
    switch (op->kind) {
    case WK_OP_NOP:
        wk_put_little(code, 0x90, 1);
        return true;
    case WK_OP_MOVE:
        emit_add(&out, op->to, op->from, 0);
        return true;
    case WK_OP_CONSTANT:
        emit_constant(&out, op->to, (uint64_t)op->amount);
        return true;
    case WK_OP_ADDRESS:
        emit_constant(&out, op->to, (uint32_t)op->address);
        return true;
    case WK_OP_ADD:
        emit_add(&out, op->to, op->from, op->amount);
        return true;
    case WK_OP_ALIGN_DOWN:
        put_arithmetic(&out, EXTEND_AND, op->to, -op->amount);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SUBTRACT:
        add_direct(&out, true, 0x29, number(&out, op->from), op->to);
        finish(&out);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_SHIFT_RIGHT:
        add_direct(&out, true, 0xc1, EXTEND_SHR, op->to);
        add(&out, (uint64_t)op->amount, 1);
        finish(&out);
        wk_clobbers(code, op->to);
        return true;
    case WK_OP_LOAD:
        emit_load(&out, op->to, op->base, op->amount);
        return true;
    case WK_OP_STORE:
        emit_store(&out, op->from, op->base, op->amount);
        return true;
    case WK_OP_PUSH:
        emit_push(&out, op);
        return true;
    case WK_OP_POP:
        emit_pop(&out, op);
        return true;
    case WK_OP_READ_PC:
        emit_read_pc(&out, op->to);
        return true;
    default:
        return emit_transfer(&out, op);
    }
}
