#include "port/sweep.h"

#include "base/names.h"
#include "fuzz/trial.h"
#include "report/page.h"
#include "result/text.h"
#include "worker/interrupt.h"

#include <inttypes.h>

struct wk_check *wk_sweep_check(const struct wk_sweep *sweep)
{
    const struct wk_check *given = sweep->port->check;
    struct wk_check *check = wk_check_create();
    struct wk_options *options = &check->options;
    WK_APPEND(&options->archs, sweep->port->arch);
    if (sweep->against)
        WK_APPEND(&options->archs, sweep->against);
    if (sweep->walker)
        WK_APPEND(&options->walkers, *sweep->walker);
    options->settings.detail = sweep->against ? WK_DETAIL_ALL : WK_DETAIL_NONE;
    options->jobs = given->options.jobs;
    options->walk_timeout_ms = given->options.walk_timeout_ms;
    wk_check_watch(check, given->watch, given->watch_context);
    return check;
}

/* A run comes with `replay` only if it has findings, but a declined walk can be a gap too. */
static void add_replays(const struct wk_check *check, const struct wk_report *report)
{
    for (size_t i = 0; i < check->inputs.count; i++) {
        struct wk_run *run = report->runs.items[2 * i];
        const struct wk_task task = {check->inputs.items[i], check->options.archs.items[0],
                                     check->configs, 0, 0};
        if (!run->replay)
            run->replay = wk_replay_arguments(check, &task, 0);
    }
}

struct wk_report *wk_sweep_run(const struct wk_sweep *sweep, struct wk_check *check)
{
    struct wk_report *report = wk_check_run(check);
    if (!report)
        wk_fail(sweep->error, "%s", wk_check_error(check));
    else if (sweep->against)
        add_replays(check, report);
    return report;
}

static void count_skip(struct wk_sweep *sweep, const struct wk_run *run)
{
    char *reason = wk_format("on %s: %s", run->arch, run->reason);
    WK_EACH (skip, &sweep->skips) {
        if (strcmp(skip->reason, reason) != 0)
            continue;
        skip->count++;
        if (!wk_list_has(skip->walkers, run->walker)) {
            char *longer = wk_format("%s, %s", skip->walkers, run->walker);
            free(skip->walkers);
            skip->walkers = longer;
        }
        free(reason);
        return;
    }
    WK_APPEND(&sweep->skips, (struct wk_skip){reason, wk_strdup(run->walker), 1});
}

static void add_incomplete(struct wk_sweep *sweep, const struct wk_run *run)
{
    WK_EACH (key, &sweep->keys) {
        if (!key->vocabulary && strcmp(key->name, run->reason) == 0) {
            sweep->item->gaps.items[key->gap].repeats++;
            return;
        }
    }
    const struct wk_gap_key key = {.gap = sweep->item->gaps.count, .name = wk_strdup(run->reason)};
    WK_APPEND(&sweep->keys, key);
    wk_add_gap(sweep->item, "%s does not run to its end on %s: %s", run->input, run->arch,
               run->reason);
}

static bool is_complete(struct wk_sweep *sweep, const struct wk_run *run)
{
    if (run->status == WK_RUN_NOT_APPLICABLE)
        count_skip(sweep, run);
    else if (run->status == WK_RUN_INCOMPLETE && !wk_is_interrupted())
        add_incomplete(sweep, run);
    return run->status == WK_RUN_COMPLETE;
}

wk_gap_sites wk_sweep_take(struct wk_sweep *sweep, const struct wk_run *run,
                           const struct wk_run *trusted)
{
    if ((trusted && !is_complete(sweep, trusted)) || !is_complete(sweep, run))
        return (wk_gap_sites){0};
    sweep->item->partly_judged += run->partly_judged;
    const struct wk_run *const both[] = {run, trusted};
    for (size_t i = 0; trusted && i < WK_COUNT(both); i++) {
        sweep->shares[i].checked += both[i]->checked;
        sweep->shares[i].exact += both[i]->verdicts[WK_EXACT];
        sweep->shares[i].declined += both[i]->verdicts[WK_DECLINED];
    }
    /* A walker that declines everything on the trusted port gives nothing to compare with. */
    const struct wk_run *measure = trusted ? trusted : run;
    sweep->item->checked += measure->checked > measure->verdicts[WK_DECLINED];
    for (size_t i = 0; !trusted && i < run->unmet_count; i++)
        wk_add_gap(sweep->item, "an expectation is not met: %s", run->unmet[i]);
    return wk_find_gap_sites(run, trusted);
}

