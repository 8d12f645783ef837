/* What a campaign will fuzz, worked out from its options. */
#ifndef WK_FUZZ_PLAN_H
#define WK_FUZZ_PLAN_H

#include "fuzz/generator.h"
#include "fuzz/trial.h"
#include "library/check.h"

/* Steering and triage start afresh in each block, and jobs and shards take whole blocks. */
#define WK_BLOCK_PROGRAMS 100
#define WK_DEFAULT_PROGRAMS 1000

/* Besides those in a wk_check. Zero is the default throughout. */
struct wk_fuzz_options {
    uint64_t seed;
    uint64_t programs; /* in each lane; 0 for no limit if there are `seconds` */
    uint64_t seconds;
    const char *runtimes; /* these four are lists, with commas */
    const char *shapes;
    const char *without;
    const char *ignored;
    bool wrong_tables;
    bool corrupt;
    const char *out;     /* the folder for reproducers; NULL to write none */
    const char *program; /* the command's name in replay commands */
};

/* One walker on one runtime and architecture. */
struct wk_lane {
    struct wk_criteria criteria;
    const char *spec; /* what --walker takes to load it */
    const char *runtime;
    const struct wk_arch *arch;
    struct wk_generator *generator; /* NULL if the lane is not applicable */
    char *not_applicable;
};

struct wk_fuzz_plan {
    const struct wk_check *check;
    struct wk_fuzz_options options;
    WK_ARRAY(struct wk_lane) lanes;
};

/* Resolves the check, which gives walkers, architectures, gates and scale, and must outlive the
 * plan, as must the options' strings. NULL on bad input. */
struct wk_fuzz_plan *wk_fuzz_plan_create(struct wk_check *check,
                                         const struct wk_fuzz_options *options,
                                         struct wk_error *error);
void wk_fuzz_plan_destroy(struct wk_fuzz_plan *plan);

/* Of all that decides the findings, for wk_shard.plan. */
uint64_t wk_fuzz_plan_hash(const struct wk_fuzz_plan *plan);

/* The program that a coverage-guided fuzzer's input stands for. */
struct wk_fuzz_decoded {
    const struct wk_lane *lane; /* NULL if none is applicable; there is then no program */
    struct wk_program program;
    uint64_t corruption;
};
struct wk_fuzz_decoded wk_fuzz_decode(const struct wk_fuzz_plan *plan, const uint8_t *bytes,
                                      size_t size);

/* For wk_settings.corruption: 0 unless the plan corrupts state. */
uint64_t wk_fuzz_draw_corruption(const struct wk_fuzz_plan *plan, struct wk_draw *draw);

#endif
