/* A32 and Thumb. */
#include "capstone.h"

enum {
    SP = 13,
    LR = 14,
    PC = 15,
};

static int32_t number_of(uint32_t reg)
{
    if (reg >= ARM_REG_R0 && reg <= ARM_REG_R12)
        return (int32_t)(reg - ARM_REG_R0);
    return reg == ARM_REG_SP ? SP : reg == ARM_REG_LR ? LR : reg == ARM_REG_PC ? PC : WK_REG_NONE;
}

static int32_t plain_register(const cs_arm_op *operand)
{
    return operand->type == ARM_OP_REG && operand->shift.type == ARM_SFT_INVALID
               ? number_of((uint32_t)operand->reg)
               : WK_REG_NONE;
}

/* A load steps upwards from the base and a store downwards, as on a stack. */
static void transfer_list(bool load, int32_t base, bool writeback, const cs_arm_op *list,
                          int64_t count, struct wk_decoded *out)
{
    for (int64_t i = 0; i < count; i++)
        wk_act_access(out, load, plain_register(&list[i]), base, 4 * (load ? i : i - count));
    if (writeback)
        wk_act_set(out, base, base, load ? 4 * count : -4 * count);
}

static bool transfer_words(const cs_arm *arm, bool load, int64_t count, struct wk_decoded *out)
{
    const cs_arm_op *memory = &arm->operands[count];
    const cs_arm_op *step = arm->op_count > count + 1 ? memory + 1 : NULL;
    if (memory->type != ARM_OP_MEM || memory->mem.index != ARM_REG_INVALID ||
        (step && step->type != ARM_OP_IMM))
        return false;
    const int32_t base = number_of(memory->mem.base);
    const int64_t offset = step ? 0 : memory->mem.disp;
    for (int64_t i = 0; i < count; i++)
        wk_act_access(out, load, plain_register(&arm->operands[i]), base, offset + 4 * i);
    if (step)
        wk_act_set(out, base, base, step->subtracted && step->imm > 0 ? -step->imm : step->imm);
    else if (arm->writeback)
        wk_act_set(out, base, base, offset);
    return true;
}

static bool add(const cs_arm *arm, int64_t sign, struct wk_decoded *out)
{
    if (arm->op_count != 2 && arm->op_count != 3)
        return false;
    const int32_t to = plain_register(&arm->operands[0]);
    const int32_t from = plain_register(&arm->operands[arm->op_count - 2]);
    const cs_arm_op *amount = &arm->operands[arm->op_count - 1];
    if (from != WK_REG_NONE && amount->type == ARM_OP_IMM)
        wk_act_set(out, to, from, sign * amount->imm);
    else if (from != WK_REG_NONE && plain_register(amount) != WK_REG_NONE)
        wk_act_sum(out, to, from, plain_register(amount), sign);
    else
        return false;
    return true;
}

static bool move(const cs_arm *arm, struct wk_decoded *out)
{
    const cs_arm_op *source = &arm->operands[1];
    if (arm->op_count != 2 || (source->type != ARM_OP_IMM && plain_register(source) < 0))
        return false;
    wk_act_set(out, plain_register(&arm->operands[0]), plain_register(source),
               source->type == ARM_OP_IMM ? source->imm : 0);
    return true;
}

