/* Callee-saved floating-point, vector and condition registers, against compilers and running code;
 * and signed pointers. */
#include "support/linux.h"

#define PATTERN_BYTES 256

/* Callee-saved registers that one instruction form loads, from the ABI's own document. */
struct bank {
    const char *target;
    const char *name; /* before the number, as a clobber */
    const char *load; /* with the number and a byte offset, from operand 0 */
    int first, last, step;
};

static const struct bank banks[] = {
    {"arm", "d", "vldr d%d, [%%0, #%d]", 8, 15, 1},
    {"thumb", "d", "vldr d%d, [%%0, #%d]", 8, 15, 1},
    {"arm64", "d", "ldr d%d, [%%0, #%d]", 8, 15, 1},
    {"riscv32", "fs", "fld fs%d, %d(%%0)", 0, 11, 1},
    {"riscv64", "fs", "fld fs%d, %d(%%0)", 0, 11, 1},
    {"mips32", "$f", "ldc1 $f%d, %d(%%0)", 20, 30, 2},
    {"s390x", "f", "ld %%%%f%d, %d(%%0)", 8, 15, 1},
    {"ppc32", "fr", "lfd %d, %d(%%0)", 14, 31, 1},
    {"ppc32", "cr", "lwz 0, %2$d(%%0); mtcrf 0xff, 0 # %1$d", 2, 4, 1},
    {"ppc32", "v", "li 0, %2$d; lvx %1$d, %%0, 0", 20, 31, 1},
};

/* Every register of a bank loads the pattern from 16 times its number on, wrapping around. */
static int offset_for(int number)
{
    return 16 * number % PATTERN_BYTES;
}

/* `load` fills the registers, then calls `done`. Byte i of the pattern is i. */
static const char *source_for(const char *target)
{
    const char *pattern = "", *code = "", *clobbers = "\"memory\"";
    for (int i = 0; i < PATTERN_BYTES; i++)
        pattern = text_of("%s%d,", pattern, i);
    for (const struct bank *bank = banks; bank < banks + WK_COUNT(banks); bank++) {
        for (int n = bank->first; !strcmp(bank->target, target) && n <= bank->last;
             n += bank->step) {
            code = text_of("%s%s\\n", code, text_of(bank->load, n, offset_for(n)));
            clobbers = text_of("%s, \"%s%d\"", clobbers, bank->name, n);
        }
    }
    const bool is_ppc = strcmp(target, "ppc32") == 0;
    return scratch_file("load.c", text_of("_Alignas(16) const unsigned char pattern[] = {%s};\n"
                                          "__attribute__((noipa)) void done(void) {}\n"
                                          "void load(void) {\n"
                                          "__asm__ volatile(\"%s\" :: \"%s\"(pattern) : %s%s);\n"
                                          "done(); done(); }\n",
                                          pattern, code,
                                          is_ppc                    ? "b"
                                          : strcmp(target, "s390x") ? "r"
                                                                    : "a",
                                          clobbers, is_ppc ? ", \"r0\"" : ""));
}

static const char *flags_for(const char *target)
{
    return strcmp(target, "ppc32") ? "" : "-maltivec";
}

struct reading {
    const struct wk_convention *convention;
    uint64_t quick[WK_MAX_OTHERS][2];
};

/* It reads at every instruction, so that a value kept from too early would show. */
static void read_until_done(struct wk_machine *machine, uint64_t pc, void *context)
{
    struct reading *reading = context;
    if (reading->convention)
        return;
    const struct wk_convention *convention = wk_machine_convention(machine);
    struct wk_emulator *emulator = wk_machine_emulator(machine);
    memset(reading->quick, 0xee, sizeof reading->quick);
    wk_emulator_get_others(emulator, convention, reading->quick);
    for (uint32_t i = 0; i < convention->other_count; i++) {
        uint64_t value[2];
        wk_emulator_get_wide(
            emulator, wk_dense_number(wk_machine_mode(machine), convention->others[i].number),
            value);
        assert_int_equal(reading->quick[i][0], value[0] & wk_promised_bits(convention, i));
        assert_int_equal(reading->quick[i][1], value[1]);
    }
    assert_true(wk_machine_vet(machine, pc, 4));
    if (strcmp(wk_machine_place(machine, pc).function, "done") == 0)
        reading->convention = convention;
}

static struct reading after_loading(const char *target, const char *flags)
{
    struct reading reading = {0};
    output_of(
        (struct guest){.path = cross_compile(target, source_for(target), text_of("-c %s", flags)),
                       .launch.call = "load",
                       .step = read_until_done,
                       .context = &reading});
    assert_non_null(reading.convention);
    return reading;
}

/* The number that `size` bytes of the pattern make. */
static uint64_t pattern_at(const struct wk_arch *arch, int offset, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint64_t)(offset + i) << 8 * (arch->target.big_endian ? size - 1 - i : i);
    return value;
}

