/* Micro-code for ia32 and x64. */
#include "arch/families/x86_decode.h"

enum {
    X87 = 32, /* stands for the whole of its stack, and so for MMX */
    WIDEST_VECTOR = 16,
};

struct x86_lifter {
    const ZydisDecodedInstruction *info;
    const ZydisDecodedOperand *operands;
    struct wk_micro_code *code;
    bool long_mode;
    uint32_t word;
    uint32_t size;  /* of the first operand */
    int32_t base;   /* of the memory operand... */
    int64_t offset; /* ...and what is added to it */
};

/* Parity is tested only after a comparison of floats, which is not computed. */
static uint32_t condition_of(const struct x86_lifter *lifter)
{
    static const uint16_t conditions[] = {
        WK_IF_OVERFLOW, WK_IF_CARRY, WK_IF_ZERO, WK_IF_CARRY | WK_IF_ZERO,
        WK_IF_NEGATIVE, 0,           WK_IF_LESS, WK_IF_LESS | WK_IF_ZERO};
    const uint32_t opcode = lifter->info->opcode;
    return conditions[opcode >> 1 & 7] ^ (opcode & 1 ? UINT16_MAX : 0U);
}

static int32_t general(const struct x86_lifter *lifter, ZydisRegister reg)
{
    return wk_x86_general(lifter->long_mode, reg);
}

/* As in the emulator, every segment starts at 0. */
static void find_address(struct x86_lifter *lifter, const ZydisDecodedOperand *memory,
                         uint64_t address)
{
    lifter->base = general(lifter, memory->mem.base);
    lifter->offset = memory->mem.disp.value;
    if (memory->mem.base == ZYDIS_REGISTER_RIP)
        lifter->offset += (int64_t)(address + lifter->info->length);
    if (!memory->mem.index)
        return;
    const int32_t scaled =
        wk_micro(lifter->code, WK_MICRO_MULTIPLY, lifter->word, general(lifter, memory->mem.index),
                 WK_REG_NONE, memory->mem.scale);
    lifter->base = wk_micro(lifter->code, WK_MICRO_ADD, lifter->word, lifter->base, scaled, 0);
}

static int32_t at_memory(struct x86_lifter *lifter, enum wk_micro_kind kind, uint32_t size,
                         int32_t value)
{
    return wk_micro(lifter->code, kind, size, value, lifter->base, lifter->offset);
}

static bool is_high_byte(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}

/* Bytes above the operand's size may hold anything. */
static int32_t value_of(struct x86_lifter *lifter, size_t index)
{
    const ZydisDecodedOperand *operand = &lifter->operands[index];
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return at_memory(lifter, WK_MICRO_LOAD, operand->size / 8U, WK_REG_NONE);
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return wk_micro_sum(lifter->code, 8, WK_REG_NONE, operand->imm.value.s);
    const int32_t number = general(lifter, operand->reg.value);
    lifter->code->is_whole &= number != WK_REG_NONE;
    return is_high_byte(operand->reg.value)
               ? wk_micro(lifter->code, WK_MICRO_SHIFT_RIGHT, 4, number, WK_REG_NONE, 8)
               : number;
}

static void put_result(struct x86_lifter *lifter, int32_t value)
{
    const ZydisDecodedOperand *operand = lifter->operands;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        at_memory(lifter, WK_MICRO_STORE, lifter->size, value);
        return;
    }
    const int32_t number = general(lifter, operand->reg.value);
    lifter->code->is_whole &= number != WK_REG_NONE && !is_high_byte(operand->reg.value);
    wk_micro(lifter->code, WK_MICRO_MERGE, lifter->size, lifter->size < 4 ? number : WK_REG_NONE,
             value, 0);
    wk_last_micro(lifter->code)->to = (int8_t)number;
}

static int32_t with_flags(struct x86_lifter *lifter, enum wk_micro_kind kind, int32_t left,
                          int32_t right, int64_t constant)
{
    const int32_t result = wk_micro(lifter->code, kind, lifter->size, left, right, constant);
    wk_last_micro(lifter->code)->sets_flags = true;
    return result;
}

