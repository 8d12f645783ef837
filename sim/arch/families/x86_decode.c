/* ia32 and x64, through Zydis. */
#include "arch/families/x86_decode.h"
#include "arch/decode.h"

struct x86_reading {
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    struct wk_x86_instruction found;
    bool long_mode;
};

static void read_operands(struct x86_reading *reading)
{
    ZydisDecoderDecodeOperands(&reading->decoder, &reading->context, &reading->found.info,
                               reading->found.operands, reading->found.info.operand_count);
}

static int32_t general_number(const struct x86_reading *reading, ZydisRegister reg)
{
    return wk_x86_general(reading->long_mode, reg);
}

/* -1 unless it is, or has as its low part, one of the first 16 XMM registers. */
static int32_t vector_index(ZydisRegister reg)
{
    const ZydisRegisterClass kind = ZydisRegisterGetClass(reg);
    const int32_t id = (uint8_t)ZydisRegisterGetId(reg);
    return kind >= ZYDIS_REGCLASS_XMM && kind <= ZYDIS_REGCLASS_ZMM && id < 16 ? id : -1;
}

static int32_t first_vector(const struct x86_reading *reading)
{
    return reading->long_mode ? 17 : 21;
}

static void read_transfer(struct x86_reading *reading, uint64_t address, struct wk_course *decoded)
{
    const ZydisDecodedInstruction *instruction = &reading->found.info;
    if (instruction->raw.imm[0].is_relative) {
        wk_leads_to(decoded, decoded->control, address + instruction->length,
                    instruction->raw.imm[0].value.s);
    } else if (instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) {
        decoded->control = WK_CONTROL_TRAP;
    } else if (decoded->control == WK_CONTROL_RETURN) {
        decoded->popped = (uint32_t)instruction->raw.imm[0].value.u;
    } else if (instruction->raw.modrm.mod == 3) {
        read_operands(reading);
        decoded->through = general_number(reading, reading->found.operands[0].reg.value);
    }
}

static enum wk_control control_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return WK_CONTROL_CALL;
    case ZYDIS_MNEMONIC_RET:
        return WK_CONTROL_RETURN;
    case ZYDIS_MNEMONIC_JMP:
        return WK_CONTROL_JUMP;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSRET:
        return WK_CONTROL_TRAP;
    default:
        return instruction->meta.category == ZYDIS_CATEGORY_COND_BR &&
                       instruction->raw.imm[0].is_relative
                   ? WK_CONTROL_JUMP
                   : WK_CONTROL_NEXT;
    }
}

