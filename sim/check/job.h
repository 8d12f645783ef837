/* One program, run once, with any number of walkers asked at each instruction. */
#ifndef WK_CHECK_JOB_H
#define WK_CHECK_JOB_H

#include "machine/machine.h"

#define WK_DEFAULT_MAX_STEPS 1000000000U
#define WK_DEFAULT_SCENARIO_STEPS 10000000U
#define WK_DEFAULT_MAX_DEPTH 50000U

struct wk_moment;
struct wk_runtime_file;
struct wk_worker;

/* A walker under test. */
struct wk_walker_config {
    const struct wk_walker *walker;
    const char *name;      /* in reports and expectations */
    const char *options;   /* or NULL */
    const char *expect_as; /* whose lines it borrows as allowances, or NULL */
    uint32_t conventions;  /* a set of `enum wk_walk_convention` */
};

enum wk_detail {
    WK_DETAIL_UNEXPECTED, /* instruction and stacks for unexpected findings */
    WK_DETAIL_NONE,
    WK_DETAIL_ALL, /* for every finding, and the listing too */
};

/* Zero is the default throughout. */
struct wk_settings {
    const char *within;
    const char *const *only;    /* globs on the interrupted function; ends with NULL */
    const char *const *modules; /* globs on its module; likewise */
    const char *const *except;  /* globs on either; likewise */
    bool own_code;
    const char *entry_stub; /* for guard accounting in a program without annotations */
    uint64_t max_steps;
    uint32_t max_depth;
    uint64_t every;      /* check one instruction in this many */
    uint32_t max_visits; /* checks of one instruction on one call path */
    uint64_t first_step; /* check only from this step... */
    uint64_t last_step;  /* ...to this one */
    bool clobber_below_sp;
    int32_t signal;         /* delivered at the first chance from... */
    uint64_t signal_step;   /* ...this step, or from... */
    const char *signal_in;  /* ...the first arrival at this function... */
    uint64_t signal_offset; /* ...plus this offset */
    uint64_t corruption;    /* a seed: damage each snapshot, and judge only survival */
    bool safety_only;
    bool ignore_expectations;
    bool general_step; /* take none of the short cuts, which must change no result */
    enum wk_detail detail;
};

static inline bool wk_excludes_code(const struct wk_settings *settings)
{
    return settings->own_code || settings->modules || settings->except;
}

/* A walk that ends without a crash, a hang or a wild read is then counted as exact. */
static inline bool wk_judges_only_survival(const struct wk_settings *settings)
{
    return settings->corruption || settings->safety_only;
}

struct wk_judgement {
    size_t config;
    uint64_t step;
    uint64_t pc;
    enum wk_verdict verdict;
    enum wk_guard_outcome guard;
};

/* What runs without walkers have found out about a guest's future. */
struct wk_foresight;
struct wk_foresight *wk_foresight_create(void);
void wk_foresight_destroy(struct wk_foresight *foresight);

struct wk_job {
    const char *input; /* its name in reports */
    struct wk_launch launch;
    const struct wk_runtime_file *runtime_file; /* or NULL; the launch has its annotations */
    struct wk_settings settings;
    const struct wk_walker_config *configs;
    size_t config_count;

    /* Optional. Jobs whose guests run alike can share one, and so look ahead only once. */
    struct wk_foresight *foresight;

    /* Optional. `judged` slows the run, and hears of the verdicts at its end, in no fixed order. */
    void *context;
    void (*judged)(void *context, const struct wk_judgement *judgement);
    /* The guest has ended and the runs are filled in; its memory and modules are still there. */
    void (*finished)(void *context, struct wk_moment *moment, struct wk_run **runs);
};

/* Runs the job in this process and stores one run for each walker in `runs`. False on bad input,
 * with nothing stored. `worker` is the pool's; with NULL a crashing walker takes the caller down.
 */
bool wk_job_run(const struct wk_job *job, struct wk_worker *worker, struct wk_run **runs,
                struct wk_error *error);

#endif
