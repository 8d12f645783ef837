#include "judge/ledger.h"

#include <string.h>

enum {
    /* A walker may put an address in each reason. */
    MAX_REASONS = 32,
    /* In frames checked. A shorter run would not win back the time that a table of repeats takes
     * to make. */
    LONG_RUN = 80000,
};

static void forget_faults(struct wk_tally *tally)
{
    for (size_t verdict = WK_MISSING_FRAME; verdict < WK_VERDICT_COUNT; verdict++) {
        if (tally->blamed[verdict])
            free(tally->blamed[verdict]->evidence);
        free(tally->blamed[verdict]);
        tally->blamed[verdict] = NULL;
    }
    tally->guard.count = 0;
}

void wk_ledger_clear(struct wk_ledger *ledger)
{
    WK_EACH (tally, &ledger->tallies) {
        if (*tally) {
            forget_faults(*tally);
            free((*tally)->guard.items);
            free(*tally);
        }
    }
    WK_EACH (decline, &ledger->declines)
        free(decline->reason);
    free(ledger->tallies.items);
    free(ledger->declines.items);
    for (size_t i = 0; ledger->repeats && i < WK_REPEAT_SLOTS; i++)
        free(ledger->repeats[i]);
    free(ledger->repeats);
}

void wk_ledger_withdraw_faults(struct wk_ledger *ledger)
{
    WK_EACH (tally, &ledger->tallies)
        if (*tally)
            forget_faults(*tally);
    for (size_t verdict = WK_MISSING_FRAME; verdict < WK_VERDICT_COUNT; verdict++) {
        ledger->checked -= ledger->verdicts[verdict];
        ledger->verdicts[verdict] = 0;
    }
    memset(ledger->guard, 0, sizeof ledger->guard);
}

static struct wk_tally *open_tally(struct wk_ledger *ledger, const struct wk_site *site)
{
    while (ledger->tallies.count <= site->index)
        WK_APPEND(&ledger->tallies, NULL);
    struct wk_tally **tally = &ledger->tallies.items[site->index];
    if (!*tally)
        *tally = WK_NEW(struct wk_tally);
    return *tally;
}

void wk_ledger_add_fault(struct wk_ledger *ledger, const struct wk_fault *fault)
{
    const enum wk_verdict verdict = fault->diagnosis.verdict;
    ledger->verdicts[verdict] += fault->count;
    open_tally(ledger, fault->at)->here[verdict] += fault->count;
    struct wk_fault **known = &open_tally(ledger, fault->diagnosis.blames[0].site)->blamed[verdict];
    if (!*known) {
        *known = wk_copy(fault, sizeof *fault);
        return;
    }
    /* A held fault can be settled after later ones. */
    const uint64_t count = (*known)->count + fault->count;
    if (fault->step < (*known)->step) {
        free((*known)->evidence);
        **known = *fault;
    } else {
        free(fault->evidence);
    }
    (*known)->count = count;
}

void wk_ledger_expect_repeats(struct wk_ledger *ledger, const struct wk_fault *fault,
                              const struct wk_recorded_walk *walk, uint64_t epoch)
{
    const enum wk_verdict verdict = fault->diagnosis.verdict;
    if (!walk->only_pcs || ledger->checked * (walk->true_depth + 1) < LONG_RUN)
        return;
    if (!ledger->repeats)
        ledger->repeats = wk_zalloc(WK_REPEAT_SLOTS, sizeof *ledger->repeats);
    struct wk_repeat **slot = wk_repeat_slot(ledger->repeats, walk->path_hash);
    if (*slot && (*slot)->epoch == epoch)
        return;
    const size_t pcs_size = walk->count * sizeof walk->pcs[0];
    if (!*slot || (*slot)->count != walk->count)
        *slot = wk_resize(*slot, 1, sizeof **slot + pcs_size);
    struct wk_repeat *repeat = *slot;
    fault->at->usage.has_repeats = true;
    repeat->path_hash = walk->path_hash;
    repeat->excused = &ledger->excused;
    repeat->counters[0] = &ledger->verdicts[verdict];
    repeat->counters[1] = &wk_ledger_tally(ledger, fault->at)->here[verdict];
    repeat->counters[2] =
        &wk_ledger_tally(ledger, fault->diagnosis.blames[0].site)->blamed[verdict]->count;
    repeat->epoch = epoch - 1;
    repeat->count = walk->count;
    repeat->starts_right = walk->starts_right;
    memcpy(repeat->pcs, walk->pcs, pcs_size);
}

void wk_ledger_add_decline(struct wk_ledger *ledger, const struct wk_site *at, const char *reason)
{
    ledger->verdicts[WK_DECLINED]++;
    open_tally(ledger, at)->here[WK_DECLINED]++;
    if (!reason)
        reason = "no reason given";
    for (size_t i = 0; i < ledger->declines.count; i++) {
        if (i == MAX_REASONS || strcmp(ledger->declines.items[i].reason, reason) == 0) {
            ledger->declines.items[i].count++;
            return;
        }
    }
    char *kept = wk_strdup(ledger->declines.count == MAX_REASONS ? "other reasons" : reason);
    WK_APPEND(&ledger->declines, (struct wk_decline){kept, 1});
}

void wk_ledger_withdraw_decline(struct wk_ledger *ledger, const struct wk_site *at,
                                const char *reason)
{
    ledger->verdicts[WK_DECLINED]--;
    open_tally(ledger, at)->here[WK_DECLINED]--;
    WK_EACH (decline, &ledger->declines)
        decline->count -= strcmp(decline->reason, reason) == 0;
}

void wk_ledger_add_guard(struct wk_ledger *ledger, const struct wk_site *at,
                         const struct wk_guard_event *event)
{
    ledger->guard[event->outcome]++;
    struct wk_tally *tally = open_tally(ledger, at);
    WK_EACH (known, &tally->guard) {
        if (known->outcome == event->outcome &&
            (!event->cause || strcmp(known->cause, event->cause) == 0)) {
            known->count++;
            return;
        }
    }
    WK_APPEND(&tally->guard, *event);
}

void wk_ledger_verdicts_at(const struct wk_ledger *ledger, const struct wk_site *site,
                           uint64_t verdicts[WK_VERDICT_COUNT])
{
    const struct wk_tally *tally = wk_ledger_tally(ledger, site);
    verdicts[WK_EXACT] = site->usage.checks;
    for (size_t verdict = WK_DECLINED; verdict < WK_VERDICT_COUNT; verdict++) {
        verdicts[verdict] = tally ? tally->here[verdict] : 0;
        verdicts[WK_EXACT] -= verdicts[verdict];
    }
}
