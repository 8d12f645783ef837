/* ARM's exception-handling tables (EHABI): .ARM.exidx and the .ARM.extab entries it points at.
 * An entry is a program that moves a virtual sp, vsp, and pops registers. Run on symbols in place
 * of values, it gives a rule. */
#include "tables/listing.h"
#include "tables/reader.h"
#include "tables/words.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    ROW_SIZE = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0,
    MAX_STEPS = 32,
    SP = 13,
    LR = 14,
    PC = 15,
    DOUBLES = 32,
    D0_COLUMN = 256,
};

enum step_kind {
    STEP_ADD, /* vsp += operand */
    STEP_SET, /* vsp = register `operand` */
    STEP_POP, /* the registers in the mask `operand` */
    STEP_POP_DOUBLES,
};

/* One opcode. Those for iWMMXt's registers only move vsp. */
struct exidx_step {
    enum step_kind kind;
    uint32_t operand;
    uint32_t padding; /* after the doubles that FSTMFDX stored */
};

static const uint32_t compact_model = 0x80000000;

/* Opcodes are packed into words, from the top byte down. */
struct opcodes {
    struct wk_snapshot *snapshot;
    uint64_t address; /* of `word` */
    uint64_t word;
    uint32_t bytes_left;
    uint32_t words_left;
    bool failed;
};

static uint64_t relative_to(uint64_t address, uint64_t word)
{
    return (address + (uint64_t)wk_sign_extend(word, 31)) & UINT32_MAX;
}

