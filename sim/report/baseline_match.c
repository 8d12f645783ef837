/* Which findings a baseline's entries accept, and which entries no longer occur. */
#include "base/names.h"
#include "report/baseline.h"
#include "result/findings.h"

#include <inttypes.h>

struct matcher {
    struct wk_baseline *baseline;
    const struct wk_run *run;
    bool adding;
};

/* Whether the entry has room for the finding's function, among those of this run. */
static bool claim(const struct matcher *matcher, struct wk_baseline_entry *entry,
                  const struct wk_finding *finding)
{
    entry->occurs = true;
    if (!finding)
        return true;
    if (entry->claimed_in != matcher->run)
        entry->claimants.count = 0;
    entry->claimed_in = matcher->run;
    WK_EACH (claimant, &entry->claimants)
        if (WK_COMPARE_FUNCTIONS(*claimant, finding) == 0)
            return true;
    if (entry->claimants.count == entry->functions)
        return false;
    WK_APPEND(&entry->claimants, finding);
    return true;
}

/* Not every linker tells a function's file, so files differ only if both are known. */
static bool claim_in_any_file(const struct matcher *matcher, const struct wk_baseline_key *key,
                              const struct wk_finding *finding)
{
    struct wk_baseline_entry *entry = wk_baseline_find(matcher->baseline, key);
    if (entry && claim(matcher, entry, finding))
        return true;
    for (entry = wk_baseline_find_in_any_file(matcher->baseline, key); entry;
         entry = entry->sibling)
        if ((!entry->columns[WK_BASELINE_FILE] || !key->columns[WK_BASELINE_FILE]) &&
            claim(matcher, entry, finding))
            return true;
    return false;
}

/* In a real program, relinking can turn one kind of wrong walk into another: the walker reads
 * another stray word, or a caller's rule now uses the register that came out wrong. So there an
 * entry for a verdict from the first fault to `last_alike` stands for them all. With no `finding`,
 * an entry serves any number of functions. */
static bool accepts(const struct matcher *matcher, struct wk_baseline_key key,
                    enum wk_verdict last_alike, const struct wk_finding *finding)
{
    const char *const *alike = &wk_verdict_names[WK_MISSING_FRAME];
    const size_t count = last_alike - WK_MISSING_FRAME + 1;
    if (matcher->run->scenario || wk_name_index(alike, count, key.columns[WK_BASELINE_VERDICT]) < 0)
        return claim_in_any_file(matcher, &key, finding);
    bool accepted = false;
    for (size_t i = 0; i < count && !(accepted && finding); i++) {
        key.columns[WK_BASELINE_VERDICT] = alike[i];
        accepted |= claim_in_any_file(matcher, &key, finding);
    }
    return accepted;
}

static void add_entry(const struct matcher *matcher, const struct wk_baseline_key *key,
                      const struct wk_finding *finding)
{
    struct wk_baseline_entry *entry = wk_baseline_add(matcher->baseline, key);
    while (!claim(matcher, entry, finding))
        entry->functions++;
}

static struct wk_baseline_key key_of(const struct wk_run *run, uint32_t version,
                                     const char *verdict, const char *function)
{
    return (struct wk_baseline_key){version,
                                    {run->arch, run->walker, verdict, function, run->scenario}};
}

/* Version 1 knew neither debug files nor unwind entries, and had a finding for each verdict. */
static bool first_version_lists(const struct matcher *matcher, const struct wk_finding *finding)
{
    const char *const names[] = {finding->function, finding->bare_name};
    bool lists_all = true;
    for (enum wk_verdict verdict = 0; verdict < WK_VERDICT_COUNT; verdict++) {
        if (!wk_has_verdict(finding, verdict))
            continue;
        bool listed = false;
        for (size_t i = 0; i < WK_COUNT(names) && names[i]; i++)
            listed |= accepts(matcher, key_of(matcher->run, 1, wk_verdict_names[verdict], names[i]),
                              WK_WRONG_REGISTER, NULL);
        lists_all &= listed;
    }
    return lists_all;
}

/* The name of stripped code has an address or the file's name in it, and neither lasts. */
static const char *lasting_name(const struct wk_run *run, const struct wk_finding *finding)
{
    const char *name = finding->function;
    const char *file = finding->module ? finding->module : basename(run->input);
    if (name[0] != '[' || strncmp(name + 1, file, strlen(file)) != 0)
        return name;
    const char after = name[1 + strlen(file)];
    if (after == '+')
        return finding->entry_size ? "[entry]" : "[gap]";
    return after == ']' ? "[no-table]" : name;
}

/* "libz.so", whatever version follows. The caller frees it. */
static char *lasting_module(const char *module)
{
    const char *suffix = module ? strstr(module, ".so.") : NULL;
    return suffix ? wk_format("%.*s.so", (int)(suffix - module), module) : wk_strdup(module);
}