static struct wk_gap_key key_of(const struct wk_shapes *shapes, const struct wk_scenario *scenario,
                                const struct wk_gap_site *site)
{
    const size_t routine = wk_routine_of_symbol(scenario, site->function);
    const bool is_stub = routine == WK_NO_ROUTINE;
    return (struct wk_gap_key){
        .vocabulary = scenario->vocabulary,
        .shapes = is_stub ? 0 : wk_shapes_of_function(shapes, scenario, routine),
        .name = wk_strdup(is_stub ? site->function : ""),
        .verdict = site->verdict,
        .phase = site->phase,
    };
}

bool wk_sweep_repeats(struct wk_sweep *sweep, const struct wk_scenario *scenario,
                      const struct wk_gap_site *site, bool or_part)
{
    struct wk_shapes shapes;
    wk_shapes_init(&shapes, scenario->vocabulary);
    const struct wk_gap_key found = key_of(&shapes, scenario, site);
    bool known = false;
    for (size_t i = 0; i < sweep->keys.count && !known; i++) {
        const struct wk_gap_key *key = &sweep->keys.items[i];
        known = key->vocabulary == found.vocabulary && key->verdict == found.verdict &&
                key->phase == found.phase && strcmp(key->name, found.name) == 0 &&
                key->shapes == (or_part ? found.shapes & key->shapes : found.shapes);
        sweep->item->gaps.items[key->gap].repeats += known;
    }
    free(found.name);
    return known;
}

static char *describe_shapes(const struct wk_shapes *shapes, const struct wk_gap_key *key)
{
    if (!key->shapes)
        return wk_strdup(*key->name ? key->name : "a plain function");
    uint8_t indexes[WK_MAX_SHAPES];
    const size_t count = wk_shape_indexes(key->shapes, indexes);
    char *text = wk_strdup("a function with");
    for (size_t i = 0; i < count; i++) {
        char *longer = wk_format("%s %s", text, shapes->items[indexes[i]].name);
        free(text);
        text = longer;
    }
    return text;
}

static char *explain_command(const struct wk_sweep *sweep, const struct wk_run *run,
                             const struct wk_gap_site *site)
{
    const struct wk_style style = {.program = sweep->port->program};
    if (!run->replay || site->step)
        return wk_explain_command(run, site->step, 0, &style);
    char *program = wk_shell_word(style.program);
    char *command = wk_format("%s explain --at %s+0x%" PRIx64 " %s", program, site->function,
                              site->offset, run->replay);
    free(program);
    return command;
}

struct wk_gap *wk_sweep_add_gap(struct wk_sweep *sweep, const struct wk_scenario *scenario,
                                const struct wk_run *run, const struct wk_gap_site *site)
{
    struct wk_shapes shapes;
    wk_shapes_init(&shapes, scenario->vocabulary);
    struct wk_gap_key key = key_of(&shapes, scenario, site);
    key.gap = sweep->item->gaps.count;
    WK_APPEND(&sweep->keys, key);
    char *shape = describe_shapes(&shapes, &key);
    char *contrast = sweep->against ? wk_format("; %s on %s", wk_verdict_names[site->trusted],
                                                sweep->against->target.name)
                                    : wk_strdup("");
    struct wk_gap *gap = wk_add_gap(
        sweep->item, "%s of %s: `%s` is %s at %s+0x%" PRIx64 " in %s%s",
        site->phase == WK_PHASE_UNKNOWN ? "code" : wk_phase_names[site->phase], shape, run->walker,
        wk_verdict_names[site->verdict], site->function, site->offset, run->input, contrast);
    gap->command = explain_command(sweep, run, site);
    free(contrast);
    free(shape);
    return gap;
}

/* Equally good may be equally bad, which a list of gaps cannot show. */
static void note_shares(struct wk_sweep *sweep, const struct wk_arch *arch, struct wk_shares shares)
{
    if (!shares.checked)
        return;
    const uint64_t faulty = shares.checked - shares.exact - shares.declined;
    WK_APPEND(&sweep->item->notes,
              wk_format("on %s: %s%% exact, %s%% declined, %s%% faulty", arch->target.name,
                        wk_percent(shares.exact, shares.checked).text,
                        wk_percent(shares.declined, shares.checked).text,
                        wk_percent(faulty, shares.checked).text));
}

void wk_sweep_finish(struct wk_sweep *sweep)
{
    sweep->item->was_interrupted = wk_is_interrupted();
    note_shares(sweep, sweep->port->arch, sweep->shares[0]);
    note_shares(sweep, sweep->against, sweep->shares[1]);
    WK_EACH (skip, &sweep->skips) {
        WK_APPEND(&sweep->item->notes,
                  wk_format("%" PRIu64 " run%s of %s not applicable %s", skip->count,
                            wk_plural(skip->count), skip->walkers, skip->reason));
        free(skip->walkers);
        free(skip->reason);
    }
    WK_EACH (key, &sweep->keys)
        free(key->name);
    free(sweep->skips.items);
    free(sweep->keys.items);
}
