#include "port/sweep.h"

static void take_run(struct wk_sweep *sweep, const struct wk_scenario *scenario,
                     const struct wk_run *run, const struct wk_run *trusted)
{
    const wk_gap_sites sites = wk_sweep_take(sweep, run, trusted);
    WK_EACH (site, &sites) {
        if (!wk_sweep_repeats(sweep, scenario, site, false))
            wk_sweep_add_gap(sweep, scenario, run, site);
    }
    free(sites.items);
}

bool wk_sweep_corpus(struct wk_sweep *sweep)
{
    sweep->item->unit = "runs";
    struct wk_check *check = wk_sweep_check(sweep);
    struct wk_report *report = wk_sweep_run(sweep, check);
    const bool ran = report != NULL;
    struct wk_input *const *input = check->inputs.items;
    for (size_t i = 0; ran && i < report->runs.count; i += check->options.archs.count) {
        struct wk_run *const *runs = &report->runs.items[i];
        while (strcmp((*input)->name, runs[0]->input) != 0)
            input++;
        take_run(sweep, (*input)->scenario, runs[0], sweep->against ? runs[1] : NULL);
    }
    wk_report_destroy(report);
    wk_check_destroy(check);
    wk_sweep_finish(sweep);
    return ran;
}