static bool is_skipped(const ZydisDecodedInstruction *instruction)
{
    const ZydisInstructionCategory category = instruction->meta.category;
    const bool loads_segment =
        category == ZYDIS_CATEGORY_SEGOP ||
        (instruction->mnemonic == ZYDIS_MNEMONIC_MOV && instruction->opcode == 0x8e);
    return instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || loads_segment ||
           (instruction->attributes & (ZYDIS_ATTRIB_IS_PRIVILEGED | ZYDIS_ATTRIB_HAS_REP |
                                       ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) ||
           category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT ||
           category == ZYDIS_CATEGORY_SYSTEM || category == ZYDIS_CATEGORY_IO ||
           category == ZYDIS_CATEGORY_XSAVE || category == ZYDIS_CATEGORY_XSAVEOPT ||
           instruction->meta.isa_ext == ZYDIS_ISA_EXT_RTM;
}

/* For 32-bit code assemblers also use moves and `lea`s of a register to itself. */
static bool is_filler(const struct x86_reading *reading, const uint8_t *code)
{
    static const char *const forms[] = {"\x89\xf6",     "\x8d\x76",     "\x8d\x74\x26", "\x8d\xb6",
                                        "\x8d\xb4\x26", "\x8d\xbc\x27", "\x8d\xbf"};
    const ZydisDecodedInstruction *instruction = &reading->found.info;
    for (size_t i = 0; !reading->long_mode && (code[0] | 4) == 0x8d && i < WK_COUNT(forms); i++)
        if (memcmp(code, forms[i], strlen(forms[i])) == 0 && !instruction->raw.disp.value)
            return true;
    return instruction->mnemonic == ZYDIS_MNEMONIC_NOP ||
           instruction->mnemonic == ZYDIS_MNEMONIC_INT3;
}

static bool is_at_sp(const ZydisDecodedInstruction *instruction)
{
    return instruction->meta.category == ZYDIS_CATEGORY_PUSH ||
           (instruction->raw.sib.base == 4 && instruction->raw.sib.index == 4 &&
            !instruction->raw.rex.B && !instruction->raw.rex.X);
}

/* Windows has callee-saved XMM registers, which AVX code saves with its own moves. */
static void describe_vector_move(const struct x86_reading *reading, struct wk_stand_in *stand_in)
{
    const bool stores = reading->found.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    const ZydisDecodedOperand *memory = &reading->found.operands[!stores];
    const ZydisDecodedOperand *other = &reading->found.operands[stores];
    if (reading->found.info.meta.category != ZYDIS_CATEGORY_DATAXFER ||
        reading->found.info.operand_count != 2 || memory->type != ZYDIS_OPERAND_TYPE_MEMORY ||
        memory->size < 128 || memory->mem.index || other->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return;
    const int32_t base = general_number(reading, memory->mem.base);
    if (base != WK_REG_NONE && vector_index(other->reg.value) >= 0)
        wk_stands_in(stand_in, stores ? WK_EFFECT_STORE : WK_EFFECT_LOAD,
                     first_vector(reading) + vector_index(other->reg.value), base,
                     memory->mem.disp.value);
}

static void describe(struct x86_reading *reading, struct wk_stand_in *stand_in)
{
    const ZydisDecodedInstruction *instruction = &reading->found.info;
    const int32_t sp = general_number(reading, ZYDIS_REGISTER_ESP);
    const int64_t word = reading->long_mode ? 8 : 4;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const ZydisDecodedOperand *operand = &reading->found.operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        const int32_t number = general_number(reading, operand->reg.value);
        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
            if (number != WK_REG_NONE && i < instruction->operand_count_visible)
                stand_in->sources |= UINT64_C(1) << number;
            continue;
        }
        if (number != WK_REG_NONE && number != sp)
            stand_in->clobbered |= UINT64_C(1) << number;
        if (vector_index(operand->reg.value) >= 0)
            stand_in->clobbered_wide |= UINT64_C(1) << vector_index(operand->reg.value);
    }
    stand_in->sources &= ~stand_in->clobbered;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_VZEROALL)
        stand_in->clobbered_wide = UINT16_MAX;
    if (instruction->meta.category == ZYDIS_CATEGORY_PUSH)
        wk_stands_in(stand_in, WK_EFFECT_SET, sp, sp, -word);
    else if (instruction->meta.category == ZYDIS_CATEGORY_POP)
        wk_stands_in(stand_in, WK_EFFECT_SET, sp, sp, word);
    else
        describe_vector_move(reading, stand_in);
}

static struct wk_course decode(bool long_mode, const uint8_t *code, uint64_t address,
                               struct wk_stand_in *stand_in)
{
    struct x86_reading reading;
    const ZydisDecodedInstruction *instruction = &reading.found.info;
    reading.long_mode = long_mode;
    ZydisDecoderInit(&reading.decoder,
                     long_mode ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     long_mode ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&reading.decoder, &reading.context, code,
                                                  WK_DECODED_BYTES, &reading.found.info)))
        return wk_plain(0);
    struct wk_course decoded = wk_plain(instruction->length);
    decoded.control = control_of(instruction);
    decoded.is_filler = is_filler(&reading, code);
    decoded.is_skipped = is_skipped(instruction);
    decoded.is_at_sp = is_at_sp(instruction);
    decoded.is_conditional =
        decoded.control == WK_CONTROL_JUMP && instruction->mnemonic != ZYDIS_MNEMONIC_JMP;
    if (decoded.control != WK_CONTROL_NEXT && decoded.control != WK_CONTROL_TRAP)
        read_transfer(&reading, address, &decoded);
    if (!stand_in || decoded.control > WK_CONTROL_JUMP)
        return decoded;
    read_operands(&reading);
    if (instruction->meta.category == ZYDIS_CATEGORY_CMOV)
        decoded.selected = general_number(&reading, reading.found.operands[0].reg.value);
    stand_in->first_wide = first_vector(&reading);
    if (!decoded.is_skipped)
        wk_x86_micro_code(&reading.found, long_mode, address, &stand_in->micro);
    if (!stand_in->micro.is_whole || stand_in->micro.vectors)
        describe(&reading, stand_in);
    return decoded;
}

struct wk_course wk_ia32_decode(const uint8_t *code, uint64_t address, struct wk_stand_in *stand_in)
{
    return decode(false, code, address, stand_in);
}

struct wk_course wk_x64_decode(const uint8_t *code, uint64_t address, struct wk_stand_in *stand_in)
{
    return decode(true, code, address, stand_in);
}
