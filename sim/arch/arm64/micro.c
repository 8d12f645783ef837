#include "arch/micro.h"
#include "arch/encode.h"

enum {
    SP = 31
};

/* A field in which 31 is the zero register. */
static int32_t plain(uint32_t word, uint32_t low)
{
    const int32_t number = (int32_t)(word >> low & 31);
    return number == SP ? WK_REG_NONE : number;
}

static int32_t or_sp(uint32_t word, uint32_t low)
{
    return (int32_t)(word >> low & 31);
}

static uint32_t size_of(uint32_t word)
{
    return word >> 31 ? 8 : 4;
}

static uint32_t condition_of(uint32_t field)
{
    static const uint16_t conditions[] = {WK_IF_ZERO,
                                          WK_IF_CARRY,
                                          WK_IF_NEGATIVE,
                                          WK_IF_OVERFLOW,
                                          WK_IF_CARRY & ~WK_IF_ZERO,
                                          (uint16_t)~WK_IF_LESS,
                                          (uint16_t) ~(WK_IF_LESS | WK_IF_ZERO),
                                          UINT16_MAX};
    return conditions[field >> 1] ^ ((field & 1) && field != 15 ? UINT16_MAX : 0U);
}

static uint64_t ones(uint32_t count)
{
    return UINT64_MAX >> (64 - count);
}

/* Additions, subtractions and logic. Those that set the flags cannot write sp. */
static void compute(struct wk_micro_code *code, uint32_t word, bool is_logic, bool may_name_sp,
                    int32_t right, int64_t constant)
{
    static const enum wk_micro_kind logic[] = {WK_MICRO_AND, WK_MICRO_OR, WK_MICRO_XOR,
                                               WK_MICRO_AND};
    const uint32_t operation = wk_bits(word, 30, 29);
    const bool sets_flags = is_logic ? operation == 3 : operation & 1;
    wk_micro(code,
             is_logic        ? logic[operation]
             : operation & 2 ? WK_MICRO_SUBTRACT
                             : WK_MICRO_ADD,
             size_of(word), may_name_sp && !is_logic ? or_sp(word, 5) : plain(word, 5), right,
             constant);
    wk_last_micro(code)->sets_flags = sets_flags;
    wk_last_micro(code)->to =
        (int8_t)(may_name_sp && !sets_flags ? or_sp(word, 0) : plain(word, 0));
}

/* A run of ones, rotated and repeated. 0 if the encoding is reserved. */
static uint64_t bit_mask(uint32_t word)
{
    const uint32_t selector = (word >> 22 & 1) << 6 | (~wk_bits(word, 15, 10) & 63);
    if (selector < 2)
        return 0;
    const uint32_t width = 1U << (31 - __builtin_clz(selector));
    const uint32_t rotation = wk_bits(word, 21, 16) % width;
    const uint64_t run = ones(wk_bits(word, 15, 10) % width + 1);
    uint64_t mask = rotation ? (run >> rotation | run << (width - rotation)) & ones(width) : run;
    for (uint32_t filled = width; filled < 64; filled *= 2)
        mask |= mask << filled;
    return mask;
}

static void move_wide(struct wk_micro_code *code, uint32_t word)
{
    const uint32_t shift = 16 * wk_bits(word, 22, 21);
    const uint64_t bits = (uint64_t)wk_bits(word, 20, 5) << shift;
    const uint32_t operation = wk_bits(word, 30, 29);
    const int32_t kept = operation == 3 ? wk_micro(code, WK_MICRO_AND, 8, plain(word, 0),
                                                   WK_REG_NONE, (int64_t) ~(ones(16) << shift))
                                        : WK_REG_NONE;
    wk_micro_assign(code, size_of(word), plain(word, 0), kept, (int64_t)(operation ? bits : ~bits));
}

/* The field goes to the top of the register, and then down to its place. */
static void move_field(struct wk_micro_code *code, uint32_t word)
{
    const uint32_t size = size_of(word);
    const uint32_t up = 8 * size - 1 - wk_bits(word, 15, 10);
    const int32_t raised =
        wk_micro(code, WK_MICRO_SHIFT_LEFT, size, plain(word, 5), WK_REG_NONE, up);
    wk_micro(code, word >> 30 & 1 ? WK_MICRO_SHIFT_RIGHT : WK_MICRO_SHIFT_SIGNED, size, raised,
             WK_REG_NONE, up + wk_bits(word, 21, 16));
    wk_last_micro(code)->to = (int8_t)plain(word, 0);
}

static bool lift_immediate(struct wk_micro_code *code, uint32_t word, uint64_t address)
{
    const uint64_t distance =
        (uint64_t)wk_sign_extend(wk_bits(word, 23, 5) << 2 | wk_bits(word, 30, 29), 21);
    switch (wk_bits(word, 25, 23)) {
    case 0 ... 1: /* adr, adrp */
        wk_micro_assign(
            code, 8, plain(word, 0), WK_REG_NONE,
            (int64_t)(word >> 31 ? ((address >> 12) + distance) << 12 : address + distance));
        return true;
    case 2:
        compute(code, word, false, true, WK_REG_NONE,
                wk_bits(word, 21, 10) << (word >> 22 & 1) * 12);
        return true;
    case 4:
        compute(code, word, true, true, WK_REG_NONE, (int64_t)bit_mask(word));
        return bit_mask(word);
    case 5:
        move_wide(code, word);
        return true;
    case 6:
        move_field(code, word);
        return !(word >> 29 & 1); /* not bfm */
    default:
        return false;
    }
}

