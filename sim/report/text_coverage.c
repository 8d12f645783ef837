#include "report/page.h"

#include <inttypes.h>

static void print_function(const struct wk_page *page, const struct wk_function_coverage *function)
{
    const bool whole = function->checked == function->instructions;
    wk_say(page, whole ? WK_INK_PLAIN : WK_INK_WARNING, "  %6" PRIu64 "/%-6" PRIu64,
           function->checked, function->instructions);
    wk_say(page, WK_INK_PLAIN, " ");
    wk_say_symbol(page, WK_INK_PLAIN, function->function);
    if (function->which)
        wk_say(page, WK_INK_PLAIN, " (%s)", function->which);
    if (function->module)
        wk_say(page, WK_INK_PLAIN, " (%s)", function->module);
    if (!function->has_table)
        wk_say(page, WK_INK_WARNING, "  no table entry");
    if (!function->checked)
        wk_say(page, WK_INK_FAINT, "  never reached");
    else if (!whole && function->unreached)
        wk_say(page, WK_INK_FAINT, "  never reached: %s", function->unreached);
    wk_end_line(page);
    for (size_t i = 0; i < function->stretch_count; i++)
        wk_line(page, WK_INK_FAINT, "%18s0x%" PRIx64 "..0x%" PRIx64 ": %s", "",
                function->stretches[i]->first, function->stretches[i]->last,
                function->stretches[i]->reason);
}

static void print_run(const struct wk_page *page, const struct wk_run *run)
{
    const struct wk_coverage_total total = wk_total_coverage(run);
    size_t without_table = 0;
    for (size_t i = 0; i < run->coverage_count; i++)
        without_table += !run->coverage[i]->has_table;
    wk_end_line(page);
    wk_line(page, WK_INK_BOLD,
            "%s: coverage %s%% (%s on %s): %" PRIu64 " of %" PRIu64
            " instructions, %zu function%s, %zu with no table entry",
            run->input, wk_percent(total.checked, total.instructions).text, run->walker, run->arch,
            total.checked, total.instructions, run->coverage_count, wk_plural(run->coverage_count),
            without_table);

    wk_page_unreached(page, run);
    if (run->is_audit && !page->style->lists_coverage)
        return;

    uint64_t reached = 0;
    for (size_t i = 0; i < run->coverage_count; i++)
        if (run->coverage[i]->checked && (!run->is_audit || run->coverage[i]->stretch_count) &&
            wk_page_has_room(page, &reached))
            print_function(page, run->coverage[i]);
    wk_page_mention_rest(page, reached, "functions that were reached");
    uint64_t unreached = 0;
    for (size_t i = 0; i < run->coverage_count; i++)
        if (!run->coverage[i]->checked && wk_page_has_room(page, &unreached))
            print_function(page, run->coverage[i]);
    wk_page_mention_rest(page, unreached, "functions that were never reached");
}

void wk_page_coverage(const struct wk_page *page, const struct wk_report *report)
{
    uint64_t seen = 0;
    WK_EACH (run, &report->runs)
        if ((*run)->coverage_count && wk_page_has_room(page, &seen))
            print_run(page, *run);
    wk_page_mention_rest(page, seen, "runs with coverage");
}
