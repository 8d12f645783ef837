/* A built image runs under qemu-user, and gdb unwinds it by its tables. */
#include "support/scenarios.h"

static void gdb_gives_the_true_backtrace(void **state)
{
    static const char *const emulators[][2] = {
        {"x64", "qemu-x86_64"},      {"thumb", "qemu-arm"}, {"arm64", "qemu-aarch64"},
        {"riscv64", "qemu-riscv64"}, {"ppc32", "qemu-ppc"}, {"mips32", "qemu-mips"},
        {"s390x", "qemu-s390x"},
    };
    need_program("gdb-multiarch");
    struct wk_scenario *scenario = parsed("func main\ncall outer\n"
                                          "func outer frame=none saves=3 locals=5 scratch=fp\n"
                                          "call inner\n"
                                          "func inner saves=1\ncall leaf\n"
                                          "func leaf frame=none\nwork 1\n");
    for (size_t i = 0; i < WK_COUNT(emulators); i++) {
        need_program(emulators[i][1]);
        const char *image = built(scenario, wk_arch_named(emulators[i][0]));
        const char *frames = must_run(
            "timeout 60 %s -g %s.socket %s & "
            "timeout 60 sh -c 'until test -S %s.socket; do sleep 0.02; done'; "
            "gdb-multiarch -nx -batch -ex 'set backtrace past-main' -ex 'target remote %s.socket' "
            "-ex 'break leaf' -ex continue -ex backtrace -ex kill %s | "
            "sed -n 's/^#.* in \\([^ ]*\\) .*/\\1/p' | xargs",
            emulators[i][1], image, image, image, image, image);
        assert_string_equal(text_of("%s: %s", emulators[i][0], frames),
                            text_of("%s: leaf inner outer main _start\n", emulators[i][0]));
    }
    wk_scenario_destroy(scenario);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gdb_gives_the_true_backtrace)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
