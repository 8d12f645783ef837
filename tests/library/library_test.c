/* The library, through its public header alone. */
#include "support/test.h"

#include <signal.h>
#include <walkcheck/walkcheck.h>

#define CODE 0x7f1234560000U

static const char scenario[] = "func main frame=fp\n  work 3\n";

static const uint8_t x64_code[] = {
    0x55,                         /* outer: push rbp */
    0x48, 0x89, 0xe5,             /*        mov rbp, rsp */
    0xe8, 0x02, 0x00, 0x00, 0x00, /*        call count */
    0x5d,                         /*        pop rbp */
    0xc3,                         /*        ret */
    0xff, 0xcf,                   /* count: dec edi */
    0x75, 0xfc,                   /*        jnz count */
    0xc3,                         /*        ret */
};

static const struct wk_function functions[] = {{"outer", CODE, CODE + 11},
                                               {"count", CODE + 11, CODE + 16}};

static const struct wk_raw_code raw = {.size = sizeof raw,
                                       .name = "jit",
                                       .arch = "x64",
                                       .code = {x64_code, sizeof x64_code, CODE},
                                       .functions = functions,
                                       .function_count = 2};

static struct wk_report *run_and_destroy(struct wk_check *check)
{
    struct wk_report *report = wk_check_run(check);
    if (!report)
        fail_msg("%s", wk_check_error(check));
    wk_check_destroy(check);
    return report;
}

static enum wk_walk_status die(void *state, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    raise(SIGSEGV);
    return WK_WALK_DONE;
}

/* cmocka has its own handler for SIGSEGV, which a worker must not run. */
static void a_crashing_walker_is_a_verdict(void **state)
{
    static const struct wk_walker walker = {WK_WALKER_ABI, sizeof walker, "dies", .walk = die};
    struct wk_check *check = wk_check_create();
    wk_check_add_walker(check, &walker);
    wk_check_add_scenario(check, "one", scenario);
    wk_check_set(check, "arch", "x64");
    struct wk_report *report = run_and_destroy(check);
    const struct wk_run *run = wk_report_run(report, 0);
    assert_int_equal(wk_report_status(report), WK_STATUS_FINDINGS);
    assert_int_equal(wk_report_count(report, WK_CRASH), run->steps);
    assert_string_equal(wk_verdict_name(run->findings[0]->verdict), "crash");
    assert_null(run->replay);
    assert_null(wk_report_run(report, 1));
    assert_null(wk_report_render(report, "yaml"));
    wk_report_destroy(report);
}

static void the_first_failure_fails_the_run(void **state)
{
    struct wk_check *check = wk_check_create();
    assert_null(wk_check_error(check));
    assert_false(wk_check_set(check, "witin", "main"));
    assert_false(wk_check_set(check, "within", NULL));
    assert_true(wk_check_add_scenario(check, "one", scenario));
    assert_int_equal(wk_report_status(wk_check_run(check)), WK_STATUS_BAD_INPUT);
    assert_string_equal(wk_check_error(check), "there is no option named 'witin'");
    wk_check_destroy(check);
}

static void a_walker_of_another_abi_is_refused(void **state)
{
    static const struct wk_walker walker = {WK_WALKER_ABI + 1, sizeof walker, "new", .walk = die};
    struct wk_check *check = wk_check_create();
    assert_false(wk_check_add_walker(check, &walker));
    assert_contains(wk_check_error(check), "ABI");
    wk_check_destroy(check);
}

static void a_check_can_run_again(void **state)
{
    struct wk_check *check = wk_check_create();
    wk_check_add_scenario(check, "one", scenario);
    wk_check_set(check, "arch", "x64");
    wk_check_set(check, "walker", "cfi");
    wk_report_destroy(wk_check_run(check));
    wk_check_set(check, "arch", "arm64");
    struct wk_report *report = run_and_destroy(check);
    assert_int_equal(wk_report_run_count(report), 2);
    assert_int_equal(wk_report_status(report), WK_STATUS_OK);
    wk_report_destroy(report);
}