/* The third register, as an index or an extended operand. */
static int32_t extended(struct wk_micro_code *code, uint32_t word, uint32_t shift)
{
    const int32_t value = wk_micro(code, word >> 15 & 1 ? WK_MICRO_EXTEND : WK_MICRO_ADD,
                                   1U << wk_bits(word, 14, 13), WK_REG_NONE, plain(word, 16), 0);
    return wk_micro(code, WK_MICRO_SHIFT_LEFT, 8, value, WK_REG_NONE, shift);
}

static int32_t inverted_if(struct wk_micro_code *code, bool inverts, int32_t value)
{
    return inverts ? wk_micro(code, WK_MICRO_XOR, 8, value, WK_REG_NONE, -1) : value;
}

static bool lift_registers(struct wk_micro_code *code, uint32_t word)
{
    static const enum wk_micro_kind shifts[] = {WK_MICRO_SHIFT_LEFT, WK_MICRO_SHIFT_RIGHT,
                                                WK_MICRO_SHIFT_SIGNED, WK_MICRO_ROTATE};
    const uint32_t size = size_of(word);
    const bool is_logic = !(word >> 24 & 1);
    int32_t result;
    if ((word & 0x1f200000) == 0x0b200000) {
        compute(code, word, false, true, extended(code, word, wk_bits(word, 12, 10)), 0);
        return true;
    }
    if (!(word >> 28 & 1)) {
        const int32_t shifted = wk_micro(code, shifts[wk_bits(word, 23, 22)], size, plain(word, 16),
                                         WK_REG_NONE, wk_bits(word, 15, 10));
        compute(code, word, is_logic, false, inverted_if(code, word >> 21 & 1, shifted), 0);
        return true;
    }
    if ((word & 0x3fe00800) == 0x1a800000) { /* csel, csinc, csinv, csneg */
        const int32_t other = inverted_if(code, word >> 30 & 1, plain(word, 16));
        result = wk_micro_select(code, 8, ~condition_of(wk_bits(word, 15, 12)), other,
                                 word >> 10 & 1, plain(word, 5));
    } else if ((word & 0x7fe0f000) == 0x1ac02000) {
        result =
            wk_micro(code, shifts[wk_bits(word, 11, 10)], size, plain(word, 5), plain(word, 16), 0);
    } else if ((word & 0x7fe00000) == 0x1b000000) { /* madd, msub */
        result =
            wk_micro(code, word >> 15 & 1 ? WK_MICRO_SUBTRACT : WK_MICRO_ADD, 8, plain(word, 10),
                     wk_micro(code, WK_MICRO_MULTIPLY, 8, plain(word, 5), plain(word, 16), 0), 0);
    } else {
        return false;
    }
    wk_micro_assign(code, size, plain(word, 0), result, 0);
    return true;
}

struct arm64_access {
    bool loads;
    uint32_t size;
    uint32_t signed_to; /* the size of the register, if the value is extended with its sign */
    uint32_t count;     /* of registers */
    int32_t base;
    int64_t offset;
    bool writes_back;
    bool is_indexed_after;
};

static void lift_access(struct wk_micro_code *code, uint32_t word,
                        const struct arm64_access *access)
{
    const bool is_vector = word >> 26 & 1;
    const enum wk_micro_kind kind =
        is_vector ? (access->loads ? WK_MICRO_LOAD_VECTOR : WK_MICRO_STORE_VECTOR)
                  : (access->loads ? WK_MICRO_LOAD : WK_MICRO_STORE);
    const int32_t address = wk_micro_sum(code, 8, access->base, access->offset);
    const int32_t start = access->is_indexed_after ? access->base : address;
    int32_t values[2];
    for (uint32_t i = 0; i < access->count; i++) {
        code->vectors |= (uint64_t)is_vector << or_sp(word, 10 * i);
        values[i] =
            wk_micro(code, kind, access->size, is_vector ? WK_REG_NONE : plain(word, 10 * i), start,
                     i * access->size);
        if (access->signed_to)
            values[i] = wk_micro(code, WK_MICRO_EXTEND, access->size, WK_REG_NONE, values[i], 0);
    }
    if (access->writes_back)
        wk_micro_assign(code, 8, access->base, address, 0);
    for (uint32_t i = 0; kind == WK_MICRO_LOAD && i < access->count; i++)
        wk_micro_assign(code, access->signed_to ? access->signed_to : 8, plain(word, 10 * i),
                        values[i], 0);
}

