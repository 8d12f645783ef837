#include "fuzz/triage.h"

#include "base/names.h"
#include "fuzz/compose.h"
#include "fuzz/shrink.h"
#include "fuzz/symptoms.h"

/* These symptoms are told apart by their verdict alone: --corrupt damages other steps after every
 * edit of the program, and a run that ends early is blamed on no function. */
static bool is_placeless(const struct wk_triage *triage, const struct wk_symptom *symptom)
{
    return triage->plan->options.corrupt || strcmp(symptom->verdict, WK_INCOMPLETE) == 0;
}

static struct wk_cause cause_of(const struct wk_triage *triage, const struct wk_scenario *scenario,
                                const struct wk_symptom *symptom)
{
    const struct wk_shapes *shapes = &triage->lane->generator->shapes;
    struct wk_cause cause = {0};
    if (!triage->plan->options.corrupt)
        cause.all = wk_shapes_of_scenario(shapes, scenario);
    if (is_placeless(triage, symptom)) {
        snprintf(cause.symptom, sizeof cause.symptom, "%s", symptom->verdict);
        return cause;
    }
    const size_t routine = wk_routine_of_symbol(scenario, symptom->function);
    const bool in_stub = routine == WK_NO_ROUTINE;
    if (!in_stub)
        cause.own = wk_shapes_of_function(shapes, scenario, routine);
    const bool has_cause = *symptom->cause;
    const bool of_guard = wk_is_of_guard(symptom);
    const bool has_phase = !(in_stub && of_guard) && symptom->phase != WK_PHASE_UNKNOWN;
    snprintf(cause.symptom, sizeof cause.symptom, "%s%s%s%s%s in %s%s%s", of_guard ? "guard " : "",
             symptom->verdict, has_cause ? " (" : "", symptom->cause, has_cause ? ")" : "",
             in_stub ? symptom->function : WK_PLAIN_PLACE, has_phase ? "'s " : "",
             has_phase ? wk_phase_names[symptom->phase] : "");
    return cause;
}

static bool is_explained(const struct wk_triage *triage, const struct wk_cause *cause)
{
    WK_EACH (known, &triage->causes)
        if (!(known->own & ~cause->own) && !(known->all & ~cause->all) &&
            wk_symptom_explains(known->symptom, known->all != 0, cause->symptom))
            return true;
    return false;
}

/* The caller frees the array, but not the names. */
static wk_strings names_of(const struct wk_shapes *shapes, wk_shape_set set)
{
    wk_strings names = {0};
    for (size_t i = 0; i < shapes->count; i++)
        if (set & WK_SHAPE(i))
            WK_APPEND(&names, (char *)shapes->items[i].name);
    return names;
}

static void report(const struct wk_triage *triage, const struct wk_case *tried,
                   const struct wk_symptom *symptom, const struct wk_cause *cause, bool is_shrunk)
{
    const struct wk_lane *lane = triage->lane;
    const struct wk_run *run = tried->trial->run;
    struct wk_fuzz_finding finding = {
        .walker = run->walker,
        .runtime = lane->runtime,
        .arch = lane->arch->target.name,
        .symptom = cause->symptom,
        .function_shapes = names_of(&lane->generator->shapes, cause->own),
        .shapes = names_of(&lane->generator->shapes, cause->all),
        .seen = *symptom,
        .reason = strcmp(symptom->verdict, WK_INCOMPLETE) == 0 ? run->reason : NULL,
        .instructions = run->steps,
        .functions = tried->program->scenario->functions.count,
        .program = tried->number,
        .shrunk = is_shrunk,
        .is_by_shapes = true,
    };
    finding.seen.cause = *symptom->cause ? symptom->cause : NULL;
    wk_add_reproducer(&finding, triage->plan, lane, tried, symptom);
    triage->found(triage->context, &finding);
    void *const owned[] = {finding.function_shapes.items, finding.shapes.items, finding.reproducer,
                           finding.replay, finding.text};
    for (size_t i = 0; i < WK_COUNT(owned); i++)
        free(owned[i]);
}

/* Shrinking a program while it still shows one symptom. */
struct reduction {
    const struct wk_triage *triage;
    struct wk_symptom wanted;
    bool takes_any_of_its_kind; /* and not just its verdict */
    uint64_t corruption;
    /* Of the last candidate, if `has_run`. */
    struct wk_image *image;
    struct wk_trial trial;
    bool has_run;
};

static void forget_candidate(struct reduction *reduction)
{
    if (reduction->has_run)
        wk_trial_release(&reduction->trial);
    if (reduction->image)
        wk_image_destroy(reduction->image);
    reduction->has_run = false;
    reduction->image = NULL;
}

static bool is_wanted(const struct reduction *reduction, const struct wk_symptom *symptom)
{
    const struct wk_symptom *wanted = &reduction->wanted;
    return (reduction->takes_any_of_its_kind
                ? wk_compare_symptoms(symptom->verdict, wanted->verdict, true)
                : strcmp(symptom->verdict, wanted->verdict)) == 0 &&
           (is_placeless(reduction->triage, wanted) ||
            (symptom->phase == wanted->phase && strcmp(symptom->cause, wanted->cause) == 0 &&
             strcmp(symptom->function, wanted->function) == 0));
}

