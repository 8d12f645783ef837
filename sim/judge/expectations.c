#include "judge/expectations.h"

#include <string.h>
#include <strings.h>

static bool covers(const struct wk_expectation *line, const char *function, enum wk_phase phase)
{
    return (!line->function || strcmp(line->function, function) == 0) &&
           (line->phase == WK_PHASE_UNKNOWN || line->phase == phase);
}

static bool names_fault(const struct wk_expectation *line, enum wk_verdict verdict)
{
    return line->kind == WK_EXPECT_ANY_FAULT ||
           (line->kind == WK_EXPECT_VERDICT && line->verdict == verdict);
}

static bool names_outcome(const struct wk_expectation *line, enum wk_guard_outcome outcome,
                          const char *cause)
{
    return line->kind == WK_EXPECT_GUARD && line->outcome == outcome &&
           (!line->cause || (cause && strcasecmp(line->cause, cause) == 0));
}

void wk_mark_expected(const struct wk_notes *notes, const char *walker, struct wk_run *run)
{
    WK_EACH (line, &notes->expectations) {
        if (strcasecmp(line->walker, walker) != 0)
            continue;
        for (size_t i = 0; i < run->finding_count; i++) {
            struct wk_finding *found = run->findings[i];
            /* Another walker's faults in general are no licence to die. */
            if (line->kind == WK_EXPECT_ANY_FAULT && found->verdict >= WK_WILD_READ &&
                strcasecmp(walker, run->walker) != 0)
                continue;
            found->expected |=
                names_fault(line, found->verdict) && covers(line, found->function, found->phase);
        }
        for (size_t i = 0; i < run->guard_finding_count; i++) {
            struct wk_guard_finding *found = run->guard_findings[i];
            found->expected |= names_outcome(line, found->outcome, found->cause) &&
                               covers(line, found->function, found->phase);
        }
    }
}

static bool occurs_at(const struct wk_expectation *line, const struct wk_tally *tally)
{
    for (enum wk_verdict verdict = WK_MISSING_FRAME; verdict < WK_VERDICT_COUNT; verdict++)
        if (tally->blamed[verdict] && names_fault(line, verdict))
            return true;
    WK_EACH (event, &tally->guard)
        if (names_outcome(line, event->outcome, event->cause))
            return true;
    return line->kind == WK_EXPECT_VERDICT && line->verdict == WK_DECLINED &&
           tally->here[WK_DECLINED];
}

/* A line about every instruction also needs one exact walk: a pass must have checked something. */
static bool holds(const struct wk_expectation *line, const struct wk_sorted_sites *sorted,
                  const struct wk_ledger *ledger)
{
    const bool always = line->kind == WK_EXPECT_NO_FAULT ||
                        (line->kind == WK_EXPECT_VERDICT && line->verdict == WK_EXACT);
    bool seen = false;
    for (size_t i = 0; i < sorted->site_count; i++) {
        const struct wk_site *site = sorted->sites[i];
        const struct wk_tally *tally = wk_ledger_tally(ledger, site);
        uint64_t verdicts[WK_VERDICT_COUNT];
        if (!covers(line, site->place.function, site->phase))
            continue;
        wk_ledger_verdicts_at(ledger, site, verdicts);
        const uint64_t tolerated = line->kind == WK_EXPECT_NO_FAULT ? verdicts[WK_DECLINED] : 0;
        if (always && verdicts[WK_EXACT] + tolerated != site->usage.checks)
            return false;
        seen |= always ? verdicts[WK_EXACT] > 0 : tally && occurs_at(line, tally);
    }
    return seen;
}

void wk_list_unmet(const struct wk_notes *notes, const struct wk_sorted_sites *sorted,
                   const struct wk_ledger *ledger, struct wk_run *run)
{
    run->unmet = wk_zalloc(notes->expectations.count, sizeof *run->unmet);
    WK_EACH (line, &notes->expectations)
        if (line->required && strcasecmp(line->walker, run->walker) == 0 &&
            !holds(line, sorted, ledger))
            run->unmet[run->unmet_count++] = wk_strdup(line->origin);
}
