/* --ignore: kinds of finding that are only counted. */
#include "base/names.h"
#include "library/check.h"
#include "result/findings.h"
#include "tables/formats.h"

static const char *const causes[] = {WK_NO_ENTRY, "table", "walker", "program"};

bool wk_is_kind_of_finding(const char *kind, struct wk_error *error)
{
    if (wk_name_index(causes, WK_COUNT(causes), kind) >= 0 ||
        wk_table_format_index(kind) > WK_DWARF_FORMAT ||
        wk_name_index(wk_verdict_names, WK_VERDICT_COUNT, kind) > WK_DECLINED)
        return true;
    wk_fail(error, "'%s' is not one of:", kind);
    for (size_t i = 0; i < WK_COUNT(causes); i++)
        wk_fail(error, "%s %s", error->message, causes[i]);
    for (size_t i = WK_DWARF_FORMAT + 1; i < WK_TABLE_FORMATS; i++)
        wk_fail(error, "%s %s", error->message, wk_table_formats[i]->name);
    for (size_t i = WK_MISSING_FRAME; i < WK_VERDICT_COUNT; i++)
        wk_fail(error, "%s %s", error->message, wk_verdict_names[i]);
    return false;
}

static bool lists(const wk_words *kinds, const char *kind)
{
    return kind && wk_name_index(kinds->items, kinds->count, kind) >= 0;
}

/* A finding of several verdicts goes only if all of them do. */
static bool is_ignored(const wk_words *kinds, const struct wk_finding *finding)
{
    if (finding->expected)
        return false;
    if (lists(kinds, finding->at_fault) ||
        (finding->wrong_count && lists(kinds, finding->wrong[0])))
        return true;
    for (enum wk_verdict verdict = 0; verdict < WK_VERDICT_COUNT; verdict++)
        if (wk_has_verdict(finding, verdict) && !lists(kinds, wk_verdict_names[verdict]))
            return false;
    return true;
}

void wk_leave_out_ignored(const struct wk_options *options, struct wk_run *run)
{
    size_t kept = 0;
    for (size_t i = 0; i < run->finding_count; i++) {
        if (is_ignored(&options->ignored, run->findings[i]))
            wk_record_destroy(&wk_finding_record, run->findings[i]);
        else
            run->findings[kept++] = run->findings[i];
    }
    const size_t count = run->finding_count - kept;
    run->finding_count = kept;
    if (!count)
        return;
    char *text = wk_format("--ignore left out %zu finding%s of %s", count, count == 1 ? "" : "s",
                           run->walker);
    wk_run_add_note(run, &(struct wk_note){.kind = (char *)"left-out", .text = text, .count = 1});
    free(text);
}
