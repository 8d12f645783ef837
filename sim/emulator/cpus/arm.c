/* A32 and Thumb. */
#include "emulator/cpu.h"

enum {
    CPACR_VFP_ACCESS = 0xf << 20,
    CPSR_THUMB = 1 << 5,
    FPEXC_ENABLE = 1 << 30,
};

static const struct wk_id_run ids[] = {
    {UC_ARM_REG_R0, 13},  {UC_ARM_REG_SP, 1},  {UC_ARM_REG_LR, 1},  {UC_ARM_REG_PC, 1},
    {UC_ARM_REG_CPSR, 1}, {UC_ARM_REG_D0, 32}, {UC_ARM_REG_S0, 32}, {0},
};

static const struct wk_exception exceptions[] = {
    {2, WK_EXCEPTION_SYSTEM_CALL, WK_ONE_INSTRUCTION, NULL},
    {1, SIGILL, 0, NULL},
    {4, SIGBUS, 0, NULL},
    {7, SIGTRAP, 0, NULL},
    {0},
};

static uc_err prepare(uc_engine *engine)
{
    const uc_arm_cp_reg cpacr = {.cp = 15, .crn = 1, .opc2 = 2, .val = CPACR_VFP_ACCESS};
    const uint32_t fpexc = FPEXC_ENABLE;
    const uc_err status = uc_reg_write(engine, UC_ARM_REG_CP_REG, &cpacr);
    return status ? status : uc_reg_write(engine, UC_ARM_REG_FPEXC, &fpexc);
}

static const struct wk_arch *current_mode(uc_engine *engine)
{
    uint32_t cpsr = 0;
    uc_reg_read(engine, UC_ARM_REG_CPSR, &cpsr);
    return cpsr & CPSR_THUMB ? &wk_thumb_arch : &wk_arm_arch;
}

static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    const uc_arm_cp_reg tpidruro = {.cp = 15, .crn = 13, .opc2 = 3, .val = address};
    uc_reg_write(engine, UC_ARM_REG_CP_REG, &tpidruro);
}

/* Unicorn keeps no IT state that could be saved, so the code behind pc is searched for an IT. */
bool wk_is_in_it_block(uc_engine *engine, const uint8_t *code, size_t before)
{
    enum {
        LONGEST_REACH = 14,
        IT_OPCODE = 0xbf,
        FIRST_WIDE_OPCODE = 0xe8
    };
    if (!current_mode(engine)->mode_bit)
        return false;
    for (size_t back = 2; back <= WK_MIN(before, (size_t)LONGEST_REACH); back += 2) {
        const uint8_t *it = code - back;
        if (it[1] != IT_OPCODE || !(it[0] & 0xf))
            continue;
        const uint8_t *next = it + 2;
        for (int left = 3 - __builtin_ctz(it[0]); left > 0 && next < code; left--)
            next += next[1] >= FIRST_WIDE_OPCODE ? 4 : 2;
        if (next == code)
            return true;
    }
    return false;
}

static bool read_counter(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    const uint64_t count = wk_read_counter(emulator);
    wk_emulator_set(emulator, (int32_t)(substitute->word >> 12 & 15), (uint32_t)count);
    wk_emulator_set(emulator, (int32_t)(substitute->word >> 16 & 15), count >> 32);
    return true;
}

static bool read_frequency(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    wk_emulator_set(emulator, (int32_t)(substitute->word >> 12 & 15), WK_COUNTER_HZ);
    return true;
}

static bool read_counter_if(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    return wk_substitute_refuses(emulator, substitute, " (with a condition it is not emulated)");
}

/* mrrc of CNTPCT or CNTVCT, and mrc of CNTFRQ. Thumb has the words of A32. */
static const struct wk_pattern patterns[] = {
    {0xfff00fef, 0xec500f0e, read_counter, 0},    {0xfff00fef, 0xec500f0e, read_counter, 1},
    {0xffff0fff, 0xee1e0f10, read_frequency, 0},  {0xffff0fff, 0xee1e0f10, read_frequency, 1},
    {0x0ff00fef, 0x0c500f0e, read_counter_if, 0}, {0},
};

#define SHARED                                                                                     \
    .arch = UC_ARCH_ARM, .qemu_name = "arm", .ids = ids, .exceptions = exceptions,                 \
    .prepare = prepare, .current_mode = current_mode, .set_thread_pointer = set_thread_pointer,    \
    .cannot_resume_at = wk_is_in_it_block, .patterns = patterns

const struct wk_cpu wk_arm_cpu = {SHARED, .mode = UC_MODE_ARM};
const struct wk_cpu wk_thumb_cpu = {SHARED, .mode = UC_MODE_THUMB};