/* A row holds until the next one. Returns the address of its second word, or 0. */
static uint64_t find_row(const struct wk_target *target, const struct wk_section *index,
                         uint64_t address)
{
    uint64_t low = 0;
    uint64_t high = index->bytes ? index->size / ROW_SIZE : 0;
    while (low < high) {
        const uint64_t middle = (low + high) / 2;
        const uint64_t start =
            relative_to(index->address + middle * ROW_SIZE,
                        wk_load_integer(target, index->bytes + middle * ROW_SIZE, 4));
        if ((start & target->code_mask) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index->address + low * ROW_SIZE - 4 : 0;
}

static bool read_at(struct opcodes *opcodes, uint64_t address)
{
    opcodes->address = address;
    return wk_read_word(opcodes->snapshot, address, &opcodes->word);
}

static bool find_opcodes(struct opcodes *opcodes, uint64_t row)
{
    if (!row || !read_at(opcodes, row) || opcodes->word == CANNOT_UNWIND)
        return false;
    if (!(opcodes->word & compact_model) && !read_at(opcodes, relative_to(row, opcodes->word)))
        return false;
    opcodes->bytes_left = 3;
    if (!(opcodes->word & compact_model)) {
        /* The personality routines of gcc and clang keep a count and opcodes after their address.
         */
        if (!read_at(opcodes, opcodes->address + 4))
            return false;
        opcodes->words_left = (uint32_t)(opcodes->word >> 24);
        return true;
    }
    const uint64_t routine = opcodes->word >> 24 & 0x7f;
    if (routine != 0) {
        opcodes->bytes_left = 2;
        opcodes->words_left = opcodes->word >> 16 & 0xff;
    }
    return routine <= 2;
}

static uint32_t next_byte(struct opcodes *opcodes)
{
    if (opcodes->bytes_left == 0) {
        if (opcodes->words_left == 0)
            return FINISH;
        opcodes->words_left--;
        opcodes->bytes_left = 4;
        opcodes->failed |= !read_at(opcodes, opcodes->address + 4);
    }
    return opcodes->word >> 8 * --opcodes->bytes_left & 0xff;
}

static uint32_t next_uleb128(struct opcodes *opcodes)
{
    uint32_t value = 0;
    for (uint32_t shift = 0; shift < 32; shift += 7) {
        const uint32_t byte = next_byte(opcodes);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    opcodes->failed = true;
    return 0;
}

/* An opcode from 0xb2 on. Its operand is 0 if it is spare. */
static struct exidx_step decode_wide(struct opcodes *opcodes, uint32_t opcode)
{
    if (opcode == 0xb2)
        return (struct exidx_step){STEP_ADD, 0x204 + (next_uleb128(opcodes) << 2), 0};
    if (opcode == 0xc7)
        return (struct exidx_step){STEP_ADD,
                                   4 * (uint32_t)__builtin_popcount(next_byte(opcodes) & 15), 0};
    const uint32_t group = opcode & 0xf8;
    const bool has_range = opcode == 0xb3 || opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9;
    if (!has_range && group != 0xb8 && group != 0xc0 && group != 0xd0)
        return (struct exidx_step){0};
    /* The first register, and how many more follow. */
    const uint32_t range = has_range ? next_byte(opcodes) : 0x80 | (opcode & 7);
    const uint32_t first = (range >> 4) + (opcode == 0xc8 ? 16 : 0);
    const uint32_t count = (range & 15) + 1;
    if (group == 0xc0)
        return (struct exidx_step){STEP_ADD, 8 * count, 0};
    return (struct exidx_step){STEP_POP_DOUBLES,
                               first + count <= DOUBLES ? ((1U << count) - 1) << first : 0,
                               opcode < 0xc0 ? 4 : 0};
}

static bool decode(struct opcodes *opcodes, uint32_t opcode, struct exidx_step *step)
{
    step->kind = STEP_POP;
    if (opcode < 0x80) {
        const uint32_t size = 4 * (opcode & 0x3f) + 4;
        *step = (struct exidx_step){STEP_ADD, opcode & 0x40 ? -size : size, 0};
    } else if (opcode < 0x90) {
        step->operand = (opcode & 15) << 12 | next_byte(opcodes) << 4;
    } else if (opcode < 0xa0) {
        *step = (struct exidx_step){STEP_SET, opcode & 15, 0};
        return opcode != 0x9d && opcode != 0x9f;
    } else if (opcode < 0xb0) {
        step->operand = ((2U << (opcode & 7)) - 1) << 4 | (opcode & 8) << 11;
    } else if (opcode == 0xb1) {
        const uint32_t mask = next_byte(opcodes);
        step->operand = mask < 16 ? mask : 0;
    } else {
        *step = decode_wide(opcodes, opcode);
    }
    return step->operand != 0;
}

/* Where vsp and each register are, in terms of the callee's registers. */
struct symbolic_frame {
    struct wk_table *table;
    struct wk_location registers[PC + 1]; /* sp's is vsp */
    struct wk_location doubles[DOUBLES];
};

/* The location's value plus `addend`. Once vsp has come from memory, that takes an expression. */
static struct wk_location sum(struct wk_table *table, struct wk_location location, uint32_t addend)
{
    if (location.kind == WK_LOCATION_REGISTER) {
        location.offset = (int32_t)((uint32_t)location.offset + addend);
        return location;
    }
    const bool has_base = location.kind == WK_LOCATION_AT_REGISTER;
    WK_ARRAY(uint8_t) ops = {0};
    for (size_t i = 0; i < location.expression.size; i++)
        WK_APPEND(&ops, location.expression.bytes[i]);
    if (has_base)
        WK_APPEND(&ops, (uint8_t)(DW_OP_reg0 + location.reg));
    const uint32_t addends[] = {(uint32_t)location.offset, addend};
    for (size_t i = 0; i < WK_COUNT(addends); i++) {
        if (i == 1 && location.kind != WK_LOCATION_IS_EXPRESSION)
            WK_APPEND(&ops, DW_OP_deref);
        if (addends[i])
            WK_APPEND(&ops, DW_OP_plus_uconst);
        for (uint32_t rest = addends[i]; rest; rest >>= 7)
            WK_APPEND(&ops, (uint8_t)((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0)));
    }
    return (struct wk_location){.kind = WK_LOCATION_IS_EXPRESSION,
                                .expression = {wk_table_keep(table, ops.items), ops.count, 0}};
}

/* Returns vsp after the last slot. */
static struct wk_location pop(struct symbolic_frame *frame, struct wk_location *registers,
                              uint32_t mask, uint32_t size)
{
    struct wk_location vsp = frame->registers[SP];
    for (; mask; mask &= mask - 1) {
        struct wk_location *slot = &registers[__builtin_ctz(mask)];
        *slot = sum(frame->table, vsp, 0);
        slot->kind = slot->kind == WK_LOCATION_REGISTER ? WK_LOCATION_AT_REGISTER
                                                        : WK_LOCATION_AT_EXPRESSION;
        vsp = sum(frame->table, vsp, size);
    }
    return vsp;
}

static void apply(struct symbolic_frame *frame, struct exidx_step step)
{
    struct wk_location *vsp = &frame->registers[SP];
    if (step.kind == STEP_ADD)
        *vsp = sum(frame->table, *vsp, step.operand);
    else if (step.kind == STEP_POP_DOUBLES)
        *vsp = sum(frame->table, pop(frame, frame->doubles, step.operand, 8), step.padding);
    else if (step.kind == STEP_POP && step.operand >> SP & 1)
        pop(frame, frame->registers, step.operand, 4);
    else if (step.kind == STEP_POP)
        *vsp = pop(frame, frame->registers, step.operand, 4);
    else if (frame->registers[step.operand].kind == WK_LOCATION_UNCHANGED)
        *vsp = (struct wk_location){.kind = WK_LOCATION_REGISTER, .reg = (int32_t)step.operand};
    else
        *vsp = frame->registers[step.operand];
}

/* A slot that counts from the CFA's register counts from the CFA, as it would in DWARF. */
static struct wk_location column_of(const struct symbolic_frame *frame, int32_t column,
                                    struct wk_location slot)
{
    const struct wk_location *cfa = &frame->registers[SP];
    if (slot.kind == WK_LOCATION_AT_REGISTER && cfa->kind == WK_LOCATION_REGISTER &&
        slot.reg == cfa->reg)
        slot =
            (struct wk_location){.kind = WK_LOCATION_AT_CFA, .offset = slot.offset - cfa->offset};
    slot.column = column;
    return slot;
}

static struct wk_rule *rule_of(const struct symbolic_frame *frame)
{
    const struct wk_location *registers = frame->registers;
    const bool has_pc = registers[PC].kind != WK_LOCATION_UNCHANGED;
    struct wk_rule *rule = wk_table_keep(frame->table, WK_NEW(struct wk_rule));
    rule->is_program = true;
    rule->cfa = registers[SP];
    rule->cfa.column = WK_CFA_COLUMN;
    /* The format has no mark for a signal frame, but nothing else holds both. */
    rule->signal_frame = has_pc && registers[LR].kind != WK_LOCATION_UNCHANGED;
    rule->return_address =
        column_of(frame, rule->signal_frame ? PC : LR, registers[has_pc ? PC : LR]);
    struct wk_location columns[PC + DOUBLES];
    for (int32_t i = 0; i < rule->return_address.column; i++)
        if (i != SP && registers[i].kind != WK_LOCATION_UNCHANGED)
            columns[rule->count++] = column_of(frame, i, registers[i]);
    for (int32_t i = 0; i < DOUBLES; i++)
        if (frame->doubles[i].kind != WK_LOCATION_UNCHANGED)
            columns[rule->count++] = column_of(frame, D0_COLUMN + i, frame->doubles[i]);
    rule->columns = wk_table_keep(frame->table, wk_copy(columns, rule->count * sizeof *columns));
    return rule;
}

static void describe(FILE *out, struct exidx_step step)
{
    static const char *const names[] = {"r0", "r1", "r2",  "r3",  "r4",  "r5", "r6", "r7",
                                        "r8", "r9", "r10", "r11", "r12", "sp", "lr", "pc"};
    if (step.kind == STEP_ADD) {
        fprintf(out, "vsp = vsp%+" PRId32, (int32_t)step.operand);
    } else if (step.kind == STEP_SET) {
        fprintf(out, "vsp = %s", names[step.operand]);
    } else if (step.kind == STEP_POP_DOUBLES) {
        fprintf(out, "pop {d%d", __builtin_ctz(step.operand));
        if (step.operand & (step.operand - 1))
            fprintf(out, "-d%d", 31 - __builtin_clz(step.operand));
        fputs(step.padding ? "}; vsp = vsp+4" : "}", out);
    } else {
        for (uint32_t rest = step.operand; rest; rest &= rest - 1)
            fprintf(out, "%s%s", rest == step.operand ? "pop {" : ", ", names[__builtin_ctz(rest)]);
        fputc('}', out);
    }
}

static char *text_of_steps(const struct exidx_step *steps, size_t count)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "; " : "", out);
        describe(out, steps[i]);
    }
    fputs(count ? "" : "finish", out);
    fclose(out);
    return text;
}

