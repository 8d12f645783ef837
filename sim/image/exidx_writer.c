/* An entry is a program that moves a virtual sp, vsp, and pops registers. */
#include "image/exidx_writer.h"

#include <string.h>

enum {
    FIRST_POPPED = 4, /* r4 */
    SP = 13,
    LR = 14,
    D0_COLUMN = 256,
    LONGEST_SHORT_MOVE = 0x100,
    LONG_MOVE_BIAS = 0x204,
    MAX_OPCODES = 2 + 4 * 255,
    FINISH = 0xb0,
    LONG_COMPACT_MODEL = 0x81,
    CANNOT_UNWIND = 1,
    PREL31 = 0x7fffffff,
};

struct exidx_program {
    wk_bytes opcodes;
    int64_t vsp; /* from the register that it was last set to */
};

static void move_to(struct exidx_program *program, int64_t offset)
{
    int64_t distance = offset - program->vsp;
    program->vsp = offset;
    if (distance >= LONG_MOVE_BIAS) {
        WK_APPEND(&program->opcodes, 0xb2);
        wk_put_uleb(&program->opcodes, (uint64_t)(distance - LONG_MOVE_BIAS) / 4);
        return;
    }
    while (distance && program->opcodes.count <= MAX_OPCODES) {
        const int64_t size = WK_MIN(llabs(distance), (int64_t)LONGEST_SHORT_MOVE);
        WK_APPEND(&program->opcodes, (uint8_t)((distance < 0 ? 0x40 : 0) | (size - 4) / 4));
        distance += distance < 0 ? size : -size;
    }
}

static void pop(struct exidx_program *program, int32_t column, int64_t offset)
{
    move_to(program, offset);
    const bool is_double = column >= D0_COLUMN;
    const uint32_t opcode = is_double ? 0xc900 | (uint32_t)(column - D0_COLUMN) << 4
                                      : 0x8000 | 1U << (column - FIRST_POPPED);
    wk_put_integer(&program->opcodes, opcode, 2, true);
    program->vsp += is_double ? 8 : 4;
}

/* Pops the slots of one kind, lowest first, and returns how many. vsp counts from `base`. */
static size_t pop_slots(struct exidx_program *program, const struct wk_location *slots,
                        size_t count, enum wk_location_kind kind, int32_t reg, int64_t base)
{
    size_t popped = 0;
    for (size_t i = 0; i < count; i++) {
        if (slots[i].kind != kind || (kind == WK_LOCATION_AT_REGISTER && slots[i].reg != reg))
            continue;
        pop(program, slots[i].column, base + slots[i].offset);
        popped++;
    }
    return popped;
}

static int by_offset(const void *a, const void *b)
{
    return WK_ORDER(((const struct wk_location *)a)->offset,
                    ((const struct wk_location *)b)->offset);
}

static wk_bytes encode(const struct wk_rule *rule)
{
    const struct wk_location cfa = rule->cfa;
    struct wk_location *slots = wk_zalloc(rule->count + 1, sizeof *slots);
    size_t count = 0;
    for (; count < rule->count; count++)
        slots[count] = rule->columns[count];
    if (rule->return_address.kind != WK_LOCATION_UNCHANGED) {
        slots[count] = rule->return_address;
        slots[count++].column = LR;
    }
    qsort(slots, count, sizeof *slots, by_offset);

    struct exidx_program program = {0};
    if (cfa.reg != SP)
        WK_APPEND(&program.opcodes, (uint8_t)(0x90 | cfa.reg));
    size_t popped = pop_slots(&program, slots, count, WK_LOCATION_AT_REGISTER, cfa.reg, 0);
    if (cfa.kind == WK_LOCATION_AT_REGISTER) {
        pop(&program, SP, cfa.offset);
        program.vsp = cfa.offset;
    }
    popped += pop_slots(&program, slots, count, WK_LOCATION_AT_CFA, 0, cfa.offset);
    move_to(&program, cfa.offset);
    WK_APPEND(&program.opcodes, FINISH);
    free(slots);
    if (popped < count || program.opcodes.count > MAX_OPCODES)
        program.opcodes.count = 0;
    return program.opcodes;
}

void wk_exidx_add(wk_exidx_writer *writer, uint64_t start, const struct wk_rule *rule)
{
    WK_APPEND(writer, (struct wk_exidx_entry){start, rule ? encode(rule) : (wk_bytes){0}});
}

/* Opcodes fill words from the top byte down. A zero ends the list of handlers that follows. */
static void put_entry(wk_bytes *table, const wk_bytes *opcodes)
{
    const size_t words = (opcodes->count + 2 + 3) / 4;
    uint32_t word = LONG_COMPACT_MODEL << 8 | (uint32_t)(words - 1);
    for (size_t i = 0; i < 4 * words - 2; i++) {
        word = word << 8 | (i < opcodes->count ? opcodes->items[i] : FINISH);
        if (i % 4 == 1)
            wk_put_integer(table, word, 4, false);
    }
    wk_put_integer(table, 0, 4, false);
}

void wk_exidx_write(const wk_exidx_writer *writer, uint64_t address, wk_bytes *table,
                    wk_bytes *index)
{
    *table = *index = (wk_bytes){0};
    uint64_t *places = wk_zalloc(writer->count + 1, sizeof *places);
    WK_EACH (entry, writer) {
        places[entry - writer->items] = address + table->count;
        if (entry->opcodes.count)
            put_entry(table, &entry->opcodes);
    }
    WK_EACH (entry, writer) {
        const uint64_t here = address + table->count + index->count;
        const uint64_t program = (places[entry - writer->items] - (here + 4)) & PREL31;
        wk_put_integer(index, (entry->start - here) & PREL31, 4, false);
        wk_put_integer(index, entry->opcodes.count ? program : CANNOT_UNWIND, 4, false);
    }
    free(places);
}

void wk_exidx_clear(wk_exidx_writer *writer)
{
    WK_EACH (entry, writer)
        free(entry->opcodes.items);
    free(writer->items);
}