static bool stop(void *calls, const struct wk_progress *progress)
{
    ++*(int *)calls;
    assert_int_equal(progress->programs, 1);
    return false;
}

static void a_watcher_can_stop_a_long_run(void **state)
{
    int calls = 0;
    struct wk_check *check = wk_check_create();
    wk_check_add_code(check, &raw);
    wk_check_add_argument(check, "0");
    wk_check_watch(check, stop, &calls);
    assert_null(wk_check_run(check));
    assert_int_equal(calls, 1);
    assert_contains(wk_check_error(check), "stopped");
    wk_check_destroy(check);
}

static void raw_code_is_called_with_arguments(void **state)
{
    struct wk_check *check = wk_check_create();
    wk_check_add_code(check, &raw);
    wk_check_add_argument(check, "5");
    wk_check_set(check, "walker", "fp");
    wk_check_set(check, "only", "count");
    struct wk_report *report = run_and_destroy(check);
    /* A frameless leaf hides its caller: two instructions five times, and the return. */
    assert_int_equal(wk_report_count(report, WK_MISSING_FRAME), 11);
    assert_int_equal(wk_report_run(report, 0)->checked, 11);
    assert_string_equal(wk_report_run(report, 0)->findings[0]->function, "count");
    wk_report_destroy(report);
}

static void raw_code_can_bring_its_table(void **state)
{
    static const uint8_t table[] = {
        /* CIE: CFA = rsp+8, return address at CFA-8 */
        20, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1, 0, 0, 0, 0, 0, 0,
        /* FDE: five bytes from CODE + 11 */
        20, 0, 0, 0, 28, 0, 0, 0, 11, 0, 0x56, 0x34, 0x12, 0x7f, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0,
        /* end */
        0, 0, 0, 0};
    for (size_t with = 0; with < 2; with++) {
        struct wk_raw_code code = raw;
        code.eh_frame = (struct wk_section){table, with * sizeof table, CODE + 0x1000};
        struct wk_check *check = wk_check_create();
        wk_check_add_code(check, &code);
        wk_check_set(check, "call", "count");
        wk_check_add_argument(check, "1");
        struct wk_report *report = run_and_destroy(check);
        assert_int_equal(wk_report_count(report, WK_TRUNCATED), with ? 0 : 3);
        assert_int_equal(wk_report_status(report), with ? WK_STATUS_OK : WK_STATUS_FINDINGS);
        wk_report_destroy(report);
    }
}

static void assert_refused(const struct wk_raw_code *code, const char *message)
{
    struct wk_check *check = wk_check_create();
    assert_false(wk_check_add_code(check, code));
    assert_string_equal(wk_check_error(check), message);
    wk_check_destroy(check);
}

static void bad_raw_code_is_refused(void **state)
{
    struct wk_raw_code code = raw;
    code.code.size--;
    assert_refused(&code, "jit: count is empty or not inside `code`");
    code.eh_frame = (struct wk_section){x64_code, 4, CODE + 64};
    assert_refused(&code, "jit: `code` and `eh_frame` share a page");
    code.arch = "ia32";
    assert_refused(&code, "jit: `code` cannot be at 0x7f1234560000 on ia32");
    code.arch = "vax";
    assert_refused(&code, "jit: 'vax' is not an architecture");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crashing_walker_is_a_verdict),
        cmocka_unit_test(the_first_failure_fails_the_run),
        cmocka_unit_test(a_walker_of_another_abi_is_refused),
        cmocka_unit_test(a_check_can_run_again),
        cmocka_unit_test(a_watcher_can_stop_a_long_run),
        cmocka_unit_test(raw_code_is_called_with_arguments),
        cmocka_unit_test(raw_code_can_bring_its_table),
        cmocka_unit_test(bad_raw_code_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
