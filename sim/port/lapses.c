#include "port/lapses.h"

#include "base/names.h"

#include <string.h>

static bool is_at(const char *function, enum wk_phase phase, const struct wk_lapse *place,
                  bool any_phase)
{
    return (any_phase || phase == place->phase) && strcmp(function, place->function) == 0;
}

/* False if the run checked nothing there. */
static bool find_worst(const struct wk_run *run, const struct wk_lapse *place, bool any_phase,
                       enum wk_verdict *worst)
{
    for (size_t i = 0; i < run->finding_count; i++) {
        if (is_at(run->findings[i]->function, run->findings[i]->phase, place, any_phase)) {
            *worst = run->findings[i]->verdict;
            return true;
        }
    }
    bool checked = false;
    *worst = WK_EXACT;
    for (size_t i = 0; i < run->listing_count; i++) {
        const struct wk_listed_instruction *line = run->listing[i];
        if (!is_at(line->function, line->phase, place, any_phase))
            continue;
        checked = true;
        if (line->verdicts[WK_DECLINED])
            *worst = WK_DECLINED;
    }
    return checked;
}

static void add_if_worse(wk_lapses *lapses, struct wk_lapse lapse, const struct wk_run *trusted)
{
    WK_EACH (earlier, lapses) {
        if (earlier->verdict == lapse.verdict &&
            is_at(earlier->function, earlier->phase, &lapse, false))
            return;
    }
    /* One port may have no code for a phase, as when a call has already saved the return address.
     * The whole function then stands in for it. */
    if (trusted && !find_worst(trusted, &lapse, false, &lapse.trusted) &&
        !find_worst(trusted, &lapse, true, &lapse.trusted))
        return;
    if (!wk_is_fault(lapse.trusted) && lapse.verdict != lapse.trusted)
        WK_APPEND(lapses, lapse);
}

wk_lapses wk_find_lapses(const struct wk_run *run, const struct wk_run *trusted)
{
    wk_lapses lapses = {0};
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *finding = run->findings[i];
        const struct wk_lapse lapse = {finding->verdict, finding->function, finding->offset,
                                       finding->phase,   finding->step,     WK_EXACT};
        if (!finding->expected)
            add_if_worse(&lapses, lapse, trusted);
    }
    for (size_t i = 0; trusted && i < run->listing_count; i++) {
        const struct wk_listed_instruction *line = run->listing[i];
        const struct wk_lapse lapse = {WK_DECLINED, line->function, line->offset, line->phase,
                                       0,           WK_EXACT};
        if (line->verdicts[WK_DECLINED])
            add_if_worse(&lapses, lapse, trusted);
    }
    return lapses;
}
