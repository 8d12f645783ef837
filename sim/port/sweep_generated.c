#include "port/sweep.h"
#include "worker/interrupt.h"

#include "base/file.h"
#include "base/names.h"
#include "base/runtimes.h"
#include "fuzz/generator.h"
#include "fuzz/shrink.h"

#include <inttypes.h>

#define BATCH_SIZE 100
#define MAX_SHRUNK 12

struct campaign {
    struct wk_sweep *sweep;
    const struct wk_walker *walker;
    struct wk_generator *generator;
    uint32_t shrunk;
    uint64_t unshrunk; /* sites like no listed one, met after the last shrink */
};

/* `source` is where a command would find the scenario, or NULL. */
static bool add_program(struct wk_check *check, const struct wk_scenario *scenario,
                        const char *name, const char *source, struct wk_error *error)
{
    char *text = wk_scenario_print(scenario);
    const bool added = wk_inputs_add_bytes(&check->inputs, name, source, text, strlen(text), error);
    free(text);
    return added;
}

/* One program's runs, and in them the site that is like a wanted one. */
struct probe {
    struct wk_report *report; /* NULL on bad input */
    bool found;
    struct wk_gap_site site;
};

static struct probe probe(const struct wk_sweep *sweep, const struct wk_scenario *scenario,
                          const char *name, const char *source, const struct wk_gap_site *wanted)
{
    struct wk_check *check = wk_sweep_check(sweep);
    struct probe result = {0};
    if (add_program(check, scenario, name, source, sweep->error))
        result.report = wk_sweep_run(sweep, check);
    wk_check_destroy(check);
    if (!result.report)
        return result;
    struct wk_run *const *runs = result.report->runs.items;
    const wk_gap_sites sites = wk_find_gap_sites(runs[0], sweep->against ? runs[1] : NULL);
    for (size_t i = 0; i < sites.count && !result.found; i++) {
        result.site = sites.items[i];
        result.found = result.site.verdict == wanted->verdict &&
                       result.site.phase == wanted->phase &&
                       strcmp(result.site.function, wanted->function) == 0;
    }
    free(sites.items);
    return result;
}

struct goal {
    const struct campaign *campaign;
    const struct wk_gap_site *site;
};

static bool still_has_gap(void *context, const struct wk_scenario *candidate)
{
    const struct goal *goal = context;
    if (wk_is_interrupted() || !wk_generator_admits(goal->campaign->generator, candidate))
        return false;
    const struct probe result =
        probe(goal->campaign->sweep, candidate, "candidate", NULL, goal->site);
    wk_report_destroy(result.report);
    return result.found;
}

/* Gives the gap its program: as text, and with --out as a file too. */
static bool add_gap(struct wk_sweep *sweep, const struct wk_scenario *scenario, const char *name,
                    const struct wk_gap_site *site)
{
    const struct wk_port *port = sweep->port;
    char *path = port->out ? wk_format("%s/%s-%s-%s%s-%zu" WK_SCENARIO_SUFFIX, port->out,
                                       port->arch->target.name, wk_verdict_names[site->verdict],
                                       sweep->against ? "against-" : "cfi",
                                       sweep->against ? sweep->against->target.name : "",
                                       sweep->item->gaps.count + 1)
                           : NULL;
    const struct probe result = probe(sweep, scenario, name, path, site);
    bool sound = result.report != NULL;
    if (sound) {
        /* A walker whose answers vary may not repeat its fault. It is a gap all the same. */
        struct wk_gap *gap = wk_sweep_add_gap(sweep, scenario, result.report->runs.items[0],
                                              result.found ? &result.site : site);
        gap->scenario = wk_scenario_print(scenario);
        sound =
            !path || wk_write_file(path, gap->scenario, strlen(gap->scenario), 0666, sweep->error);
    }
    wk_report_destroy(result.report);
    free(path);
    return sound;
}

