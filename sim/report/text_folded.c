/* Findings outside the user's own code, as a line for each module. */
#include "report/page.h"
#include "result/findings.h"

#include <inttypes.h>

#define MAX_NAMED 3

struct fold {
    const struct wk_run *run;
    const struct wk_finding *named[MAX_NAMED]; /* the first of different functions */
    size_t named_count;
    bool has_others;
    uint64_t count;
};

typedef WK_ARRAY(struct fold) fold_list;

bool wk_page_folds(const struct wk_page *page, const struct wk_finding *finding)
{
    return finding->origin != WK_OWN_CODE && !finding->expected && page->style->max_shown &&
           !page->style->unfolds;
}

/* `first` is the index of the run's first fold. */
static struct fold *fold_for(fold_list *folds, size_t first, const struct wk_run *run,
                             const struct wk_finding *finding)
{
    for (size_t i = first; i < folds->count; i++)
        if (folds->items[i].named[0]->origin == finding->origin &&
            wk_compare_texts(folds->items[i].named[0]->module, finding->module) == 0)
            return &folds->items[i];
    WK_APPEND(folds, (struct fold){.run = run, .named = {finding}, .named_count = 1});
    return &folds->items[folds->count - 1];
}

static void add_to_fold(struct fold *fold, const struct wk_finding *finding)
{
    fold->count++;
    for (size_t i = 0; i < fold->named_count; i++)
        if (strcmp(fold->named[i]->function, finding->function) == 0)
            return;
    if (fold->named_count < MAX_NAMED)
        fold->named[fold->named_count++] = finding;
    else
        fold->has_others = true;
}

static void print_fold(const struct wk_page *page, const struct fold *fold)
{
    const struct wk_finding *first = fold->named[0];
    wk_say(page, WK_INK_BOLD, "%s: ", fold->run->input);
    wk_say(page, WK_INK_BAD, "%" PRIu64 " finding%s", fold->count, wk_plural(fold->count));
    if (first->origin == WK_SYSTEM_CODE)
        wk_say(page, WK_INK_PLAIN, " in %s",
               first->module ? first->module : "the static C library");
    else
        wk_say(page, WK_INK_PLAIN, " in the toolchain's stubs%s%s", first->module ? " of " : "",
               first->module ? first->module : "");
    wk_say(page, WK_INK_PLAIN, " (%s on %s)", fold->run->walker, fold->run->arch);
    for (size_t i = 0; i < fold->named_count; i++) {
        wk_say(page, WK_INK_PLAIN, i ? ", " : ": ");
        wk_say_symbol(page, WK_INK_PLAIN, fold->named[i]->function);
    }
    wk_line(page, WK_INK_PLAIN, "%s", fold->has_others ? ", ..." : "");
}

void wk_page_folded(const struct wk_page *page, const struct wk_report *report)
{
    fold_list folds = {0};
    WK_EACH (run, &report->runs) {
        const size_t first = folds.count;
        for (size_t i = 0; i < (*run)->finding_count; i++)
            if (wk_page_folds(page, (*run)->findings[i]))
                add_to_fold(fold_for(&folds, first, *run, (*run)->findings[i]),
                            (*run)->findings[i]);
    }
    if (!folds.count)
        return;
    wk_end_line(page);
    uint64_t seen = 0;
    WK_EACH (fold, &folds)
        if (wk_page_has_room(page, &seen))
            print_fold(page, fold);
    wk_page_mention_rest(page, seen, "modules with findings");
    wk_line(page, WK_INK_PLAIN,
            "That is not your own code: --own-code leaves it out, and --max-shown 0 shows it.");
    free(folds.items);
}
