#include "report/baseline.h"

#include "arch/arch.h"
#include "base/names.h"
#include "result/text.h"

#include <search.h>
#include <strings.h>

struct wk_baseline *wk_baseline_create(void)
{
    return WK_NEW(struct wk_baseline);
}

static void destroy_entry(void *block)
{
    struct wk_baseline_entry *entry = block;
    for (size_t i = 0; i < WK_BASELINE_COLUMNS; i++)
        free(entry->columns[i]);
    free(entry);
}

void wk_baseline_destroy(struct wk_baseline *baseline)
{
    if (!baseline)
        return;
    tdestroy(baseline->index, destroy_entry);
    free(baseline->entries.items);
    free(baseline);
}

static char *as_column(const char *text)
{
    if (!text)
        return NULL;
    char *printable = wk_printable(text);
    char *column = wk_resize(NULL, strlen(printable) + 1, 4);
    char *end = column;
    for (const char *at = printable; *at; at++)
        end = *at == '"' ? stpcpy(end, "\\x22") : mempcpy(end, at, 1);
    *end = 0;
    free(printable);
    return column;
}

/* Whether a real program counts as arm or as thumb can change with the link. */
static const char *machine_name(const char *name)
{
    const struct wk_arch *arch = wk_arch_named(name);
    return arch ? wk_arch_in_mode(arch, 0)->target.name : name;
}

static struct wk_baseline_entry *entry_of(const char *const columns[WK_BASELINE_COLUMNS])
{
    struct wk_baseline_entry *entry = WK_NEW(struct wk_baseline_entry);
    for (size_t i = 0; i < WK_BASELINE_COLUMNS; i++)
        entry->columns[i] = as_column(i == WK_BASELINE_ARCH && !columns[WK_BASELINE_SCENARIO]
                                          ? machine_name(columns[i])
                                          : columns[i]);
    return entry;
}

/* Letter case matters only in a symbol. */
static int compare_entries(const void *a, const void *b)
{
    int order = 0;
    for (size_t i = 0; !order && i < WK_BASELINE_COLUMNS; i++) {
        const char *left = ((const struct wk_baseline_entry *)a)->columns[i];
        const char *right = ((const struct wk_baseline_entry *)b)->columns[i];
        order =
            (i == WK_BASELINE_FUNCTION ? strcmp : strcasecmp)(left ? left : "", right ? right : "");
    }
    return order;
}

static struct wk_baseline_entry *find(const struct wk_baseline *baseline,
                                      const char *const columns[WK_BASELINE_COLUMNS])
{
    struct wk_baseline_entry *wanted = entry_of(columns);
    struct wk_baseline_entry **found = tfind(wanted, &baseline->index, compare_entries);
    destroy_entry(wanted);
    return found ? *found : NULL;
}

struct wk_baseline_entry *wk_baseline_add(struct wk_baseline *baseline,
                                          const char *const columns[WK_BASELINE_COLUMNS])
{
    struct wk_baseline_entry *entry = find(baseline, columns);
    if (entry)
        return entry;
    entry = entry_of(columns);
    if (!tsearch(entry, &baseline->index, compare_entries))
        abort();
    return WK_APPEND(&baseline->entries, entry);
}

struct matcher {
    struct wk_baseline *baseline;
    const struct wk_run *run;
    bool adding;
};

static bool mark(struct wk_baseline *baseline, const struct wk_run *run, const char *verdict,
                 const char *function)
{
    struct wk_baseline_entry *entry =
        find(baseline, (const char *[]){run->arch, run->walker, verdict, function, run->scenario});
    if (entry)
        entry->occurs = true;
    return entry;
}

/* In a real program, relinking can turn one kind of wrong walk into another: the walker reads
 * another stray word, or a caller's rule now uses the register that came out wrong. So there an
 * entry for one of these verdicts stands for them all. */
static bool mark_any(struct wk_baseline *baseline, const struct wk_run *run, const char *verdict,
                     const char *function)
{
    const char *const *wrong_walks = &wk_verdict_names[WK_MISSING_FRAME];
    const size_t count = WK_WRONG_REGISTER - WK_MISSING_FRAME + 1;
    if (run->scenario || wk_name_index(wrong_walks, count, verdict) < 0)
        return mark(baseline, run, verdict, function);
    bool listed = false;
    for (size_t i = 0; i < count; i++)
        listed |= mark(baseline, run, wrong_walks[i], function);
    return listed;
}