static void expect_pattern(const char *target, const char *flags)
{
    const struct wk_arch *arch = wk_arch_named(target);
    const struct reading reading = after_loading(target, flags);
    assert_true(reading.convention->other_count >= 8);
    for (uint32_t i = 0; i < reading.convention->other_count; i++) {
        const struct wk_other_register *other = &reading.convention->others[i];
        const struct wk_register *reg = &arch->registers[wk_dense_number(arch, other->number)];
        const int n = (int)strtol(strpbrk(reg->name, "0123456789"), NULL, 10);
        uint64_t expected[2] = {pattern_at(arch, offset_for(n), (int)other->size % 16)};
        if (reg->kind == WK_CLASS_VECTOR) {
            expected[0] = pattern_at(arch, offset_for(n) + 8, 8);
            expected[1] = pattern_at(arch, offset_for(n), 8);
        } else if (reg->kind == WK_CLASS_CONDITION) {
            expected[0] = pattern_at(arch, offset_for(4), 4) & 0x00fff000;
        } else if (reg->size == 4) {
            expected[0] = (uint32_t)(pattern_at(arch, offset_for(n & ~1), 8) >> 32 * (n & 1));
        }
        if (memcmp(reading.quick[i], expected, sizeof expected) != 0)
            fail_msg("%s is %#lx:%#lx", reg->name, reading.quick[i][1], reading.quick[i][0]);
    }
}

static void each_holds_what_code_loaded(void **state)
{
    expect_pattern(*state, flags_for(*state));
}

static void mips_doubles_are_pairs_in_every_mode(void **state)
{
    expect_pattern("mips32", "-mfp32");
    expect_pattern("mips32", "-mfp64");
}

static void riscv_promises_only_as_much_as_its_float_abi(void **state)
{
    expect_pattern("riscv64", "-mabi=lp64f");
    assert_int_equal(after_loading("riscv64", "-mabi=lp64f").convention->others[0].size, 4);
    assert_int_equal(after_loading("riscv64", "-mabi=lp64").convention->other_count, 0);
}

static void the_numbers_are_those_that_gcc_describes(void **state)
{
    const struct wk_arch *arch = wk_arch_named(*state);
    const char *listing =
        cross_compile(*state, source_for(*state), text_of("-S %s", flags_for(*state)));
    char *numbers =
        must_run("sed -n 's/.*cfi_offset \\([0-9]*\\),.*/\\1/p' %s | sort -nu", listing);
    const char *described = "", *listed = "";
    for (char *line; (line = strtok_r(numbers, "\n", &numbers));) {
        const int32_t number = (int32_t)strtol(line, NULL, 10);
        if (wk_arch_register(arch, number))
            continue;
        assert_int_not_equal(wk_dense_number(arch, number), WK_REG_NONE);
        if (arch->linux_abi != wk_arch_named("arm")->linux_abi)
            described = text_of("%s %d", described, number);
        else if (number % 2 == 0) /* s0 is 64, and the low half of d0, which is 256 */
            described = text_of("%s %d", described, 256 + (number - 64) / 2);
    }
    for (uint32_t i = 0; i < arch->target.other_count; i++)
        listed = text_of("%s %d", listed, arch->target.others[i].number);
    assert_string_equal(listed, described);
}

static struct wk_emulator *open_emulator(const char *target)
{
    struct wk_error error;
    return wk_emulator_open(wk_arch_named(target), &error);
}

static void a_pointer_authenticates_with_its_own_key_and_modifier(void **state)
{
    const uint32_t program[] = {0xdac10040, 0xdac10441}; /* pacia x0, x2; pacib x1, x2 */
    const uint64_t page = 0x400000;
    struct wk_emulator *emulator = open_emulator("arm64");
    wk_emulator_map(emulator, page, 0x1000, WK_PROT_ALL, NULL);
    wk_emulator_write(emulator, page, program, sizeof program);
    int unmarked = 0, other_key = 0, other_modifier = 0;
    for (uint64_t sp = 0x7fff0000; sp < 0x7fff0000 + 16 * 1024; sp += 16) {
        wk_emulator_set(emulator, 0, page);
        wk_emulator_set(emulator, 1, page);
        wk_emulator_set(emulator, 2, sp);
        assert_int_equal(wk_emulator_run(emulator, page, page + sizeof program).kind, WK_TRAP_END);
        const uint64_t a = wk_emulator_get(emulator, 0), b = wk_emulator_get(emulator, 1);
        assert_true(wk_emulator_authenticates(emulator, a, sp, WK_KEY_A));
        assert_true(wk_emulator_authenticates(emulator, b, sp, WK_KEY_B));
        assert_int_equal(wk_emulator_authenticates(emulator, page, sp, WK_KEY_A), a == page);
        unmarked += a == page;
        other_key += wk_emulator_authenticates(emulator, a, sp, WK_KEY_B);
        other_modifier += wk_emulator_authenticates(emulator, a, sp + 16, WK_KEY_A);
    }
    /* A signature has 7 bits, so each happens by chance about 8 times in 1,024. */
    assert_in_range(unmarked, 1, 24);
    assert_in_range(other_key, 1, 24);
    assert_in_range(other_modifier, 1, 24);
    wk_emulator_close(emulator);

    emulator = open_emulator("x64");
    assert_false(wk_emulator_authenticates(emulator, page, 0, WK_KEY_A));
    wk_emulator_close(emulator);
}

#define ON_TARGETS_WITH_OTHERS(test)                                                               \
    ON("arm", test), ON("thumb", test), ON("arm64", test), ON("riscv32", test),                    \
        ON("riscv64", test), ON("ppc32", test), ON("mips32", test), ON("s390x", test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_TARGETS_WITH_OTHERS(each_holds_what_code_loaded),
        ON_TARGETS_WITH_OTHERS(the_numbers_are_those_that_gcc_describes),
        cmocka_unit_test(mips_doubles_are_pairs_in_every_mode),
        cmocka_unit_test(riscv_promises_only_as_much_as_its_float_abi),
        cmocka_unit_test(a_pointer_authenticates_with_its_own_key_and_modifier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
