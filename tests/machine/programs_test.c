/* Real programs with hard control flow run to their end with the truth intact. */
#include "result/run.h"
#include "support/linux.h"

#define INDIRECT_OUTPUT "759 2.5\n"

/* `exact` names functions whose compiler-made tables are right, so a finding there is false. */
static void expect(const char *path, const char *printed, const char *exact)
{
    const char *output;
    struct wk_run *run = follow_guest((struct guest){.path = path}, "cfi",
                                      (struct wk_settings){.within = "main"}, &output);
    assert_string_equal(output, printed);
    assert_no_finding_in(run, exact);
    wk_run_destroy(run);
}

static void long_jumps(void **state)
{
    expect(cross_compile(*state, PROGRAMS "longjmp.c", "-static"), "", "main,thrower");
}

static void exceptions(void **state)
{
    expect(cross_compile(*state, PROGRAMS "exceptions.cc", ""),
           "unwound\nunwound\nrethrowing\nunwound\ncaught inside\ncaught 7\n", "_ZL7throweri");
}

static void coroutines(void **state)
{
    expect(cross_compile(*state, PROGRAMS "coroutines.c", ""),
           "task 0 round 0\ntask 1 round 0\ntask 0 round 1\ntask 1 round 1\nfinished\n", "yield");
}

static void hand_written_switches(void **state)
{
    expect(cross_compile(*state, PROGRAMS "fibers.c", ""), "fiber 0\nfiber 1\nfiber 2\nfinished\n",
           "produce");
}

static void signals(void **state)
{
    expect(cross_compile(*state, PROGRAMS "signals.c", ""),
           "outer on the main stack\ninner on the main stack\nouter again\n"
           "outer on the alternate stack\ninner on the alternate stack\nouter again\n"
           "blocked\ninner on the main stack\nrepaired 42\nescaped\n",
           "inner,outer,on_fault,__kernel_sigreturn,__kernel_rt_sigreturn,__vdso_sigreturn,"
           "__vdso_rt_sigreturn,__kernel_sigtramp32,__kernel_sigtramp_rt32,__kernel_vsyscall");
}

/* On these targets the C library has tables too, so a handler's whole stack can be walked. */
static void handlers_are_walked_through_to_main(void **state)
{
    const char *output;
    const struct guest guest = {.path = cross_compile(*state, PROGRAMS "signals.c", "")};
    const struct wk_settings settings = {.within = "main",
                                         .only = WORDS("inner", "outer", "on_fault")};
    struct wk_run *run = follow_guest(guest, "cfi", settings, &output);
    assert_int_equal(run->verdicts[WK_EXACT], run->checked);
    wk_run_destroy(run);
}

static void lazy_binding(void **state)
{
    expect(cross_compile(*state, PROGRAMS "indirect.c", "-Wl,-z,lazy"), INDIRECT_OUTPUT,
           "choose,tail,twice,parsed");
}

static void ifuncs(void **state)
{
    expect(cross_compile(*state, PROGRAMS "ifunc.c", "-static"), "42\n", "main,plain");
}

static void retpolines(void **state)
{
    const char *path =
        cross_compile(*state, PROGRAMS "indirect.c",
                      "-mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none");
    assert_contains(must_run("nm %s", path), "__x86_indirect_thunk");
    expect(path, INDIRECT_OUTPUT, "choose,tail,twice,parsed");
}

static void count_signed_links(struct wk_machine *machine, uint64_t pc, void *context)
{
    *(int *)context += wk_machine_get(machine, 30) >> 48 != 0;
}

static void pointer_authentication(void **state)
{
    const char *path = cross_compile("arm64", PROGRAMS "indirect.c",
                                     "-march=armv8.3-a -mbranch-protection=pac-ret+leaf");
    int signed_links = 0;
    output_of((struct guest){.path = path, .step = count_signed_links, .context = &signed_links});
    assert_true(signed_links > 0);
    expect(path, INDIRECT_OUTPUT, "choose,tail,twice,parsed");
}

