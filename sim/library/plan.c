/* Inputs by architectures as tasks, each with its walkers. */
#include "base/names.h"
#include "base/runtimes.h"
#include "library/check.h"
#include "walkers/builtin.h"

#include <inttypes.h>
#include <strings.h>

struct planner {
    const struct wk_check *check;
    struct wk_plan *plan;
    uint64_t tasks; /* of all shards */
    uint64_t runs;
    wk_words mentioned; /* walkers that expectations name, each once */
};

static bool has_config(const wk_walker_configs *configs, const char *name)
{
    WK_EACH (config, configs)
        if (strcasecmp(config->name, name) == 0)
            return true;
    return false;
}

static void add_built_in(wk_walker_configs *configs, const struct wk_walker *walker)
{
    if (walker && !has_config(configs, walker->name))
        WK_APPEND(configs, (struct wk_walker_config){.walker = walker, .name = walker->name});
}

void wk_add_usual_walkers(wk_walker_configs *configs, const char *runtime)
{
    const struct wk_walker *walker;
    for (size_t i = 0; (walker = wk_builtin_at(i)); i++)
        if (wk_builtin_is_usual(walker) && wk_list_has(wk_runtimes_of(walker), runtime))
            add_built_in(configs, walker);
}

static void add_default_walkers(struct wk_task *task)
{
    const struct wk_input *input = task->input;
    if (!wk_input_scenario_name(input)) {
        add_built_in(&task->configs, wk_builtin_for_programs(&task->arch->target));
        return;
    }
    wk_add_usual_walkers(&task->configs, wk_input_runtime(input));
    if (input->scenario) {
        WK_EACH (claim, &input->scenario->claims)
            if (wk_arch_selected(task->arch, claim->on, claim->except))
                add_built_in(&task->configs, wk_builtin_named(claim->expectation.walker));
    } else {
        WK_EACH (expectation, &wk_image_notes(input->image)->expectations)
            add_built_in(&task->configs, wk_builtin_named(expectation->walker));
    }
}

/* The parts of one file's audit stay in one shard. */
static void add_task(struct planner *planner, const struct wk_input *input,
                     const struct wk_arch *arch)
{
    const bool is_taken = wk_shard_takes(&planner->check->options.shard, planner->tasks++);
    const size_t parts = input->survey ? wk_survey_part_count(input->survey) : 1;
    planner->plan->hash = wk_hash_text(planner->plan->hash ^ input->hash, arch->target.name);
    for (size_t part = 0; part < (planner->check->only_replays ? 1 : parts); part++) {
        struct wk_task task = {.input = input, .arch = arch, .order = planner->runs, .part = part};
        WK_EACH (config, &planner->check->configs)
            WK_APPEND(&task.configs, *config);
        if (!task.configs.count)
            add_default_walkers(&task);
        planner->runs += task.configs.count;
        if (is_taken)
            WK_APPEND(&planner->plan->tasks, task);
        else
            free(task.configs.items);
    }
}

static bool is_mentioned(const struct planner *planner, const char *walker)
{
    return wk_name_index(planner->mentioned.items, planner->mentioned.count, walker) >= 0;
}

static bool is_path_of(const char *word, const char *spec)
{
    if (!spec || !wk_names_adapter(word))
        return false;
    return strcasecmp(basename(word), basename(spec)) == 0;
}

/* Only a swap of two letters is taken for a typo: `mine` and `mine2` may both be the user's. */
static bool has_letters_swapped(const char *word, const char *name)
{
    while (*word && strncasecmp(word, name, 1) == 0) {
        word++;
        name++;
    }
    return *word && *name && strncasecmp(word, name + 1, 1) == 0 &&
           strncasecmp(word + 1, name, 1) == 0 && strcasecmp(word + 2, name + 2) == 0;
}

static bool is_not_a_typo(const struct wk_check *check, const char *walker, const char *where,
                          struct wk_error *error)
{
    for (size_t i = 0; i < check->configs.count; i++) {
        const char *name = check->configs.items[i].name;
        const char *spec = check->options.walkers.items[i].spec;
        if (is_path_of(walker, spec))
            return wk_fail(error, "%s: a line takes a walker's name, and %s is named '%s'", where,
                           spec, name);
        if (has_letters_swapped(walker, name))
            return wk_fail(error, "%s: no walker is named '%s'; did you mean '%s'?", where, walker,
                           name);
    }
    return check->configs.count || check->only_replays ||
           wk_fail(error, "%s: no walker is named '%s'; load your own with --walker", where,
                   walker);
}

/* A line for a walker that nobody knows is a typo, unless the user chose the walkers: then it may
 * be for one that was left out. */
static bool check_named_walker(struct planner *planner, const char *walker, const char *where,
                               struct wk_error *error)
{
    if (is_mentioned(planner, walker))
        return true;
    wk_words_add(&planner->mentioned, walker);
    const struct wk_check *check = planner->check;
    if (wk_builtin_named(walker) || has_config(&check->configs, walker) ||
        check->options.settings.ignore_expectations)
        return true;
    if (!is_not_a_typo(check, walker, where, error))
        return false;
    WK_APPEND(
        &planner->plan->notes,
        wk_format("%s: no walker is named '%s', so its lines were not checked", where, walker));
    return true;
}

