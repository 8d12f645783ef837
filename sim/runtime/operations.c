/* Emits operations, and records what the notes and the unwind tables need to know of them. */
#include "runtime/assembly.h"

#define SPAN_FLAGS 0xffU

static void extend_spans(struct wk_builder *b, uint64_t start)
{
    const struct wk_assembly *a = b->assembly;
    const struct wk_procedure *procedure = &a->procedures.items[a->procedures.count - 1];
    const bool is_first = start == a->symbols.items[procedure->symbol].address;
    struct wk_span *last =
        is_first ? NULL : &b->notes->annotations.spans.items[b->notes->annotations.spans.count - 1];
    if (last && last->phase == a->phase)
        last->end = wk_here(b);
    else
        WK_APPEND(&b->notes->annotations.spans,
                  (struct wk_span){start, wk_here(b), a->phase, procedure->flags & SPAN_FLAGS});
}

static void note_call(struct wk_builder *b)
{
    struct wk_assembly *a = b->assembly;
    wk_set_event(b, WK_EVENT_CALL, wk_here(b));
    if (!a->first_return_address)
        a->first_return_address = wk_here(b);
    if (b->arch->target.link != WK_REG_NONE)
        wk_assume(b, WK_EFFECT_CLOBBER, b->arch->target.link, WK_REG_NONE, 0);
    for (size_t i = 0; i < WK_COUNT(b->arch->temporaries); i++)
        wk_assume(b, WK_EFFECT_CLOBBER, b->arch->temporaries[i], WK_REG_NONE, 0);
}

static void note_flow(struct wk_builder *b, const struct wk_op *op, struct wk_step *last)
{
    switch (op->kind) {
    case WK_OP_CALL:
    case WK_OP_CALL_REGISTER:
    case WK_OP_MILLICALL:
        note_call(b);
        break;
    case WK_OP_JUMP:
    case WK_OP_JUMP_IF_ZERO:
    case WK_OP_JUMP_IF_NOT_ZERO:
        last->target = op->address;
        last->ends_flow = op->kind == WK_OP_JUMP;
        break;
    case WK_OP_RETURN:
    case WK_OP_POP_RETURN:
        last->event = WK_EVENT_RETURN;
        last->ends_flow = true;
        break;
    case WK_OP_JUMP_REGISTER:
    case WK_OP_TRAP:
        last->ends_flow = true;
        break;
    default:
        break;
    }
}

static uint64_t find_branch(const struct wk_builder *b, size_t added)
{
    const struct wk_code *code = &b->assembly->code;
    const uint64_t *last = &code->instructions.items[code->instructions.count - 1];
    if (added < 2)
        return *last;
    const struct wk_instruction before =
        b->arch->classify(code->bytes.items + (last[-1] - code->origin), wk_here(b) - last[-1],
                          (uint32_t)(*last - last[-1]));
    return before.flags & WK_INSN_DELAY_SLOT ? last[-1] : *last;
}

bool wk_try_emit(struct wk_builder *b, const struct wk_op *op)
{
    struct wk_assembly *a = b->assembly;
    if (!a->is_open)
        wk_build_fail(b, (struct wk_position){0}, "the runtime emitted code outside a function");
    if (a->code.bytes.count > WK_MAX_CODE_BYTES)
        wk_build_fail(b, (struct wk_position){0}, "the code is larger than the limit of %u bytes",
                      WK_MAX_CODE_BYTES);
    if (a->status != WK_BUILD_DONE)
        return true;
    const uint64_t start = wk_here(b);
    if (!b->arch->emit(&a->code, op))
        return false;
    const size_t added = a->code.instructions.count - a->steps.count;
    if (!added)
        return true;
    for (size_t i = 0; i < added; i++)
        WK_APPEND(&a->steps, (struct wk_step){.fault = a->fault});
    extend_spans(b, start);
    note_flow(b, op, &a->steps.items[a->steps.count - 1]);
    a->last_branch = find_branch(b, added);
    return true;
}

void wk_emit(struct wk_builder *b, const struct wk_op *op)
{
    if (wk_try_emit(b, op))
        return;
    if (op->kind == WK_OP_SIGN || op->kind == WK_OP_AUTHENTICATE)
        wk_not_applicable(b, "%s has no pointer authentication", b->arch->target.name);
    else
        wk_not_applicable(b, "%s lacks an operation that the runtime needs (number %d in emit.h)",
                          b->arch->target.name, op->kind);
}

void wk_emit_plain(struct wk_builder *b, enum wk_op_kind kind)
{
    wk_emit(b, &(struct wk_op){.kind = kind});
}

void wk_emit_move(struct wk_builder *b, int32_t to, int32_t from)
{
    wk_emit(b, &(struct wk_op){.kind = WK_OP_MOVE, .to = to, .from = from});
}

void wk_emit_constant(struct wk_builder *b, int32_t to, int64_t value)
{
    wk_emit(b, &(struct wk_op){.kind = WK_OP_CONSTANT,
                               .to = to,
                               .amount = b->word == 4 ? (int32_t)value : value});
}

void wk_emit_address(struct wk_builder *b, int32_t to, uint64_t address)
{
    wk_emit(b, &(struct wk_op){.kind = WK_OP_ADDRESS, .to = to, .address = address});
}

void wk_emit_code_pointer(struct wk_builder *b, int32_t to, wk_label label)
{
    wk_emit_address(b, to, wk_address_of(b, label) + b->arch->mode_bit);
}

void wk_emit_subtract(struct wk_builder *b, int32_t to, int32_t from)
{
    wk_emit(b, &(struct wk_op){.kind = WK_OP_SUBTRACT, .to = to, .from = from});
}

