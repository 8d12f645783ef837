/* Nothing is lost to a signal, an odd destination or a limit. */
#include "support/command.h"

#define READY "bad(); write(2, \"ready\\n\", 6); "

/* `bad` has no rule for its push. */
static char *guest(const char *body)
{
    need_program("x86_64-linux-gnu-gcc");
    const char *source = scratch_file(
        "guest.c",
        text_of("#include <unistd.h>\nvoid bad(void);\n"
                "__asm__(\".text; .type bad,@function; bad: .cfi_startproc; push %%rcx; pop %%rcx;"
                "ret; .cfi_endproc; .size bad,.-bad\");\n"
                "int main(void) { char c; %s; }\n",
                body));
    must_run("x86_64-linux-gnu-gcc -w -static %s -o %s", source, scratch_path("guest"));
    return scratch_path("guest");
}

/* Its input is a pipe that stays open and empty. `timeout` passes the signal on to the command, and
 * then to its whole group. */
static struct shell_result interrupt(const char *signal, const char *cue, const char *arguments)
{
    const char *log = scratch_path("log");
    return shell("rm -f %1$s %1$s.in; mkfifo %1$s.in; "
                 "timeout -s KILL 60 " WALKCHECK " %4$s <>%1$s.in 2>%1$s & "
                 "until grep -qs '%3$s' %1$s || ! kill -0 $!; do sleep 0.05; done; "
                 "kill -%2$s $!; wait $!",
                 log, signal, cue, arguments);
}

static void an_interrupted_run_keeps_its_findings_and_their_advice(void **state)
{
    const char *const cases[][2] = {{"INT", READY "for (;;)"},
                                    {"TERM", READY "for (;;) bad()"},
                                    {"INT", READY "read(0, &c, 1)"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct shell_result result =
            interrupt(cases[i][0], "ready", text_of("run %s --within main", guest(cases[i][1])));
        assert_int_equal(result.status, 1);
        assert_contains(result.out, "bad+0x1");
        assert_contains(result.out, "rsp+16");
        assert_contains(result.out, "interrupted at step");
    }
}

static void what_never_started_is_reported_and_no_baseline_is_written(void **state)
{
    const char *known = scratch_path("known");
    const struct shell_result result =
        interrupt("TERM", "ready",
                  text_of("run %s calls --arch x64 --only main --jobs 1 --write-baseline %s",
                          guest(READY "for (;;)"), known));
    assert_int_equal(result.status, 3);
    assert_contains(result.out, "calls on x64: interrupted before it started");
    assert_int_equal(shell("test -e %s", known).status, 1);
}

/* A walker in Python would take minutes over the C library. */
static void an_interrupted_audit_is_incomplete(void **state)
{
    need_program("python3");
    need_program("x86_64-linux-gnu-gcc");
    const char *walker =
        scratch_file("slow.sh", "echo ready >&2; exec python3 walkers/examples/fp_walker.py\n");
    const struct shell_result result =
        interrupt("TERM", "ready",
                  text_of("audit $(x86_64-linux-gnu-gcc -print-file-name=libc.so.6) --jobs 1 "
                          "--walker 'exec:sh %s'",
                          walker));
    assert_true(result.status == 1 || result.status == 3);
    assert_contains(result.out, "on x64: interrupted");
}

static void an_interrupted_port_is_incomplete_and_invents_no_gap(void **state)
{
    const struct shell_result result = interrupt(
        "INT", "item", "port --arch x64 --walker cfi --programs 1000000 --progress always");
    assert_int_equal(result.status, 3);
    assert_contains(result.out, "Incomplete: interrupted, with 0 gaps so far.");
}

static void a_descriptor_is_written_where_it_stands(void **state)
{
    const char *const names[] = {"/dev/stdout", "/dev/fd/3", "/proc/self/fd/1"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_string_equal(must_run("(echo before; " WALKCHECK " run calls -a x64 -o %2$s 3>&1; "
                                     "echo after) >%1$s; grep -oE '^(before|PASSED|after)' %1$s",
                                     scratch_path("log"), names[i]),
                            "before\nPASSED\nafter\n");
}

static void a_replaced_file_keeps_its_mode(void **state)
{
    const char *path = scratch_file("private", "old");
    assert_string_equal(must_run("chmod 640 %1$s; " WALKCHECK " run calls -a x64 -o %1$s; "
                                 "stat -c %%a %1$s; grep -c PASSED %1$s",
                                 path),
                        "640\n1\n");
}

static void a_limit_on_address_space_is_named(void **state)
{
    if (shell("ulimit -v 1000000; " WALKCHECK " --version").status) {
        print_message("a sanitizer's shadow memory does not fit under the limit\n");
        return;
    }
    /* Too little for the engine, and then for the guest's memory. */
    for (int kilobytes = 1000000; kilobytes <= 2000000; kilobytes += 1000000) {
        const struct shell_result result =
            shell("ulimit -v %d; " WALKCHECK " run calls -a x64", kilobytes);
        assert_int_equal(result.status, 3);
        assert_contains(result.out, text_of("`ulimit -v %d`", kilobytes));
    }
}

static void a_replay_that_goes_another_way_is_refused(void **state)
{
    const char *program = guest("while (read(0, &c, 1) > 0) c++; bad(); for (int i = 0; "
                                "i < 999; i++) c++");
    const char *command = must_run(
        "echo input | " WALKCHECK " run %s --within main | grep ' explain --step'", program);
    assert_contains(must_run("echo input | %s", command), "bad+0x1");
    const struct shell_result without_input = shell("%s", command);
    assert_int_equal(without_input.status, 2);
    assert_contains(without_input.err, "is no longer the finding");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupted_run_keeps_its_findings_and_their_advice),
        cmocka_unit_test(what_never_started_is_reported_and_no_baseline_is_written),
        cmocka_unit_test(an_interrupted_audit_is_incomplete),
        cmocka_unit_test(an_interrupted_port_is_incomplete_and_invents_no_gap),
        cmocka_unit_test(a_descriptor_is_written_where_it_stands),
        cmocka_unit_test(a_replaced_file_keeps_its_mode),
        cmocka_unit_test(a_limit_on_address_space_is_named),
        cmocka_unit_test(a_replay_that_goes_another_way_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
