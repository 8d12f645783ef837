#include "tables/dwarf_rows.h"

#include "tables/cursor.h"
#include "tables/others.h"

#include <dwarf.h>
#include <elf.h>

enum {
    MAX_COLUMNS = 256,    /* that have a rule at one time; their numbers have no limit */
    PPC_DEBUG_LINK = 108, /* the link register's number in a .debug_frame that gcc wrote itself */
};

/* What DW_CFA_remember_state remembers. Like libgcc's, it includes the CFA. */
struct state {
    int32_t cfa_register;
    int64_t cfa_offset;
    struct wk_location cfa_expression; /* overrides those two, unless it is UNCHANGED */
    struct wk_location return_address;
    bool is_signed;
    const struct wk_location *columns; /* ascending; rows share them, unless they are the draft */
    uint32_t count;
};

struct interpreter {
    struct wk_table *table;
    const struct wk_fde *fde;
    struct wk_cursor code;
    uint64_t address;
    struct state state;
    struct state initial;
    uint64_t argument_size; /* libgcc does not remember it with the rest */
    WK_ARRAY(struct state) remembered;
    struct wk_dwarf_rows *result;
    struct wk_location *draft; /* room for MAX_COLUMNS */
};

/* The state as it is now, safe from later instructions. */
static struct state frozen(struct interpreter *in)
{
    struct state *state = &in->state;
    if (state->columns == in->draft)
        state->columns =
            wk_table_keep(in->table, wk_copy(in->draft, state->count * sizeof *in->draft));
    return *state;
}

static int32_t renumbered(const struct interpreter *in, int32_t column)
{
    const struct wk_target *target = in->code.target;
    return target->elf_machine == EM_PPC && column == PPC_DEBUG_LINK ? target->link : column;
}

/* Whether a location says more than "the register keeps its value", or for sp "it is the CFA".
 * Unwinders in use carry a scratch register across calls even if it is declared undefined. */
static bool is_change(const struct wk_target *target, const struct wk_location *location)
{
    if (location->kind == WK_LOCATION_UNDEFINED)
        return wk_saved_index(target, location->column) >= 0 ||
               wk_other_part_of(target, location->column).index >= 0;
    if (location->kind == WK_LOCATION_IS_CFA && location->offset == 0)
        return location->column != target->sp;
    return location->kind != WK_LOCATION_UNCHANGED;
}

static void set(struct interpreter *in, int32_t column, struct wk_location location)
{
    struct state *state = &in->state;
    column = renumbered(in, column);
    if (location.kind == WK_LOCATION_REGISTER && location.reg == column && !location.offset)
        location = (struct wk_location){0};
    location.column = column;
    if (column == state->return_address.column) {
        state->return_address = location;
        return;
    }
    if (state->count && state->columns != in->draft)
        memcpy(in->draft, state->columns, state->count * sizeof *in->draft);
    state->columns = in->draft;
    struct wk_location *place = in->draft;
    const struct wk_location *const end = in->draft + state->count;
    while (place < end && place->column < column)
        place++;
    const bool was_listed = place < end && place->column == column;
    const bool is_listed = is_change(in->code.target, &location);
    if (state->count == MAX_COLUMNS && is_listed && !was_listed) {
        in->code.failed = true;
        return;
    }
    memmove(place + is_listed, place + was_listed,
            (size_t)(end - place - was_listed) * sizeof *place);
    state->count = state->count + is_listed - was_listed;
    if (is_listed)
        *place = location;
}

static void restore(struct interpreter *in, int32_t column)
{
    const struct wk_rule initial = {.columns = in->initial.columns, .count = in->initial.count};
    column = renumbered(in, column);
    const struct wk_location *location = column == in->initial.return_address.column
                                             ? &in->initial.return_address
                                             : wk_rule_location(&initial, column);
    set(in, column, location ? *location : (struct wk_location){0});
}

static int64_t factored(const struct interpreter *in, uint64_t offset)
{
    return (int64_t)(offset * (uint64_t)in->fde->data_alignment);
}