static void save_and_restore_routines(void **state)
{
    const char *path = cross_compile("riscv64", PROGRAMS "indirect.c", "-msave-restore");
    assert_contains(must_run("%s %s", cross_tool("riscv64", "nm"), path), "__riscv_save_");
    expect(path, INDIRECT_OUTPUT, "twice");
}

static void thumb_1(void **state)
{
    const char *path =
        cross_compile("thumb", PROGRAMS "thumb1.c", "-c -Os -march=armv5te -mfloat-abi=soft");
    const char *listing = must_run("%s -dr %s", cross_tool("thumb", "objdump"), path);
    assert_contains(listing, "__gnu_thumb1_case_uqi");
    assert_contains(must_run("%s -d %s | grep -w bl", cross_tool("thumb", "objdump"), path),
                    "<far_jump+0x");
    const struct guest guest = {.path = path, .launch.call = "run"};
    assert_int_equal(run_guest(guest).result, (3 + 0 - 11 + 13 + 64 + 0) + 6 + 1);
    const char *output;
    struct wk_run *run = follow_guest(guest, "cfi", (struct wk_settings){0}, &output);
    assert_no_finding_in(run, "run,in_arm");
    wk_run_destroy(run);
}

static void stripped_static_pie(void **state)
{
    const char *output;
    const struct guest guest = {.path =
                                    cross_compile(*state, PROGRAMS "indirect.c", "-static-pie -s")};
    wk_run_destroy(follow_guest(guest, "cfi", (struct wk_settings){0}, &output));
    assert_string_equal(output, INDIRECT_OUTPUT);
}

static void generated_code(void **state)
{
    const char *output;
    const struct guest guest = {.path = cross_compile(*state, PROGRAMS "jit.c", "-static")};
    struct wk_run *run =
        follow_guest(guest, "cfi", (struct wk_settings){.within = "main"}, &output);
    assert_string_equal(output, "5 32\n");
    assert_true(has_finding_in(run, "jit: add one") && has_finding_in(run, "jit: times eight"));
    wk_run_destroy(run);
}

static void the_hosts_sort(void **state)
{
    if (shell("test $(uname -m) = x86_64").status != 0) {
        print_message("skipped: the host's sort is not an x64 program\n");
        skip();
    }
    const char *output;
    const struct guest guest = {.path = "/usr/bin/sort",
                                .launch.arguments =
                                    WORDS(scratch_file("lines", "pear\napple\nfig\n"))};
    wk_run_destroy(follow_guest(guest, "cfi", (struct wk_settings){0}, &output));
    assert_string_equal(output, "apple\nfig\npear\n");
}

static void csmith_programs_agree_with_qemu(void **state)
{
    need_program("csmith");
    need_program("clang");
    need_program("qemu-arm");
    assert_contains(must_run("SEED=5 OUT=%s WALKCHECK=" WALKCHECK " tools/csmith 1 %s",
                             scratch_path("csmith"), (char *)*state),
                    "1 of 1 agree");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(long_jumps),
        ON_MAIN_TARGETS(exceptions),
        ON_MAIN_TARGETS(coroutines),
        ON("mips32", coroutines),
        ON("s390x", coroutines),
        ON_MAIN_TARGETS(hand_written_switches),
        ON_LIBC_TARGETS(signals),
        ON("x64", handlers_are_walked_through_to_main),
        ON("ia32", handlers_are_walked_through_to_main),
        ON("arm64", handlers_are_walked_through_to_main),
        ON("ppc32", handlers_are_walked_through_to_main),
        ON_LIBC_TARGETS(lazy_binding),
        ON_MAIN_TARGETS(ifuncs),
        ON("x64", retpolines),
        ON("ia32", retpolines),
        cmocka_unit_test(pointer_authentication),
        cmocka_unit_test(save_and_restore_routines),
        cmocka_unit_test(thumb_1),
        ON("x64", stripped_static_pie),
        ON("arm64", stripped_static_pie),
        ON_LIBC_TARGETS(generated_code),
        cmocka_unit_test(the_hosts_sort),
        ON("ia32", csmith_programs_agree_with_qemu),
        ON("thumb", csmith_programs_agree_with_qemu),
        ON("arm64", csmith_programs_agree_with_qemu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
