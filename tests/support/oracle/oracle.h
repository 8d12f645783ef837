/* Holds the inferred truth to the stack that a native scenario has by construction. */
#ifndef WK_TESTS_ORACLE_ORACLE_H
#define WK_TESTS_ORACLE_ORACLE_H

#include "fuzz/generator.h"

#include <stdio.h>

struct truth_tally {
    uint64_t programs;
    uint64_t steps;
    uint64_t partly_judged;             /* steps */
    uint64_t wrong;                     /* programs */
    uint64_t events[WK_EVENT_TASK + 1]; /* how often each ran */
};

/* Compares at every instruction, and adds to the tally. Gives NULL, or else what was first wrong,
 * which the caller frees. */
char *compare_truth(const struct wk_scenario *scenario, const struct wk_unmarked *program,
                    bool stripped, struct truth_tally *tally);
void release_unmarked(struct wk_unmarked *program);

struct truth_sweep {
    const struct wk_arch *arch;
    uint64_t seed;
    uint64_t programs;
    uint32_t most_functions; /* in each */
    const char *shapes;      /* these two as for `walkcheck fuzz` */
    const char *without;
    uint64_t most_shown;           /* wrong programs to shrink and print */
    uint64_t most_partly_judged;   /* steps; a program with more is shown too, to find out why */
    struct truth_tally tallies[2]; /* with symbols, and stripped */
};

/* Generates programs, and compares each both ways. */
void sweep_truth(struct truth_sweep *sweep, FILE *out);

#endif
