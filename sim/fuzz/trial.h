/* One program under one walker, and what went wrong in it. */
#ifndef WK_FUZZ_TRIAL_H
#define WK_FUZZ_TRIAL_H

#include "library/check.h"

#define WK_INCOMPLETE "incomplete"
#define WK_NO_ROUTINE SIZE_MAX

static inline enum wk_build_status wk_build_image(const struct wk_scenario *scenario,
                                                  const struct wk_arch *arch,
                                                  struct wk_image **image, struct wk_error *error)
{
    return wk_build_named_image(scenario->name, scenario, arch, image, error);
}

/* What counts as a symptom. */
struct wk_criteria {
    struct wk_walker_config config;
    /* Optional. Symptoms are then the steps at which the walker does worse than this walker. */
    const struct wk_walker_config *reference;
    bool safety_only;
    bool guard;          /* false positives and misses count too */
    const char *ignored; /* verdicts, guard outcomes and phases, with commas; or NULL */
};

/* Strings last as long as the trial. */
struct wk_symptom {
    const char *verdict; /* or a guard's outcome, or WK_INCOMPLETE */
    const char *cause;   /* of a false positive; otherwise "" */
    const char *function;
    enum wk_phase phase;
    uint64_t offset;
    uint64_t step;
};

/* Bits: each verdict, and above them each guard outcome. */
typedef uint16_t wk_outcomes;
#define WK_GUARD_BIT(outcome) (1U << (WK_VERDICT_COUNT + (outcome)))

struct wk_phase_outcomes {
    wk_outcomes in[WK_PHASE_COUNT];
};

struct wk_trial {
    struct wk_run *run;
    WK_ARRAY(struct wk_symptom) symptoms;
    struct wk_phase_outcomes *outcomes; /* by wk_image_functions, at the interrupted instruction */
};

/* The image must outlive the trial. `corruption` is as in wk_settings. False on bad input, with
 * nothing to release. */
bool wk_trial_run(struct wk_trial *trial, const struct wk_criteria *criteria,
                  const struct wk_image *image, uint64_t corruption, struct wk_worker *worker,
                  struct wk_error *error);
void wk_trial_release(struct wk_trial *trial);

/* The scenario's function that a symbol is, or is a fragment of; WK_NO_ROUTINE for a stub. */
size_t wk_routine_of_symbol(const struct wk_scenario *scenario, const char *symbol);

#endif
