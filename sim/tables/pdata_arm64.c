/* Windows' unwind data on arm64. Each instruction of a prologue or an epilogue has one code, so the
 * codes of those that have not run, or have been undone already, can be skipped by count. */
#include "tables/pdata.h"
#include "tables/words.h"

enum {
    X19 = 19,
    FP = 29,
    LR = 30,
    D0 = 64,
    D8 = 72,
    MAX_CODE_BYTES = 255 * 4,
    MAX_PACKED_STEPS = 24,
    FRAGMENT = 2, /* a packed entry's flag */
};

enum arm64_step_kind {
    STEP_NOP,
    STEP_RESTORE, /* of no register too, which only releases stack */
    STEP_FROM_FP, /* sp = fp - offset */
    STEP_SAVE_NEXT,
    STEP_SIGN,
    STEP_MARK,        /* of no instruction, and no effect on the registers */
    STEP_END_OF_PART, /* the parent's codes follow */
    STEP_END,
    STEP_UNKNOWN,
};

/* What undoes one instruction. */
struct arm64_step {
    enum arm64_step_kind kind;
    uint32_t count; /* of registers */
    uint32_t first;
    uint32_t second;
    uint32_t offset; /* of the first from sp */
    uint32_t release;
    bool is_vector; /* whole q registers, of 16 bytes */
};

struct arm64_steps {
    struct arm64_step items[MAX_CODE_BYTES];
    uint32_t count;
};

static struct arm64_step restore(uint32_t count, uint32_t first, uint32_t offset, uint32_t release)
{
    return (struct arm64_step){STEP_RESTORE, count, first, first + 1, offset, release, false};
}

static struct arm64_step release(uint32_t size)
{
    return restore(0, 0, 0, size);
}

static struct arm64_step with_lr(uint32_t first, uint32_t offset)
{
    return (struct arm64_step){STEP_RESTORE, 2, first, LR, offset, 0, false};
}

/* The codes of two bytes, from alloc_m to save_freg_x. */
static struct arm64_step decode_save(uint32_t code)
{
    const uint32_t x = X19 + wk_bit_field(code, 6, 4);
    const uint32_t d = D8 + wk_bit_field(code, 6, 3);
    const uint32_t z = 8 * wk_bit_field(code, 0, 6);
    const uint32_t short_z = 8 * wk_bit_field(code, 0, 5);
    return code < 0xc800   ? release(16 * wk_bit_field(code, 0, 11))
           : code < 0xcc00 ? restore(2, x, z, 0)
           : code < 0xd000 ? restore(2, x, 0, z + 8)
           : code < 0xd400 ? restore(1, x, z, 0)
           : code < 0xd600 ? restore(1, X19 + wk_bit_field(code, 5, 4), 0, short_z + 8)
           : code < 0xd800 ? with_lr(X19 + 2 * wk_bit_field(code, 6, 3), z)
           : code < 0xda00 ? restore(2, d, z, 0)
           : code < 0xdc00 ? restore(2, d, 0, z + 8)
           : code < 0xde00 ? restore(1, d, z, 0)
                           : restore(1, D8 + wk_bit_field(code, 5, 3), 0, short_z + 8);
}

/* save_any_reg's operand: 0pxrrrrr ffoooooo. */
static struct arm64_step decode_any(uint32_t operand)
{
    const uint32_t count = 1 + wk_bit_field(operand, 14, 1);
    const uint32_t class = wk_bit_field(operand, 6, 2);
    const uint32_t first = wk_bit_field(operand, 8, 5) + (class ? D0 : 0);
    const uint32_t offset = wk_bit_field(operand, 0, 6);
    struct arm64_step step =
        wk_bit_field(operand, 13, 1)
            ? restore(count, first, 0, 16 * (offset + 1))
            : restore(count, first, offset * (count == 2 || class == 2 ? 16 : 8), 0);
    step.is_vector = class == 2;
    step.kind = class == 3 || operand >> 15 ? STEP_UNKNOWN : STEP_RESTORE;
    return step;
}

