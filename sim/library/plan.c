/* Inputs by architectures as tasks, each with its walkers. */
#include "base/names.h"
#include "library/check.h"
#include "walkers/builtin.h"

#include <inttypes.h>
#include <strings.h>

#define PROGRAM_WALKER "cfi"

struct planner {
    const struct wk_check *check;
    struct wk_plan *plan;
    uint64_t tasks; /* of all shards */
    uint64_t runs;
    wk_words mentioned; /* walkers that expectations name, each once */
};

static bool has_subject(const wk_subjects *subjects, const char *name)
{
    WK_EACH (subject, subjects)
        if (strcasecmp(subject->name, name) == 0)
            return true;
    return false;
}

static void add_built_in(wk_subjects *subjects, const struct wk_walker *walker)
{
    if (walker && !has_subject(subjects, walker->name))
        WK_APPEND(subjects, (struct wk_subject){.walker = walker, .name = walker->name});
}

static void add_usual_walkers(struct wk_task *task)
{
    const struct wk_input *input = task->input;
    if (!wk_input_scenario_name(input)) {
        add_built_in(&task->subjects, wk_builtin_named(PROGRAM_WALKER));
        return;
    }
    for (size_t i = 0; i < wk_builtin_count(); i++) {
        const struct wk_walker *walker = wk_builtin_at(i);
        if (wk_builtin_is_usual(walker) &&
            wk_list_has(walker->runtimes ? walker->runtimes : "native", wk_input_runtime(input)))
            add_built_in(&task->subjects, walker);
    }
    if (input->scenario) {
        WK_EACH (claim, &input->scenario->claims)
            if (wk_arch_selected(task->arch, claim->on, claim->except))
                add_built_in(&task->subjects, wk_builtin_named(claim->expectation.walker));
    } else {
        WK_EACH (expectation, &wk_image_notes(input->image)->expectations)
            add_built_in(&task->subjects, wk_builtin_named(expectation->walker));
    }
}

static void add_task(struct planner *planner, const struct wk_input *input,
                     const struct wk_arch *arch)
{
    struct wk_task task = {.input = input, .arch = arch, .order = planner->runs};
    WK_EACH (subject, &planner->check->subjects)
        WK_APPEND(&task.subjects, *subject);
    if (!task.subjects.count)
        add_usual_walkers(&task);
    planner->runs += task.subjects.count;
    planner->plan->hash = wk_hash_text(planner->plan->hash ^ input->hash, arch->target.name);
    if (wk_shard_takes(&planner->check->options.shard, planner->tasks++))
        WK_APPEND(&planner->plan->tasks, task);
    else
        free(task.subjects.items);
}

static bool has_own_walker(const struct wk_check *check)
{
    WK_EACH (subject, &check->subjects)
        if (!wk_builtin_named(subject->name))
            return true;
    return false;
}

static bool is_mentioned(const struct planner *planner, const char *walker)
{
    return wk_name_index(planner->mentioned.items, planner->mentioned.count, walker) >= 0;
}

/* A line for a walker that nobody knows is a slip, unless the user brings walkers of their own:
 * then it may be for another of those. */
static bool check_named_walker(struct planner *planner, const char *walker, const char *where,
                               struct wk_error *error)
{
    if (is_mentioned(planner, walker))
        return true;
    wk_words_add(&planner->mentioned, walker);
    const struct wk_check *check = planner->check;
    if (wk_builtin_named(walker) || has_subject(&check->subjects, walker) ||
        check->options.settings.ignore_expectations)
        return true;
    if (!has_own_walker(check))
        return wk_fail(error, "%s: no walker is named '%s'; load your own with --walker", where,
                       walker);
    WK_APPEND(
        &planner->plan->notes,
        wk_format("%s: no walker is named '%s', so its lines were not checked", where, walker));
    return true;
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
    const struct wk_options *options = &planner->check->options;
    WK_EACH (arch, &options->archs)
        add_task(planner, input, *arch);
    for (size_t i = 0; !options->archs.count && i < wk_arch_count(); i++)
        add_task(planner, input, wk_arch_at(i));
    return true;
}

static bool same_machine(const struct wk_arch *a, const struct wk_arch *b)
{
    return a->target.elf_machine == b->target.elf_machine &&
           a->target.word_size == b->target.word_size &&
           a->target.big_endian == b->target.big_endian;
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
        wanted |= same_machine(*chosen, arch);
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

static bool check_borrowed_names(const struct planner *planner, struct wk_error *error)
{
    WK_EACH (subject, &planner->check->subjects)
        if (subject->expect_as && !wk_builtin_named(subject->expect_as) &&
            !is_mentioned(planner, subject->expect_as))
            return wk_fail(error, "--expect-as: no walker is named '%s'", subject->expect_as);
    return true;
}

struct wk_plan *wk_plan_create(struct wk_check *check, struct wk_error *error)
{
    if (!wk_check_resolve(check, error) ||
        (!check->inputs.count && !wk_inputs_add_corpus(&check->inputs, error)))
        return NULL;
    struct planner planner = {.check = check, .plan = WK_NEW(struct wk_plan)};
    planner.plan->hash = wk_options_hash(&check->options);
    bool sound = true;
    WK_EACH (input, &check->inputs)
        sound = sound && wk_input_open(*input, &check->options, error) &&
                plan_input(&planner, *input, error);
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
        free(task->subjects.items);
    free(plan->tasks.items);
    wk_strings_clear(&plan->notes);
    free(plan);
}