static void match(const struct matcher *matcher, const char *verdict, const char *function,
                  bool *expected, bool *baselined)
{
    const struct wk_run *run = matcher->run;
    const char *const columns[] = {run->arch, run->walker, verdict, function, run->scenario};
    const bool needs_entry = !*expected || *baselined;
    if (!mark_any(matcher->baseline, run, verdict, function)) {
        if (!matcher->adding || !needs_entry)
            return;
        wk_baseline_add(matcher->baseline, columns)->occurs = true;
    }
    *baselined = needs_entry;
    *expected = true;
}

static void match_all(struct wk_baseline *baseline, struct wk_report *report, bool adding)
{
    WK_EACH (run, &report->runs) {
        struct matcher matcher = {baseline, *run, adding};
        for (size_t i = 0; i < (*run)->finding_count; i++) {
            struct wk_finding *found = (*run)->findings[i];
            match(&matcher, wk_verdict_names[found->verdict], found->function, &found->expected,
                  &found->baselined);
        }
        matcher.adding &= report->limits.fail_on_guard;
        for (size_t i = 0; i < (*run)->guard_finding_count; i++) {
            struct wk_guard_finding *found = (*run)->guard_findings[i];
            match(&matcher, wk_guard_outcome_names[found->outcome], found->function,
                  &found->expected, &found->baselined);
        }
    }
}

/* A finding is gone only if every run that could show it was whole. One shard does not see all the
 * programs that share an entry, so there only a scenario's can be. */
static void find_gone(struct wk_baseline *baseline, struct wk_report *report)
{
    struct wk_baseline *whole = wk_baseline_create();
    struct wk_baseline *partial = wk_baseline_create();
    WK_EACH (each, &report->runs) {
        const struct wk_run *run = *each;
        const bool is_whole = run->status == WK_RUN_COMPLETE && run->checked && !run->sampled &&
                              !run->partly_judged && (run->scenario || report->shard.count == 1);
        wk_baseline_add(is_whole ? whole : partial,
                        (const char *[]){run->arch, run->walker, NULL, NULL, run->scenario});
    }
    wk_strings_clear(&report->gone);
    WK_EACH (each, &baseline->entries) {
        struct wk_baseline_entry *entry = *each;
        const char *const runs[] = {entry->columns[WK_BASELINE_ARCH],
                                    entry->columns[WK_BASELINE_WALKER], NULL, NULL,
                                    entry->columns[WK_BASELINE_SCENARIO]};
        entry->gone = !entry->occurs && find(whole, runs) && !find(partial, runs);
        if (entry->gone)
            WK_APPEND(&report->gone, wk_baseline_line(entry));
    }
    wk_baseline_destroy(whole);
    wk_baseline_destroy(partial);
}

static bool is_ascii(const char *text)
{
    for (; text && *text; text++)
        if ((unsigned char)*text >= 0x80)
            return false;
    return true;
}

static bool has_unexpected_accents(const struct wk_report *report)
{
    WK_EACH (run, &report->runs)
        for (size_t i = 0; i < (*run)->finding_count; i++)
            if (!(*run)->findings[i]->expected &&
                !(is_ascii((*run)->findings[i]->function) && is_ascii((*run)->scenario)))
                return true;
    return false;
}

/* Two spellings of an accented letter look the same on the screen. */
static void hint_at_accents(const struct wk_baseline *baseline, struct wk_report *report)
{
    bool suspect = false;
    WK_EACH (entry, &baseline->entries)
        suspect |= !(*entry)->occurs && !(is_ascii((*entry)->columns[WK_BASELINE_FUNCTION]) &&
                                          is_ascii((*entry)->columns[WK_BASELINE_SCENARIO]));
    if (suspect && has_unexpected_accents(report))
        wk_strings_add_new(
            &report->notes,
            wk_strdup("in a baseline, an accented letter must have the same case and the same "
                      "Unicode form (composed or not) as in the finding"));
}

void wk_baseline_apply(struct wk_baseline *baseline, struct wk_report *report)
{
    if (!baseline->entries.count)
        return;
    match_all(baseline, report, false);
    find_gone(baseline, report);
    hint_at_accents(baseline, report);
}

void wk_baseline_update(struct wk_baseline *baseline, struct wk_report *report)
{
    match_all(baseline, report, true);
}