void wk_emit_shift_right(struct wk_builder *b, int32_t to, int64_t bits)
{
    wk_emit(b, &(struct wk_op){.kind = WK_OP_SHIFT_RIGHT, .to = to, .amount = bits});
}

void wk_emit_add(struct wk_builder *b, int32_t to, int32_t from, int64_t amount)
{
    if (amount)
        wk_emit(b, &(struct wk_op){.kind = WK_OP_ADD, .to = to, .from = from, .amount = amount});
    else if (to != from)
        wk_emit_move(b, to, from);
}

void wk_emit_load(struct wk_builder *b, int32_t to, int32_t base, int64_t offset)
{
    wk_emit(b, &(struct wk_op){.kind = WK_OP_LOAD, .to = to, .base = base, .amount = offset});
}

void wk_emit_store(struct wk_builder *b, int32_t from, int32_t base, int64_t offset)
{
    wk_emit(b, &(struct wk_op){.kind = WK_OP_STORE, .from = from, .base = base, .amount = offset});
}

static void emit_list(struct wk_builder *b, enum wk_op_kind kind, int32_t base, const int32_t *list,
                      size_t count)
{
    struct wk_op op = {.kind = kind, .base = base, .count = (uint32_t)count};
    if (count > WK_MAX_LISTED) {
        wk_build_fail(b, (struct wk_position){0}, "the runtime listed too many registers");
    } else if (count) {
        memcpy(op.list, list, count * sizeof *list);
        wk_emit(b, &op);
    }
}

void wk_emit_push(struct wk_builder *b, int32_t base, const int32_t *list, size_t count)
{
    emit_list(b, WK_OP_PUSH, base, list, count);
}

void wk_emit_pop(struct wk_builder *b, int32_t base, const int32_t *list, size_t count)
{
    emit_list(b, WK_OP_POP, base, list, count);
}

static void emit_transfer(struct wk_builder *b, enum wk_op_kind kind, int32_t reg, wk_label target)
{
    wk_emit(b, &(struct wk_op){.kind = kind, .from = reg, .address = wk_address_of(b, target)});
}

void wk_emit_call(struct wk_builder *b, wk_label target)
{
    emit_transfer(b, WK_OP_CALL, WK_REG_NONE, target);
}

void wk_emit_call_register(struct wk_builder *b, int32_t reg)
{
    wk_emit(b, &(struct wk_op){.kind = WK_OP_CALL_REGISTER, .from = reg});
}

void wk_emit_jump(struct wk_builder *b, wk_label target)
{
    emit_transfer(b, WK_OP_JUMP, WK_REG_NONE, target);
}

void wk_emit_jump_register(struct wk_builder *b, int32_t reg)
{
    wk_emit(b, &(struct wk_op){.kind = WK_OP_JUMP_REGISTER, .from = reg});
}

static void put_return_address(struct wk_builder *b, int32_t reg)
{
    if (b->link == WK_REG_NONE)
        wk_emit_push(b, b->sp, &reg, 1);
    else
        wk_emit_move(b, b->link, reg);
}

void wk_emit_call_by_jump(struct wk_builder *b, wk_label target, int32_t reg)
{
    struct wk_assembly *a = b->assembly;
    const wk_label back = wk_new_label(b);
    wk_emit_code_pointer(b, b->t0, back);
    put_return_address(b, b->t0);
    if (reg == WK_REG_NONE)
        wk_emit_jump(b, target);
    else
        wk_emit_jump_register(b, reg);
    if (a->status != WK_BUILD_DONE)
        return;
    a->steps.items[a->steps.count - 1] = (struct wk_step){.fault = a->fault};
    note_call(b);
    wk_set_event(b, WK_EVENT_CALL, wk_address_of(b, back));
    if (b->link == WK_REG_NONE) {
        wk_assume(b, WK_EFFECT_SET, b->sp, b->sp, b->word);
        /* Walkers look a caller's rule up just before its return address. The jump's own rule
         * counts the push, so a rule on sp needs an instruction that never runs. */
        if (!(a->procedures.items[a->procedures.count - 1].flags & WK_CODE_FP_BASED))
            wk_emit_plain(b, WK_OP_NOP);
    }
    wk_place(b, back);
}

void wk_emit_return_to(struct wk_builder *b, int32_t reg)
{
    put_return_address(b, reg);
    wk_emit_plain(b, WK_OP_RETURN);
}

void wk_emit_landing(struct wk_builder *b, wk_label padding, wk_label landing)
{
    wk_place(b, padding);
    wk_emit_plain(b, WK_OP_NOP);
    wk_place(b, landing);
}

void wk_emit_jump_if_zero(struct wk_builder *b, int32_t reg, wk_label target)
{
    emit_transfer(b, WK_OP_JUMP_IF_ZERO, reg, target);
}

void wk_emit_jump_if_not_zero(struct wk_builder *b, int32_t reg, wk_label target)
{
    emit_transfer(b, WK_OP_JUMP_IF_NOT_ZERO, reg, target);
}

void wk_emit_value(struct wk_builder *b, int32_t to, const struct wk_value *value)
{
    switch (value->kind) {
    case WK_VALUE_NUMBER:
        wk_emit_constant(b, to, value->number);
        break;
    case WK_VALUE_ENTRY:
        wk_emit_code_pointer(b, to, wk_function_label(b, value->function));
        break;
    case WK_VALUE_INSIDE:
        wk_emit_address(b, to, wk_address_inside(b, value->function) + b->arch->mode_bit);
        break;
    case WK_VALUE_STACK:
        wk_emit_add(b, to, b->notes->annotations.stack_register, value->number * b->word);
        break;
    }
}
