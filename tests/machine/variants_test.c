/* Encodings that mean something else in a file's own instruction set end the run by name. */
#include "support/linux.h"

static void vet(struct wk_machine *machine, uint64_t pc, void *context)
{
    wk_machine_vet(machine, pc, 4);
}

static const struct example {
    const char *target, *flags, *instruction;
    const char *name; /* NULL if the instruction is what the emulator takes it for */
} examples[] = {
    {"riscv32", "-march=rv32imac -mabi=ilp32", ".2byte 0xb842" /* cm.push */, "Zcmp"},
    {"riscv64", "-march=rv64imafc -mabi=lp64f", ".2byte 0xa002" /* cm.jt */, "Zcmt"},
    {"riscv32", "-march=rv32imac -mabi=ilp32", "c.addi a0, 1", NULL},
    {"riscv64", "-mabi=lp64", "c.fsdsp fs0, 0(sp)", NULL},
    {"riscv32", "", "c.fswsp fs0, 0(sp)", NULL},
    {"riscv32", "-march=rv32imac_zfinx -mabi=ilp32", "fadd.s a0, a0, a1", "Zfinx"},
    {"riscv64", "-march=rv64imac_zdinx -mabi=lp64", "fmadd.d a0, a0, a1, a2", "Zfinx"},
    {"mips32", "", "mult $4, $5", NULL},
    {"ppc32", "-Wa,-me500", "evaddw 3, 4, 5", "SPE"},
    {"ppc32", "-maltivec", "vaddubs 3, 4, 5", NULL},
};

static struct wk_ending ending_of(const char *path)
{
    const struct guest_outcome outcome =
        run_guest((struct guest){.path = path, .launch.call = "culprit", .step = vet});
    if (outcome.refusal)
        fail_msg("%s", outcome.refusal);
    return outcome.ending;
}

static const char *assemble(const struct example *example)
{
    const char *back = !strcmp(example->target, "mips32")  ? "nop; jr $31"
                       : !strcmp(example->target, "ppc32") ? "blr"
                                                           : "ret";
    const char *source = text_of(
        ".globl culprit; .type culprit, %%function\nculprit: %s\n%s\n.size culprit, . - culprit\n",
        example->instruction, back);
    return cross_compile(example->target, scratch_file("culprit.s", source),
                         text_of("-c %s", example->flags));
}

static void reused_encodings_are_refused_only_where_they_are_reused(void **state)
{
    for (const struct example *example = examples; example < examples + WK_COUNT(examples);
         example++) {
        const struct wk_ending ending = ending_of(assemble(example));
        if (!example->name) {
            assert_string_equal(ending.cause.message, "");
            continue;
        }
        assert_contains(ending.cause.message, example->name);
        assert_contains(ending.cause.message, "not emulated) at culprit+0x0");
    }
}

/* Debian 12's assembler knows neither extension, so the linked file's attribute is rewritten. */
static void extensions_are_known_by_their_names(void **state)
{
    const char *const cases[][3] = {{"zcmp1p0_zz", "c.fsdsp fs0, 0(sp)", "Zcmp"},
                                    {"zclsd1p0_z", "c.fswsp fs0, 0(sp)", "Zclsd"},
                                    {"zcmpx1p0_z", "c.fsdsp fs0, 0(sp)", NULL}};
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        const char *object = assemble(&(struct example){"riscv32", "", cases[i][1], NULL});
        const char *program = cross_compile("riscv32", object, "-static -nostdlib -e culprit");
        must_run("LC_ALL=C sed -i 's/zifencei2p/%s/' %s", cases[i][0], program);
        const struct wk_ending ending = ending_of(program);
        assert_int_equal(ending.kind, cases[i][2] ? WK_ENDED_EARLY : WK_ENDED_BY_EXIT);
        assert_contains(ending.cause.message, cases[i][2] ? cases[i][2] : "");
    }
}

static void reading_the_time_base_does_not_crash_the_emulator(void **state)
{
    const char *const readings[] = {"mftb 3", "mftbu 3", "mfspr 3, 268"};
    for (size_t i = 0; i < WK_COUNT(readings); i++) {
        const struct wk_ending ending =
            ending_of(assemble(&(struct example){"ppc32", "", readings[i], NULL}));
        assert_int_equal(ending.kind, WK_ENDED_BY_EXIT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_the_time_base_does_not_crash_the_emulator),
        cmocka_unit_test(reused_encodings_are_refused_only_where_they_are_reused),
        cmocka_unit_test(extensions_are_known_by_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
