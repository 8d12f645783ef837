#include "fuzz/plan.h"

#include "base/names.h"
#include "base/runtimes.h"

#include <strings.h>

typedef bool name_test(const struct wk_fuzz_plan *plan, const char *name, struct wk_error *error);

static bool check_list(const struct wk_fuzz_plan *plan, const char *list, name_test *test,
                       struct wk_error *error)
{
    if (!list)
        return true;
    char *names = wk_strdup(list);
    char *rest = NULL;
    bool sound = true;
    for (char *name = strtok_r(names, ", ", &rest); sound && name;
         name = strtok_r(NULL, ", ", &rest))
        sound = test(plan, name, error);
    free(names);
    return sound;
}

static bool is_runtime(const struct wk_fuzz_plan *plan, const char *name, struct wk_error *error)
{
    (void)plan;
    return wk_runtime_named(name) ||
           wk_fail(error, "--runtime: no runtime is named '%s'; see `walkcheck list`", name);
}

static bool is_ignorable(const struct wk_fuzz_plan *plan, const char *name, struct wk_error *error)
{
    (void)plan;
    return wk_name_index(wk_verdict_names, WK_VERDICT_COUNT, name) > WK_DECLINED ||
           wk_name_index(wk_phase_names, WK_PHASE_COUNT, name) > WK_PHASE_UNKNOWN ||
           wk_name_index(wk_guard_outcome_names, WK_GUARD_OUTCOME_COUNT, name) >=
               WK_GUARD_FALSE_POSITIVE ||
           wk_fail(error, "--ignore: '%s' is not a fault, a phase, false-positive or missed", name);
}

static bool is_shape(const struct wk_fuzz_plan *plan, const char *name, struct wk_error *error)
{
    (void)plan;
    struct wk_shapes shapes;
    for (size_t i = 0; wk_vocabulary_at(i); i++) {
        wk_shapes_init(&shapes, wk_vocabulary_at(i));
        if (wk_shapes_named(&shapes, name))
            return true;
    }
    return strcasecmp(name, "call") == 0 || strcasecmp(name, "work") == 0 ||
           wk_fail(error, "no shape is named '%s'; see `walkcheck fuzz --list-shapes`", name);
}

/* A run that passed without the very shape that was asked for would mislead. */
static bool is_generated(const struct wk_fuzz_plan *plan, const char *name, struct wk_error *error)
{
    bool any_lane = false;
    WK_EACH (lane, &plan->lanes) {
        any_lane |= lane->generator != NULL;
        if (lane->generator &&
            (wk_shapes_named(&lane->generator->shapes, name) & lane->generator->allowed))
            return true;
    }
    return !any_lane || strcasecmp(name, "call") == 0 || strcasecmp(name, "work") == 0 ||
           wk_fail(error,
                   "--shapes: '%s' is ruled out by the architectures, the walker's runtimes and "
                   "needs, --without, or the lack of --wrong-tables",
                   name);
}

static void add_lane(struct wk_fuzz_plan *plan, size_t walker, const char *runtime,
                     const struct wk_arch *arch)
{
    const struct wk_fuzz_options *options = &plan->options;
    const struct wk_walker_config *config = &plan->check->configs.items[walker];
    const char *spec = plan->check->options.walkers.items[walker].spec;
    struct wk_lane lane = {
        .criteria = {.config = *config,
                     .safety_only = plan->check->options.settings.safety_only,
                     .guard = plan->check->options.limits.fail_on_guard,
                     .ignored = options->ignored},
        .spec = spec ? spec : config->name,
        .runtime = runtime,
        .arch = arch,
    };
    const struct wk_generator_request request = {
        .runtime = runtime,
        .archs = &arch,
        .arch_count = 1,
        .needs = config->walker->needs,
        .wrong_tables = options->wrong_tables,
        .shapes = options->shapes,
        .without = options->without,
    };
    struct wk_error reason;
    lane.generator = wk_generator_create(&request, &reason);
    if (!lane.generator)
        lane.not_applicable = wk_strdup(reason.message);
    WK_APPEND(&plan->lanes, lane);
}

