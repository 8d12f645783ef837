/* An audit's coverage, by the reasons for what it did not reach, and its suggestions. */
#include "report/page.h"

#include <inttypes.h>
#include <string.h>

struct reason_total {
    const char *reason;
    uint64_t instructions;
    const struct wk_function_coverage *function; /* with the longest stretch */
    const struct wk_unreached *longest;
};

typedef WK_ARRAY(struct reason_total) reason_totals;

static void add_stretch(reason_totals *totals, const struct wk_function_coverage *function,
                        const struct wk_unreached *stretch)
{
    size_t at = 0;
    while (at < totals->count && strcmp(totals->items[at].reason, stretch->reason) != 0)
        at++;
    if (at == totals->count)
        WK_APPEND(totals, (struct reason_total){stretch->reason, 0, function, stretch});
    struct reason_total *total = &totals->items[at];
    total->instructions += stretch->instructions;
    if (stretch->instructions > total->longest->instructions) {
        total->function = function;
        total->longest = stretch;
    }
}

static int by_instructions(const void *left, const void *right)
{
    const struct reason_total *a = left;
    const struct reason_total *b = right;
    return a->instructions != b->instructions ? WK_ORDER(b->instructions, a->instructions)
                                              : strcmp(a->reason, b->reason);
}

void wk_page_unreached(const struct wk_page *page, const struct wk_run *run)
{
    reason_totals totals = {0};
    for (size_t i = 0; i < run->coverage_count; i++)
        for (size_t j = 0; j < run->coverage[i]->stretch_count; j++)
            add_stretch(&totals, run->coverage[i], run->coverage[i]->stretches[j]);
    WK_SORT(&totals, by_instructions);
    WK_EACH (total, &totals) {
        wk_say(page, WK_INK_PLAIN, "  %6" PRIu64 " not reached: %s", total->instructions,
               total->reason);
        wk_say(page, WK_INK_FAINT, ", as at ");
        wk_say_symbol(page, WK_INK_FAINT, total->function->function);
        wk_line(page, WK_INK_FAINT, "+0x%" PRIx64, total->longest->first);
    }
    free(totals.items);
}

static void print_suggestion(const struct wk_page *page, const struct wk_run *run,
                             const struct wk_function_coverage *function)
{
    wk_end_line(page);
    wk_say(page, WK_INK_BOLD, "%s: right directives for ", run->input);
    wk_say_symbol(page, WK_INK_BOLD, function->function);
    wk_line(page, WK_INK_BOLD, ":");
    for (const char *line = function->suggestion; *line;) {
        const size_t length = strcspn(line, "\n");
        wk_line(page, *line == '+' ? WK_INK_PLAIN : WK_INK_GOOD, "  %.*s", (int)length, line);
        line += length + (line[length] != 0);
    }
}

/* They were asked for, so none is left out. The walkers of one file all have the same. */
void wk_page_suggestions(const struct wk_page *page, const struct wk_report *report)
{
    const struct wk_run *last = NULL;
    WK_EACH (run, &report->runs) {
        if (!(*run)->coverage_count || (last && strcmp(last->input, (*run)->input) == 0))
            continue;
        last = *run;
        for (size_t i = 0; i < last->coverage_count; i++)
            if (last->coverage[i]->suggestion)
                print_suggestion(page, last, last->coverage[i]);
    }
}
