#include "support/test.h"

static void assert_backtrace(const char *program, const char *arguments, const char *sysroot,
                             const char *functions)
{
    need_program("gdb-multiarch");
    const char *core = scratch_path("core");
    must_run(WALKCHECK " explain %s %s --core %s", program, arguments, core);
    const char *seen = must_run(
        "gdb-multiarch -q -nx -batch -iex 'set sysroot %s' -ex 'echo @\\n' -ex bt %s %s 2>&1 | "
        "sed -n '/^@/,$s/^#[0-9]* *\\(0x.* in \\)\\?\\([^ ]*\\) .*/\\2/p' | tr '\\n' ' '",
        sysroot, program, core);
    assert_string_equal(seen, functions);
}

static char *compile(const char *compiler, const char *flags)
{
    need_program(compiler);
    char *path = scratch_path("program");
    must_run("%s -O2 -g %s corpora/programs/epilogue.c -o %s", compiler, flags, path);
    return path;
}

static void gdb_shows_the_true_backtrace_of_a_program(void **state)
{
    static const char *const builds[][2] = {
        {"x86_64-linux-gnu-gcc", "-static"},
        {"i686-linux-gnu-gcc", "-static"},
        {"arm-linux-gnueabihf-gcc", "-static -marm"},
        {"arm-linux-gnueabihf-gcc", "-static -mthumb"},
        {"aarch64-linux-gnu-gcc", "-static -mbranch-protection=pac-ret"},
        {"riscv64-linux-gnu-gcc", "-static"},
        {"powerpc-linux-gnu-gcc", "-static"},
        {"mips-linux-gnu-gcc", "-static"},
        {"s390x-linux-gnu-gcc", "-static"},
    };
    for (size_t i = 0; i < sizeof builds / sizeof builds[0]; i++)
        assert_backtrace(compile(builds[i][0], builds[i][1]), "--at leaf", "/", "leaf mid main ");
}

static void gdb_finds_a_movable_program(void **state)
{
    assert_backtrace(compile("aarch64-linux-gnu-gcc", "-fpie -pie"), "--at leaf",
                     "/usr/aarch64-linux-gnu", "leaf mid main ");
}

static void gdb_shows_the_true_backtrace_of_a_scenario(void **state)
{
    const char *image = scratch_path("calls.elf");
    must_run(WALKCHECK " build calls --arch riscv32 --output %s", image);
    assert_backtrace(image, "--at next", "/", "next parse main ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gdb_shows_the_true_backtrace_of_a_program),
        cmocka_unit_test(gdb_finds_a_movable_program),
        cmocka_unit_test(gdb_shows_the_true_backtrace_of_a_scenario),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
