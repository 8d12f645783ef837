/* The registry, the disassembler, and the state of a new engine. */
#include "support/test.h"

#include "port/soundness.h"

#include <elf.h>

static const char *name_of(const struct wk_arch *arch)
{
    return arch ? arch->target.name : "none";
}

static void usual_spellings_are_accepted(void **state)
{
    static const char *const pairs[][2] = {
        {"x86_64", "x64"},   {"AMD64", "x64"},     {"X64", "x64"},     {"i686", "ia32"},
        {"x86", "ia32"},     {"AArch64", "arm64"}, {"armhf", "arm"},   {"Thumb2", "thumb"},
        {"RV64", "riscv64"}, {"PowerPC", "ppc32"}, {"mips", "mips32"}, {"mipsel", "none"},
        {"riscv", "none"},   {"x86_", "none"},     {"", "none"},
    };
    for (size_t i = 0; i < WK_COUNT(pairs); i++)
        assert_string_equal(name_of(wk_arch_named(pairs[i][0])), pairs[i][1]);
}

static void no_alias_belongs_to_two_architectures(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        char *rest = text_of("%s,%s", arch->target.name, arch->aliases);
        for (char *name; (name = strtok_r(rest, ",", &rest));)
            assert_ptr_equal(wk_arch_named(name), arch);
    }
}

static void an_elf_header_selects_one_architecture(void **state)
{
    assert_string_equal(name_of(wk_arch_for_elf(EM_ARM, 4, false, 0x8000)), "arm");
    assert_string_equal(name_of(wk_arch_for_elf(EM_ARM, 4, false, 0x8001)), "thumb");
    assert_string_equal(name_of(wk_arch_for_elf(EM_X86_64, 8, false, 0x8001)), "x64");
    assert_string_equal(name_of(wk_arch_for_elf(EM_RISCV, 4, false, 0)), "riscv32");
    assert_string_equal(name_of(wk_arch_for_elf(EM_RISCV, 8, false, 0)), "riscv64");
    assert_string_equal(name_of(wk_arch_for_elf(EM_X86_64, 4, false, 0)), "none");
    assert_string_equal(name_of(wk_arch_for_elf(EM_MIPS, 4, false, 0)), "none");
    assert_string_equal(name_of(wk_arch_for_elf(EM_ARM, 4, true, 1)), "none");
}

static void arm_and_thumb_save_the_same_registers(void **state)
{
    assert_memory_equal(wk_arch_named("arm")->target.saved, wk_arch_named("thumb")->target.saved,
                        sizeof(int32_t[WK_MAX_SAVED]));
}

static void a_branch_says_when_it_cannot_reach(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct wk_code code = {.origin = 0x400000};
        wk_arch_at(i)->emit(&code, &(struct wk_op){.kind = WK_OP_CALL, .address = 0x4f0000});
        assert_false(code.out_of_reach);
        wk_arch_at(i)->emit(&code, &(struct wk_op){.kind = WK_OP_CALL, .address = 1ULL << 40});
        assert_true(code.out_of_reach);
        wk_code_clear(&code);
    }
}

static const char *disassembly(const char *arch, const char *hex, uint32_t size)
{
    uint8_t bytes[WK_MAX_SAMPLE_BYTES];
    const size_t count = wk_sample_bytes(&(struct wk_sample){.hex = hex}, bytes);
    char text[80];
    struct wk_disassembler *disassembler = wk_disassembler_create();
    assert_int_equal(
        wk_disassemble(disassembler, wk_arch_named(arch), bytes, count, 0x1000, text, sizeof text),
        size);
    wk_disassembler_destroy(disassembler);
    return text_of("%s", text);
}

static void instructions_become_text_or_raw_words(void **state)
{
    assert_string_equal(disassembly("x64", "e80b00000090", 5), "call 0x1010");
    assert_string_equal(disassembly("x64", "0690", 1), ".byte 0x06");
    assert_string_equal(disassembly("thumb", "80b5", 2), "push {r7, lr}");
    assert_string_equal(disassembly("arm64", "feffffff", 4), ".4byte 0xfffffffe");
    assert_string_equal(disassembly("arm64", "feff", 1), ".byte 0xfe");
    assert_string_equal(disassembly("ppc32", "4e800020", 4), "blr");
    assert_string_equal(disassembly("ppc32", "04000001", 4), ".4byte 0x04000001");
    assert_null(wk_disassembler_note(wk_arch_named("x64")));
}

static void riscv_is_decoded_or_the_listing_says_why_not(void **state)
{
    const char *note = wk_disassembler_note(wk_arch_named("riscv64"));
    if (note)
        assert_contains(note, "capstone 5");
    assert_string_equal(disassembly("riscv64", "82801300", 2), note ? ".2byte 0x8082" : "c.jr ra");
    assert_string_equal(disassembly("riscv64", "67800000", 4), note ? ".4byte 0x00008067" : "ret");
}

