/* The state of a new emulator, and its registers. */
#include "emulator/cpu.h"
#include "port/soundness.h"
#include "support/test.h"

static struct wk_emulator *open_emulator(const struct wk_arch *arch)
{
    struct wk_error error;
    struct wk_emulator *emulator = wk_emulator_open(arch, &error);
    if (!emulator)
        fail_msg("%s", error.message);
    return emulator;
}

/* Runs the code to its end, with sp in the same page. */
static void run_at(struct wk_emulator *emulator, uint64_t page, const uint8_t *code, size_t size)
{
    const struct wk_arch *arch = emulator->arch;
    assert_true(wk_emulator_map(emulator, page, 0x1000, WK_PROT_ALL, NULL));
    assert_true(wk_emulator_write(emulator, page, code, size));
    wk_emulator_set(emulator, arch->target.sp, page + 0x800);
    assert_int_equal(wk_emulator_run(emulator, page | arch->mode_bit, page + size).kind,
                     WK_TRAP_END);
}

static struct wk_emulator *run(const struct wk_arch *arch, const char *hex)
{
    uint8_t bytes[WK_MAX_SAMPLE_BYTES];
    struct wk_emulator *emulator = open_emulator(arch);
    run_at(emulator, 0x400000, bytes, wk_sample_bytes(&(struct wk_sample){.hex = hex}, bytes));
    return emulator;
}

static void floating_point_is_on(void **state)
{
    /* Each moves 42 through a floating-point register into the result register. */
    static const char *const programs[][2] = {
        /* mov ecx, 42; movd xmm0, ecx; fxsave [sp]; mov eax, [sp + 160] */
        {"x64", "b92a000000660f6ec10fae04248b8424a0000000"},
        {"ia32", "b92a000000660f6ec10fae04248b8424a0000000"},
        {"arm", "2a10a0e3101a00ee100a10ee"},     /* mov r1; vmov s0, r1; vmov r0, s0 */
        {"thumb", "2a2100ee101a10ee100a"},       /* the same */
        {"cortex-m", "2a2100ee101a10ee100a"},    /* the same */
        {"arm64", "410580d22000679e0000669e"},   /* mov x1; fmov d0, x1; fmov x0, d0 */
        {"riscv32", "9305a002538005f0530500e0"}, /* li a1; fmv.w.x ft0, a1; fmv.x.w a0, ft0 */
        {"riscv64", "9305a002538005f0530500e0"}, /* the same */
        {"mips32", "2404002a4484000044020000"},  /* li a0; mtc1 a0, f0; mfc1 v0, f0 */
        /* li r4; stw r4, 0(r1); lfd f0, 0(r1); stfd f0, 8(r1); lwz r3, 8(r1) */
        {"ppc32", "3880002a90810000c8010000d801000880610008"},
        /* lghi r3; ldgr f9, r3; lgdr r2, f9. Registers past f0, f2, f4 and f6 have a switch. */
        {"s390x", "a739002ab3c10093b3cd0029"},
    };
    assert_int_equal(WK_COUNT(programs), wk_arch_count());
    for (size_t i = 0; i < WK_COUNT(programs); i++) {
        const struct wk_arch *arch = wk_arch_named(programs[i][0]);
        struct wk_emulator *emulator = run(arch, programs[i][1]);
        assert_int_equal(wk_emulator_get(emulator, arch->convention->result), 42);
        wk_emulator_close(emulator);
    }
}

static void x86_has_sse4(void **state)
{
    const char *ptest = "660f3817c1";
    wk_emulator_close(run(wk_arch_named("ia32"), ptest));
    wk_emulator_close(run(wk_arch_named("x64"), ptest));
}

static void the_instruction_set_follows_execution(void **state)
{
    const struct wk_arch *arm = wk_arch_named("arm");
    struct wk_emulator *emulator = run(arm, "00f020e3"); /* nop */
    assert_ptr_equal(wk_emulator_mode(emulator), arm);
    wk_emulator_close(emulator);
    emulator = run(arm, "fffffffa00bf"); /* blx next; Thumb's nop */
    assert_ptr_equal(wk_emulator_mode(emulator), wk_arch_named("thumb"));
    wk_emulator_close(emulator);
}

static void the_top_of_user_memory_is_usable(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        const uint64_t page = arch->target.word_size == 8 ? 0x7fffffff0000 : 0x7fff0000;
        struct wk_code code = {.origin = page};
        arch->emit(&code, &(struct wk_op){.kind = WK_OP_STORE,
                                          .from = arch->convention->result,
                                          .base = arch->target.sp});
        struct wk_emulator *emulator = open_emulator(arch);
        wk_emulator_set(emulator, arch->convention->result, UINT64_MAX);
        run_at(emulator, page, code.bytes.items, code.bytes.count);
        uint32_t stored = 0;
        wk_emulator_read(emulator, page + 0x800, &stored, sizeof stored);
        assert_int_equal(stored, UINT32_MAX);
        wk_emulator_close(emulator);
        wk_code_clear(&code);
    }
}

static void a_new_emulator_has_no_memory(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct wk_emulator *emulator = open_emulator(wk_arch_at(i));
        uc_mem_region *regions;
        uint32_t count;
        assert_int_equal(uc_mem_regions(emulator->engine, &regions, &count), UC_ERR_OK);
        assert_int_equal(count, 0);
        uc_free(regions);
        wk_emulator_close(emulator);
    }
}

/* The first rows are held to running code by `walkcheck port`. */
static void every_register_holds_its_own_value(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        struct wk_emulator *emulator = open_emulator(arch);
        uint32_t ids = 0;
        for (const struct wk_id_run *run = emulator->cpu->ids; run->count; run++)
            ids += (uint32_t)run->count;
        assert_int_equal(ids, arch->register_total);
        /* One size at a time, since ARM's s registers are halves of its d registers. Cortex-M's
         * special registers hold only some bits, and firmware tests them. */
        for (uint32_t size = 4; size <= 16; size *= 2) {
            for (int pass = 0; pass < 2; pass++) {
                for (uint32_t n = arch->register_count; n < arch->register_total; n++) {
                    const uint64_t bytes = 0x0101010101010101U * n;
                    const uint64_t value[2] = {size == 4 ? (uint32_t)bytes : bytes,
                                               size == 16 ? ~bytes : 0};
                    uint64_t found[2];
                    if (arch->registers[n].size != size || arch->registers[n].dwarf >= WK_REG_MSP)
                        continue;
                    if (pass == 0)
                        wk_emulator_set_wide(emulator, (int32_t)n, value);
                    wk_emulator_get_wide(emulator, (int32_t)n, found);
                    assert_memory_equal(found, value, sizeof value);
                }
            }
        }
        wk_emulator_close(emulator);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floating_point_is_on),
        cmocka_unit_test(x86_has_sse4),
        cmocka_unit_test(the_instruction_set_follows_execution),
        cmocka_unit_test(the_top_of_user_memory_is_usable),
        cmocka_unit_test(a_new_emulator_has_no_memory),
        cmocka_unit_test(every_register_holds_its_own_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
