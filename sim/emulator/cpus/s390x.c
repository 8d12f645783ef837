#include "emulator/cpu.h"

#define PSW_64_BIT_ADDRESSES UINT64_C(0x180000000)
/* Below where any guest has code. */
#define SETUP_PAGE 0x1000
#define THREAD_SETUP_PAGE 0x3000

static const struct wk_id_run ids[] = {
    {UC_S390X_REG_R0, 16}, {UC_S390X_REG_PC, 1}, {UC_S390X_REG_PSWM, 1}, {0, 16}, {0},
};

static const struct wk_exception exceptions[] = {
    {2, WK_EXCEPTION_SYSTEM_CALL, 0, NULL},
    {3, SIGSEGV, 0, "a bad address, a trap or an unsupported instruction"},
    {0},
};

/* Control register 0 switches on the vector registers, and the floating-point ones other than f0,
 * f2, f4 and f6. Unicorn has no name for it, so the guest has to load it. */
static uc_err prepare(uc_engine *engine)
{
    // clang-format off
    static const uint8_t program[] = {
        0, 0, 0, 0, 0, 0x06, 0, 0,          /* the value: bits 45 and 46 */
        0xeb, 0x00, 0x00, 0x00, 0x01, 0x2f, /* lctlg %c0, %c0, SETUP_PAGE */
    };
    // clang-format on
    const uint64_t mask = PSW_64_BIT_ADDRESSES;
    const uc_err status = uc_reg_write(engine, UC_S390X_REG_PSWM, &mask);
    return status ? status : wk_run_setup_code(engine, SETUP_PAGE, program, sizeof program, 8);
}

/* Unicorn 2.0 cannot write the access registers, so the guest has to do it. */
static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    /* sar %a1,%r0; srlg %r0,%r0,32; sar %a0,%r0 */
    static const uint8_t program[] = {0xb2, 0x4e, 0,    0x10, 0xeb, 0, 0,
                                      0x20, 0,    0x0c, 0xb2, 0x4e, 0, 0};
    uint64_t r0 = 0;
    uc_reg_read(engine, UC_S390X_REG_R0, &r0);
    uc_reg_write(engine, UC_S390X_REG_R0, &address);
    wk_run_setup_code(engine, THREAD_SETUP_PAGE, program, sizeof program, 0);
    uc_reg_write(engine, UC_S390X_REG_R0, &r0);
}

/* Those that go from storage to storage, and `ex`, which may run one. */
static bool hides_store(const uint8_t *code)
{
    switch (code[0]) {
    case 0x0e: /* mvcl, ex, mvcle, mvcos and csst */
    case 0x44:
    case 0xa8:
    case 0xc8:
    case 0xd0 ... 0xd4: /* all but clc */
    case 0xd6 ... 0xdf:
    case 0xe8 ... 0xea:
    case 0xf0 ... 0xff:
        return true;
    case 0xb2: /* mvpg, mvst */
        return code[1] == 0x54 || code[1] == 0x55;
    case 0xc6: /* exrl */
        return (code[1] & 15) == 0;
    default: /* cdsg, mvclu */
        return code[0] == 0xeb && (code[5] == 0x3e || code[5] == 0x8e);
    }
}

/* The clock counts 4096 for each microsecond. Its extended form has a byte before it. */
static bool store_clock(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    const int32_t base = (int32_t)(substitute->word >> 12 & 15);
    const uint64_t address =
        (base ? wk_emulator_get(emulator, base) : 0) + (substitute->word & 0xfff);
    const bool is_extended = substitute->word >> 16 == 0xb278;
    const uint64_t count = wk_read_counter(emulator);
    uint8_t bytes[16] = {0};
    wk_store_integer(&emulator->arch->target, bytes + is_extended, 8,
                     count / 1000 * 4096 + count % 1000 * 4096 / 1000);
    if (!wk_guest_store(emulator, address, bytes, is_extended ? 16 : 8))
        return false;
    const uint64_t with_condition_0 = PSW_64_BIT_ADDRESSES;
    uc_reg_write(emulator->engine, UC_S390X_REG_PSWM, &with_condition_0);
    return true;
}

static const struct wk_pattern patterns[] = {
    {0xffff0000, 0xb2050000, store_clock, 0}, /* stck */
    {0xfffb0000, 0xb2780000, store_clock, 0}, /* stcke, stckf */
    {0},
};

/* sck, sqxbr and lder */
static const char *const untranslatable[] = {"\xb2\x04", "\xb3\x16", "\xb3\x24", NULL};

const struct wk_cpu wk_s390x_cpu = {
    .arch = UC_ARCH_S390X,
    .mode = UC_MODE_BIG_ENDIAN,
    .qemu_name = "s390x",
    .ids = ids,
    .exceptions = exceptions,
    .stale_pc = true,
    .loses_flags = true,
    .hides_unmapped = true,
    .hides_store = hides_store,
    .patterns = patterns,
    .untranslatable = untranslatable,
    .prepare = prepare,
    /* The first halves of the vector registers, which follow the general ones. */
    .unnamed = {.anchor = 1, .offset = 15 * sizeof(uint64_t), .stride = 16},
    .set_thread_pointer = set_thread_pointer,
};
