#include "arch/families/x86.h"
#include "arch/families/x86_read.h"

/* How far a call may skip inline data and still be a way of taking that data's address. */
#define MAX_INLINE_DATA 1024

struct bytes {
    const uint8_t *at;
    size_t count;
    bool long_mode;
};

static struct bytes skip(struct bytes bytes, size_t count)
{
    count = WK_MIN(count, bytes.count);
    return (struct bytes){bytes.at + count, bytes.count - count, bytes.long_mode};
}

/* Past the end is 0, which starts nothing that is looked for here. */
static uint8_t byte_at(struct bytes bytes, size_t index)
{
    return index < bytes.count ? bytes.at[index] : 0;
}

static struct bytes skip_rex(struct bytes bytes)
{
    return skip(bytes, bytes.long_mode && (byte_at(bytes, 0) & 0xf0) == 0x40);
}

static bool is_legacy_prefix(uint8_t byte)
{
    return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || byte == 0xf0 || (byte & 0xfe) == 0xf2;
}

static bool is_string_operation(uint8_t opcode)
{
    return (opcode & 0xfc) == 0x6c || (opcode & 0xfc) == 0xa4 || (opcode >= 0xaa && opcode <= 0xaf);
}

static bool is_pop(struct bytes bytes)
{
    return (byte_at(skip_rex(bytes), 0) & 0xf8) == 0x58;
}

/* pause, lfence or int3: where a retpoline parks speculation. */
static bool is_speculation_trap(struct bytes bytes)
{
    const uint8_t first = byte_at(bytes, 0);
    const uint8_t second = byte_at(bytes, 1);
    return first == 0xcc || (first == 0xf3 && second == 0x90) ||
           (first == 0x0f && second == 0xae && byte_at(bytes, 2) == 0xe8);
}

/* mov [sp], reg; lea sp, [sp + word]; or add sp, word. */
static bool discards_return_address(struct bytes bytes)
{
    const uint8_t word = bytes.long_mode ? 8 : 4;
    bytes = skip_rex(bytes);
    const uint8_t modrm = byte_at(bytes, 1);
    switch (byte_at(bytes, 0)) {
    case 0x89:
        return (modrm & 0xc7) == 0x04 && byte_at(bytes, 2) == 0x24;
    case 0x8d:
        return modrm == 0x64 && byte_at(bytes, 2) == 0x24 && byte_at(bytes, 3) == word;
    case 0x83:
        return modrm == 0xc4 && byte_at(bytes, 2) == word;
    default:
        return false;
    }
}

static struct wk_instruction classify_direct_call(struct bytes operand, uint32_t size)
{
    const uint32_t distance = operand.count >= 4 ? wk_little32(operand.at) : UINT32_MAX;
    if (distance > MAX_INLINE_DATA)
        return wk_classified(WK_FLOW_CALL, 0, size);
    const struct bytes next = skip(operand, 4);
    const struct bytes target = skip(next, distance);
    if (is_speculation_trap(next) && discards_return_address(target))
        return wk_classified(WK_FLOW_PLAIN,
                             byte_at(skip_rex(target), 0) == 0x89 ? WK_INSN_RETPOLINE : 0, size);
    /* A pop may also start a real function, as it does vfork: only symbols can tell. */
    return wk_classified(WK_FLOW_CALL, is_pop(target) ? WK_INSN_MAY_BE_JUMP : 0, size);
}

static enum wk_flow flow_of_group_five(uint8_t modrm)
{
    const uint32_t operation = wk_bits(modrm, 5, 3);
    if (operation == 2)
        return WK_FLOW_CALL;
    return operation >= 3 && operation <= 5 ? WK_FLOW_INDIRECT_JUMP : WK_FLOW_PLAIN;
}

static struct wk_instruction classify_opcode(struct bytes bytes, bool repeated, uint32_t size)
{
    const uint8_t opcode = byte_at(bytes, 0);
    switch (opcode) {
    case 0xe8:
        return classify_direct_call(skip(bytes, 1), size);
    case 0xff:
        return wk_classified(flow_of_group_five(byte_at(bytes, 1)), 0, size);
    case 0xc3:
        return wk_classified(WK_FLOW_RETURN, 0, size);
    case 0xc2:
        return (struct wk_instruction){
            .flow = WK_FLOW_RETURN,
            .size = size,
            .popped = byte_at(bytes, 1) | (uint32_t)byte_at(bytes, 2) << 8,
        };
    case 0xe9:
    case 0xeb:
        return wk_classified(WK_FLOW_PLAIN, WK_INSN_JUMPS, size);
    case 0x9a: /* far calls, jumps and returns, and iret */
    case 0xea:
    case 0xca:
    case 0xcb:
    case 0xcf:
        return wk_classified(WK_FLOW_INDIRECT_JUMP, 0, size);
    default:
        return wk_classified(WK_FLOW_PLAIN,
                             repeated && is_string_operation(opcode) ? WK_INSN_REPEATS : 0, size);
    }
}

struct prefixes {
    bool repeated;
    bool operand_size;
    bool address_size;
    uint8_t rex;
};

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/* Whether a three-bit field, which a bit of REX may extend, names sp or bp. */
static bool is_frame_register(uint32_t field, bool extended)
{
    return !extended && (field & 6) == 4;
}

/* Whether the operand that a ModRM byte starts is sp or bp, or is addressed through one. */
static bool operand_uses_frame(const struct prefixes *prefixes, struct bytes operand)
{
    const uint32_t mode = byte_at(operand, 0) >> 6;
    const uint32_t low = byte_at(operand, 0) & 7;
    if (mode != 3 && prefixes->address_size && !operand.long_mode) /* 16-bit addresses */
        return low == 2 || low == 3 || (low == 6 && mode != 0);
    const bool has_sib = mode != 3 && low == 4;
    const uint32_t base = has_sib ? byte_at(operand, 1) & 7 : low;
    if (has_sib && wk_bits(byte_at(operand, 1), 5, 3) == 5 && !(prefixes->rex & REX_X))
        return true;
    return is_frame_register(base, prefixes->rex & REX_B) && !(base == 5 && mode == 0);
}