/* Codes are big-endian. */
static struct arm64_step take_step(struct wk_cursor *in)
{
    const uint32_t code = (uint32_t)wk_take_unsigned(in, 1);
    if (code < 0xc0)
        return code < 0x20   ? release(16 * code)
               : code < 0x40 ? restore(2, X19, 0, 8 * (code & 0x1f))
               : code < 0x80 ? restore(2, FP, 8 * (code & 0x3f), 0)
                             : restore(2, FP, 0, 8 * (code & 0x3f) + 8);
    if (code < 0xdf)
        return decode_save(code << 8 | (uint32_t)wk_take_unsigned(in, 1));
    switch (code) {
    case 0xe0:
        return release(16 * (uint32_t)wk_take_unsigned(in, 3));
    case 0xe1:
        return (struct arm64_step){.kind = STEP_FROM_FP};
    case 0xe2:
        return (struct arm64_step){STEP_FROM_FP, .offset = 8 * (uint32_t)wk_take_unsigned(in, 1)};
    case 0xe3:
        return (struct arm64_step){.kind = STEP_NOP};
    case 0xe4:
        return (struct arm64_step){.kind = STEP_END};
    case 0xe5:
        return (struct arm64_step){.kind = STEP_END_OF_PART};
    case 0xe6:
        return (struct arm64_step){.kind = STEP_SAVE_NEXT};
    case 0xe7:
        return decode_any((uint32_t)wk_take_unsigned(in, 2));
    case 0xec:
        return (struct arm64_step){.kind = STEP_MARK};
    case 0xfc:
        return (struct arm64_step){.kind = STEP_SIGN};
    default: /* SVE's, and those for the kernel's frames */
        return (struct arm64_step){.kind = STEP_UNKNOWN};
    }
}

/* From the byte at `index` up to `end`, which is left out. */
static bool decode(struct wk_section codes, uint64_t index, struct arm64_steps *steps)
{
    static const struct wk_target big_endian = {.big_endian = true};
    struct wk_cursor in = {&big_endian, codes, .offset = index};
    for (steps->count = 0; wk_cursor_has_more(&in);) {
        const struct arm64_step step = take_step(&in);
        if (step.kind == STEP_END || step.kind == STEP_UNKNOWN)
            return step.kind == STEP_END;
        if (step.kind != STEP_MARK)
            steps->items[steps->count++] = step;
    }
    return !in.failed;
}

/* The instructions that the steps stand for, without an epilogue's return. */
static uint32_t length_of(const struct arm64_steps *steps)
{
    uint32_t length = 0;
    while (length < steps->count && steps->items[length].kind != STEP_END_OF_PART)
        length++;
    return length;
}

/* A run of save_next adds pairs to the save that comes after it. */
static enum wk_pdata_result undo(const struct arm64_steps *steps, uint64_t skipped,
                                 struct wk_draft *draft)
{
    struct wk_location *sp = &draft->rule.cfa;
    uint32_t more = 0;
    for (uint64_t i = skipped; i < steps->count; i++) {
        const struct arm64_step step = steps->items[i];
        for (uint32_t n = 0; step.count && n < step.count + more; n++)
            wk_draft_load(draft, (int32_t)(n == 1 ? step.second : step.first + n), *sp,
                          step.offset + n * (step.is_vector ? 16 : 8));
        more = step.kind == STEP_SAVE_NEXT ? more + 2 : 0;
        sp->offset += step.release;
        if (step.kind == STEP_FROM_FP)
            *sp = wk_register_plus(FP, -(int64_t)step.offset);
        if (step.kind == STEP_SIGN)
            draft->rule.is_signed = draft->rule.uses_b_key = true;
    }
    return WK_PDATA_DRAFTED;
}

/* The prologue that a packed entry stands for, in the order in which it runs. */
struct packed_prologue {
    struct arm64_step items[MAX_PACKED_STEPS];
    uint32_t count;
    uint32_t unclaimed; /* the size of the save area, until a step has claimed it */
};

/* The first save claims the whole area by writing sp back, if it has such a form. */
static void add_save(struct packed_prologue *prologue, struct arm64_step step)
{
    if (prologue->unclaimed && step.count == 2 && step.second == LR)
        prologue->items[prologue->count++] = release(prologue->unclaimed);
    else
        step.release = prologue->unclaimed;
    prologue->unclaimed = 0;
    prologue->items[prologue->count++] = step;
}

