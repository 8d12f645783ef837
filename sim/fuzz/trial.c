#include "fuzz/trial.h"

#include "base/names.h"
#include "result/run.h"

/* Far more than a generated program runs, so that one that never ends is soon noticed. */
#define MAX_STEPS 1000000

struct step_verdicts {
    uint64_t pc;
    enum wk_verdict verdicts[2];
    enum wk_guard_outcome guards[2];
};

struct trial_observer {
    const struct wk_criteria *criteria;
    const struct wk_image *image;
    const struct wk_symbol *functions;
    struct wk_trial *trial;
    const struct wk_span *span; /* around the last instruction */
    wk_outcomes *slot;          /* of that span */
    WK_ARRAY(struct step_verdicts) steps;
};

static wk_outcomes *slot_at(struct trial_observer *observer, uint64_t pc)
{
    if (observer->span && pc >= observer->span->start && pc < observer->span->end && observer->slot)
        return observer->slot;
    const struct wk_symbol *function = wk_image_function_at(observer->image, pc);
    observer->span = wk_span_at(&wk_image_notes(observer->image)->annotations, pc);
    observer->slot = NULL;
    if (function && observer->span)
        observer->slot =
            &observer->trial->outcomes[function - observer->functions].in[observer->span->phase];
    /* A span may run on into the next function. */
    if (observer->slot &&
        (observer->span->start < function->start || observer->span->end > function->end))
        observer->span = NULL;
    return observer->slot;
}

static void observe(void *context, const struct wk_judgement *judgement)
{
    struct trial_observer *observer = context;
    wk_outcomes *slot = judgement->config == 0 ? slot_at(observer, judgement->pc) : NULL;
    if (slot)
        *slot |= (wk_outcomes)(judgement->guard == WK_GUARD_NONE ? 1U << judgement->verdict
                                                                 : WK_GUARD_BIT(judgement->guard));
    if (!observer->criteria->reference)
        return;
    while (observer->steps.count <= judgement->step)
        WK_APPEND(&observer->steps,
                  (struct step_verdicts){.guards = {WK_GUARD_NONE, WK_GUARD_NONE}});
    struct step_verdicts *answers = &observer->steps.items[judgement->step];
    answers->pc = judgement->pc;
    answers->verdicts[judgement->config] = judgement->verdict;
    answers->guards[judgement->config] = judgement->guard;
}

static void add_symptom(struct trial_observer *observer, struct wk_symptom symptom)
{
    const char *ignored = observer->criteria->ignored;
    if (ignored && (wk_list_has(ignored, symptom.verdict) ||
                    wk_list_has(ignored, wk_phase_names[symptom.phase])))
        return;
    if (!symptom.cause)
        symptom.cause = "";
    WK_APPEND(&observer->trial->symptoms, symptom);
}

static void list_findings(struct trial_observer *observer, const struct wk_run *run)
{
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *found = run->findings[i];
        add_symptom(observer,
                    (struct wk_symptom){wk_verdict_names[found->verdict], NULL, found->function,
                                        found->phase, found->offset, found->step});
    }
    for (size_t i = 0; observer->criteria->guard && i < run->guard_finding_count; i++) {
        const struct wk_guard_finding *found = run->guard_findings[i];
        add_symptom(observer,
                    (struct wk_symptom){wk_guard_outcome_names[found->outcome], found->cause,
                                        found->function, found->phase, found->first, found->step});
    }
}

/* Exact, then declined, then a wrong answer, then no answer. */
static int32_t badness(enum wk_verdict verdict)
{
    return (verdict > WK_EXACT) + (verdict > WK_DECLINED) + (verdict >= WK_WILD_READ);
}

static bool is_guard_fault(enum wk_guard_outcome outcome)
{
    return outcome == WK_GUARD_FALSE_POSITIVE || outcome == WK_GUARD_MISSED;
}

static void list_regressions(struct trial_observer *observer)
{
    WK_EACH (answers, &observer->steps) {
        const bool guard =
            is_guard_fault(answers->guards[0]) && !is_guard_fault(answers->guards[1]);
        if (!guard && badness(answers->verdicts[0]) <= badness(answers->verdicts[1]))
            continue;
        const struct wk_symbol *function = wk_image_function_at(observer->image, answers->pc);
        const struct wk_span *span =
            wk_span_at(&wk_image_notes(observer->image)->annotations, answers->pc);
        add_symptom(observer, (struct wk_symptom){
                                  .verdict = guard ? wk_guard_outcome_names[answers->guards[0]]
                                                   : wk_verdict_names[answers->verdicts[0]],
                                  .function = function ? function->name : "",
                                  .phase = span ? span->phase : WK_PHASE_UNKNOWN,
                                  .offset = function ? answers->pc - function->start : 0,
                                  .step = (uint64_t)(answers - observer->steps.items)});
    }
}

static void list_symptoms(struct trial_observer *observer)
{
    struct wk_trial *trial = observer->trial;
    if (!observer->criteria->reference)
        list_findings(observer, trial->run);
    else if (trial->run->status == WK_RUN_COMPLETE)
        list_regressions(observer);
    /* A walker that was dropped for dying too often is explained by those deaths. */
    bool has_died = false;
    WK_EACH (symptom, &trial->symptoms)
        has_died |= strcmp(symptom->verdict, wk_verdict_names[WK_CRASH]) == 0 ||
                    strcmp(symptom->verdict, wk_verdict_names[WK_HANG]) == 0;
    if (trial->run->status == WK_RUN_INCOMPLETE && !has_died)
        WK_APPEND(&trial->symptoms,
                  (struct wk_symptom){.verdict = WK_INCOMPLETE, .cause = "", .function = ""});
}

bool wk_trial_run(struct wk_trial *trial, const struct wk_criteria *criteria,
                  const struct wk_image *image, uint64_t corruption, struct wk_worker *worker,
                  struct wk_error *error)
{
    size_t function_count;
    struct trial_observer observer = {.criteria = criteria, .image = image, .trial = trial};
    observer.functions = wk_image_functions(image, &function_count);
    const struct wk_walker_config configs[] = {
        criteria->config, criteria->reference ? *criteria->reference : criteria->config};
    const struct wk_job job = {
        .input = wk_image_notes(image)->name,
        .launch.image = image,
        .settings = {.max_steps = MAX_STEPS,
                     .corruption = corruption,
                     .safety_only = criteria->safety_only,
                     .ignore_expectations = true,
                     .detail = WK_DETAIL_NONE},
        .configs = configs,
        .config_count = criteria->reference ? 2 : 1,
        .context = &observer,
        .judged = observe,
    };
    *trial = (struct wk_trial){.outcomes = wk_zalloc(function_count, sizeof *trial->outcomes)};
    struct wk_run *runs[2] = {0};
    const bool ran = wk_job_run(&job, worker, runs, error);
    trial->run = runs[0];
    if (ran)
        list_symptoms(&observer);
    else
        wk_trial_release(trial);
    wk_run_destroy(runs[1]);
    free(observer.steps.items);
    return ran;
}

void wk_trial_release(struct wk_trial *trial)
{
    wk_run_destroy(trial->run);
    free(trial->symptoms.items);
    free(trial->outcomes);
}

size_t wk_routine_of_symbol(const struct wk_scenario *scenario, const char *symbol)
{
    for (size_t i = 0; i < scenario->functions.count; i++)
        if (wk_is_part_of(scenario->vocabulary, symbol, scenario->functions.items[i].name))
            return i;
    return WK_NO_ROUTINE;
}