static bool loads_sp(const struct prefixes *prefixes, struct bytes bytes)
{
    const bool escapes = byte_at(bytes, 0) == 0x0f;
    const uint32_t opcode = escapes ? 0xf00U | byte_at(bytes, 1) : byte_at(bytes, 0);
    const struct bytes operand = skip(bytes, escapes ? 2 : 1);
    const uint32_t middle = wk_bits(byte_at(operand, 0), 5, 3);
    const bool middle_extended = prefixes->rex & REX_R;
    const bool to_middle =
        middle == 4 && !middle_extended && !operand_uses_frame(prefixes, operand);
    const bool low_is_sp = (byte_at(operand, 0) & 0xc7) == 0xc4 && !(prefixes->rex & REX_B);
    const bool to_low = low_is_sp && !is_frame_register(middle, middle_extended);
    if (opcode == 0xf7e) /* movd and movq from a vector register */
        return low_is_sp && !prefixes->repeated;
    if (prefixes->operand_size && !(prefixes->rex & REX_W)) /* most of sp stays */
        return false;
    switch (opcode) {
    case 0x63: /* movsxd */
        return to_middle && bytes.long_mode;
    case 0x69: /* imul, mov, lea, cmov, lss, xadd */
    case 0x6b:
    case 0x8b:
    case 0x8d:
    case 0xf40 ... 0xf4f:
    case 0xfb2:
    case 0xfc1:
        return to_middle;
    case 0x87: /* xchg */
        return to_middle || to_low;
    case 0x89: /* mov */
        return to_low;
    case 0xc7:
        return low_is_sp && middle == 0;
    case 0x94: /* xchg with ax, mov of a constant */
    case 0xbc:
        return !(prefixes->rex & REX_B);
    default:
        return false;
    }
}

static uint32_t by_dwarf_number(const struct wk_x86_mode *mode, uint32_t by_encoding)
{
    uint32_t registers = 0;
    for (uint32_t number = 0; number < 2 * mode->word_size; number++)
        registers |= (by_encoding >> mode->encodings[number] & 1) << number;
    return registers;
}

static void describe_registers(const struct wk_x86_mode *mode, uint8_t rex, struct bytes bytes,
                               struct wk_instruction *instruction)
{
    const struct wk_x86_opcode opcode = {rex,
                                         {byte_at(bytes, 0), byte_at(bytes, 1), byte_at(bytes, 2)}};
    instruction->preserved = by_dwarf_number(mode, ~wk_x86_writes(&opcode, bytes.long_mode));
    instruction->operands = wk_x86_operands(&opcode);
    instruction->operands.registers = by_dwarf_number(mode, instruction->operands.registers);
}

/* For VEX and EVEX instructions, which are too many for a table here. */
static void describe_vex(const struct wk_x86_mode *mode, const uint8_t *code, size_t available,
                         struct wk_instruction *instruction)
{
    struct wk_x86_instruction found;
    if (!wk_x86_read(mode->word_size == 8, code, available, &found) ||
        found.info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        return;
    uint32_t written = 0;
    for (const ZydisDecodedOperand *operand = found.operands;
         operand < found.operands + found.info.operand_count; operand++) {
        const ZydisRegister whole =
            operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                ? ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value)
                : ZYDIS_REGISTER_NONE;
        if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            written |= 1U << (whole - ZYDIS_REGISTER_RAX);
    }
    instruction->preserved = by_dwarf_number(mode, ~written);
    /* Those of BMI compute from general registers; the rest fetch from vectors and masks. */
    if (written >> (ZYDIS_REGISTER_RSP - ZYDIS_REGISTER_RAX) & 1 &&
        found.info.meta.isa_set != ZYDIS_ISA_SET_BMI1 &&
        found.info.meta.isa_set != ZYDIS_ISA_SET_BMI2)
        instruction->flags |= WK_INSN_LOADS_SP;
}

struct wk_instruction wk_x86_classify(const struct wk_x86_mode *mode, const uint8_t *code,
                                      size_t available, uint32_t size)
{
    struct bytes bytes = {code, available, mode->word_size == 8};
    struct prefixes prefixes = {0};
    bool is_orderly =
        true; /* processors ignore a REX prefix that is not the last; Unicorn does not */
    for (uint32_t i = 1; i < size; i++, bytes = skip(bytes, 1)) {
        const uint8_t byte = byte_at(bytes, 0);
        const bool is_rex = skip_rex(bytes).at != bytes.at;
        if (!is_rex && !is_legacy_prefix(byte))
            break;
        is_orderly &= !prefixes.rex;
        prefixes.rex = is_rex ? byte : prefixes.rex;
        prefixes.repeated |= (byte & 0xfe) == 0xf2;
        prefixes.operand_size |= byte == 0x66;
        prefixes.address_size |= byte == 0x67;
    }
    struct wk_instruction instruction = wk_flagged(classify_opcode(bytes, prefixes.repeated, size),
                                                   false, loads_sp(&prefixes, bytes));
    if (available >= size && is_orderly)
        describe_registers(mode, prefixes.rex, bytes, &instruction);
    if ((byte_at(bytes, 0) & 0xfe) == 0xc4 || byte_at(bytes, 0) == 0x62)
        describe_vex(mode, code, available, &instruction);
    instruction.preserves_others =
        true; /* Linux's conventions have no such callee-saved register */
    return instruction;
}
