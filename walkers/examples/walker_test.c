/* A walker under a cmocka test of its own:
 *     cc walker_test.c $(pkg-config --cflags --libs walkcheck cmocka) */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <walkcheck/walkcheck.h>

#include <cmocka.h>

/* Follows x86 frame pointers, and so loses a caller while a frame is being built or left. */
static enum wk_walk_status walk(void *state, struct wk_snapshot *snapshot, struct wk_walk *out)
{
    (void)state;
    wk_add_frame(snapshot, out, snapshot->pc);
    for (uint64_t fp = wk_reg(snapshot, snapshot->target->fp); fp; fp = wk_load_word(snapshot, fp))
        wk_add_frame(snapshot, out, wk_load_word(snapshot, fp + snapshot->target->word_size));
    return WK_WALK_DONE;
}

static const struct wk_walker walker = {
    .abi = WK_WALKER_ABI, .size = sizeof walker, .name = "mine", .walk = walk};

static void is_exact_in_a_body(void **state)
{
    (void)state;
    struct wk_check *check = wk_check_create();
    wk_check_add_walker(check, &walker);
    wk_check_set(check, "arch", "ia32,x64");
    wk_check_add_scenario(check, "two frames",
                          "func main frame=fp\n  call inner\n"
                          "func inner frame=fp\n  work 3\n"
                          "expect mine exact in inner body\n"
                          "allow mine missing-frame\nallow mine truncated\n");
    struct wk_report *report = wk_check_run(check);
    char *text = report ? wk_report_render(report, "text") : NULL;
    if (wk_report_status(report) != WK_STATUS_OK)
        fail_msg("%s", report ? text : wk_check_error(check));
    assert_true(wk_report_count(report, WK_MISSING_FRAME) > 0);
    free(text);
    wk_report_destroy(report);
    wk_check_destroy(check);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(is_exact_in_a_body)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