/* Of the last two operands that are written out. */
static int32_t combine(struct x86_lifter *lifter, enum wk_micro_kind kind)
{
    const size_t first = lifter->info->operand_count_visible == 3;
    const int32_t left = value_of(lifter, first);
    return with_flags(lifter, kind, left, value_of(lifter, first + 1), 0);
}

static void lift_stack(struct x86_lifter *lifter)
{
    struct wk_micro_code *code = lifter->code;
    const int32_t sp = general(lifter, ZYDIS_REGISTER_ESP);
    const int32_t fp = general(lifter, ZYDIS_REGISTER_EBP);
    const uint32_t word = lifter->word;
    code->is_whole &= lifter->info->operand_width == 8 * word;
    if (lifter->info->mnemonic == ZYDIS_MNEMONIC_PUSH) {
        wk_micro(code, WK_MICRO_STORE, word, value_of(lifter, 0), sp, -(int64_t)word);
        wk_micro_assign(code, word, sp, sp, -(int64_t)word);
        return;
    }
    const bool leaves = lifter->info->mnemonic == ZYDIS_MNEMONIC_LEAVE;
    const int32_t popped = wk_micro(code, WK_MICRO_LOAD, word, WK_REG_NONE, leaves ? fp : sp, 0);
    wk_micro_assign(code, word, sp, leaves ? fp : sp, word);
    code->is_whole &= leaves || lifter->operands->type == ZYDIS_OPERAND_TYPE_REGISTER;
    if (leaves)
        wk_micro_assign(code, word, fp, popped, 0);
    else
        put_result(lifter, popped);
}

static void lift_conditional(struct x86_lifter *lifter)
{
    const ZydisDecodedInstruction *info = lifter->info;
    const uint32_t row = (info->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0xf0U : 0) | info->opcode >> 4;
    const bool is_branch = info->meta.category == ZYDIS_CATEGORY_COND_BR;
    if (is_branch ? row == 7 || row == 0xf8 : info->meta.category == ZYDIS_CATEGORY_SETCC) {
        const int32_t holds =
            wk_micro_select(lifter->code, 8, condition_of(lifter), WK_REG_NONE, 1, WK_REG_NONE);
        if (!is_branch)
            put_result(lifter, holds);
    } else if (info->meta.category == ZYDIS_CATEGORY_CMOV) {
        const int32_t chosen = value_of(lifter, 1);
        put_result(lifter, wk_micro_select(lifter->code, 8, condition_of(lifter), chosen, 0,
                                           value_of(lifter, 0)));
    } else {
        lifter->code->is_whole = false;
    }
}

