/* The Linux process: its input, its files, and the ways it ends. */
#include "machine/console.h"
#include "support/linux.h"

#include <unistd.h>

#define NOT_FOUND "No such file or directory"

static const char *errands(const char *target)
{
    static struct {
        const char *target;
        const char *path;
    } built[16];
    size_t i = 0;
    while (built[i].target && strcmp(built[i].target, target) != 0)
        i++;
    if (!built[i].target)
        built[i].path = cross_compile(target, GUESTS "errands.c", "-static");
    built[i].target = target;
    return built[i].path;
}

static const char *on_file(const char *target, const char *errand, const char *path,
                           struct wk_launch launch)
{
    const char *const *plain = WORDS(errand);
    launch.arguments = launch.arguments ? launch.arguments : plain;
    launch.environment = WORDS(text_of("FILE=%s", path));
    return output_of((struct guest){.path = errands(target), .launch = launch});
}

static void takes_arguments_input_and_files(void **state)
{
    struct guest guest = {.path = errands(*state),
                          .launch.arguments = WORDS("echo", "two wörds"),
                          .input = "some\ninput"};
    assert_string_equal(output_of(guest), "3 two wörds|some\ninput");
    const char *file = scratch_file("five", "abcde");
    assert_string_equal(
        on_file(*state, "examine", file, (struct wk_launch){.readable = WORDS(file)}),
        "1 5 4 c abcde");
    guest.launch.arguments = WORDS("status");
    assert_int_equal(run_guest(guest).ending.status, 42);
}

static void early_ends_are_named(void **state)
{
    const char *const cases[][3] = {
        {"fork", "child processes are not modelled", " at "},
        {"exec", "execve", " at "},
        {"pause", "deadlock", " at "},
        {"alarm", "killed by signal 14", " at "},
        {"abort", "killed by signal 6", " at "},
        {"load", "read of unmapped address 0x10 by `", " at main+0x"},
        {"store", "write to protected address", " at main+0x"},
        {"jump", "jump to unmapped address 0x10", ""},
        {"overflow", "stack overflowed", ""},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        const struct wk_ending ending =
            run_guest(
                (struct guest){.path = errands(*state), .launch.arguments = WORDS(cases[i][0])})
                .ending;
        assert_contains(ending.cause.message, cases[i][1]);
        assert_contains(ending.cause.message, cases[i][2]);
        assert_int_equal(ending.kind, WK_ENDED_EARLY);
    }
}

static void an_s390x_fault_is_placed(void **state)
{
    const struct wk_ending ending =
        run_guest((struct guest){.path = errands("s390x"), .launch.arguments = WORDS("load")})
            .ending;
    assert_contains(ending.cause.message, " address");
    assert_contains(ending.cause.message, " at main+0x");
}

static void vet(struct wk_machine *machine, uint64_t pc, void *context)
{
    wk_machine_vet(machine, pc, 4);
}

/* Its returns would go unseen, and every caller would be reported. */
static void mips16_is_refused_without_a_finding(void **state)
{
    const char *source = scratch_file(
        "short.c", "__attribute__((mips16, noinline)) int twice(int x) { return 2 * x; }\n"
                   "int main(int argc, char **argv) { return twice(argc) - 2; }\n");
    const struct shell_result result =
        shell(WALKCHECK " run %s --within main", cross_compile("mips32", source, "-static"));
    assert_int_equal(result.status, 3);
    assert_contains(result.out, "such as MIPS16: a 2-byte instruction at twice+0x0");
}

