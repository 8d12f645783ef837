#include "index.h"

#include "../common/words.h"

enum {
    ROW_SIZE = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0,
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
                        wk_number_from(target, index->bytes + middle * ROW_SIZE, 4));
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

/* How far an opcode from 0xb2 on moves vsp; 0 if it is spare. */
static uint32_t stack_adjustment(struct opcodes *opcodes, uint32_t opcode)
{
    const uint32_t doubles = 8 * ((opcode & 7) + 1);
    if (opcode == 0xb2)
        return 0x204 + (next_uleb128(opcodes) << 2);
    if (opcode == 0xb3 || opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9)
        return 8 * ((next_byte(opcodes) & 15) + 1) + (opcode == 0xb3 ? 4 : 0);
    if (opcode == 0xc7)
        return 4 * (uint32_t)__builtin_popcount(next_byte(opcodes) & 15);
    if ((opcode & 0xf8) == 0xb8)
        return doubles + 4;
    return (opcode & 0xf8) == 0xc0 || (opcode & 0xf8) == 0xd0 ? doubles : 0;
}

static bool decode(struct opcodes *opcodes, uint32_t opcode, struct wk_exidx_step *step)
{
    step->kind = WK_EXIDX_POP;
    if (opcode < 0x80) {
        const uint32_t size = 4 * (opcode & 0x3f) + 4;
        *step = (struct wk_exidx_step){WK_EXIDX_ADD, opcode & 0x40 ? -size : size};
    } else if (opcode < 0x90) {
        step->operand = (opcode & 15) << 12 | next_byte(opcodes) << 4;
    } else if (opcode < 0xa0) {
        *step = (struct wk_exidx_step){WK_EXIDX_SET, opcode & 15};
        return opcode != 0x9d && opcode != 0x9f;
    } else if (opcode < 0xb0) {
        step->operand = ((2U << (opcode & 7)) - 1) << 4 | (opcode & 8) << 11;
    } else if (opcode == 0xb1) {
        const uint32_t mask = next_byte(opcodes);
        step->operand = mask < 16 ? mask : 0;
    } else {
        *step = (struct wk_exidx_step){WK_EXIDX_ADD, stack_adjustment(opcodes, opcode)};
    }
    return step->operand != 0;
}

bool wk_exidx_entry_at(struct wk_snapshot *snapshot, uint64_t address, struct wk_exidx_entry *entry)
{
    const struct wk_module *module = snapshot->host->module_at(snapshot, address);
    struct opcodes opcodes = {.snapshot = snapshot};
    if (!module || !find_opcodes(&opcodes, find_row(snapshot->target, &module->exidx, address)))
        return false;
    entry->count = 0;
    for (uint32_t opcode = next_byte(&opcodes); opcode != FINISH; opcode = next_byte(&opcodes))
        if (entry->count == WK_EXIDX_MAX_STEPS ||
            !decode(&opcodes, opcode, &entry->steps[entry->count++]))
            return false;
    return !opcodes.failed;
}