static void add_locals(struct packed_prologue *prologue, uint32_t size, bool has_record)
{
    enum {
        MAX_PUSH = 512,
        MAX_SUBTRACTION = 4080,
    };
    const bool is_one_push = has_record && size <= MAX_PUSH;
    if (size > MAX_SUBTRACTION)
        prologue->items[prologue->count++] = release(MAX_SUBTRACTION);
    if (size && !is_one_push)
        prologue->items[prologue->count++] =
            release(size > MAX_SUBTRACTION ? size - MAX_SUBTRACTION : size);
    if (!has_record)
        return;
    prologue->items[prologue->count++] = restore(2, FP, 0, is_one_push ? size : 0);
    prologue->items[prologue->count++] = (struct arm64_step){.kind = STEP_FROM_FP};
}

static bool unpack(uint64_t word, struct packed_prologue *prologue)
{
    enum {
        SAVES_LR = 1,
        SIGNED_RECORD,
    };
    const uint32_t doubles = wk_bit_field(word, 13, 3) ? wk_bit_field(word, 13, 3) + 1 : 0;
    const uint32_t integers = wk_bit_field(word, 16, 4);
    const uint32_t homed_pairs = 4 * wk_bit_field(word, 20, 1);
    const uint32_t chain = wk_bit_field(word, 21, 2);
    const uint32_t frame_size = 16 * wk_bit_field(word, 23, 9);
    const uint32_t integer_size = 8 * (integers + (chain == SAVES_LR));
    const uint32_t save_size = (integer_size + 8 * doubles + 16 * homed_pairs + 15) & ~15U;
    *prologue = (struct packed_prologue){.unclaimed = save_size};
    if (chain == SIGNED_RECORD)
        prologue->items[prologue->count++] = (struct arm64_step){.kind = STEP_SIGN};
    for (uint32_t i = 0; i < integers; i += 2)
        add_save(prologue, i + 1 == integers && chain == SAVES_LR
                               ? with_lr(X19 + i, 8 * i)
                               : restore(WK_MIN(integers - i, 2U), X19 + i, 8 * i, 0));
    if (chain == SAVES_LR && integers % 2 == 0)
        add_save(prologue, restore(1, LR, 8 * integers, 0));
    for (uint32_t i = 0; i < doubles; i += 2)
        add_save(prologue, restore(WK_MIN(doubles - i, 2U), D8 + i, integer_size + 8 * i, 0));
    for (uint32_t i = 0; i < homed_pairs; i++)
        add_save(prologue,
                 (struct arm64_step){.kind = prologue->unclaimed ? STEP_RESTORE : STEP_NOP});
    add_locals(prologue, frame_size - save_size, chain >= SIGNED_RECORD);
    return frame_size >= save_size && integers <= 10;
}

/* An epilogue neither reloads the arguments nor takes sp from fp. */
static void reverse(const struct packed_prologue *prologue, bool for_epilogue,
                    struct arm64_steps *steps)
{
    steps->count = 0;
    for (uint32_t i = prologue->count; i-- > 0;) {
        const enum arm64_step_kind kind = prologue->items[i].kind;
        if (!for_epilogue || (kind != STEP_NOP && kind != STEP_FROM_FP))
            steps->items[steps->count++] = prologue->items[i];
    }
}

/* `done` counts instructions. A fragment has neither prologue nor epilogue. */
static enum wk_pdata_result draft_packed(uint64_t word, uint64_t done, struct wk_draft *draft)
{
    const uint32_t flag = wk_bit_field(word, 0, 2);
    const uint32_t length = wk_bit_field(word, 2, 11);
    if (done >= length)
        return WK_PDATA_NO_ENTRY;
    struct packed_prologue prologue;
    if (flag > FRAGMENT || !unpack(word, &prologue))
        return WK_PDATA_MALFORMED;
    struct arm64_steps steps;
    reverse(&prologue, true, &steps);
    if (flag != FRAGMENT && done >= prologue.count && length - done <= steps.count + 1)
        return undo(&steps, steps.count + 1 - (length - done), draft);
    reverse(&prologue, false, &steps);
    return undo(&steps, flag != FRAGMENT && done < steps.count ? steps.count - done : 0, draft);
}

/* An .xdata record. */
struct arm64_record {
    uint32_t length;    /* in instructions */
    bool has_scopes;    /* otherwise one epilogue ends the function */
    uint32_t epilogues; /* the number of scopes, or else the index of that one's codes */
    uint64_t scopes;
    uint8_t codes[MAX_CODE_BYTES];
    uint32_t codes_size;
};