static void instructions_that_unicorn_lacks_are_named(void **state)
{
    const char *const cases[][3] = {
        {"x64", "vaddph %zmm0, %zmm1, %zmm2", "`vaddph zmm2, zmm1, zmm0` (its instruction set is"},
        {"x64", "tilerelease", "`tilerelease` (its instruction set is not"},
        {"x64", "xgetbv", "`xgetbv` (it needs --cpu x86-64-v3"},
        {"ia32", "vfmaddsd %xmm0, %xmm1, %xmm2, %xmm3", "`vfmaddsd xmm3, xmm2, xmm1, xmm0` (its"},
        {"ia32", "phaddw %mm0, %mm0", "`phaddw mm0, mm0` (its"},
        {"mips32", ".word 0x00000005", "illegal instruction"},
        {"x64", "ud2", "`ud2`"},
        {"thumb", "udf #1", "`udf #1`"},
        {"arm64", ".inst 1", "illegal instruction"},
        {"riscv64", ".word 0x5057", "illegal instruction"},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        const char *source = scratch_file(
            "lacking.s",
            text_of("%s\n.globl _start, __start\n_start: __start: nop\nculprit: .type culprit, "
                    "%%function\n%s\nnop\n",
                    strcmp(cases[i][0], "thumb") ? "" : ".thumb; .thumb_func", cases[i][1]));
        const struct wk_ending ending =
            run_guest(
                (struct guest){.path = cross_compile(cases[i][0], source, "-static -nostdlib"),
                               .step = vet})
                .ending;
        assert_contains(ending.cause.message, cases[i][2]);
        assert_contains(ending.cause.message, " at culprit+0x0");
    }
}

static void every_run_is_the_same(void **state)
{
    struct guest guest = {.path = errands("x64"), .launch.arguments = WORDS("luck")};
    const struct guest_outcome first = run_guest(guest);
    const char *folder = scratch_path("a/much/longer/folder");
    must_run("mkdir -p %s && cp %s %s", folder, guest.path, folder);
    guest.path = text_of("%s%s", folder, strrchr(guest.path, '/'));
    const struct guest_outcome second = run_guest(guest);
    assert_string_equal(first.output, second.output);
    assert_int_equal(first.trace, second.trace);
}

static void memory_grows_until_a_stated_limit(void **state)
{
    output_of((struct guest){.path = errands("arm"), .launch.arguments = WORDS("heap")});
    assert_contains(
        run_guest((struct guest){.path = errands("arm"), .launch.arguments = WORDS("fragment")})
            .ending.cause.message,
        "limit of 900 mappings");
}

static void only_the_sysroot_and_named_files_are_readable(void **state)
{
    const char *top = scratch_path("policy");
    must_run(
        "mkdir -p %s && cd %s && mkdir -p root/etc named named-too && printf inside >root/etc/file "
        "&& "
        "printf outside >outside && printf named >named/file && printf near >named-too/file && "
        "ln -s /etc/file root/absolute && ln -s ../outside root/up && ln -s $PWD/outside root/host "
        "&& "
        "ln -s loop root/loop && ln -s ../outside named/link && mkfifo root/pipe",
        top, top);
    const struct wk_launch launch = {.sysroot = text_of("%s/root", top),
                                     .readable = WORDS(text_of("%s/named", top))};
    const char *const cases[][2] = {
        {"/etc/file", "inside"},
        {"/absolute", "inside"},
        {"/../../etc/./file", "inside"},
        {"/../outside", NOT_FOUND},
        {"/up", NOT_FOUND},
        {"/host", NOT_FOUND},
        {"/loop", NOT_FOUND},
        {"/pipe", NOT_FOUND},
        {text_of("%s/named/file", top), "named"},
        {text_of("%s/outside", top), NOT_FOUND},
        {text_of("%s/named/../outside", top), NOT_FOUND},
        {text_of("%s/named/link", top), NOT_FOUND},
        {text_of("%s/named-too/file", top), NOT_FOUND},
        {"Makefile", NOT_FOUND},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++)
        assert_string_equal(on_file("x64", "read", cases[i][0], launch), cases[i][1]);

    const char *outside = text_of("%s/outside", top);
    assert_string_equal(on_file("x64", "read", outside, (struct wk_launch){0}), NOT_FOUND);
    assert_string_equal(
        on_file("x64", "read", text_of("/usr/lib/../..%s", outside), (struct wk_launch){0}),
        NOT_FOUND);
    assert_string_equal(
        on_file("x64", "read", outside, (struct wk_launch){.arguments = WORDS("read", outside)}),
        "outside");
}