/* False if the instruction is nothing but a write to some registers. */
static bool decode_data(const cs_insn *instruction, struct wk_decoded *out)
{
    const cs_arm *arm = &instruction->detail->arm;
    const int32_t first = plain_register(&arm->operands[0]);
    const uint32_t id = instruction->id;
    switch (id) {
    case ARM_INS_PUSH:
    case ARM_INS_POP:
        transfer_list(id == ARM_INS_POP, SP, true, arm->operands, arm->op_count, out);
        return true;
    case ARM_INS_STMDB:
    case ARM_INS_LDM:
        transfer_list(id == ARM_INS_LDM, first, arm->writeback, arm->operands + 1,
                      arm->op_count - 1, out);
        return true;
    case ARM_INS_VPUSH:
    case ARM_INS_VPOP: {
        const bool doubles =
            arm->operands[0].reg >= ARM_REG_D0 && arm->operands[0].reg <= ARM_REG_D31;
        wk_act_set(out, SP, SP, (id == ARM_INS_VPOP ? 1 : -1) * (doubles ? 8 : 4) * arm->op_count);
        return true;
    }
    case ARM_INS_LDR:
    case ARM_INS_STR:
        return transfer_words(arm, id == ARM_INS_LDR, 1, out);
    case ARM_INS_LDRD:
    case ARM_INS_STRD:
        return transfer_words(arm, id == ARM_INS_LDRD, 2, out);
    case ARM_INS_ADD:
    case ARM_INS_ADDW:
        return add(arm, 1, out);
    case ARM_INS_SUB:
    case ARM_INS_SUBW:
        return add(arm, -1, out);
    case ARM_INS_MOV:
    case ARM_INS_MOVW:
#if CS_API_MAJOR >= 5
    case ARM_INS_MOVS:
#endif
        return move(arm, out);
    case ARM_INS_MOVT:
        wk_act_insert(out, first, first, 0xffff, (int32_t)((uint32_t)arm->operands[1].imm << 16));
        return true;
    default:
        return false;
    }
}

static bool decode_transfer(const cs_insn *instruction, struct wk_decoded *out)
{
    const cs_arm *arm = &instruction->detail->arm;
    const cs_arm_op *last = &arm->operands[arm->op_count ? arm->op_count - 1 : 0];
    const int64_t distance = (int64_t)(uint32_t)last->imm - (int64_t)out->address;
    switch (instruction->id) {
    case ARM_INS_B:
    case ARM_INS_CBZ:
    case ARM_INS_CBNZ:
        wk_act_jump(out, distance, out->conditional || instruction->id != ARM_INS_B);
        return true;
    case ARM_INS_BL:
    case ARM_INS_BLX:
        if (last->type == ARM_OP_IMM && distance == out->size)
            wk_act_clobber(out, LR);
        else
            out->exit = WK_EXIT_CALL;
        return true;
    case ARM_INS_BX:
    case ARM_INS_TBB:
    case ARM_INS_TBH:
        out->exit = plain_register(last) == LR ? WK_EXIT_RETURN : WK_EXIT_INDIRECT;
        return true;
    case ARM_INS_UDF:
    case ARM_INS_TRAP:
        out->exit = WK_EXIT_TRAP;
        return true;
    case ARM_INS_IT:
        out->conditional = false;
        out->makes_conditional = 4 - (uint32_t)__builtin_ctz(instruction->bytes[0] | 0x10U);
        return true;
    default:
        return false;
    }
}

/* Any instruction can write pc. One that pops it is a return. */
static void note_write_to_pc(struct wk_decoded *out)
{
    for (uint32_t i = 0; i < out->action_count; i++) {
        const struct wk_action *action = &out->actions[i];
        if (action->reg == PC && action->kind != WK_ACTION_STORE)
            out->exit =
                action->base == SP || action->base == LR ? WK_EXIT_RETURN : WK_EXIT_INDIRECT;
    }
}

static void decode(const struct wk_decoder_input *input, cs_mode mode, struct wk_decoded *out)
{
    cs_insn *instruction = wk_capstone_decode(input, CS_ARCH_ARM, mode, out);
    if (!instruction)
        return;
    const arm_cc condition = instruction->detail->arm.cc;
    out->conditional = condition != ARM_CC_AL && condition != ARM_CC_INVALID;
    if (!decode_data(instruction, out) && !decode_transfer(instruction, out))
        wk_capstone_clobber(input, instruction, number_of, out);
    note_write_to_pc(out);
    cs_free(instruction, 1);
}

void wk_decode_arm(const struct wk_decoder_input *input, struct wk_decoded *out)
{
    decode(input, CS_MODE_ARM, out);
}

void wk_decode_thumb(const struct wk_decoder_input *input, struct wk_decoded *out)
{
    decode(input, CS_MODE_THUMB, out);
}
