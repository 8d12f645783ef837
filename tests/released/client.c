/* A library client that calls every released function, and prints what it reads of the results. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <walkcheck/walkcheck.h>

/* Right only where the stack has one frame. */
static enum wk_walk_status walk(void *state, struct wk_snapshot *snapshot, struct wk_walk *out)
{
    (void)state;
    wk_add_frame(snapshot, out, snapshot->pc);
    return WK_WALK_DONE;
}

static const struct wk_walker walker = {
    .abi = WK_WALKER_ABI, .size = sizeof walker, .name = "mine", .walk = walk};

static bool watch(void *context, const struct wk_progress *progress)
{
    (void)context;
    return progress->programs_done <= progress->programs;
}

static void print_run(const struct wk_run *run)
{
    printf("%s on %s: %" PRIu64 " checked, %" PRIu64 " exact\n", run->walker, run->arch,
           run->checked, run->verdicts[WK_EXACT]);
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *finding = run->findings[i];
        printf("%s in %s+%" PRIu64 "..%" PRIu64 ", %" PRIu64 " times: %s<%s\n",
               wk_verdict_name(finding->verdict), finding->function, finding->first, finding->last,
               finding->count, finding->truth.frames[0]->function,
               finding->truth.frames[1]->function);
    }
}

static void check_raw_code(void)
{
    /* outer: call inner; ret    inner: nop; nop; ret */
    static const uint8_t bytes[] = {0xe8, 1, 0, 0, 0, 0xc3, 0x90, 0x90, 0xc3};
    const uint64_t base = 0x10000000;
    const struct wk_function functions[] = {{"outer", base, base + 6},
                                            {"inner", base + 6, base + 9}};
    const struct wk_raw_code code = {.size = sizeof code,
                                     .name = "raw",
                                     .arch = "x64",
                                     .code = {bytes, sizeof bytes, base},
                                     .functions = functions,
                                     .function_count = 2};
    struct wk_check *check = wk_check_create();
    wk_check_add_code(check, &code);
    wk_check_add_argument(check, "42");
    wk_check_add_walker(check, &walker);
    wk_check_set(check, "only", "inner");
    wk_check_watch(check, watch, NULL);
    struct wk_report *report = wk_check_run(check);
    wk_check_destroy(check);
    printf("raw code: status %d\n", wk_report_status(report));
    for (size_t i = 0; i < wk_report_run_count(report); i++)
        print_run(wk_report_run(report, i));
    char *json = wk_report_render(report, "json");
    printf("%" PRIu64 " truncated, %s JSON\n", wk_report_count(report, WK_TRUNCATED),
           strstr(json, "truncated") ? "also in" : "not in");
    free(json);
    wk_report_destroy(report);
}

static void check_scenarios(void)
{
    struct wk_check *check = wk_check_create();
    wk_check_set(check, "arch", "arm64");
    wk_check_set(check, "walker", "cfi");
    wk_check_add_scenario(check, "text", "func main frame=fp\n  work 3\n");
    wk_check_add_input(check, "tests/released/stored/calls.wk");
    struct wk_report *report = wk_check_run(check);
    printf("scenarios: status %d, %zu runs, the first of %s\n", wk_report_status(report),
           wk_report_run_count(report), wk_report_run(report, 0)->scenario);
    wk_report_destroy(report);
    wk_check_set(check, "no-such-option", NULL);
    report = wk_check_run(check);
    printf("bad option: status %d, %s\n", wk_report_status(report),
           strstr(wk_check_error(check), "no-such-option") ? "named" : "not named");
    wk_check_destroy(check);
}

int main(void)
{
    check_raw_code();
    check_scenarios();
    return *wk_version() ? 0 : 1;
}