static void nothing_is_written(void **state)
{
    const char *file = scratch_file("precious", "kept");
    const char *fresh = scratch_path("fresh");
    const struct wk_launch launch = {.readable = WORDS(scratch_path("."))};
    assert_string_equal(on_file("x64", "write", file, launch), "Read-only file system");
    assert_string_equal(on_file("x64", "write", fresh, launch), "");
    assert_string_equal(on_file("x64", "unlink", file, launch), "-1");
    assert_string_equal(on_file("x64", "socket", "", launch), "-1");
    assert_string_equal(must_run("cat %s", file), "kept");
    assert_int_not_equal(access(fresh, F_OK), 0);
}

static void a_missing_loader_or_library_is_named(void **state)
{
    const char *library = scratch_path("libhelp.so");
    must_run(
        "mv %s %s",
        cross_compile("arm64", scratch_file("help.c", "int help(void) { return 0; }"), "-shared"),
        library);
    struct guest guest = {
        .path = cross_compile(
            "arm64", scratch_file("user.c", "int help(void); int main(void) { return help(); }"),
            text_of("-L%s -lhelp", scratch_path(".")))};
    const struct guest_outcome outcome = run_guest(guest);
    assert_contains(outcome.ending.cause.message, "the dynamic loader could not start");
    assert_contains(outcome.output, "libhelp.so");
    guest.launch.readable = WORDS(library);
    output_of(guest);
    guest.launch.sysroot = scratch_path(".");
    assert_contains(run_guest(guest).refusal, "/lib/ld-linux-aarch64.so.1, is not under");
    guest.launch.sysroot = library;
    assert_contains(run_guest(guest).refusal, "the sysroot is not a folder");
}

static void a_replay_reads_the_same_and_prints_nothing_twice(void **state)
{
    int input[2];
    int output[2];
    assert_int_equal(pipe(input) | pipe(output), 0);
    assert_int_equal(write(input[1], "abcdef", 6), 6);
    struct wk_console *console = wk_console_create(input[0], output[1]);
    char bytes[16] = {0};
    assert_int_equal(wk_console_read(console, 0, bytes, 4), 4); /* without waiting for the end */
    close(input[1]);
    assert_int_equal(wk_console_read(console, 0, bytes, sizeof bytes), 6);
    assert_string_equal(bytes, "abcdef");
    wk_console_write(console, 0, "one ", 4);
    wk_console_write(console, 0, "one two", 7);
    assert_int_equal(read(output[0], bytes, sizeof bytes), 7);
    assert_string_equal(bytes, "one two");
    wk_console_destroy(console);
}

static void note_generated(struct wk_machine *machine, uint64_t pc, void *context)
{
    if (pc == 0x30000000)
        *(char **)context = text_of("%s", wk_machine_place(machine, pc).function);
}

static void a_perf_map_names_generated_code(void **state)
{
    char *name = NULL;
    struct guest guest = {.path = cross_compile("x64", PROGRAMS "jit.c", "-static"),
                          .launch.arguments = WORDS("quiet"),
                          .step = note_generated,
                          .context = &name};
    output_of(guest);
    assert_string_equal(name, "[anonymous]");
    guest.launch.perf_map =
        scratch_file("good.map", "\xef\xbb\xbf"
                                 "2ffffff0 20 replaced\r\n\r\n 0x30000000\t4A  café <T> ");
    output_of(guest);
    assert_string_equal(name, "café <T>");
    guest.launch.perf_map = scratch_file("bad.map", "1000 10 fine\n2000 nameless\n");
    assert_contains(run_guest(guest).refusal, "bad.map:2: expected `START SIZE name`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(takes_arguments_input_and_files),
        ON_MAIN_TARGETS(early_ends_are_named),
        ON("ppc32", early_ends_are_named),
        ON("mips32", early_ends_are_named),
        cmocka_unit_test(an_s390x_fault_is_placed),
        cmocka_unit_test(instructions_that_unicorn_lacks_are_named),
        cmocka_unit_test(mips16_is_refused_without_a_finding),
        cmocka_unit_test(every_run_is_the_same),
        cmocka_unit_test(memory_grows_until_a_stated_limit),
        cmocka_unit_test(only_the_sysroot_and_named_files_are_readable),
        cmocka_unit_test(nothing_is_written),
        cmocka_unit_test(a_missing_loader_or_library_is_named),
        cmocka_unit_test(a_replay_reads_the_same_and_prints_nothing_twice),
        cmocka_unit_test(a_perf_map_names_generated_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