/* NULL if the candidate does not show the wanted symptom. */
static const struct wk_symptom *try_candidate(struct reduction *reduction,
                                              const struct wk_scenario *candidate)
{
    const struct wk_lane *lane = reduction->triage->lane;
    const struct wk_symptom *wanted = &reduction->wanted;
    struct wk_error ignored;
    forget_candidate(reduction);
    if (wk_build_image(candidate, lane->arch, &reduction->image, &ignored) != WK_BUILD_DONE ||
        (lane->generator->needs & ~wk_image_notes(reduction->image)->provides) ||
        (!is_placeless(reduction->triage, wanted) && *wanted->function != '[' &&
         !wk_image_function_named(reduction->image, wanted->function)))
        return NULL;
    reduction->has_run = wk_trial_run(&reduction->trial, &lane->criteria, reduction->image,
                                      reduction->corruption, reduction->triage->worker, &ignored);
    for (size_t i = 0; reduction->has_run && i < reduction->trial.symptoms.count; i++)
        if (is_wanted(reduction, &reduction->trial.symptoms.items[i]))
            return &reduction->trial.symptoms.items[i];
    return NULL;
}

static bool still_fails(void *reduction, const struct wk_scenario *candidate)
{
    return try_candidate(reduction, candidate) != NULL;
}

/* Returns the symbol's new name, which the caller frees. */
static char *rename_functions(struct wk_scenario *scenario, const char *symbol)
{
    const size_t routine = wk_routine_of_symbol(scenario, symbol);
    const size_t length =
        routine == WK_NO_ROUTINE ? 0 : strlen(scenario->functions.items[routine].name);
    wk_name_functions(scenario);
    return wk_format("%s%s", length ? scenario->functions.items[routine].name : "",
                     symbol + length);
}

/* 0 if the scenario does not fail. */
static size_t count_shapes(struct reduction *reduction, const struct wk_scenario *scenario)
{
    uint8_t indexes[WK_MAX_SHAPES];
    const struct wk_symptom *symptom = try_candidate(reduction, scenario);
    return symptom ? wk_shape_indexes(cause_of(reduction->triage, scenario, symptom).own, indexes)
                   : 0;
}

/* A shape may be there only to make the answer wrong in one particular way. If no shape at all is
 * left without it, shrinking has slipped to another fault. */
static struct wk_scenario *shrink_to_least_shapes(struct reduction *reduction,
                                                  const struct wk_scenario *scenario)
{
    struct wk_scenario *small = wk_shrink(scenario, still_fails, reduction);
    const size_t count = count_shapes(reduction, small);
    if (count < 2)
        return small;
    reduction->takes_any_of_its_kind = true;
    struct wk_scenario *smaller = wk_shrink(small, still_fails, reduction);
    const size_t fewer = count_shapes(reduction, smaller);
    reduction->takes_any_of_its_kind = fewer && fewer < count;
    wk_scenario_destroy(reduction->takes_any_of_its_kind ? small : smaller);
    return reduction->takes_any_of_its_kind ? smaller : small;
}

static void shrink_and_report(struct wk_triage *triage, const struct wk_case *tried,
                              const struct wk_symptom *symptom, struct wk_cause cause)
{
    /* So that nothing is lost if the run is killed while it shrinks. */
    report(triage, tried, symptom, &cause, false);

    struct reduction reduction = {
        .triage = triage, .wanted = *symptom, .corruption = tried->corruption};
    struct wk_scenario *small = shrink_to_least_shapes(&reduction, tried->program->scenario);
    char *function = rename_functions(small, symptom->function);
    reduction.wanted.function = function;
    const struct wk_symptom *again = try_candidate(&reduction, small);
    if (again) {
        const struct wk_program program = {small, reduction.image};
        cause = cause_of(triage, small, again);
        /* Other functions then only decide how the fault shows. */
        if (cause.own || (wk_is_of_guard(again) && *again->function &&
                          wk_routine_of_symbol(small, again->function) == WK_NO_ROUTINE))
            cause.all = cause.own;
        report(triage,
               &(struct wk_case){&program, &reduction.trial, tried->corruption, tried->number},
               again, &cause, true);
    }
    WK_APPEND(&triage->causes, cause);
    forget_candidate(&reduction);
    free(function);
    wk_scenario_destroy(small);
}

void wk_triage_case(struct wk_triage *triage, const struct wk_case *tried)
{
    WK_EACH (symptom, &tried->trial->symptoms) {
        const struct wk_cause cause = cause_of(triage, tried->program->scenario, symptom);
        if (!is_explained(triage, &cause))
            shrink_and_report(triage, tried, symptom, cause);
    }
}

void wk_triage_clear(struct wk_triage *triage)
{
    free(triage->causes.items);
}
