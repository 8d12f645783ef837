#include "support/vm.h"

#include "runtime/runtime.h"
#include "scenario/corpus.h"

struct vm_case {
    const char *scenario;
    const struct wk_arch *arch;
    const struct wk_walker *walker;
    bool hostile;
};

static struct wk_image *build(const struct vm_case *what)
{
    const struct wk_corpus_file *file = wk_corpus_named(what->scenario);
    const char *text = file ? file->text : what->scenario;
    struct wk_error error;
    struct wk_scenario *scenario =
        wk_scenario_parse("test.wk", text, file ? file->size : strlen(text), &error);
    uint8_t *elf = NULL;
    size_t size = 0;
    if (!scenario || wk_scenario_build(scenario, what->arch, &elf, &size, &error) != WK_BUILD_DONE)
        fail_msg("on %s: %s", what->arch->target.name, error.message);
    struct wk_image *image = wk_image_from_bytes("test", elf, size, &error);
    if (!image)
        fail_msg("%s", error.message);
    free(elf);
    wk_scenario_destroy(scenario);
    return image;
}

static struct wk_job job_for(const struct vm_case *what, const struct wk_image *image,
                             struct wk_walker_config *config)
{
    *config = (struct wk_walker_config){.walker = what->walker, .name = what->walker->name};
    return (struct wk_job){
        .input = "test",
        .launch = {.image = image, .stack_fill = what->hostile ? WK_FILL_STALE : WK_FILL_DEFAULT},
        .settings = {.clobber_below_sp = what->hostile},
        .configs = config,
        .config_count = 1,
    };
}

static struct wk_run *run_case(struct vm_case what)
{
    struct wk_image *image = build(&what);
    struct wk_walker_config config;
    const struct wk_job job = job_for(&what, image, &config);
    struct wk_run *run = NULL;
    struct wk_error error;
    if (!wk_job_run(&job, NULL, &run, &error))
        fail_msg("%s", error.message);
    if (run->status != WK_RUN_COMPLETE)
        fail_msg("%s on %s: %s", what.scenario, what.arch->target.name, run->reason);
    wk_image_destroy(image);
    return run;
}

struct wk_run *vm_run(const char *scenario, const struct wk_arch *arch,
                      const struct wk_walker *walker)
{
    return run_case((struct vm_case){scenario, arch, walker, false});
}

struct wk_run *vm_run_hostile(const char *scenario, const struct wk_arch *arch,
                              const struct wk_walker *walker)
{
    return run_case((struct vm_case){scenario, arch, walker, true});
}

struct follower {
    const struct wk_image *image;
    struct vm_trace trace;
};

static void show(const struct wk_image *image, uint64_t pc, char *text, size_t size)
{
    const struct wk_symbol *symbol = wk_image_function_at(image, pc);
    const size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", used ? " " : "", symbol ? symbol->name : "?");
}

static bool take_sample(void *context, struct wk_moment *moment)
{
    struct follower *follower = context;
    const struct wk_image *image = follower->image;
    const uint64_t pc = wk_moment_snapshot(moment)->pc;
    struct wk_attempt attempt;
    if (!wk_moment_in_scope(moment) || !wk_moment_walk(moment, 0, &attempt))
        return true;

    const struct wk_span *span = wk_span_at(&wk_image_notes(image)->annotations, pc);
    struct vm_sample sample = {
        .phase = span ? span->phase : WK_PHASE_UNKNOWN,
        .verdict = attempt.verdict,
        .guard = attempt.guard,
        .walked_depth = attempt.walk->count,
    };
    show(image, pc, sample.function, sizeof sample.function);
    if (sample.verdict == WK_DECLINED)
        snprintf(sample.reason, sizeof sample.reason, "%s", attempt.walk->reason);
    sample.walked_value = sample.walked_depth ? attempt.walk->frames[0].value : 0;
    for (size_t i = 0; i < sample.walked_depth; i++)
        show(image, attempt.walk->frames[i].pc, sample.walked, sizeof sample.walked);
    const struct wk_true_frame *truth = wk_moment_truth(moment, &sample.true_depth);
    sample.true_value = sample.true_depth ? truth[0].frame.value : 0;
    for (size_t i = 0; i < sample.true_depth; i++)
        show(image, truth[i].frame.pc, sample.truth, sizeof sample.truth);
    WK_APPEND(&follower->trace, sample);
    return true;
}

struct vm_trace vm_follow(const char *scenario, const struct wk_arch *arch,
                          const struct wk_walker *walker)
{
    const struct vm_case what = {scenario, arch, walker, false};
    wk_run_destroy(run_case(what));

    struct wk_image *image = build(&what);
    struct wk_walker_config config;
    const struct wk_job job = job_for(&what, image, &config);
    struct follower follower = {.image = image};
    const struct wk_replay replay = {.context = &follower, .visit = take_sample};
    struct wk_error error;
    if (!wk_job_replay(&job, NULL, &replay, &error))
        fail_msg("%s", error.message);
    wk_image_destroy(image);
    assert_true(follower.trace.count > 0);
    return follower.trace;
}

size_t vm_count(const struct vm_trace *trace, const char *function, enum wk_verdict verdict)
{
    size_t count = 0;
    WK_EACH (sample, trace)
        count += sample->verdict == verdict && (!function || !strcmp(sample->function, function));
    return count;
}

size_t vm_count_faults(const struct vm_trace *trace)
{
    size_t count = 0;
    WK_EACH (sample, trace)
        count += wk_is_fault(sample->verdict);
    return count;
}

const struct vm_sample *vm_first_in(const struct vm_trace *trace, const char *function)
{
    WK_EACH (sample, trace)
        if (!strcmp(sample->function, function))
            return sample;
    fail_msg("no sample in %s", function);
    return NULL;
}

const char *vm_refusal(const char *text)
{
    struct wk_error error = {""};
    struct wk_scenario *scenario = wk_scenario_parse("test.wk", text, strlen(text), &error);
    if (scenario)
        wk_scenario_destroy(scenario);
    return text_of("%s", scenario ? "" : error.message);
}

bool next_arch(const struct wk_arch **arch)
{
    size_t next = 0;
    while (*arch && wk_arch_at(next++) != *arch)
        continue;
    *arch = next < wk_arch_count() ? wk_arch_at(next) : NULL;
    return *arch != NULL;
}

bool next_dart_arch(const struct wk_arch **arch)
{
    while (next_arch(arch) && wk_list_has("ppc32,mips32,s390x", (*arch)->target.name))
        continue;
    return *arch != NULL;
}