static void set_offset(struct interpreter *in, int32_t column, enum wk_location_kind kind,
                       uint64_t offset)
{
    set(in, column, (struct wk_location){.kind = kind, .offset = factored(in, offset)});
}

/* A word at a register plus an offset is all that compilers write for realigned frames. It has a
 * kind of its own, which is quicker to apply. */
static struct wk_location take_expression(struct interpreter *in, enum wk_location_kind kind)
{
    const struct wk_section expression = wk_take_bytes(&in->code, wk_take_uleb(&in->code));
    struct wk_cursor ops = {.target = in->code.target, .data = expression};
    const uint64_t first = wk_take_unsigned(&ops, 1);
    const int64_t offset = wk_take_sleb(&ops);
    const bool loads =
        kind == WK_LOCATION_AT_EXPRESSION || wk_take_unsigned(&ops, 1) == DW_OP_deref;
    if (first >= DW_OP_breg0 && first <= DW_OP_breg31 && loads && !ops.failed &&
        !wk_cursor_has_more(&ops))
        return (struct wk_location){.kind = WK_LOCATION_AT_REGISTER,
                                    .reg = (int32_t)(first - DW_OP_breg0),
                                    .offset = offset};
    return (struct wk_location){.kind = kind, .expression = expression};
}

static struct wk_location cfa_of(const struct state *state)
{
    struct wk_location cfa = state->cfa_expression;
    if (cfa.kind == WK_LOCATION_UNCHANGED && state->cfa_register == WK_REG_NONE)
        cfa.kind = WK_LOCATION_UNDEFINED;
    else if (cfa.kind == WK_LOCATION_UNCHANGED)
        cfa = (struct wk_location){
            .kind = WK_LOCATION_REGISTER, .reg = state->cfa_register, .offset = state->cfa_offset};
    cfa.column = WK_CFA_COLUMN;
    return cfa;
}

/* Ends the current row at `address`. */
static void advance_to(struct interpreter *in, uint64_t address)
{
    address = WK_MIN(address, in->fde->end);
    if (in->code.failed || address <= in->address)
        return;
    const struct state state = frozen(in);
    const struct wk_rule rule = {.cfa = cfa_of(&state),
                                 .return_address = state.return_address,
                                 .columns = state.columns,
                                 .count = state.count,
                                 .start = in->fde->start,
                                 .end = in->fde->end,
                                 .signal_frame = in->fde->signal_frame,
                                 .is_signed = state.is_signed,
                                 .uses_b_key = in->fde->uses_b_key,
                                 .argument_size = in->argument_size,
                                 .bias = in->table->module->bias};
    WK_APPEND(&in->result->rows, (struct wk_dwarf_row){address, rule});
    in->address = address;
}

static void advance(struct interpreter *in, uint64_t delta)
{
    advance_to(in, in->address + delta * in->fde->code_alignment);
}

/* False if the opcode does not define the CFA. DWARF forbids a new register or offset alone while
 * the CFA is an expression, but libgcc keeps the other half from before, and libgcrypt relies on
 * that. */