/* NULL if the entry says that it cannot be unwound, or is malformed. */
static struct wk_rule *read_entry(struct wk_table *table, struct wk_snapshot *snapshot,
                                  uint64_t row)
{
    struct opcodes opcodes = {.snapshot = snapshot};
    if (!find_opcodes(&opcodes, row))
        return NULL;
    struct exidx_step steps[MAX_STEPS];
    size_t count = 0;
    for (uint32_t opcode = next_byte(&opcodes); opcode != FINISH; opcode = next_byte(&opcodes))
        if (count == MAX_STEPS || !decode(&opcodes, opcode, &steps[count++]))
            return NULL;
    if (opcodes.failed)
        return NULL;
    struct symbolic_frame frame = {.table = table,
                                   .registers[SP] = {.kind = WK_LOCATION_REGISTER, .reg = SP}};
    for (size_t i = 0; i < count; i++)
        apply(&frame, steps[i]);
    struct wk_rule *rule = rule_of(&frame);
    rule->text = wk_table_keep(table, text_of_steps(steps, count));
    return rule;
}

static const struct wk_rule *rule_at(struct wk_table *table, struct wk_snapshot *snapshot,
                                     uint64_t address)
{
    const uint64_t row = find_row(snapshot->target, &table->module->exidx, address);
    struct wk_rule *rule = wk_map_get(&table->entries, row);
    if (!rule && (rule = read_entry(table, snapshot, row)))
        wk_map_put(&table->entries, row, rule);
    return rule;
}