/* A finding needs an entry for each thing that is wrong. */
static bool lists(const struct matcher *matcher, const struct wk_finding *finding)
{
    const struct wk_run *run = matcher->run;
    struct wk_baseline_key key = key_of(
        run, WK_BASELINE_VERSION, wk_verdict_names[finding->verdict], lasting_name(run, finding));
    char *module = lasting_module(finding->module);
    char *size = finding->entry_size ? wk_format("%" PRIu64, finding->entry_size) : NULL;
    key.columns[WK_BASELINE_MODULE] = module;
    key.columns[WK_BASELINE_FILE] = finding->file;
    key.columns[WK_BASELINE_SIZE] = size;
    if (finding->origin != WK_OWN_CODE)
        key.columns[WK_BASELINE_ORIGIN] =
            finding->origin == WK_SYSTEM_CODE ? "system" : "toolchain";
    bool lists_all = true;
    for (size_t i = 0; i < WK_MAX(finding->wrong_count, 1U); i++) {
        key.columns[WK_BASELINE_WRONG] = finding->wrong_count ? finding->wrong[i] : NULL;
        if (accepts(matcher, key, wk_blames_a_rule(finding) ? WK_WILD_READ : WK_WRONG_REGISTER,
                    finding))
            continue;
        if (matcher->adding)
            add_entry(matcher, &key, finding);
        else
            lists_all = false;
    }
    free(module);
    free(size);
    return lists_all;
}

static bool lists_guard_finding(const struct matcher *matcher,
                                const struct wk_guard_finding *finding)
{
    struct wk_baseline_key key =
        key_of(matcher->run, WK_BASELINE_VERSION, wk_guard_outcome_names[finding->outcome],
               finding->function);
    if (matcher->adding)
        wk_baseline_add(matcher->baseline, &key);
    const bool listed = accepts(matcher, key, WK_WRONG_REGISTER, NULL);
    key.version = 1;
    return accepts(matcher, key, WK_WRONG_REGISTER, NULL) || listed;
}

static void match_run(struct wk_baseline *baseline, const struct wk_run *run, bool adding,
                      bool adding_guards)
{
    for (size_t i = 0; i < run->finding_count; i++) {
        struct wk_finding *found = run->findings[i];
        const bool needs_entry = !found->expected || found->baselined;
        const struct matcher matcher = {baseline, run, adding && needs_entry};
        const bool is_old = first_version_lists(&matcher, found);
        if ((lists(&matcher, found) || is_old) && needs_entry)
            found->expected = found->baselined = true;
    }
    for (size_t i = 0; i < run->guard_finding_count; i++) {
        struct wk_guard_finding *found = run->guard_findings[i];
        const bool needs_entry = !found->expected || found->baselined;
        const struct matcher matcher = {baseline, run, adding_guards && needs_entry};
        if (lists_guard_finding(&matcher, found) && needs_entry)
            found->expected = found->baselined = true;
    }
}

static void match_all(struct wk_baseline *baseline, struct wk_report *report, bool adding)
{
    WK_EACH (entry, &baseline->entries)
        (*entry)->claimed_in = NULL;
    WK_EACH (run, &report->runs)
        match_run(baseline, *run, adding, adding && report->limits.fail_on_guard);
}

/* Each option that left something out has a note that starts with its name. */
static bool left_out_own_code(const struct wk_run *run)
{
    static const char spares_it[] = "--own-code ";
    for (size_t i = 0; i < run->note_count; i++)
        if (strcmp(run->notes[i]->kind, "left-out") == 0 &&
            strncmp(run->notes[i]->text, spares_it, strlen(spares_it)) != 0)
            return true;
    return false;
}

/* Version 1 does not say. */
static bool is_in_own_code(const struct wk_baseline_entry *entry)
{
    return entry->version > 1 && !entry->columns[WK_BASELINE_ORIGIN];
}

/* A finding is gone only if every run that could show it was whole. One shard does not see all the
 * programs that share an entry, so there only a scenario's can be. */
static void find_gone(struct wk_baseline *baseline, struct wk_report *report)
{
    struct wk_baseline *whole = wk_baseline_create();
    struct wk_baseline *partial = wk_baseline_create();
    struct wk_baseline *narrowed = wk_baseline_create();
    WK_EACH (each, &report->runs) {
        const struct wk_run *run = *each;
        const bool is_whole = run->status == WK_RUN_COMPLETE && run->checked && !run->sampled &&
                              !run->partly_judged && !left_out_own_code(run) &&
                              !wk_run_has_note(run, WK_NOTE_SURVIVAL) &&
                              (run->scenario || report->shard.count == 1);
        const struct wk_baseline_key key = key_of(run, 0, NULL, NULL);
        wk_baseline_add(is_whole ? whole : partial, &key);
        if (wk_run_has_note(run, "left-out"))
            wk_baseline_add(narrowed, &key);
    }
    wk_strings_clear(&report->gone);
    WK_EACH (each, &baseline->entries) {
        struct wk_baseline_entry *entry = *each;
        const struct wk_baseline_key runs = {0,
                                             {entry->columns[WK_BASELINE_ARCH],
                                              entry->columns[WK_BASELINE_WALKER], NULL, NULL,
                                              entry->columns[WK_BASELINE_SCENARIO]}};
        const bool is_gone = !entry->occurs && wk_baseline_find(whole, &runs) &&
                             !wk_baseline_find(partial, &runs) &&
                             (is_in_own_code(entry) || !wk_baseline_find(narrowed, &runs));
        entry->is_obsolete = is_gone || (entry->occurs && entry->version < WK_BASELINE_VERSION);
        if (is_gone)
            WK_APPEND(&report->gone, wk_baseline_line(entry));
    }
    wk_baseline_destroy(whole);
    wk_baseline_destroy(partial);
    wk_baseline_destroy(narrowed);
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
