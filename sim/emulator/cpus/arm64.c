#include "emulator/cpu.h"

#define SETUP_PAGE 0xf000 /* no guest has code this low */

static const struct wk_id_run ids[] = {
    {UC_ARM64_REG_X0, 29},
    {UC_ARM64_REG_X29, 2},
    {UC_ARM64_REG_SP, 1},
    {UC_ARM64_REG_PC, 1},
    {UC_ARM64_REG_NZCV, 1},
    {UC_ARM64_REG_D0, 32},
    {0},
};

static const struct wk_exception exceptions[] = {
    {2, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {1, SIGILL, 0, NULL},
    {3, SIGSEGV, 0, NULL},
    {4, SIGBUS, 0, NULL},
    {7, SIGTRAP, 0, NULL},
    {0},
};

struct control_bits {
    uint32_t op1, crn, crm, op2;
    uint64_t bits;
};

/* Pointer authentication is a no-op until every level of privilege allows it. HCR_EL2.RW stays
 * clear: with it, and no MMU, Unicorn refuses addresses beyond the CPU's 44 physical bits. */
static const struct control_bits controls[] = {
    {0, 2, 1, 2, 0xb},                          /* APIBKeyLo_EL1: not key A, which is zero */
    {6, 1, 1, 0, 1 << 0 | 1 << 10 | 3 << 16},   /* SCR_EL3: NS, RW, APK, API */
    {4, 1, 1, 0, UINT64_C(3) << 40},            /* HCR_EL2: APK, API */
    {0, 2, 0, 2, 16 | UINT64_C(1) << 37},       /* TCR_EL1: 48-bit addresses, TBI0 */
    {0, 1, 0, 2, 3 << 20},                      /* CPACR_EL1: floating point */
    {0, 1, 0, 0, 3U << 30 | 1 << 27 | 1 << 13}, /* SCTLR_EL1: EnIA, EnIB, EnDA, EnDB */
};

static uc_err set_control_bits(uc_engine *engine, const struct control_bits *control)
{
    uc_arm64_cp_reg reg = {.op0 = 3,
                           .op1 = control->op1,
                           .crn = control->crn,
                           .crm = control->crm,
                           .op2 = control->op2};
    const uc_err status = uc_reg_read(engine, UC_ARM64_REG_CP_REG, &reg);
    reg.val |= control->bits;
    return status ? status : uc_reg_write(engine, UC_ARM64_REG_CP_REG, &reg);
}

static uc_err prepare(uc_engine *engine)
{
    uc_err status = uc_ctl_set_cpu_model(engine, UC_CPU_ARM64_MAX);
    for (size_t i = 0; i < WK_COUNT(controls) && !status; i++)
        status = set_control_bits(engine, &controls[i]);
    /* Unicorn 2.0 notices the new controls only when the guest itself writes one:
     * mrs x0, sctlr_el1; msr sctlr_el1, x0; mov x0, #0 */
    static const uint32_t program[] = {0xd5381000, 0xd5181000, 0xd2800000};
    return status ? status : wk_run_setup_code(engine, SETUP_PAGE, program, sizeof program, 0);
}

static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    const uc_arm64_cp_reg tpidr = {.op0 = 3, .op1 = 3, .crn = 13, .op2 = 2, .val = address};
    uc_reg_write(engine, UC_ARM64_REG_CP_REG, &tpidr);
}

static uint64_t sign(struct wk_emulator *spare, uint64_t pointer, uint64_t modifier,
                     enum wk_signing_key key)
{
    /* With x0 and x1: pacia; svc; pacib; svc. To stop at an address would translate it anew. */
    static const uint32_t program[] = {0xdac10020, 0xd4000001, 0xdac10420, 0xd4000001};
    const uint64_t page = 0x10000;
    if (spare->trap.kind == WK_TRAP_NONE) {
        wk_emulator_map(spare, page, 0x1000, WK_PROT_READ | WK_PROT_EXEC, NULL);
        wk_emulator_write(spare, page, program, sizeof program);
    }
    wk_emulator_set(spare, 0, pointer);
    wk_emulator_set(spare, 1, modifier);
    wk_emulator_run(spare, page + (key == WK_KEY_B ? 8 : 0), 0);
    return wk_emulator_get(spare, 0);
}

enum {
    ZERO_OR_SP = 31
};

static uint64_t operand(struct wk_emulator *emulator, uint32_t number)
{
    return number == ZERO_OR_SP ? 0 : wk_emulator_get(emulator, (int32_t)number);
}

static bool give(struct wk_emulator *emulator, const struct wk_substitute *substitute,
                 uint64_t value)
{
    const uint32_t number = substitute->word & 31;
    if (number != ZERO_OR_SP)
        wk_emulator_set(emulator, (int32_t)number, value);
    return true;
}

/* Below 64 bits, Unicorn compares with the whole of the register. */
static bool atomic_extreme(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    const uint32_t word = substitute->word;
    const uint32_t size = 1U << (word >> 30);
    const bool is_minimum = word & 1 << 12;
    const bool is_unsigned = word & 1 << 13;
    const uint64_t address = wk_emulator_get(emulator, (int32_t)(word >> 5 & 31));
    uint64_t old = 0;
    if (address % size)
        return wk_substitute_raises(emulator, substitute, SIGBUS, "a misaligned address");
    if (!wk_guest_may(emulator, WK_PROT_WRITE, address, size) ||
        !wk_guest_load(emulator, address, &old, size))
        return false;
    const uint64_t given = operand(emulator, word >> 16 & 31);
    /* With the sign bit on top and inverted, signed values are in the order of unsigned ones. */
    const uint64_t sign = is_unsigned ? 0 : UINT64_C(1) << 63;
    const uint32_t shift = 64 - 8 * size;
    const bool is_less = (given << shift ^ sign) < (old << shift ^ sign);
    return wk_guest_store(emulator, address, is_less == is_minimum ? &given : &old, size) &&
           give(emulator, substitute, old);
}

static bool read_counter(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    return give(emulator, substitute, wk_read_counter(emulator));
}

static bool read_frequency(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    return give(emulator, substitute, WK_COUNTER_HZ);
}

static bool read_random(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    wk_emulator_set(emulator, wk_dense_number(emulator->arch, WK_REG_STATUS), 0);
    return give(emulator, substitute, wk_read_random(emulator));
}

static const struct wk_pattern patterns[] = {
    {0x3f20cc00, 0x38204000, atomic_extreme, 0}, /* ldsmax, ldsmin, ldumax, ldumin */
    {0xffffffe0, 0xd53be000, read_frequency, 0}, /* mrs of cntfrq_el0 */
    {0xffffff60, 0xd53be020, read_counter, 0},   /* cntpct_el0, cntpctss_el0 */
    {0xffffff60, 0xd53be040, read_counter, 0},   /* cntvct_el0, cntvctss_el0 */
    {0xffffffc0, 0xd53b2400, read_random, 0},    /* rndr, rndrrs */
    {0},
};

/* dc zva */
static bool hides_store(const uint8_t *code)
{
    return code[3] == 0xd5 && code[2] == 0x0b && code[1] == 0x74 && code[0] >> 5 == 1;
}

const struct wk_cpu wk_arm64_cpu = {
    .arch = UC_ARCH_ARM64,
    .mode = UC_MODE_ARM,
    .qemu_name = "aarch64",
    .ids = ids,
    .exceptions = exceptions,
    .has_tags = true,
    .patterns = patterns,
    .hides_store = hides_store,
    .hides_only_quick_stores = true,
    .prepare = prepare,
    .sign = sign,
    .set_thread_pointer = set_thread_pointer,
};
