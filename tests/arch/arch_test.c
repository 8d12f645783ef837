/* The registry, the register tables and the disassembler. */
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

/* The snapshot's cache and the `preserved` masks go by DWARF number, the emulator by dense number.
 */
static void general_registers_come_first_and_are_their_own_dwarf_numbers(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        assert_in_range(arch->register_total, arch->register_count, WK_MAX_REGISTERS);
        for (uint32_t n = 0; n < arch->register_total; n++) {
            const struct wk_register *reg = &arch->registers[n];
            assert_int_equal(wk_dense_number(arch, reg->dwarf), n);
            assert_true(reg->size == 4 || reg->size == 8 || reg->size == 16);
            if (reg->kind == WK_CLASS_GENERAL) {
                assert_int_equal(reg->dwarf, n);
                assert_int_equal(reg->size, arch->target.word_size);
                assert_true(n < arch->register_count && n < WK_CACHED_REGISTERS);
            }
        }
        assert_non_null(wk_arch_register(arch, WK_REG_PC));
        assert_int_equal(wk_dense_number(arch, WK_REG_NONE), WK_REG_NONE);
        assert_int_equal(wk_dense_number(arch, 5000), WK_REG_NONE);
    }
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(usual_spellings_are_accepted),
        cmocka_unit_test(no_alias_belongs_to_two_architectures),
        cmocka_unit_test(an_elf_header_selects_one_architecture),
        cmocka_unit_test(general_registers_come_first_and_are_their_own_dwarf_numbers),
        cmocka_unit_test(a_branch_says_when_it_cannot_reach),
        cmocka_unit_test(instructions_become_text_or_raw_words),
        cmocka_unit_test(riscv_is_decoded_or_the_listing_says_why_not),
        cmocka_unit_test(nothing_is_read_past_the_end_of_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
