/* From symptoms to causes, in a worker.
 *
 * A cause is the set of shapes that is left once a program has been shrunk: those of the blamed
 * function or, if it is a plain one, those of the whole. It explains any fault of its kind that
 * comes with those shapes too: see symptoms.h. */
#ifndef WK_FUZZ_TRIAGE_H
#define WK_FUZZ_TRIAGE_H

#include "fuzz/results.h"

struct wk_cause {
    char symptom[128];
    wk_shape_set own;
    wk_shape_set all;
};

struct wk_triage {
    const struct wk_fuzz_plan *plan;
    const struct wk_lane *lane;
    struct wk_worker *worker;
    /* Gets each finding as it was met, and again once it is shrunk. */
    void (*found)(void *context, struct wk_fuzz_finding *finding);
    void *context;
    WK_ARRAY(struct wk_cause) causes;
};

/* A program, and how it went. */
struct wk_case {
    const struct wk_program *program;
    const struct wk_trial *trial;
    uint64_t corruption;
    uint64_t number; /* in its lane, from 1 */
};

/* Shrinks and reports each symptom that no earlier cause explains. */
void wk_triage_case(struct wk_triage *triage, const struct wk_case *tried);
void wk_triage_clear(struct wk_triage *triage);

bool wk_is_of_guard(const struct wk_symptom *symptom);

/* Sets the finding's `reproducer`, a path that depends on the contents alone; `replay`, a command;
 * and `text`, the contents. The caller frees them. Writes no file. */
void wk_add_reproducer(struct wk_fuzz_finding *finding, const struct wk_fuzz_plan *plan,
                       const struct wk_lane *lane, const struct wk_case *tried,
                       const struct wk_symptom *symptom);

#endif
