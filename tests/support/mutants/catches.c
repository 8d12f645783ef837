#include "base/names.h"
#include "base/runtimes.h"
#include "builtin.h"
#include "fuzz/campaign.h"
#include "mutants.h"
#include "scenario/corpus.h"
#include "worker/pool.h"

static _Noreturn void give_up(const char *message)
{
    fprintf(stderr, "mutants: %s\n", message);
    abort();
}

static struct wk_walker_config parent_of(const struct mutant *mutant)
{
    return (struct wk_walker_config){.walker = wk_builtin_named(mutant->family->name),
                                     .name = "parent"};
}

struct sweep {
    const struct mutant *mutant;
    size_t enough;
    size_t count;
    const char *first;
};

static void try_scenario(void *context, size_t index, struct wk_worker *worker)
{
    const struct mutant *mutant = ((const struct sweep *)context)->mutant;
    const struct wk_walker walker = mutant_walker(mutant);
    const struct wk_walker_config parent = parent_of(mutant);
    const struct wk_criteria criteria = {.config = {.walker = &walker, .name = walker.name},
                                         .reference = &parent};
    const struct wk_corpus_file *file = &wk_corpus[index];
    struct wk_error error;
    struct wk_scenario *scenario = wk_scenario_parse(file->path, file->text, file->size, &error);
    if (!scenario)
        give_up(error.message);
    struct wk_image *image = NULL;
    if (wk_list_has(wk_runtimes_of(&walker), scenario->vocabulary->runtime) &&
        wk_build_image(scenario, wk_arch_named(mutant->arch), &image, &error) == WK_BUILD_DONE) {
        struct wk_trial trial;
        if (!wk_trial_run(&trial, &criteria, image, 0, worker, &error))
            give_up(error.message);
        if (trial.run->status == WK_RUN_COMPLETE && trial.symptoms.count)
            wk_worker_send(worker, "!", 1);
        wk_trial_release(&trial);
        wk_image_destroy(image);
    }
    wk_scenario_destroy(scenario);
}

static bool count_catch(void *context, size_t index, const char *message, size_t size)
{
    struct sweep *sweep = context;
    if (!sweep->count++)
        sweep->first = wk_corpus[index].name;
    return sweep->count < sweep->enough;
}

static void refuse_failure(void *context, size_t index, const char *failure)
{
    if (failure)
        give_up(failure);
}

size_t corpus_catches(const struct mutant *mutant, size_t enough, const char **first)
{
    struct sweep sweep = {.mutant = mutant, .enough = enough};
    const struct wk_pool pool = {.task_count = wk_corpus_count,
                                 .workers = 1,
                                 .context = &sweep,
                                 .work = try_scenario,
                                 .receive = count_catch,
                                 .done = refuse_failure};
    struct wk_error error;
    if (!wk_pool_run(&pool, &error))
        give_up(error.message);
    *first = sweep.first;
    return sweep.count;
}

uint64_t fuzzer_catches(const struct mutant *mutant, uint64_t seed, uint64_t programs,
                        const char *out)
{
    const struct wk_walker walker = mutant_walker(mutant);
    const struct wk_walker_config parent = parent_of(mutant);
    struct wk_check *check = wk_check_create();
    if (!wk_check_add_walker(check, &walker) || !wk_check_set(check, "arch", mutant->arch) ||
        !wk_check_set(check, "jobs", "1"))
        give_up(wk_check_error(check));
    struct wk_error error;
    const struct wk_fuzz_options options = {.seed = seed, .programs = programs, .out = out};
    struct wk_fuzz_plan *plan = wk_fuzz_plan_create(check, &options, &error);
    if (!plan)
        give_up(error.message);
    plan->lanes.items[0].criteria.reference = &parent;
    struct wk_fuzz_results *results =
        wk_run_campaign(&(struct wk_campaign){.plan = plan, .stops_at_a_finding = !out}, &error);
    if (!results)
        give_up(error.message);
    const uint64_t program = results->findings.count ? results->findings.items[0]->program : 0;
    if (!program && results->shortfalls.count)
        give_up(results->shortfalls.items[0]);
    wk_record_destroy(&wk_fuzz_results_record, results);
    wk_fuzz_plan_destroy(plan);
    wk_check_destroy(check);
    return program;
}