static bool take_site(struct campaign *campaign, const struct wk_input *input,
                      const struct wk_gap_site *site)
{
    struct wk_sweep *sweep = campaign->sweep;
    if (wk_sweep_repeats(sweep, input->scenario, site, true))
        return true;
    if (campaign->shrunk == MAX_SHRUNK) {
        campaign->unshrunk++;
        return true;
    }
    campaign->shrunk++;
    struct wk_scenario *small =
        wk_shrink(input->scenario, still_has_gap, &(struct goal){campaign, site});
    const bool sound =
        wk_sweep_repeats(sweep, small, site, true) || add_gap(sweep, small, input->name, site);
    wk_scenario_destroy(small);
    return sound;
}

static bool take_program(struct campaign *campaign, const struct wk_input *input,
                         struct wk_run *const *runs)
{
    struct wk_sweep *sweep = campaign->sweep;
    const size_t gaps_before = sweep->item->gaps.count;
    const wk_gap_sites sites = wk_sweep_take(sweep, runs[0], sweep->against ? runs[1] : NULL);
    for (size_t i = gaps_before; i < sweep->item->gaps.count; i++)
        sweep->item->gaps.items[i].scenario = wk_scenario_print(input->scenario);
    bool sound = true;
    WK_EACH (site, &sites)
        sound = sound && take_site(campaign, input, site);
    free(sites.items);
    return sound;
}

static bool run_batch(struct campaign *campaign, uint64_t first, uint64_t count)
{
    struct wk_sweep *sweep = campaign->sweep;
    struct wk_check *check = wk_sweep_check(sweep);
    bool sound = true;
    for (uint64_t index = first; index < first + count && sound; index++) {
        struct wk_scenario *scenario =
            wk_generate_seeded(campaign->generator, sweep->port->seed, index);
        char *name = wk_format("generated-%" PRIu64, index);
        sound = add_program(check, scenario, name, NULL, sweep->error);
        free(name);
        wk_scenario_destroy(scenario);
    }
    struct wk_report *report = sound ? wk_sweep_run(sweep, check) : NULL;
    sound = report != NULL;
    for (size_t i = 0; i < count && sound; i++)
        sound = take_program(campaign, check->inputs.items[i],
                             &report->runs.items[i * check->options.archs.count]);
    wk_report_destroy(report);
    wk_check_destroy(check);
    return sound;
}

static bool run_runtime(struct campaign *campaign, const char *runtime)
{
    struct wk_sweep *sweep = campaign->sweep;
    const struct wk_arch *const archs[] = {sweep->port->arch, sweep->against};
    const struct wk_generator_request request = {.runtime = runtime,
                                                 .archs = archs,
                                                 .arch_count = sweep->against ? 2 : 1,
                                                 .needs = campaign->walker->needs};
    struct wk_error reason;
    campaign->generator = wk_generator_create(&request, &reason);
    if (!campaign->generator) {
        WK_APPEND(&sweep->item->notes, wk_format("no %s programs: %s", runtime, reason.message));
        return true;
    }
    const uint64_t programs = sweep->port->programs;
    bool sound = true;
    for (uint64_t first = 0; first < programs && sound && !wk_is_interrupted(); first += BATCH_SIZE)
        sound = run_batch(campaign, first, WK_MIN(programs - first, BATCH_SIZE));
    wk_generator_destroy(campaign->generator);
    return sound;
}

bool wk_sweep_generated(struct wk_sweep *sweep)
{
    sweep->item->unit = "programs";
    struct wk_walker_config config;
    if (!wk_check_find_walker(sweep->port->check, sweep->walker, &config, sweep->error))
        return false;
    struct campaign campaign = {.sweep = sweep, .walker = config.walker};
    bool sound = true;
    for (size_t i = 0; sound && wk_vocabulary_at(i); i++) {
        if (wk_list_has(wk_runtimes_of(config.walker), wk_vocabulary_at(i)->runtime))
            sound = run_runtime(&campaign, wk_vocabulary_at(i)->runtime);
    }
    if (campaign.unshrunk)
        WK_APPEND(&sweep->item->notes,
                  wk_format("%" PRIu64 " further places may be gaps of other shapes: "
                            "only %d programs are shrunk",
                            campaign.unshrunk, MAX_SHRUNK));
    wk_sweep_finish(sweep);
    return sound;
}