/* Each buffer is exactly as long as it claims, so that a sanitizer sees any read past it. */
static void nothing_is_read_past_the_end_of_code(void **state)
{
    struct wk_disassembler *disassembler = wk_disassembler_create();
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        for (const struct wk_sample *sample = arch->samples; sample->assembly; sample++) {
            uint8_t bytes[WK_MAX_SAMPLE_BYTES];
            for (size_t count = wk_sample_bytes(sample, bytes); count > 0; count--) {
                uint8_t *exact = wk_copy(bytes, count);
                char text[8];
                assert_true(arch->classify(exact, count, sample->expected.size).size > 0);
                assert_in_range(
                    wk_disassemble(disassembler, arch, exact, count, 0, text, sizeof text), 1,
                    count);
                free(exact);
            }
        }
    }
    wk_disassembler_destroy(disassembler);
}

/* Runs the code on a new engine, with sp in the same page. */
static uc_engine *run(const struct wk_arch *arch, const char *hex)
{
    const uint64_t page = 0x400000;
    uint8_t bytes[WK_MAX_SAMPLE_BYTES];
    const size_t count = wk_sample_bytes(&(struct wk_sample){.hex = hex}, bytes);
    uc_engine *engine;
    assert_int_equal(wk_arch_open(arch, &engine), UC_ERR_OK);
    assert_int_equal(uc_mem_map(engine, page, 0x1000, UC_PROT_ALL), UC_ERR_OK);
    assert_int_equal(uc_mem_write(engine, page, bytes, count), UC_ERR_OK);
    wk_arch_set(arch, engine, arch->target.sp, page + 0x800);
    const uc_err status = uc_emu_start(engine, page | arch->mode_bit, page + count, 0, 0);
    if (status)
        fail_msg("%s: %s", arch->target.name, uc_strerror(status));
    return engine;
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
        uc_engine *engine = run(arch, programs[i][1]);
        assert_int_equal(wk_arch_get(arch, engine, arch->result), 42);
        uc_close(engine);
    }
}

static void x86_has_sse4(void **state)
{
    const char *ptest = "660f3817c1";
    uc_close(run(wk_arch_named("ia32"), ptest));
    uc_close(run(wk_arch_named("x64"), ptest));
}

static void the_instruction_set_follows_execution(void **state)
{
    const struct wk_arch *arm = wk_arch_named("arm");
    uc_engine *engine = run(arm, "00f020e3"); /* nop */
    assert_ptr_equal(arm->current(engine), arm);
    uc_close(engine);
    engine = run(arm, "fffffffa00bf"); /* blx next; Thumb's nop */
    assert_ptr_equal(arm->current(engine), wk_arch_named("thumb"));
    uc_close(engine);
}

static void the_top_of_user_memory_is_usable(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        const uint64_t page = arch->target.word_size == 8 ? 0x7fffffff0000 : 0x7fff0000;
        struct wk_code code = {.origin = page};
        arch->emit(&code, &(struct wk_op){
                              .kind = WK_OP_STORE, .from = arch->result, .base = arch->target.sp});
        uc_engine *engine;
        assert_int_equal(wk_arch_open(arch, &engine), UC_ERR_OK);
        uc_mem_map(engine, page, 0x1000, UC_PROT_ALL);
        uc_mem_write(engine, page, code.bytes.items, code.bytes.count);
        wk_arch_set(arch, engine, arch->target.sp, page + 0x800);
        wk_arch_set(arch, engine, arch->result, UINT64_MAX);
        assert_int_equal(uc_emu_start(engine, page | arch->mode_bit, wk_code_here(&code), 0, 0),
                         UC_ERR_OK);
        uint32_t stored = 0;
        uc_mem_read(engine, page + 0x800, &stored, sizeof stored);
        assert_int_equal(stored, UINT32_MAX);
        uc_close(engine);
        wk_code_clear(&code);
    }
}

static void a_new_engine_has_no_memory(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        uc_engine *engine;
        uc_mem_region *regions;
        uint32_t count;
        assert_int_equal(wk_arch_open(wk_arch_at(i), &engine), UC_ERR_OK);
        assert_int_equal(uc_mem_regions(engine, &regions, &count), UC_ERR_OK);
        assert_int_equal(count, 0);
        uc_free(regions);
        uc_close(engine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_spellings_are_accepted),
        cmocka_unit_test(no_alias_belongs_to_two_architectures),
        cmocka_unit_test(an_elf_header_selects_one_architecture),
        cmocka_unit_test(arm_and_thumb_save_the_same_registers),
        cmocka_unit_test(a_branch_says_when_it_cannot_reach),
        cmocka_unit_test(instructions_become_text_or_raw_words),
        cmocka_unit_test(riscv_is_decoded_or_the_listing_says_why_not),
        cmocka_unit_test(nothing_is_read_past_the_end_of_code),
        cmocka_unit_test(floating_point_is_on),
        cmocka_unit_test(x86_has_sse4),
        cmocka_unit_test(the_instruction_set_follows_execution),
        cmocka_unit_test(the_top_of_user_memory_is_usable),
        cmocka_unit_test(a_new_engine_has_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
