#include "capstone.h"

/* In x86-64's DWARF order, each with its narrower names. */
static const uint16_t names[][5] = {
    {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
    {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
    {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
    {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
    {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
    {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
    {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
    {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B},
    {X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B},
    {X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B},
    {X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B},
    {X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B},
    {X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B},
    {X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B},
    {X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B},
};

static int32_t x64_number(uint32_t reg)
{
    for (size_t i = 0; reg != X86_REG_INVALID && i < sizeof names / sizeof names[0]; i++)
        for (size_t width = 0; width < sizeof names[0] / sizeof names[0][0]; width++)
            if (names[i][width] == reg)
                return (int32_t)i;
    return WK_REG_NONE;
}

static int32_t ia32_number(uint32_t reg)
{
    static const int32_t from_x64[] = {0, 2, 1, 3, 6, 7, 5, 4};
    const int32_t number = x64_number(reg);
    return number >= 0 && number < 8 ? from_x64[number] : WK_REG_NONE;
}

struct x86 {
    int32_t (*number_of)(uint32_t reg);
    int32_t sp;
    int32_t fp;
    int64_t word;
};

/* These two give WK_REG_NONE unless the operand is a whole word of the right form. */
static int32_t whole_register(const struct x86 *x86, const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG && operand->size == x86->word ? x86->number_of(operand->reg)
                                                                     : WK_REG_NONE;
}

static int32_t simple_base(const struct x86 *x86, const cs_x86_op *operand)
{
    if (operand->type != X86_OP_MEM || operand->mem.index != X86_REG_INVALID ||
        operand->mem.segment != X86_REG_INVALID)
        return WK_REG_NONE;
    return x86->number_of(operand->mem.base);
}

static void push(const struct x86 *x86, int32_t reg, struct wk_decoded *out)
{
    wk_act_access(out, false, reg, x86->sp, -x86->word);
    wk_act_set(out, x86->sp, x86->sp, -x86->word);
}

static void pop(const struct x86 *x86, int32_t reg, struct wk_decoded *out)
{
    wk_act_access(out, true, reg, x86->sp, 0);
    if (reg != x86->sp)
        wk_act_set(out, x86->sp, x86->sp, x86->word);
}

static bool decode_move(const struct x86 *x86, const cs_x86_op *operands, struct wk_decoded *out)
{
    const int32_t to = whole_register(x86, &operands[0]);
    const int32_t from = whole_register(x86, &operands[1]);
    if (to != WK_REG_NONE && from != WK_REG_NONE)
        wk_act_set(out, to, from, 0);
    else if (to != WK_REG_NONE && simple_base(x86, &operands[1]) != WK_REG_NONE)
        wk_act_access(out, true, to, simple_base(x86, &operands[1]), operands[1].mem.disp);
    else if (from != WK_REG_NONE && simple_base(x86, &operands[0]) != WK_REG_NONE)
        wk_act_access(out, false, from, simple_base(x86, &operands[0]), operands[0].mem.disp);
    else
        return false;
    return true;
}

/* False if the instruction is nothing but a write to some registers. */
static bool decode_data(const struct x86 *x86, const cs_insn *instruction, struct wk_decoded *out)
{
    const cs_x86_op *operands = instruction->detail->x86.operands;
    const int32_t first = whole_register(x86, &operands[0]);
    switch (instruction->id) {
    case X86_INS_PUSH:
    case X86_INS_PUSHFD:
    case X86_INS_PUSHFQ:
        push(x86, first, out);
        return true;
    case X86_INS_POP:
    case X86_INS_POPFD:
    case X86_INS_POPFQ:
        pop(x86, first, out);
        return true;
    case X86_INS_LEAVE:
        wk_act_set(out, x86->sp, x86->fp, 0);
        pop(x86, x86->fp, out);
        return true;
    case X86_INS_MOV:
        return decode_move(x86, operands, out);
    case X86_INS_LEA:
        if (first == WK_REG_NONE || simple_base(x86, &operands[1]) == WK_REG_NONE)
            return false;
        wk_act_set(out, first, simple_base(x86, &operands[1]), operands[1].mem.disp);
        return true;
    case X86_INS_ADD:
    case X86_INS_SUB: {
        if (first == WK_REG_NONE || operands[1].type != X86_OP_IMM)
            return false;
        const int64_t amount = (int32_t)operands[1].imm;
        wk_act_set(out, first, first, instruction->id == X86_INS_ADD ? amount : -amount);
        return true;
    }
    default:
        return false;
    }
}

static bool decode_transfer(const struct x86 *x86, csh handle, const cs_insn *instruction,
                            struct wk_decoded *out)
{
    const cs_x86_op *operand = &instruction->detail->x86.operands[0];
    const bool direct = operand->type == X86_OP_IMM;
    const int64_t distance = direct ? (int64_t)((uint64_t)operand->imm - out->address) : 0;
    if (instruction->id == X86_INS_CALL && direct && distance == out->size)
        push(x86, WK_REG_NONE, out);
    else if (instruction->id == X86_INS_CALL)
        out->exit = WK_EXIT_CALL;
    else if (instruction->id == X86_INS_RET)
        out->exit = WK_EXIT_RETURN;
    else if (instruction->id == X86_INS_UD2 || instruction->id == X86_INS_HLT ||
             instruction->id == X86_INS_INT3)
        out->exit = WK_EXIT_TRAP;
    else if (!cs_insn_group(handle, instruction, CS_GRP_JUMP))
        return false;
    else if (direct)
        wk_act_jump(out, distance, instruction->id != X86_INS_JMP);
    else
        out->exit = WK_EXIT_INDIRECT;
    return true;
}

void wk_decode_x86(const struct wk_decoder_input *input, struct wk_decoded *out)
{
    const bool wide = input->word_size == 8;
    const struct x86 x86 =
        wide ? (struct x86){x64_number, 7, 6, 8} : (struct x86){ia32_number, 4, 5, 4};
    cs_insn *instruction =
        wk_capstone_decode(input, CS_ARCH_X86, wide ? CS_MODE_64 : CS_MODE_32, out);
    if (!instruction)
        return;
    if (!decode_data(&x86, instruction, out) &&
        !decode_transfer(&x86, *input->capstone, instruction, out))
        wk_capstone_clobber(input, instruction, x86.number_of, out);
    cs_free(instruction, 1);
}
