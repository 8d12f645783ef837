#include "port/gap_sites.h"

#include "base/names.h"

#include <string.h>

static bool is_at(const char *function, enum wk_phase phase, const struct wk_gap_site *place,
                  bool any_phase)
{
    return (any_phase || phase == place->phase) && strcmp(function, place->function) == 0;
}

/* False if the run checked nothing there. */
static bool find_worst(const struct wk_run *run, const struct wk_gap_site *place, bool any_phase,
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

static void add_if_worse(wk_gap_sites *sites, struct wk_gap_site site, const struct wk_run *trusted)
{
    WK_EACH (earlier, sites) {
        if (earlier->verdict == site.verdict &&
            is_at(earlier->function, earlier->phase, &site, false))
            return;
    }
    /* One port may have no code for a phase, as when a call has already saved the return address.
     * The whole function then stands in for it. */
    if (trusted && !find_worst(trusted, &site, false, &site.trusted) &&
        !find_worst(trusted, &site, true, &site.trusted))
        return;
    if (!wk_is_fault(site.trusted) && site.verdict != site.trusted)
        WK_APPEND(sites, site);
}

wk_gap_sites wk_find_gap_sites(const struct wk_run *run, const struct wk_run *trusted)
{
    wk_gap_sites sites = {0};
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *finding = run->findings[i];
        const struct wk_gap_site site = {finding->verdict, finding->function, finding->offset,
                                         finding->phase,   finding->step,     WK_EXACT};
        if (!finding->expected)
            add_if_worse(&sites, site, trusted);
    }
    for (size_t i = 0; trusted && i < run->listing_count; i++) {
        const struct wk_listed_instruction *line = run->listing[i];
        const struct wk_gap_site site = {WK_DECLINED, line->function, line->offset, line->phase,
                                         0,           WK_EXACT};
        if (line->verdicts[WK_DECLINED])
            add_if_worse(&sites, site, trusted);
    }
    return sites;
}
