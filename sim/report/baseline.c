#include "report/baseline.h"

#include "arch/arch.h"
#include "base/names.h"
#include "result/text.h"

#include <ctype.h>
#include <strings.h>

struct wk_baseline *wk_baseline_create(void)
{
    return WK_NEW(struct wk_baseline);
}

static void release_columns(struct wk_baseline_entry *entry)
{
    for (size_t i = 0; i < WK_BASELINE_COLUMNS; i++)
        free(entry->columns[i]);
}

void wk_baseline_destroy(struct wk_baseline *baseline)
{
    if (!baseline)
        return;
    WK_EACH (entry, &baseline->entries) {
        release_columns(*entry);
        free(*entry);
    }
    free(baseline->entries.items);
    wk_map_clear(&baseline->index, NULL);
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

static struct wk_baseline_entry entry_of(const char *const columns[WK_BASELINE_COLUMNS])
{
    struct wk_baseline_entry entry = {0};
    for (size_t i = 0; i < WK_BASELINE_COLUMNS; i++)
        entry.columns[i] = as_column(i == WK_BASELINE_ARCH && !columns[WK_BASELINE_SCENARIO]
                                         ? machine_name(columns[i])
                                         : columns[i]);
    return entry;
}

static uint64_t hash_column(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = wk_hash(hash, (uint64_t)tolower((unsigned char)*text));
    return wk_hash(hash, 0);
}

/* Of the runs that can show the entry. */
static uint64_t hash_runs(const struct wk_baseline_entry *entry)
{
    const uint64_t hash = hash_column(0, entry->columns[WK_BASELINE_ARCH]);
    return hash_column(hash_column(hash, entry->columns[WK_BASELINE_WALKER]),
                       entry->columns[WK_BASELINE_SCENARIO]);
}

static uint64_t hash_entry(const struct wk_baseline_entry *entry)
{
    return wk_hash_text(hash_column(hash_runs(entry), entry->columns[WK_BASELINE_VERDICT]),
                        entry->columns[WK_BASELINE_FUNCTION]);
}

/* Letter case matters only in a symbol. */
static bool are_equal(const struct wk_baseline_entry *a, const struct wk_baseline_entry *b)
{
    for (size_t i = 0; i < WK_BASELINE_COLUMNS; i++) {
        const char *left = a->columns[i] ? a->columns[i] : "";
        const char *right = b->columns[i] ? b->columns[i] : "";
        if ((i == WK_BASELINE_FUNCTION ? strcmp(left, right) : strcasecmp(left, right)) != 0)
            return false;
    }
    return true;
}

static struct wk_baseline_entry *find(const struct wk_baseline *baseline,
                                      const char *const columns[WK_BASELINE_COLUMNS])
{
    struct wk_baseline_entry wanted = entry_of(columns);
    struct wk_baseline_entry *entry = wk_map_get(&baseline->index, hash_entry(&wanted));
    while (entry && !are_equal(entry, &wanted))
        entry = entry->same_hash;
    release_columns(&wanted);
    return entry;
}

struct wk_baseline_entry *wk_baseline_add(struct wk_baseline *baseline,
                                          const char *const columns[WK_BASELINE_COLUMNS])
{
    struct wk_baseline_entry *entry = find(baseline, columns);
    if (entry)
        return entry;
    entry = WK_NEW(struct wk_baseline_entry);
    *entry = entry_of(columns);
    entry->same_hash = wk_map_put(&baseline->index, hash_entry(entry), entry);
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

/* Which way a walk goes astray in a real program depends on the link: on the stray word that it
 * reads, and on whether a caller's rules use the sp or the saved register that came out wrong.
 * There, an entry for one wrong walk stands for them all. */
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
    struct wk_map whole = {0};
    struct wk_map partial = {0};
    WK_EACH (each, &report->runs) {
        struct wk_run *run = *each;
        struct wk_baseline_entry key =
            entry_of((const char *[]){run->arch, run->walker, NULL, NULL, run->scenario});
        const bool is_whole = run->status == WK_RUN_COMPLETE && run->checked && !run->sampled &&
                              (run->scenario || report->shard.count == 1);
        wk_map_put(is_whole ? &whole : &partial, hash_runs(&key), run);
        release_columns(&key);
    }
    wk_strings_clear(&report->gone);
    WK_EACH (each, &baseline->entries) {
        struct wk_baseline_entry *entry = *each;
        entry->gone = !entry->occurs && wk_map_get(&whole, hash_runs(entry)) &&
                      !wk_map_get(&partial, hash_runs(entry));
        if (entry->gone)
            WK_APPEND(&report->gone, wk_baseline_line(entry));
    }
    wk_map_clear(&whole, NULL);
    wk_map_clear(&partial, NULL);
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