static bool lift_pair(struct wk_micro_code *code, uint32_t word)
{
    const bool is_vector = word >> 26 & 1;
    const uint32_t size = 4U << (is_vector ? word >> 30 : word >> 31);
    const bool is_signed = !is_vector && (word >> 30 & 1);
    const bool loads = word >> 22 & 1;
    if (word >> 30 == 3 || (is_signed && !loads))
        return false;
    lift_access(code, word,
                &(struct arm64_access){.loads = loads,
                                       .size = size,
                                       .signed_to = is_signed ? 8 : 0,
                                       .count = 2,
                                       .base = or_sp(word, 5),
                                       .offset = size * wk_sign_extend(wk_bits(word, 21, 15), 7),
                                       .writes_back = word >> 23 & 1,
                                       .is_indexed_after = wk_bits(word, 24, 23) == 1});
    return true;
}

static bool lift_single(struct wk_micro_code *code, uint32_t word)
{
    const bool is_vector = word >> 26 & 1;
    const uint32_t operation = wk_bits(word, 23, 22);
    const uint32_t shift = is_vector && operation >= 2 ? 4 : word >> 30;
    const bool is_signed = !is_vector && operation >= 2;
    struct arm64_access access = {.loads = is_vector ? operation & 1 : operation,
                                  .size = 1U << shift,
                                  .signed_to = is_signed ? 8U >> (operation & 1) : 0,
                                  .count = 1,
                                  .base = or_sp(word, 5)};
    if (word >> 24 & 1) {
        access.offset = wk_bits(word, 21, 10) << shift;
    } else if (!(word >> 21 & 1)) {
        access.offset = wk_sign_extend(wk_bits(word, 20, 12), 9);
        access.writes_back = word >> 10 & 1;
        access.is_indexed_after = wk_bits(word, 11, 10) == 1;
    } else if (wk_bits(word, 11, 10) == 2) {
        access.base = wk_micro(code, WK_MICRO_ADD, 8, access.base,
                               extended(code, word, word >> 12 & 1 ? shift : 0), 0);
    } else {
        return false;
    }
    if (!is_signed || shift < 3) /* not a prefetch */
        lift_access(code, word, &access);
    return true;
}

static bool lift_vector(struct wk_micro_code *code, uint32_t word)
{
    const bool converts = (word & 0x5f000000) == 0x1e000000 && (word & 0x20fc00) == 0x200000;
    const bool is_fixed_point = (word & 0x5f200000) == 0x1e000000;
    const uint32_t copy = (word & 0xbfe08400) == 0x0e000400 ? wk_bits(word, 14, 11) : 0;
    const uint32_t conversion = wk_bits(word, 18, 16);
    if (!converts && !is_fixed_point && !copy) {
        code->vectors = wk_register_bit(word, 4, 0) | wk_register_bit(word, 9, 5) |
                        wk_register_bit(word, 20, 16);
    } else if (copy ? copy < 4 : conversion >> 1 == 1 || conversion == 7) {
        code->vectors = wk_register_bit(word, 4, 0);
        wk_micro(code, WK_MICRO_TO_VECTOR, 8, plain(word, 5), WK_REG_NONE, 0);
    } else {
        code->vectors = wk_register_bit(word, 9, 5);
        wk_micro(code, WK_MICRO_FROM_VECTOR, 8, WK_REG_NONE, WK_REG_NONE, 0);
        wk_last_micro(code)->to = (int8_t)plain(word, 0);
    }
    return true;
}

static bool lift_branch(struct wk_micro_code *code, uint32_t word)
{
    if (word >> 24 == 0x54) {
        wk_micro_select(code, 8, condition_of(word & 15), WK_REG_NONE, 1, WK_REG_NONE);
    } else if ((word & 0x7c000000) == 0x34000000) { /* cbz, tbz, and their opposites */
        const uint64_t bit = UINT64_C(1) << (word >> 31 << 5 | wk_bits(word, 23, 19));
        const int32_t tested = wk_micro(code, WK_MICRO_AND, size_of(word), plain(word, 0),
                                        WK_REG_NONE, word >> 25 & 1 ? (int64_t)bit : -1);
        if (!(word >> 24 & 1))
            wk_micro(code, WK_MICRO_IS_ZERO, 8, WK_REG_NONE, tested, 0);
    } else {
        return word >> 26 == 5 || word == 0xd503201f || (word & 0xffffff3f) == 0xd503241f; /* bti */
    }
    return true;
}

static bool lift(struct wk_micro_code *code, uint32_t word, uint64_t address)
{
    switch (wk_bits(word, 28, 25)) {
    case 8 ... 9:
        return lift_immediate(code, word, address);
    case 10 ... 11:
        return lift_branch(code, word);
    case 5:
    case 13:
        return lift_registers(code, word);
    case 7:
    case 15:
        return lift_vector(code, word);
    default:
        if ((word & 0x3a000000) == 0x28000000)
            return lift_pair(code, word);
        if ((word & 0x3a000000) == 0x38000000)
            return lift_single(code, word);
        /* Structures take up to four registers. */
        for (uint32_t i = 0; wk_bits(word, 27, 25) == 6 && i < 4; i++)
            code->vectors |= UINT64_C(1) << (word + i) % 32;
        return false;
    }
}

void wk_arm64_micro_code(uint32_t word, uint64_t address, struct wk_micro_code *code)
{
    code->is_whole = lift(code, word, address);
}
