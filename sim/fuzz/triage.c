#include "fuzz/triage.h"

#include "base/names.h"
#include "fuzz/compose.h"
#include "fuzz/reproducer.h"
#include "fuzz/shrink.h"
#include "result/text.h"

/* Damage is drawn for each step and so moves with every edit, and a run that ends early is blamed
 * on no function: these are told apart by their verdict alone. */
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
    const bool has_phase = !in_stub && symptom->phase != WK_PHASE_UNKNOWN;
    const bool of_guard = wk_name_index(wk_verdict_names, WK_VERDICT_COUNT, symptom->verdict) < 0;
    snprintf(cause.symptom, sizeof cause.symptom, "%s%s%s%s%s in %s%s%s", of_guard ? "guard " : "",
             symptom->verdict, has_cause ? " (" : "", symptom->cause, has_cause ? ")" : "",
             in_stub ? symptom->function : "a function", has_phase ? "'s " : "",
             has_phase ? wk_phase_names[symptom->phase] : "");
    return cause;
}

static bool is_explained(const struct wk_triage *triage, const struct wk_cause *cause)
{
    WK_EACH (known, &triage->causes)
        if (!(known->own & ~cause->own) && !(known->all & ~cause->all) &&
            strcmp(known->symptom, cause->symptom) == 0)
            return true;
    return false;
}

static json_t *names_of(const struct wk_shapes *shapes, wk_shape_set set)
{
    json_t *names = json_array();
    for (size_t i = 0; i < shapes->count; i++)
        if (set & WK_SHAPE(i))
            json_array_append_new(names, json_string(shapes->items[i].name));
    return names;
}

static void report(const struct wk_triage *triage, const struct wk_case *subject,
                   const struct wk_symptom *symptom, const struct wk_cause *cause, bool is_shrunk)
{
    const struct wk_lane *lane = triage->lane;
    const struct wk_shapes *shapes = &lane->generator->shapes;
    const struct wk_run *run = subject->trial->run;
    json_t *finding = json_pack(
        "{ss ss so ss so so so so sI ss sI sI sI sI}", "verdict", symptom->verdict, "arch",
        lane->arch->target.name, "walker", wk_json_text(run->walker), "runtime", lane->runtime,
        "symptom", wk_json_text(cause->symptom), "function-shapes", names_of(shapes, cause->own),
        "shapes", names_of(shapes, cause->all), "function", wk_json_text(symptom->function),
        "offset", (json_int_t)symptom->offset, "phase", wk_phase_names[symptom->phase], "step",
        (json_int_t)symptom->step, "instructions", (json_int_t)run->steps, "functions",
        (json_int_t)subject->program->scenario->functions.count, "program",
        (json_int_t)subject->number);
    json_object_set_new(finding, "shrunk", json_boolean(is_shrunk));
    if (*symptom->cause)
        json_object_set_new(finding, "cause", wk_json_text(symptom->cause));
    if (strcmp(symptom->verdict, WK_INCOMPLETE) == 0)
        json_object_set_new(finding, "reason", wk_json_text(run->reason));
    wk_add_reproducer(finding, triage->plan, lane, subject, symptom);
    triage->found(triage->context, finding);
}

struct hunt {
    const struct wk_triage *triage;
    struct wk_symptom quarry;
    uint64_t corruption;
    /* Of the last candidate, if `has_run`. */
    struct wk_image *image;
    struct wk_trial trial;
    bool has_run;
};

static void forget_candidate(struct hunt *hunt)
{
    if (hunt->has_run)
        wk_trial_release(&hunt->trial);
    if (hunt->image)
        wk_image_destroy(hunt->image);
    hunt->has_run = false;
    hunt->image = NULL;
}

static bool is_quarry(const struct hunt *hunt, const struct wk_symptom *symptom)
{
    const struct wk_symptom *quarry = &hunt->quarry;
    return strcmp(symptom->verdict, quarry->verdict) == 0 &&
           (is_placeless(hunt->triage, quarry) ||
            (symptom->phase == quarry->phase && strcmp(symptom->cause, quarry->cause) == 0 &&
             strcmp(symptom->function, quarry->function) == 0));
}

/* NULL if the candidate does not show the quarry. */
static const struct wk_symptom *try_candidate(struct hunt *hunt,
                                              const struct wk_scenario *candidate)
{
    const struct wk_lane *lane = hunt->triage->lane;
    const struct wk_symptom *quarry = &hunt->quarry;
    struct wk_error ignored;
    forget_candidate(hunt);
    if (wk_build_image(candidate, lane->arch, &hunt->image, &ignored) != WK_BUILD_DONE ||
        (lane->generator->needs & ~wk_image_notes(hunt->image)->provides) ||
        (!is_placeless(hunt->triage, quarry) && *quarry->function != '[' &&
         !wk_image_function_named(hunt->image, quarry->function)))
        return NULL;
    hunt->has_run = wk_trial_run(&hunt->trial, &lane->criteria, hunt->image, hunt->corruption,
                                 hunt->triage->warden, &ignored);
    for (size_t i = 0; hunt->has_run && i < hunt->trial.symptoms.count; i++)
        if (is_quarry(hunt, &hunt->trial.symptoms.items[i]))
            return &hunt->trial.symptoms.items[i];
    return NULL;
}

static bool still_fails(void *hunt, const struct wk_scenario *candidate)
{
    return try_candidate(hunt, candidate) != NULL;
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

static void pursue(struct wk_triage *triage, const struct wk_case *subject,
                   const struct wk_symptom *symptom, struct wk_cause cause)
{
    /* So that nothing is lost if the run is killed while it shrinks. */
    report(triage, subject, symptom, &cause, false);

    struct hunt hunt = {.triage = triage, .quarry = *symptom, .corruption = subject->corruption};
    struct wk_scenario *small = wk_shrink(subject->program->scenario, still_fails, &hunt);
    char *function = rename_functions(small, symptom->function);
    hunt.quarry.function = function;
    const struct wk_symptom *again = try_candidate(&hunt, small);
    if (again) {
        const struct wk_program program = {small, hunt.image};
        cause = cause_of(triage, small, again);
        /* Other functions then only decide how the fault shows. */
        if (cause.own ||
            (*again->function && wk_routine_of_symbol(small, again->function) == WK_NO_ROUTINE))
            cause.all = cause.own;
        report(triage,
               &(struct wk_case){&program, &hunt.trial, subject->corruption, subject->number},
               again, &cause, true);
    }
    WK_APPEND(&triage->causes, cause);
    forget_candidate(&hunt);
    free(function);
    wk_scenario_destroy(small);
}

void wk_triage_case(struct wk_triage *triage, const struct wk_case *subject)
{
    WK_EACH (symptom, &subject->trial->symptoms) {
        const struct wk_cause cause = cause_of(triage, subject->program->scenario, symptom);
        if (!is_explained(triage, &cause))
            pursue(triage, subject, symptom, cause);
    }
}

void wk_triage_clear(struct wk_triage *triage)
{
    free(triage->causes.items);
}
