#include "support/outside.h"

#define LEAF "tests/plugin/fixtures/leaf.wk --arch arm64 --only main "
#define UNRULY "tests/plugin/fixtures/unruly.sh"

static struct outcome run_unruly(const char *command)
{
    return outcome_of(LEAF "--walker 'exec:exec " UNRULY "' --walker-options '%s'", command);
}

static void dying_is_a_crash_at_its_step(void **state)
{
    assert_only_fault(run_unruly("kill -SEGV $$"), "crash", 8, "SIGSEGV");
    assert_only_fault(run_unruly("kill -ABRT $$"), "crash", 8, "SIGABRT");
    assert_only_fault(run_unruly("exit 7"), "crash", 8, "exit(7)");
    assert_only_fault(run_unruly("sleep 60 & exit 0"), "crash", 8, "exit(0)");
    assert_only_fault(run_unruly("exec sleep 60 <&- >&-"), "crash", 8, "closed");
}

static void garbage_is_a_crash_at_its_step(void **state)
{
    static const char *const lines[] = {
        "hello",         "frame", "frame xyz",  "frame -1",       "frame 1 sp",
        "frame 1 rbp=2", "word",  "word 1 2",   "read 0 9999999", "done now",
        "guard up",      "entry", "other 72 1", "register",       "frame 0x10000000000000000",
    };
    for (size_t i = 0; i < sizeof lines / sizeof lines[0]; i++)
        assert_only_fault(run_unruly(text_of("echo %s", lines[i])), "crash", 8, lines[i]);
    assert_only_fault(run_unruly("printf \"done\\0\\n\""), "crash", 8, "NUL");
    assert_only_fault(run_unruly("cat /dev/zero"), "crash", 8, "a line of more than");
    assert_only_fault(run_unruly("printf \"done\\ndone\\n\""), "crash", 8, "after the end");
}

static void floods_and_silence_are_a_hang_at_their_step(void **state)
{
    assert_only_fault(run_unruly("yes frame 16"), "hang", 8, "frames");
    assert_only_fault(run_unruly("yes \"\""), "hang", 8, "lines");
    static const char *const silences[] = {"while :; do :; done", "sleep 60", "yes read $pc 64"};
    for (size_t i = 0; i < 3; i++)
        assert_only_fault(outcome_of(LEAF "--walk-timeout 250 --walker exec:" UNRULY
                                          " --walker-options '%s'",
                                     silences[i]),
                          "hang", 8, "no answer in time (does it flush");
}

static void it_can_report_its_own_mishaps(void **state)
{
    assert_only_fault(run_unruly("echo crash KeyError; continue"), "crash", 8, "KeyError");
    assert_only_fault(run_unruly("echo hang cycle; continue"), "hang", 8, "cycle");
    assert_only_fault(run_unruly("echo wild-read at 16; continue"), "wild-read", 8, "at 16");
    const struct outcome outcome = run_unruly("printf \"\\n decline\\tnot now\\r\\n\"; continue");
    assert_int_equal(verdicts_in(outcome.run, "declined"), 1);
    assert_int_equal(outcome.status, 0);
}

static void claims_are_checked(void **state)
{
    const char *const walk =
        "sp=${line#* 31=}; echo frame $pc; echo frame $lr %s; echo done; continue";
    assert_int_equal(run_unruly(text_of(walk, "sp=${sp%% *}")).status, 0);
    assert_only_fault(run_unruly(text_of(walk, "sp=16")), "wrong-register", 8, "sp");
    assert_only_fault(run_unruly(text_of(walk, "19=0x1234567")), "wrong-register", 8, "x19");
}

static void questions_are_answered(void **state)
{
    const struct outcome outcome =
        run_unruly("for q in \"word 16\" \"code 16\" \"code $pc\" \"file 0 4 0\" \"module 9\" "
                   "\"symbol absent\" \"function $pc\" \"read $pc 0\" stack \"module 0\"; "
                   "do ask $q; echo \"$answer;\" >&2; done");
    assert_contains(outcome.err, "none;\nnone;\nok;\nok 7f454c46;\nnone;\nnone;\nok 0x");
    assert_contains(outcome.err, " main;\nok;\nok 0x");
    assert_contains(outcome.err, " eh-frame=0x");
    assert_int_equal(outcome.status, 0);
}

