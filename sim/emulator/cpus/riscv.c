/* riscv32 and riscv64. */
#include "emulator/cpu.h"

#define MSTATUS_FPU_ON 0x6000
#define LACKS(name) " (in this file it is of " name ", which is not emulated)"

/* On riscv32 Unicorn's ids reach only the low half of a floating-point register. */
static const struct wk_id_run ids_32[] = {
    {UC_RISCV_REG_X0, 32}, {UC_RISCV_REG_PC, 1}, {0, 32}, {0}};
static const struct wk_id_run ids_64[] = {
    {UC_RISCV_REG_X0, 32}, {UC_RISCV_REG_PC, 1}, {UC_RISCV_REG_F0, 32}, {0}};

static const struct wk_exception exceptions[] = {
    {8, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {11, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {2, SIGILL, 4, NULL},
    {3, SIGTRAP, 4, NULL},
    {4, SIGBUS, 4, NULL},
    {6, SIGBUS, 4, NULL},
    {0},
};

static uc_err prepare(uc_engine *engine)
{
    uint64_t mstatus = 0;
    uc_reg_read(engine, UC_RISCV_REG_MSTATUS, &mstatus);
    mstatus |= MSTATUS_FPU_ON;
    return uc_reg_write(engine, UC_RISCV_REG_MSTATUS, &mstatus);
}

/* These extensions reuse the encodings of floating-point instructions. */
static const char *vet(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants)
{
    static const struct {
        enum wk_variant variant;
        uint32_t mask, match; /* on the first two bytes */
        const char *words;
    } reused[] = {
        {WK_RISCV_ZCM, 0xe003, 0xa002, LACKS("Zcmp or Zcmt")}, /* c.fsdsp */
        {WK_RISCV_ZCLSD, 0x6001, 0x6000, LACKS("Zclsd")},      /* c.flw, c.fsw, c.flwsp, c.fswsp */
        {WK_RISCV_ZFINX, 0x7f, 0x53, LACKS("Zfinx")},          /* arithmetic */
        {WK_RISCV_ZFINX, 0x73, 0x43, LACKS("Zfinx")},          /* fused multiply-adds */
    };
    const uint64_t half = wk_load_integer(&emulator->arch->target, code, 2);
    for (size_t i = 0; i < WK_COUNT(reused); i++)
        if (variants & reused[i].variant && (half & reused[i].mask) == reused[i].match)
            return reused[i].words;
    return NULL;
}

static bool read_counter(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    const int32_t number = (int32_t)(substitute->word >> 7 & 31);
    const bool is_high_half = substitute->word & 0x080 << 20;
    if (number)
        wk_emulator_set(emulator, number, wk_read_counter(emulator) >> (is_high_half ? 32 : 0));
    return true;
}

/* csrrs and csrrc, with a register or a constant, of cycle, time and instret or their high halves.
 */
static const struct wk_pattern patterns[] = {
    {0xf7efa07f, 0xc0002073, read_counter, 0},
    {0xf7ffa07f, 0xc0202073, read_counter, 0},
    {0},
};

#define SHARED                                                                                     \
    .arch = UC_ARCH_RISCV, .exceptions = exceptions, .thread_pointer = UC_RISCV_REG_TP,            \
    .prepare = prepare, .vet = vet, .patterns = patterns

const struct wk_cpu wk_riscv32_cpu = {
    SHARED, .mode = UC_MODE_RISCV32, .qemu_name = "riscv32", .ids = ids_32,
    .unnamed = {.anchor = 1, .offset = 31 * sizeof(uint32_t), .stride = 8}};
const struct wk_cpu wk_riscv64_cpu = {SHARED, .mode = UC_MODE_RISCV64, .qemu_name = "riscv64",
                                      .ids = ids_64};
