#include "report/sum.h"

#include "report/sum_coverage.h"
#include "result/findings.h"

/* Moves the items of one of a run's arrays to the end of another run's. */
#define MOVE_ITEMS(sum, part, items, count)                                                        \
    do {                                                                                           \
        (sum)->items = wk_resize((sum)->items, (sum)->count + (part)->count + 1, sizeof(void *));  \
        for (size_t i_ = 0; i_ < (part)->count; i_++)                                              \
            (sum)->items[(sum)->count++] = (part)->items[i_];                                      \
        (part)->count = 0;                                                                         \
    } while (0)

static bool lists_wrong(const struct wk_finding *finding, const char *wrong)
{
    return wk_strings_have(&(wk_strings){finding->wrong, finding->wrong_count, 0}, wrong);
}

/* The example that is kept is one that no baseline has accepted, if there is one. */
static void join(struct wk_finding *sum, struct wk_finding *part)
{
    if (sum->expected && !part->expected)
        wk_swap_findings(sum, part);
    wk_add_finding(sum, part);
    for (size_t i = 0; i < part->wrong_count; i++)
        if (!lists_wrong(sum, part->wrong[i]))
            wk_add_wrong(sum, wk_strdup(part->wrong[i]));
}

static int by_instruction(const void *left, const void *right)
{
    const struct wk_listed_instruction *a = *(struct wk_listed_instruction *const *)left;
    const struct wk_listed_instruction *b = *(struct wk_listed_instruction *const *)right;
    return WK_COMPARE_FUNCTIONS(a, b) ?: WK_ORDER(a->offset, b->offset);
}

static void add_listing(struct wk_run *sum, struct wk_run *part)
{
    /* They count in a run that the sum's `replay` does not repeat. */
    for (size_t i = 0; i < part->listing_count; i++)
        part->listing[i]->step = 0;
    MOVE_ITEMS(sum, part, listing, listing_count);
    qsort(sum->listing, sum->listing_count, sizeof *sum->listing, by_instruction);
    size_t kept = 0;
    for (size_t i = 0; i < sum->listing_count; i++) {
        struct wk_listed_instruction *line = sum->listing[i];
        if (!kept || by_instruction(&sum->listing[kept - 1], &line)) {
            sum->listing[kept++] = line;
            continue;
        }
        for (size_t verdict = 0; verdict < WK_VERDICT_COUNT; verdict++)
            sum->listing[kept - 1]->verdicts[verdict] += line->verdicts[verdict];
        wk_record_destroy(&wk_listing_record, line);
    }
    sum->listing_count = kept;
}

static void add_outcome(struct wk_run *sum, const struct wk_run *part)
{
    if (part->status == WK_RUN_INCOMPLETE ? sum->status != WK_RUN_INCOMPLETE
                                          : sum->status == WK_RUN_NOT_APPLICABLE) {
        sum->status = part->status;
        free(sum->reason);
        sum->reason = wk_strdup(part->reason);
    }
    sum->steps += part->steps;
    sum->checked += part->checked;
    sum->partly_judged += part->partly_judged;
    sum->excused += part->excused;
    for (size_t i = 0; i < WK_VERDICT_COUNT; i++)
        sum->verdicts[i] += part->verdicts[i];
    for (size_t i = 0; i < WK_GUARD_OUTCOME_COUNT; i++)
        sum->guard[i] += part->guard[i];
    sum->has_guard |= part->has_guard;
    sum->sampled |= part->sampled;
    sum->guest_exited |= part->guest_exited;
    if (!sum->guest_status)
        sum->guest_status = part->guest_status;
}

/* A step belongs to the run that it came from, so each finding takes that run's arguments along. */
static void add_run(struct wk_run *sum, struct wk_run *part)
{
    add_outcome(sum, part);
    for (size_t i = 0; i < part->finding_count; i++)
        if (!part->findings[i]->replay)
            part->findings[i]->replay = wk_strdup(part->replay);
    MOVE_ITEMS(sum, part, findings, finding_count);
    wk_join_findings(sum, true, join);
    MOVE_ITEMS(sum, part, declines, decline_count);
    MOVE_ITEMS(sum, part, notes, note_count);
    MOVE_ITEMS(sum, part, unmatched, unmatched_count);
    MOVE_ITEMS(sum, part, coverage, coverage_count);
    wk_join_coverage(sum);
    add_listing(sum, part);
}

static bool has_binary(const struct wk_report *report, const char *binary)
{
    WK_EACH (run, &report->runs)
        if (wk_compare_texts((*run)->binary, binary) == 0)
            return true;
    return false;
}

static bool can_add(const struct wk_report *sum, const struct wk_report *part,
                    struct wk_error *error)
{
    WK_EACH (each, &part->runs) {
        const struct wk_run *run = *each;
        if (run->scenario)
            return wk_fail(error, "%s is a scenario, and only a real program's runs add up",
                           run->input);
        if (!run->binary)
            return wk_fail(error, "it is too old to say which build of %s ran", run->input);
        if (!has_binary(sum, run->binary))
            return wk_fail(error, "its %s is no file that the first report ran, or another build",
                           run->input);
    }
    return true;
}

/* A guard's finding has no arguments of its own to replay it with, so a run that has any stays
 * apart. */
static struct wk_run *counterpart(const struct wk_report *sum, const struct wk_run *part)
{
    WK_EACH (run, &sum->runs)
        if (!part->guard_finding_count && wk_compare_texts((*run)->binary, part->binary) == 0 &&
            strcmp((*run)->walker, part->walker) == 0)
            return *run;
    return NULL;
}

static void add_strings(wk_strings *sum, const wk_strings *part)
{
    WK_EACH (text, part)
        wk_strings_add_new(sum, wk_strdup(*text));
}

bool wk_report_add(struct wk_report *sum, struct wk_report *part, struct wk_error *error)
{
    if (!can_add(sum, part, error))
        return false;
    WK_EACH (run, &part->runs) {
        struct wk_run *known = counterpart(sum, *run);
        if (known) {
            add_run(known, *run);
            continue;
        }
        (*run)->order = sum->runs.count;
        WK_APPEND(&sum->runs, *run);
        *run = NULL;
    }
    sum->limits.fail_on_guard |= part->limits.fail_on_guard;
    sum->limits.max_declined = WK_MIN(sum->limits.max_declined, part->limits.max_declined);
    sum->limits.min_coverage = WK_MAX(sum->limits.min_coverage, part->limits.min_coverage);
    add_strings(&sum->named_walkers, &part->named_walkers);
    add_strings(&sum->notes, &part->notes);
    /* What is gone from one run may occur in another. */
    wk_strings gone = {0};
    WK_EACH (entry, &sum->gone)
        if (wk_strings_have(&part->gone, *entry))
            WK_APPEND(&gone, wk_strdup(*entry));
    wk_strings_clear(&sum->gone);
    sum->gone = gone;
    return true;
}