static void one_process_serves_all_of_a_workers_programs(void **state)
{
    const struct outcome outcome =
        outcome_of("native --arch arm64,x64 --jobs 1 --walker 'exec:echo started >&2; "
                   "AT_OPEN=\"echo skip\" " UNRULY "'");
    assert_true(json_array_size(outcome.runs) >= 2);
    /* The first is for its name. */
    assert_contains(outcome.err, "started\nstarted\n");
    assert_null(strstr(outcome.err, "started\nstarted\nstarted"));
}

static void a_walker_that_always_dies_is_given_up_on(void **state)
{
    const struct outcome outcome =
        outcome_of("native --jobs 1 --walker 'exec:" UNRULY " always' --walker-options exit");
    int64_t crashes = 0;
    for (size_t i = 0; i < json_array_size(outcome.runs); i++) {
        const json_t *run = json_array_get(outcome.runs, i);
        crashes += verdicts_in(run, "crash");
        if (verdicts_in(run, "crash") < number_in(run, "steps"))
            assert_string_equal(string_in(run, "status"), "incomplete");
    }
    assert_int_equal(crashes, 160);
    assert_int_equal(outcome.status, 1);
}

static void failing_at_open_costs_only_that_program(void **state)
{
    static const char *const cases[][2] = {
        {"exit 4", "did not answer `open`: exit(4)"},
        {"echo sure", "'sure', not ready"},
        {"sleep 60", "no answer in time"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const struct outcome outcome =
            outcome_of("tests/plugin/fixtures/leaf.wk --arch x64,arm64 --only main --jobs 1 "
                       "--walk-timeout 300 "
                       "--walker-options : --walker 'exec:AT_OPEN=\"case \\$line in *=x64*) %s;; "
                       "*) echo ready; esac\" " UNRULY "'",
                       cases[i][0]);
        const json_t *finding = json_array_get(json_object_get(outcome.run, "findings"), 0);
        assert_contains(string_in(finding, "detail"), cases[i][1]);
        assert_string_equal(string_in(outcome.run, "status"), "incomplete");
        assert_true(verdicts_in(json_array_get(outcome.runs, 1), "exact") > 60);
    }
}

static void a_command_that_cannot_be_used_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"", "a command must follow"},
        {"./absent", "exit(127)"},
        {"echo hello", "and is 'hello'"},
        {"echo walkcheck 1", "name=mine"},
        {"echo walkcheck 2 name=x", "speaks protocol 2"},
        {"echo walkcheck 1 name=x needs=luck", "'luck'"},
        {"echo walkcheck 1 nmae=x", "'nmae'"},
        {"AT_OPEN=\"echo fail bad options\" " UNRULY, "bad options"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
        assert_refused(text_of(LEAF "--walker 'exec:%s'", cases[i][0]), cases[i][1]);
    assert_refused(LEAF "--walk-timeout 20 --walker exec:cat", "flush");
}

static void declarations_decide_what_applies(void **state)
{
    const struct outcome outcome =
        outcome_of(LEAF "--walker 'exec:GREETING=\"walkcheck 1 name=r runtimes=ruby\" " UNRULY "'");
    assert_string_equal(string_in(outcome.run, "walker"), "r");
    assert_string_equal(string_in(outcome.run, "status"), "not-applicable");
    assert_int_equal(outcome.status, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dying_is_a_crash_at_its_step),
        cmocka_unit_test(garbage_is_a_crash_at_its_step),
        cmocka_unit_test(floods_and_silence_are_a_hang_at_their_step),
        cmocka_unit_test(it_can_report_its_own_mishaps),
        cmocka_unit_test(claims_are_checked),
        cmocka_unit_test(questions_are_answered),
        cmocka_unit_test(one_process_serves_all_of_a_workers_programs),
        cmocka_unit_test(a_walker_that_always_dies_is_given_up_on),
        cmocka_unit_test(failing_at_open_costs_only_that_program),
        cmocka_unit_test(a_command_that_cannot_be_used_is_refused),
        cmocka_unit_test(declarations_decide_what_applies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