/* `words` are the record's first two. Returns the address of its codes. */
static uint64_t take_header(uint64_t address, uint64_t words, struct arm64_record *record)
{
    const bool is_extended = !wk_bit_field(words, 22, 10);
    record->length = wk_bit_field(words, 0, 18);
    record->has_scopes = !wk_bit_field(words, 21, 1);
    record->epilogues = is_extended ? wk_bit_field(words, 32, 16) : wk_bit_field(words, 22, 5);
    record->codes_size =
        4 * (is_extended ? wk_bit_field(words, 48, 8) : wk_bit_field(words, 27, 5));
    record->scopes = address + (is_extended ? 8 : 4);
    return record->scopes + (record->has_scopes ? 4 * (uint64_t)record->epilogues : 0);
}

static bool read_record(struct wk_snapshot *snapshot, uint64_t address, struct arm64_record *record)
{
    uint64_t words;
    if (!wk_read_number(snapshot, address, 8, &words) || wk_bit_field(words, 18, 2))
        return false;
    const uint64_t codes = take_header(address, words, record);
    return !record->codes_size ||
           snapshot->host->read(snapshot, codes, record->codes, record->codes_size);
}

/* The last scope that starts at or before the instruction. False if there is none. */
static bool find_scope(struct wk_snapshot *snapshot, const struct arm64_record *record,
                       uint64_t done, uint64_t *scope)
{
    bool found = false;
    for (uint64_t low = 0, high = record->epilogues; low < high;) {
        const uint64_t middle = (low + high) / 2;
        uint64_t word;
        if (wk_read_number(snapshot, record->scopes + 4 * middle, 4, &word) &&
            wk_bit_field(word, 0, 18) <= done) {
            *scope = word;
            found = true;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static enum wk_pdata_result draft_record(struct wk_snapshot *snapshot, uint64_t address,
                                         uint64_t done, struct wk_draft *draft)
{
    struct arm64_record record;
    struct arm64_steps steps;
    if (!read_record(snapshot, address, &record))
        return WK_PDATA_MALFORMED;
    if (done >= record.length)
        return WK_PDATA_NO_ENTRY;
    const struct wk_section codes = {record.codes, record.codes_size, 0};
    if (!decode(codes, 0, &steps))
        return WK_PDATA_MALFORMED;
    if (done < length_of(&steps))
        return undo(&steps, length_of(&steps) - done, draft);
    uint64_t scope = 0;
    if (record.has_scopes && !find_scope(snapshot, &record, done, &scope))
        return undo(&steps, 0, draft);
    struct arm64_steps epilogue;
    if (!decode(codes, record.has_scopes ? wk_bit_field(scope, 22, 10) : record.epilogues,
                &epilogue))
        return WK_PDATA_MALFORMED;
    const uint64_t length = length_of(&epilogue) + 1;
    const uint64_t undone =
        done - (record.has_scopes ? wk_bit_field(scope, 0, 18) : record.length - length);
    return undone < length ? undo(&epilogue, undone, draft) : undo(&steps, 0, draft);
}

enum wk_pdata_result wk_pdata_draft_arm64(struct wk_snapshot *snapshot,
                                          const struct wk_module *module, uint64_t offset,
                                          struct wk_draft *draft)
{
    const struct wk_section row = wk_pdata_row(module, WK_PDATA_ARM64_ROW, offset);
    if (!row.size)
        return WK_PDATA_NO_ENTRY;
    const uint64_t done = (offset - wk_field(row, 0, 4)) / 4;
    const uint64_t word = wk_field(row, 4, 4);
    return word & 3 ? draft_packed(word, done, draft)
                    : draft_record(snapshot, module->base + word, done, draft);
}

struct wk_pdata_outline wk_pdata_outline_arm64(struct wk_section row, struct wk_section info)
{
    const uint64_t word = wk_field(row, 4, 4);
    if (word & 3)
        return (struct wk_pdata_outline){4 * (uint64_t)wk_bit_field(word, 2, 11),
                                         (word & 3) == FRAGMENT, 0};
    struct arm64_record record;
    const uint64_t words = wk_field(info, 0, 8);
    const uint64_t codes = take_header(info.address, words, &record);
    const uint64_t handler = codes + record.codes_size;
    struct arm64_steps steps;
    decode(wk_slice(info, codes - info.address, record.codes_size), 0, &steps);
    return (struct wk_pdata_outline){4 * (uint64_t)record.length, length_of(&steps) < steps.count,
                                     wk_bit_field(words, 20, 1) ? handler + 4 : 0};
}