static void lift_integer(struct x86_lifter *lifter)
{
    static const struct {
        ZydisMnemonic mnemonic;
        enum wk_micro_kind kind;
    } binary[] = {
        {ZYDIS_MNEMONIC_ADD, WK_MICRO_ADD},         {ZYDIS_MNEMONIC_XOR, WK_MICRO_XOR},
        {ZYDIS_MNEMONIC_SUB, WK_MICRO_SUBTRACT},    {ZYDIS_MNEMONIC_AND, WK_MICRO_AND},
        {ZYDIS_MNEMONIC_OR, WK_MICRO_OR},           {ZYDIS_MNEMONIC_SHL, WK_MICRO_SHIFT_LEFT},
        {ZYDIS_MNEMONIC_SHR, WK_MICRO_SHIFT_RIGHT}, {ZYDIS_MNEMONIC_SAR, WK_MICRO_SHIFT_SIGNED},
        {ZYDIS_MNEMONIC_IMUL, WK_MICRO_MULTIPLY},
    };
    struct wk_micro_code *code = lifter->code;
    const ZydisMnemonic mnemonic = lifter->info->mnemonic;
    const uint32_t source_size = lifter->operands[1].size / 8U;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return put_result(lifter, value_of(lifter, 1));
    case ZYDIS_MNEMONIC_MOVZX:
        return put_result(lifter, wk_micro_sum(code, source_size, value_of(lifter, 1), 0));
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CWDE:
    case ZYDIS_MNEMONIC_CDQE:
        return put_result(lifter, wk_micro(code, WK_MICRO_EXTEND, source_size, WK_REG_NONE,
                                           value_of(lifter, 1), 0));
    case ZYDIS_MNEMONIC_LEA:
        return put_result(lifter, wk_micro_sum(code, 8, lifter->base, lifter->offset));
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_LEAVE:
        return lift_stack(lifter);
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
        combine(lifter, mnemonic == ZYDIS_MNEMONIC_CMP ? WK_MICRO_SUBTRACT : WK_MICRO_AND);
        return;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        return put_result(
            lifter,
            with_flags(lifter, mnemonic == ZYDIS_MNEMONIC_INC ? WK_MICRO_ADD : WK_MICRO_SUBTRACT,
                       value_of(lifter, 0), WK_REG_NONE, 1));
    case ZYDIS_MNEMONIC_NEG:
        return put_result(
            lifter, with_flags(lifter, WK_MICRO_SUBTRACT, WK_REG_NONE, value_of(lifter, 0), 0));
    case ZYDIS_MNEMONIC_NOT:
        return put_result(lifter,
                          wk_micro(code, WK_MICRO_XOR, 8, value_of(lifter, 0), WK_REG_NONE, -1));
    case ZYDIS_MNEMONIC_JMP:
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR32:
    case ZYDIS_MNEMONIC_ENDBR64:
        return;
    default:
        for (size_t i = 0; i < WK_COUNT(binary); i++)
            if (binary[i].mnemonic == mnemonic && lifter->info->operand_count_visible >= 2)
                return put_result(lifter, combine(lifter, binary[i].kind));
        lift_conditional(lifter);
    }
}

static void lift_vector(struct x86_lifter *lifter, ZydisOperandActions actions)
{
    const bool reads = actions == ZYDIS_OPERAND_ACTION_MASK_READ;
    for (size_t i = 0; i < lifter->info->operand_count; i++) {
        const ZydisDecodedOperand *operand = &lifter->operands[i];
        if (!(operand->actions & actions))
            continue;
        const int32_t number = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                                   ? general(lifter, operand->reg.value)
                                   : WK_REG_NONE;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            lifter->code->is_whole &= i < lifter->info->operand_count_visible;
            at_memory(lifter, reads ? WK_MICRO_LOAD_VECTOR : WK_MICRO_STORE_VECTOR,
                      WK_MIN(operand->size / 8U, (uint32_t)WIDEST_VECTOR), WK_REG_NONE);
        } else if (number != WK_REG_NONE) {
            wk_micro(lifter->code, reads ? WK_MICRO_TO_VECTOR : WK_MICRO_FROM_VECTOR, lifter->word,
                     number, WK_REG_NONE, 0);
            wk_last_micro(lifter->code)->to = (int8_t)(reads ? WK_REG_NONE : number);
        }
    }
}

static uint64_t vector_bit(ZydisRegister reg)
{
    if (reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_XMM31)
        return UINT64_C(1) << (reg - ZYDIS_REGISTER_XMM0);
    return (uint64_t)(reg >= ZYDIS_REGISTER_ST0 && reg <= ZYDIS_REGISTER_MM7) << X87;
}

void wk_x86_micro_code(const struct wk_x86_instruction *instruction, bool long_mode,
                       uint64_t address, struct wk_micro_code *code)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    struct x86_lifter lifter = {.info = info,
                                .operands = instruction->operands,
                                .code = code,
                                .long_mode = long_mode,
                                .word = long_mode ? 8 : 4,
                                .size = instruction->operands->size / 8U};
    code->is_whole = info->address_width == 8 * lifter.word;
    for (size_t i = 0; i < info->operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            code->vectors |= vector_bit(operand->reg.value);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && i < info->operand_count_visible)
            find_address(&lifter, operand, address);
    }
    if (code->vectors) {
        lift_vector(&lifter, ZYDIS_OPERAND_ACTION_MASK_READ);
        lift_vector(&lifter, ZYDIS_OPERAND_ACTION_MASK_WRITE);
    } else {
        lift_integer(&lifter);
    }
}