static bool add_lanes(struct wk_fuzz_plan *plan, size_t index, struct wk_error *error)
{
    const struct wk_options *shared = &plan->check->options;
    const struct wk_walker_config *config = &plan->check->configs.items[index];
    const char *walked = wk_runtimes_of(config->walker);
    if (plan->options.wrong_tables && (config->walker->needs & WK_NEEDS_RIGHT_TABLES))
        return wk_fail(error, "--wrong-tables: %s says that it needs right tables", config->name);
    const size_t before = plan->lanes.count;
    for (size_t i = 0; wk_vocabulary_at(i); i++) {
        const char *runtime = wk_vocabulary_at(i)->runtime;
        if (!wk_list_has(walked, runtime) ||
            (plan->options.runtimes && !wk_list_has(plan->options.runtimes, runtime)))
            continue;
        WK_EACH (arch, &shared->archs)
            add_lane(plan, index, runtime, *arch);
        for (size_t a = 0; !shared->archs.count && a < wk_arch_count(); a++)
            if (!wk_arch_at(a)->runs_firmware)
                add_lane(plan, index, runtime, wk_arch_at(a));
    }
    return plan->lanes.count > before ||
           wk_fail(error, "%s walks only %s, which leaves no runtime to generate programs for",
                   config->name, walked);
}

static bool fill(struct wk_fuzz_plan *plan, struct wk_error *error)
{
    const struct wk_fuzz_options *options = &plan->options;
    if (!plan->check->configs.count)
        return wk_fail(error, "`fuzz` needs --walker; see `walkcheck list`");
    json_t *out = json_string(options->out ? options->out : "");
    const bool is_text = out != NULL;
    json_decref(out);
    if (!is_text)
        return wk_fail(error, "--out: the path is not UTF-8, so no report could name its files");
    if (options->corrupt && plan->check->options.limits.fail_on_guard)
        return wk_fail(error, "--corrupt leaves no truth to judge a guard by; drop --fail-on");
    if (plan->check->options.settings.safety_only && plan->check->options.limits.fail_on_guard)
        return wk_fail(error, "--safety-only judges no guard; drop --fail-on");
    if (!check_list(plan, options->runtimes, is_runtime, error) ||
        !check_list(plan, options->ignored, is_ignorable, error) ||
        !check_list(plan, options->shapes, is_shape, error) ||
        !check_list(plan, options->without, is_shape, error))
        return false;
    for (size_t i = 0; i < plan->check->configs.count; i++)
        if (!add_lanes(plan, i, error))
            return false;
    return check_list(plan, options->shapes, is_generated, error);
}

struct wk_fuzz_plan *wk_fuzz_plan_create(struct wk_check *check,
                                         const struct wk_fuzz_options *options,
                                         struct wk_error *error)
{
    struct wk_fuzz_plan *plan = WK_NEW(struct wk_fuzz_plan);
    plan->check = check;
    plan->options = *options;
    if (!options->programs && !options->seconds)
        plan->options.programs = WK_DEFAULT_PROGRAMS;
    if (!options->program)
        plan->options.program = "walkcheck";
    if (wk_check_resolve(check, error) && fill(plan, error))
        return plan;
    wk_fuzz_plan_destroy(plan);
    return NULL;
}

void wk_fuzz_plan_destroy(struct wk_fuzz_plan *plan)
{
    if (!plan)
        return;
    WK_EACH (lane, &plan->lanes) {
        wk_generator_destroy(lane->generator);
        free(lane->not_applicable);
    }
    free(plan->lanes.items);
    free(plan);
}

uint64_t wk_fuzz_plan_hash(const struct wk_fuzz_plan *plan)
{
    const struct wk_fuzz_options *options = &plan->options;
    const uint64_t numbers[] = {options->seed, options->programs, options->seconds,
                                options->wrong_tables, options->corrupt};
    const char *const lists[] = {"fuzz", options->runtimes, options->shapes, options->without,
                                 options->ignored};
    uint64_t hash = wk_options_hash(&plan->check->options);
    for (size_t i = 0; i < WK_COUNT(numbers); i++)
        hash = wk_hash(hash, numbers[i]);
    for (size_t i = 0; i < WK_COUNT(lists); i++)
        hash = wk_hash_text(hash, lists[i]);
    return hash;
}

uint64_t wk_fuzz_draw_corruption(const struct wk_fuzz_plan *plan, struct wk_draw *draw)
{
    return plan->options.corrupt ? 1 + (uint64_t)wk_draw_below(draw, UINT16_MAX) : 0;
}

struct wk_fuzz_decoded wk_fuzz_decode(const struct wk_fuzz_plan *plan, const uint8_t *bytes,
                                      size_t size)
{
    struct wk_fuzz_decoded decoded = {0};
    struct wk_draw draw = wk_draw_bytes(bytes, size);
    size_t usable = 0;
    WK_EACH (lane, &plan->lanes)
        usable += lane->generator != NULL;
    if (!usable)
        return decoded;
    size_t chosen = wk_draw_below(&draw, usable);
    decoded.lane = plan->lanes.items;
    while (!decoded.lane->generator || chosen-- > 0)
        decoded.lane++;
    decoded.corruption = wk_fuzz_draw_corruption(plan, &draw);
    decoded.program = wk_generate(decoded.lane->generator, &draw, 0);
    return decoded;
}