static bool define_cfa(struct interpreter *in, uint8_t opcode)
{
    struct state *state = &in->state;
    const bool has_register = opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
                              opcode == DW_CFA_def_cfa_register;
    if (has_register) {
        state->cfa_register = wk_take_column(&in->code);
        state->cfa_expression = (struct wk_location){0};
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        state->cfa_offset = (int64_t)wk_take_uleb(&in->code);
    else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
        state->cfa_offset = factored(in, (uint64_t)wk_take_sleb(&in->code));
    else if (opcode == DW_CFA_def_cfa_expression)
        state->cfa_expression = take_expression(in, WK_LOCATION_IS_EXPRESSION);
    else
        return has_register;
    return true;
}

/* The opcodes whose first operand is a column. Any other is malformed. */
static void define_column(struct interpreter *in, uint8_t opcode)
{
    struct wk_cursor *code = &in->code;
    const int32_t column = wk_take_column(code);
    switch (opcode) {
    case DW_CFA_offset_extended:
        set_offset(in, column, WK_LOCATION_AT_CFA, wk_take_uleb(code));
        break;
    case DW_CFA_offset_extended_sf:
        set_offset(in, column, WK_LOCATION_AT_CFA, (uint64_t)wk_take_sleb(code));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        set_offset(in, column, WK_LOCATION_AT_CFA, -wk_take_uleb(code));
        break;
    case DW_CFA_val_offset:
        set_offset(in, column, WK_LOCATION_IS_CFA, wk_take_uleb(code));
        break;
    case DW_CFA_val_offset_sf:
        set_offset(in, column, WK_LOCATION_IS_CFA, (uint64_t)wk_take_sleb(code));
        break;
    case DW_CFA_restore_extended:
        restore(in, column);
        break;
    case DW_CFA_undefined:
        set(in, column, (struct wk_location){.kind = WK_LOCATION_UNDEFINED});
        break;
    case DW_CFA_same_value:
        set(in, column, (struct wk_location){.kind = WK_LOCATION_UNCHANGED});
        break;
    case DW_CFA_register:
        set(in, column,
            (struct wk_location){.kind = WK_LOCATION_REGISTER,
                                 .reg = renumbered(in, wk_take_column(code))});
        break;
    case DW_CFA_expression:
        set(in, column, take_expression(in, WK_LOCATION_AT_EXPRESSION));
        break;
    case DW_CFA_val_expression:
        set(in, column, take_expression(in, WK_LOCATION_IS_EXPRESSION));
        break;
    default:
        code->failed = true;
    }
}

static void run_extended(struct interpreter *in, uint8_t opcode)
{
    struct wk_cursor *code = &in->code;
    switch (opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_set_loc:
        advance_to(in, wk_take_address(code, in->fde->address_encoding, in->table->module->bias));
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(in, wk_take_unsigned(code, 1U << (opcode - DW_CFA_advance_loc1)));
        break;
    case DW_CFA_remember_state:
        WK_APPEND(&in->remembered, frozen(in));
        break;
    case DW_CFA_restore_state:
        if (in->remembered.count)
            in->state = in->remembered.items[--in->remembered.count];
        else
            code->failed = true;
        break;
    case DW_CFA_GNU_args_size:
        in->argument_size = wk_take_uleb(code);
        break;
    case DW_CFA_AARCH64_negate_ra_state:
        in->state.is_signed = !in->state.is_signed;
        code->failed |= code->target->elf_machine != EM_AARCH64;
        break;
    default:
        if (!define_cfa(in, opcode))
            define_column(in, opcode);
    }
}

/* Three opcodes have an operand in their low six bits. */
static void run(struct interpreter *in, struct wk_section instructions)
{
    in->code.data = instructions;
    in->code.offset = 0;
    while (wk_cursor_has_more(&in->code) && in->address < in->fde->end) {
        const uint8_t opcode = (uint8_t)wk_take_unsigned(&in->code, 1);
        const uint8_t operand = opcode & 0x3f;
        if (opcode >= DW_CFA_restore)
            restore(in, operand);
        else if (opcode >= DW_CFA_offset)
            set_offset(in, operand, WK_LOCATION_AT_CFA, wk_take_uleb(&in->code));
        else if (opcode >= DW_CFA_advance_loc)
            advance(in, operand);
        else
            run_extended(in, opcode);
    }
}

struct wk_dwarf_rows *wk_dwarf_rows_of(struct wk_table *table, const struct wk_target *target,
                                       const struct wk_fde *fde)
{
    struct wk_location draft[MAX_COLUMNS];
    struct interpreter in = {.table = table,
                             .fde = fde,
                             .code.target = target,
                             .address = fde->start,
                             .state.cfa_register = WK_REG_NONE,
                             .result = wk_table_keep(table, WK_NEW(struct wk_dwarf_rows)),
                             .draft = draft};
    in.result->start = fde->start;
    in.state.return_address.column = renumbered(&in, fde->return_column);
    in.initial = in.state;
    run(&in, fde->initial_instructions);
    in.initial = frozen(&in);
    run(&in, fde->instructions);
    advance_to(&in, fde->end);
    free(in.remembered.items);
    wk_table_keep(table, in.result->rows.items);
    return in.result;
}
