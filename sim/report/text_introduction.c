/* What a bare `walkcheck run` says when all is well: 24 lines for someone who has read nothing. */
#include "report/grid.h"
#include "report/page.h"

#include <inttypes.h>

static void print_extent(const struct wk_page *page, const struct wk_report *report)
{
    struct wk_grid *grid = wk_grid_create(report);
    wk_strings scenarios = {0};
    WK_EACH (run, &report->runs)
        wk_strings_add_new(&scenarios, wk_strdup((*run)->input));
    wk_line(page, WK_INK_PLAIN,
            "walkcheck ran %zu built-in scenarios on %zu architectures, and at each instruction",
            scenarios.count, grid->archs.count);
    wk_line(page, WK_INK_PLAIN,
            "compared %zu stack walkers with the true stack. The scenarios plant faults on",
            grid->walkers.count);
    wk_line(page, WK_INK_PLAIN,
            "purpose. All is well: each was found, and nothing else. Two of them:");
    wk_strings_clear(&scenarios);
    wk_grid_destroy(grid);
}

static void print_frames(const struct wk_page *page, enum wk_ink ink, const char *label,
                         const struct wk_shown_stack *stack)
{
    wk_say(page, WK_INK_PLAIN, "  %-12s", label);
    for (size_t i = 0; i < stack->count; i++)
        wk_say(page, ink, "%s%s", i ? " < " : "",
               stack->frames[i]->function ? stack->frames[i]->function : "?");
    wk_end_line(page);
}

static void print_command(const struct wk_page *page, const struct wk_run *run, uint64_t step,
                          uint64_t blamed)
{
    char *command = wk_explain_command(run, step, blamed, page->style);
    wk_line(page, WK_INK_FAINT, "  %s", command);
    free(command);
}

/* The deepest stack shows the loss best. */
static void print_lost_caller(const struct wk_page *page, const struct wk_run *run)
{
    const struct wk_finding *lost = NULL;
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *found = run->findings[i];
        if (found->verdict == WK_MISSING_FRAME && (!lost || found->truth.depth > lost->truth.depth))
            lost = found;
    }
    if (!lost)
        return;
    wk_end_line(page);
    wk_say(page, WK_INK_BOLD, "A lost caller.");
    wk_line(page, WK_INK_PLAIN, " The walker `%s`, stopped at `%s` in %s:", run->walker,
            lost->instruction, lost->function);
    print_frames(page, WK_INK_GOOD, "true stack", &lost->truth);
    print_frames(page, WK_INK_BAD, "walked", &lost->walked);
    print_command(page, run, lost->step, lost->address);
}

static void print_false_positive(const struct wk_page *page, const struct wk_run *run)
{
    for (size_t i = 0; i < run->guard_finding_count; i++) {
        const struct wk_guard_finding *found = run->guard_findings[i];
        if (found->outcome != WK_GUARD_FALSE_POSITIVE)
            continue;
        wk_end_line(page);
        wk_say(page, WK_INK_BOLD, "A guard's false positive.");
        wk_line(page, WK_INK_PLAIN, " The walker `%s` dropped a good sample in %s:", run->walker,
                found->function);
        wk_line(page, WK_INK_PLAIN,
                "  it took %s = 0x%" PRIx64 " for a return address into the VM's entry stub,",
                found->location, found->value);
        wk_line(page, WK_INK_PLAIN, "  but that was a %s.",
                strcmp(found->cause, "Smi") == 0 ? "small integer" : found->cause);
        print_command(page, run, found->step, found->address);
        return;
    }
}

static void print_next_steps(const struct wk_page *page)
{
    static const char *const steps[][2] = {
        {"audit ./libmine.so", "check a library, with no test"},
        {"run ./program --own-code", "check your program's unwind tables"},
        {"run --walker ./mine.so", "check your own walker"},
        {"run --table", "every walker on every architecture"},
    };
    wk_end_line(page);
    wk_line(page, WK_INK_BOLD, "Next:");
    for (size_t i = 0; i < WK_COUNT(steps); i++) {
        wk_say(page, WK_INK_PLAIN, "  %s %-24s", page->style->program, steps[i][0]);
        wk_line(page, WK_INK_FAINT, " # %s", steps[i][1]);
    }
}

void wk_write_introduction(FILE *out, const struct wk_report *report,
                           const struct wk_report *examples, const struct wk_style *style)
{
    const struct wk_page page = {out, style};
    print_extent(&page, report);
    WK_EACH (run, &examples->runs) {
        if (strcmp((*run)->walker, "fp") == 0)
            print_lost_caller(&page, *run);
        print_false_positive(&page, *run);
    }
    print_next_steps(&page);
    wk_end_line(&page);
    wk_write_summary(out, report, style);
}
