#include "port/op_case.h"

#define STACK (WK_RIG_DATA + WK_RIG_DATA_SIZE / 2)
#define MAX_AMOUNT_BITS 20

enum also {
    ALSO_SP = 1 << 0,
    ALSO_LINK = 1 << 1,
};

struct chooser {
    struct wk_op_case *trial;
    struct wk_random *random;
    struct wk_register_list general;
};

static uint32_t below(struct chooser *chooser, uint32_t bound)
{
    return (uint32_t)wk_random_below(chooser->random, bound);
}

static int32_t choose_register(struct chooser *chooser, uint32_t also)
{
    const struct wk_target *target = &chooser->trial->arch->target;
    if (also & ALSO_SP && below(chooser, 3) == 0)
        return target->sp;
    if (also & ALSO_LINK && target->link != WK_REG_NONE && below(chooser, 6) == 0)
        return target->link;
    return chooser->general.numbers[below(chooser, chooser->general.count)];
}

/* Encodings change at powers of two, so half of the amounts lie at or beside one. */
static int64_t choose_amount(struct chooser *chooser, int64_t unit)
{
    const uint32_t limit = 1U << below(chooser, below(chooser, 2) ? 13 : MAX_AMOUNT_BITS + 1);
    const int64_t size =
        below(chooser, 2) ? limit - unit * below(chooser, 2) : below(chooser, limit);
    return size / unit * unit * (below(chooser, 2) ? 1 : -1);
}

static int64_t choose_constant(struct chooser *chooser)
{
    uint64_t value = wk_random_next(chooser->random) >> below(chooser, 64);
    if (below(chooser, 3) == 0)
        value = (UINT64_C(1) << below(chooser, 64)) - below(chooser, 2);
    return (int64_t)(below(chooser, 2) ? value : ~value);
}

static void set(struct chooser *chooser, int32_t number, uint64_t value)
{
    wk_state_set(chooser->trial->arch, &chooser->trial->start, number, value);
}

static int compare_numbers(const void *a, const void *b)
{
    return WK_ORDER(*(const int32_t *)a, *(const int32_t *)b);
}

static void choose_list(struct chooser *chooser, struct wk_op *op)
{
    const struct wk_arch *arch = chooser->trial->arch;
    const bool returns = op->kind == WK_OP_POP_RETURN && arch->target.link != WK_REG_NONE;
    op->base = returns || below(chooser, 2) ? arch->target.sp : choose_register(chooser, 0);
    struct wk_register_list taken = {.numbers = {op->base}, .count = 1};
    for (uint32_t tries = 1 + below(chooser, WK_MAX_LISTED - 1); tries > 0; tries--) {
        const int32_t reg = choose_register(chooser, returns ? 0 : ALSO_LINK);
        if (!wk_is_listed(&taken, reg))
            op->list[op->count++] = taken.numbers[taken.count++] = reg;
    }
    if (below(chooser, 2))
        qsort(op->list, op->count, sizeof *op->list, compare_numbers);
    set(chooser, op->base, STACK);
    if (returns) {
        wk_state_store(arch, &chooser->trial->start, STACK + op->count * arch->target.word_size,
                       chooser->trial->landing | arch->mode_bit);
        op->list[op->count++] = arch->target.link;
    }
}

static void choose_access(struct chooser *chooser, struct wk_op *op)
{
    struct wk_op_case *trial = chooser->trial;
    const struct wk_target *target = &trial->arch->target;
    op->to = op->from = choose_register(chooser, ALSO_LINK | (below(chooser, 2) ? ALSO_SP : 0));
    op->base = choose_register(chooser, ALSO_SP);
    op->amount = choose_amount(chooser, target->word_size);
    set(chooser, op->base, STACK - (uint64_t)op->amount);
    wk_state_store(trial->arch, &trial->start, STACK, wk_random_next(chooser->random) << 4);
    /* Where such a value must pass through the scratch register, a far offset has no place. */
    trial->optional = op->kind == WK_OP_STORE && llabs(op->amount) > 255 &&
                      !wk_is_listed(&chooser->general, op->from);
}

static void choose_float_access(struct chooser *chooser, struct wk_op *op)
{
    const struct wk_register_list floats = wk_float_registers(chooser->trial->arch);
    op->to = op->from = floats.count ? floats.numbers[below(chooser, floats.count)] : WK_REG_NONE;
    op->base = choose_register(chooser, ALSO_SP);
    op->amount = choose_amount(chooser, 8);
    set(chooser, op->base, STACK - (uint64_t)op->amount);
    chooser->trial->optional = !floats.count;
}

