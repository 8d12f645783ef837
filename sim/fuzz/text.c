/* The text report: a row for each target, then each cause once, with its smallest reproducer. */
#include "result/text.h"
#include "fuzz/results.h"
#include "report/page.h"

#include <inttypes.h>

#define PUT(page, ...) wk_say(page, WK_INK_PLAIN, __VA_ARGS__)
#define PUT_LINE(page, ...) wk_line(page, WK_INK_PLAIN, __VA_ARGS__)

static struct wk_fuzz_target sum_of_targets(const struct wk_fuzz_results *results)
{
    struct wk_fuzz_target sum = {0};
    WK_EACH (target, &results->targets) {
        sum.checked += (*target)->checked;
        sum.partly_judged += (*target)->partly_judged;
        sum.excused += (*target)->excused;
    }
    return sum;
}

static void write_targets(const struct wk_page *page, const struct wk_fuzz_results *results)
{
    const bool has_partly_judged = sum_of_targets(results).partly_judged;
    int width = (int)strlen("walker");
    WK_EACH (target, &results->targets)
        width = WK_MAX(width, (int)strlen((*target)->walker));
    PUT_LINE(page, "%-*s  %-7s  %-7s  %9s  %11s  %10s  %10s%s", width, "walker", "runtime", "arch",
             "programs", "checked", "declined", "faults",
             has_partly_judged ? "  partly-judged" : "");
    WK_EACH (each, &results->targets) {
        const struct wk_fuzz_target *target = *each;
        const uint64_t declined = target->verdicts[WK_DECLINED];
        PUT(page, "%-*s  %-7s  %-7s  ", width, target->walker, target->runtime, target->arch);
        if (!target->checked && target->not_applicable) {
            PUT_LINE(page, "not applicable: %s", target->not_applicable);
            continue;
        }
        PUT(page, "%9" PRIu64 "  %11" PRIu64 "  %10" PRIu64 "  %10" PRIu64, target->programs,
            target->checked, declined, target->checked - declined - target->verdicts[WK_EXACT]);
        if (has_partly_judged)
            PUT(page, "  %13" PRIu64, target->partly_judged);
        wk_end_line(page);
    }
}

static void write_notes(const struct wk_page *page, const struct wk_fuzz_results *results)
{
    uint64_t seen = 0;
    WK_EACH (target, &results->targets)
        WK_EACH (note, &(*target)->notes)
            if (wk_page_has_room(page, &seen))
                PUT_LINE(page, "note: %s: %" PRIu64 " time%s for %s on %s, as in: %s",
                         (*note)->kind, (*note)->count, wk_plural((*note)->count),
                         (*target)->walker, (*target)->arch, (*note)->text);
    wk_page_mention_rest(page, seen, "notes");
}

static void write_shapes(const struct wk_page *page, const char *lead, const wk_strings *shapes,
                         const wk_strings *except)
{
    WK_EACH (shape, shapes) {
        if (except && wk_strings_have(except, *shape))
            continue;
        PUT(page, "%s%s", lead, *shape);
        lead = " ";
    }
}

static void write_cause(const struct wk_page *page, struct wk_fuzz_finding *const *findings,
                        size_t count)
{
    const struct wk_fuzz_finding *best = findings[0];
    for (size_t i = 1; i < count; i++)
        if (findings[i]->instructions < best->instructions)
            best = findings[i];
    wk_end_line(page);
    PUT(page, "%s: %s", best->walker, best->symptom);
    write_shapes(page, ", with ", &best->function_shapes, NULL);
    write_shapes(page, "; elsewhere ", &best->shapes, &best->function_shapes);
    fputs("\n  on", page->out);
    for (size_t i = 0; i < count; i++)
        PUT(page, " %s", findings[i]->arch);
    PUT_LINE(page, "; %" PRIu64 " function%s, %" PRIu64 " instructions%s", best->functions,
             wk_plural(best->functions), best->instructions, best->shrunk ? "" : " (not shrunk)");
    if (best->reason)
        PUT_LINE(page, "  %s", best->reason);
    PUT_LINE(page, "  %s", best->replay);
}

/* Returns the number of causes. */
static uint64_t write_causes(const struct wk_page *page, const wk_fuzz_findings *list)
{
    const uint64_t limit = page->style->max_shown;
    uint64_t causes = 0;
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        while (end < list->count && !wk_fuzz_compare_causes(list->items[first], list->items[end]))
            end++;
        if (wk_page_has_room(page, &causes))
            write_cause(page, &list->items[first], end - first);
    }
    if (limit && causes > limit)
        fprintf(page->out, "\n... and %" PRIu64 " more (--max-shown 0 shows all)\n",
                causes - limit);
    return causes;
}

char *wk_fuzz_text(const struct wk_fuzz_results *results, const struct wk_style *style)
{
    struct wk_text_stream stream;
    const struct wk_page page = {wk_text_stream_open(&stream), style};
    write_targets(&page, results);
    const uint64_t causes = write_causes(&page, &results->findings);
    write_causes(&page, &results->incomplete);
    wk_end_line(&page);
    WK_EACH (shortfall, &results->shortfalls)
        PUT_LINE(&page, "incomplete: %s", *shortfall);
    write_notes(&page, results);
    const struct wk_fuzz_target sum = sum_of_targets(results);
    wk_page_caveats(&page, sum.checked, sum.partly_judged, sum.excused);
    const size_t count = results->findings.count;
    if (count)
        PUT(&page, "%zu finding%s of %" PRIu64 " cause%s", count, wk_plural(count), causes,
            wk_plural(causes));
    else
        PUT(&page, "No findings");
    PUT(&page, " in %" PRIu64 " program%s", results->programs, wk_plural(results->programs));
    if (results->has_seed)
        PUT(&page, " from seed %" PRIu64, results->seed);
    PUT_LINE(&page, "%s.",
             results->corrupt ? "; state was corrupted, so only survival was checked" : "");
    return wk_text_stream_close(&stream);
}