/* After the address of gcc's or clang's personality routine come the opcodes, and then its data. */
static void list_landing_pads(const struct wk_listing *listing, uint64_t function, uint64_t entry)
{
    const struct wk_section words = listing->bytes_at(listing->context, entry);
    if (words.size >= 8 && !(wk_load_integer(listing->target, words.bytes, 4) & compact_model))
        wk_list_landing_pads(listing, function,
                             entry + 8 +
                                 4 * (wk_load_integer(listing->target, words.bytes + 4, 4) >> 24));
}

/* Linkers merge the equal entries of neighbours, so one may stand for many functions. */
static void list(const struct wk_listing *listing)
{
    const struct wk_section *index = &listing->module->exidx;
    for (uint64_t at = 0; index->bytes && at + ROW_SIZE <= index->size; at += ROW_SIZE) {
        const uint64_t function =
            relative_to(index->address + at,
                        wk_load_integer(listing->target, index->bytes + at, 4)) &
            listing->target->code_mask;
        const uint64_t word = wk_load_integer(listing->target, index->bytes + at + 4, 4);
        listing->entry(listing->context, function, 0);
        if (word != CANNOT_UNWIND && !(word & compact_model))
            list_landing_pads(listing, function, relative_to(index->address + at + 4, word));
    }
}

const char wk_exidx_name[] = "exidx";
const struct wk_table_format wk_exidx_format = {
    .name = wk_exidx_name, .rule_at = rule_at, .list = list};