static void choose_transfer(struct chooser *chooser, struct wk_op *op)
{
    struct wk_op_case *trial = chooser->trial;
    const struct wk_arch *arch = trial->arch;
    const uint64_t pointer = trial->landing | arch->mode_bit;
    op->address = trial->landing;
    op->from = choose_register(chooser, op->kind == WK_OP_CALL_REGISTER ? ALSO_LINK : 0);
    if (op->kind == WK_OP_JUMP_IF_ZERO || op->kind == WK_OP_JUMP_IF_NOT_ZERO) {
        set(chooser, op->from,
            (uint64_t)below(chooser, 2) << below(chooser, 8 * arch->target.word_size));
    } else if (op->kind != WK_OP_RETURN) {
        set(chooser, op->from, pointer);
    } else if (arch->target.link != WK_REG_NONE) {
        set(chooser, arch->target.link, pointer);
    } else {
        op->amount = below(chooser, 2) * below(chooser, 100) * arch->target.word_size;
        wk_state_store(arch, &trial->start, STACK, pointer);
    }
}

static void choose_operands(struct chooser *chooser, struct wk_op *op)
{
    const struct wk_arch *arch = chooser->trial->arch;
    const int32_t sp = arch->target.sp;
    switch (op->kind) {
    case WK_OP_MOVE:
        op->to = choose_register(chooser, ALSO_SP | ALSO_LINK);
        op->from = choose_register(chooser, ALSO_SP | ALSO_LINK);
        break;
    case WK_OP_CONSTANT:
    case WK_OP_ADDRESS:
        op->to = choose_register(chooser, ALSO_SP | ALSO_LINK);
        op->amount = choose_constant(chooser) & (op->to == sp ? -16 : -1);
        op->address = (uint64_t)op->amount & INT32_MAX;
        break;
    case WK_OP_ADD:
        op->from = choose_register(chooser, ALSO_SP);
        op->to = below(chooser, 3) ? choose_register(chooser, ALSO_SP | ALSO_LINK) : op->from;
        op->amount = choose_amount(chooser, op->to == sp ? arch->target.word_size : 1);
        break;
    case WK_OP_SUBTRACT:
    case WK_OP_SHIFT_RIGHT:
        op->to = choose_register(chooser, 0);
        op->from = choose_register(chooser, 0);
        op->amount = 1 + below(chooser, 8 * arch->target.word_size - 1);
        break;
    case WK_OP_ALIGN_DOWN:
        op->to = choose_register(chooser, ALSO_SP);
        op->amount = 2 << below(chooser, 8);
        set(chooser, op->to, op->to == sp ? STACK - 8 : UINT64_MAX);
        break;
    case WK_OP_LOAD:
    case WK_OP_STORE:
        choose_access(chooser, op);
        break;
    case WK_OP_LOAD_FLOAT:
    case WK_OP_STORE_FLOAT:
        choose_float_access(chooser, op);
        break;
    case WK_OP_PUSH:
    case WK_OP_POP:
    case WK_OP_POP_RETURN:
        choose_list(chooser, op);
        break;
    case WK_OP_PUSH_FRAME:
        op->base = sp;
        op->amount = llabs(choose_amount(chooser, arch->stack_alignment)) + arch->stack_alignment;
        set(chooser, sp, STACK + (uint64_t)op->amount);
        break;
    case WK_OP_READ_PC:
        op->to = choose_register(chooser, ALSO_LINK);
        break;
    case WK_OP_MILLICALL: /* only the port knows which register it takes, and refuses the others */
        op->to = arch->registers[below(chooser, arch->register_count)].dwarf;
        op->address = chooser->trial->landing;
        break;
    case WK_OP_SIGN:
    case WK_OP_AUTHENTICATE:
        set(chooser, arch->target.link, chooser->trial->landing);
        break;
    default:
        choose_transfer(chooser, op);
    }
}

void wk_op_case_choose(struct wk_op_case *trial, struct wk_random *random)
{
    const struct wk_arch *arch = trial->arch;
    struct chooser chooser = {trial, random, wk_general_registers(arch)};
    for (uint32_t i = 0; i < arch->register_count; i++)
        set(&chooser, arch->registers[i].dwarf, wk_random_next(random) << 4);
    for (size_t i = 0; i < sizeof trial->start.memory; i += sizeof(uint64_t))
        memcpy(trial->start.memory + i, &(uint64_t){wk_random_next(random)}, sizeof(uint64_t));
    set(&chooser, arch->target.sp, STACK);
    trial->optional = trial->op.kind >= WK_OP_POP_RETURN;
    choose_operands(&chooser, &trial->op);
}
