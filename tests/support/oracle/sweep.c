#include "fuzz/shrink.h"
#include "support/oracle/oracle.h"

#include <inttypes.h>
#include <sys/prctl.h>

struct truth_case {
    const struct truth_sweep *sweep;
    bool stripped;
};

static char *problem_in(const struct truth_case *c, const struct wk_scenario *scenario,
                        const struct wk_unmarked *program, struct truth_tally *tally)
{
    const uint64_t before = tally->partly_judged;
    char *problem = compare_truth(scenario, program, c->stripped, tally);
    if (!problem && tally->partly_judged - before > c->sweep->most_partly_judged)
        return wk_format("%" PRIu64 " steps are partly judged", tally->partly_judged - before);
    return problem;
}

/* NULL if it has none, or does not build. */
static char *problem_of(const struct truth_case *c, const struct wk_scenario *scenario)
{
    struct wk_unmarked program;
    struct wk_error ignored;
    char *problem = NULL;
    if (wk_scenario_build_unmarked(scenario, c->sweep->arch, &program, &ignored) == WK_BUILD_DONE)
        problem = problem_in(c, scenario, &program, &(struct truth_tally){0});
    release_unmarked(&program);
    return problem;
}

static bool is_still_wrong(void *context, const struct wk_scenario *candidate)
{
    char *problem = problem_of(context, candidate);
    const bool is_wrong = problem;
    free(problem);
    return is_wrong;
}

static void show(struct truth_case *c, const struct wk_scenario *scenario, uint64_t number,
                 FILE *out)
{
    struct wk_scenario *small = wk_shrink(scenario, is_still_wrong, c);
    char *problem = problem_of(c, small);
    char *text = wk_scenario_print(small);
    fprintf(out, "%s, %s, program %" PRIu64 ": %s\n%s\n", c->sweep->arch->target.name,
            c->stripped ? "stripped" : "with symbols", number, problem, text);
    fflush(out);
    free(text);
    free(problem);
    wk_scenario_destroy(small);
}

static struct wk_scenario *generate(const struct truth_sweep *sweep,
                                    const struct wk_generator *generator, uint64_t number,
                                    struct wk_unmarked *program)
{
    for (struct wk_draw draw = wk_draw_seeded(sweep->seed, number);;) {
        struct wk_scenario *scenario = wk_generate_untried(generator, &draw, sweep->most_functions);
        struct wk_error error;
        const enum wk_build_status status =
            wk_scenario_build_unmarked(scenario, sweep->arch, program, &error);
        if (status == WK_BUILD_DONE)
            return scenario;
        if (status == WK_BUILD_FAILED) {
            fprintf(stderr, "%s\n%s", error.message, wk_scenario_print(scenario));
            abort();
        }
        wk_scenario_destroy(scenario);
    }
}

void sweep_truth(struct truth_sweep *sweep, FILE *out)
{
    /* Each new engine would have a huge page cleared for a few kilobytes of translated code. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    /* Tables do not matter here, and allowing wrong ones lets tail calls resize their arguments. */
    char *without = wk_format("table,%s", sweep->without ? sweep->without : "");
    const struct wk_generator_request request = {.runtime = "native",
                                                 .archs = &sweep->arch,
                                                 .arch_count = 1,
                                                 .wrong_tables = true,
                                                 .shapes = sweep->shapes,
                                                 .without = without};
    struct wk_error error;
    struct wk_generator *generator = wk_generator_create(&request, &error);
    for (uint64_t i = 0, shown = 0; generator && i < sweep->programs; i++) {
        struct wk_unmarked program;
        struct wk_scenario *scenario = generate(sweep, generator, i, &program);
        bool was_shown = false;
        for (size_t way = 0; way < WK_COUNT(sweep->tallies); way++) {
            struct truth_case c = {sweep, way == 1};
            char *problem = problem_in(&c, scenario, &program, &sweep->tallies[way]);
            if (problem && !was_shown && shown++ < sweep->most_shown)
                show(&c, scenario, i, out);
            was_shown |= problem != NULL;
            free(problem);
        }
        release_unmarked(&program);
        wk_scenario_destroy(scenario);
    }
    wk_generator_destroy(generator);
    free(without);
}