static void note_unreached(struct wk_plan *plan, const struct wk_scenario *scenario)
{
    bool *reached = wk_scenario_reached(scenario);
    const char *entry = wk_scenario_function_name(scenario, wk_scenario_entry(scenario));
    WK_EACH (routine, &scenario->functions)
        if (!reached[routine - scenario->functions.items])
            WK_APPEND(&plan->notes,
                      wk_format("%s:%" PRIu32
                                ": nothing leads from `%s` to `%s`, so it was not checked",
                                scenario->path, routine->position.line, entry, routine->name));
    free(reached);
}

/* A walker for an operating system is not failed over firmware that nobody asked for. */
static bool runs_unasked(const struct wk_check *check, const struct wk_scenario *scenario,
                         const struct wk_arch *arch)
{
    return !arch->runs_firmware || (scenario->on && wk_list_has(scenario->on, arch->target.name) &&
                                    !(check->has_whole_corpus && check->configs.count));
}

static bool plan_scenario(struct planner *planner, const struct wk_input *input,
                          struct wk_error *error)
{
    WK_EACH (claim, &input->scenario->claims) {
        char *where = wk_format("%s:%" PRIu32 ":%" PRIu32, input->scenario->path,
                                claim->position.line, claim->position.column);
        const bool known = check_named_walker(planner, claim->expectation.walker, where, error);
        free(where);
        if (!known)
            return false;
    }
    note_unreached(planner->plan, input->scenario);
    const struct wk_options *options = &planner->check->options;
    WK_EACH (arch, &options->archs)
        add_task(planner, input, *arch);
    for (size_t i = 0; !options->archs.count && i < wk_arch_count(); i++)
        if (runs_unasked(planner->check, input->scenario, wk_arch_at(i)))
            add_task(planner, input, wk_arch_at(i));
    return true;
}

static bool plan_image(struct planner *planner, const struct wk_input *input,
                       struct wk_error *error)
{
    const struct wk_notes *notes = wk_image_notes(input->image);
    for (size_t i = 0; notes && i < notes->expectations.count; i++)
        if (!check_named_walker(planner, notes->expectations.items[i].walker, input->name, error))
            return false;
    const struct wk_arch *arch = wk_image_arch(input->image);
    bool wanted = !planner->check->options.archs.count;
    WK_EACH (chosen, &planner->check->options.archs)
        wanted |= strcmp(wk_arch_in_mode(*chosen, 0)->target.name,
                         wk_arch_in_mode(arch, 0)->target.name) == 0;
    if (!wanted)
        return wk_fail(error, "%s: is for %s, which --arch leaves out", input->name,
                       arch->target.name);
    add_task(planner, input, arch);
    return true;
}

static bool plan_input(struct planner *planner, const struct wk_input *input,
                       struct wk_error *error)
{
    const struct wk_launch *launch = &planner->check->options.launch;
    if (wk_input_scenario_name(input) && (launch->call || launch->arguments))
        return wk_fail(error, "%s: is a scenario, which takes %s", input->name,
                       launch->call ? "no --call" : "no arguments");
    return input->scenario ? plan_scenario(planner, input, error)
                           : plan_image(planner, input, error);
}

/* A file that is refused gets a task all the same, which reports that. */
static bool plan_audits(struct planner *planner, struct wk_error *error)
{
    const wk_inputs *inputs = &planner->check->inputs;
    bool has_any = false;
    WK_EACH (input, inputs) {
        wk_input_open_for_audit(*input, &planner->check->options);
        has_any |= (*input)->survey != NULL;
        add_task(planner, *input,
                 (*input)->survey ? wk_image_arch((*input)->image) : wk_arch_at(0));
    }
    return has_any || inputs->count > 1 || wk_fail(error, "%s", inputs->items[0]->refusal);
}

static bool check_borrowed_names(const struct planner *planner, struct wk_error *error)
{
    WK_EACH (config, &planner->check->configs)
        if (config->expect_as && !wk_builtin_named(config->expect_as) &&
            !is_mentioned(planner, config->expect_as))
            return wk_fail(error, "--expect-as: no walker is named '%s'", config->expect_as);
    return true;
}

struct wk_plan *wk_plan_create(struct wk_check *check, struct wk_error *error)
{
    check->has_whole_corpus |= !check->inputs.count;
    if (!wk_check_resolve(check, error) ||
        (!check->inputs.count && !wk_inputs_add_corpus(&check->inputs, error)))
        return NULL;
    struct planner planner = {.check = check, .plan = WK_NEW(struct wk_plan)};
    planner.plan->hash = wk_options_hash(&check->options);
    bool sound = !check->options.audit || plan_audits(&planner, error);
    WK_EACH (input, &check->inputs)
        sound = sound && (check->options.audit || (wk_input_open(*input, &check->options, error) &&
                                                   plan_input(&planner, *input, error)));
    sound = sound && check_borrowed_names(&planner, error);
    free(planner.mentioned.items);
    if (sound)
        return planner.plan;
    wk_plan_destroy(planner.plan);
    return NULL;
}

void wk_plan_destroy(struct wk_plan *plan)
{
    if (!plan)
        return;
    WK_EACH (task, &plan->tasks)
        free(task->configs.items);
    free(plan->tasks.items);
    wk_strings_clear(&plan->notes);
    free(plan);
}
