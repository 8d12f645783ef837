/* `make check-truth`: holds the inferred truth to generated programs, or to one scenario. */
#include "base/file.h"
#include "base/names.h"
#include "support/oracle/oracle.h"

#include <getopt.h>
#include <inttypes.h>

static const char usage[] =
    "usage: truth-sweep [--arch LIST] [--programs N] [--seed N] [--shapes LIST] [--without LIST]\n"
    "                   [--functions N] [--show N] [--partly-judged STEPS] [SCENARIO]\n";

static bool read_options(int argc, char **argv, struct truth_sweep *sweep, const char **archs)
{
    static const struct option options[] = {
        {"arch", required_argument, NULL, 'a'},
        {"programs", required_argument, NULL, 'n'},
        {"seed", required_argument, NULL, 's'},
        {"shapes", required_argument, NULL, 'h'},
        {"without", required_argument, NULL, 'w'},
        {"show", required_argument, NULL, 'v'},
        {"functions", required_argument, NULL, 'f'},
        {"partly-judged", required_argument, NULL, 'p'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'a')
            *archs = *optarg ? optarg : NULL;
        else if (option == 'n')
            sweep->programs = strtoull(optarg, NULL, 0);
        else if (option == 's')
            sweep->seed = strtoull(optarg, NULL, 0);
        else if (option == 'h')
            sweep->shapes = optarg;
        else if (option == 'w')
            sweep->without = optarg;
        else if (option == 'f')
            sweep->most_functions = (uint32_t)strtoul(optarg, NULL, 0);
        else if (option == 'v')
            sweep->most_shown = strtoull(optarg, NULL, 0);
        else if (option == 'p')
            sweep->most_partly_judged = strtoull(optarg, NULL, 0);
        else
            return false;
    }
    return argc - optind <= 1 && sweep->most_functions >= 1 &&
           sweep->most_functions <= WK_MAX_FUNCTIONS;
}

static struct wk_scenario *read_scenario(const char *path, struct wk_error *error)
{
    size_t size = 0;
    char *text = (char *)wk_read_file(path, WK_MAX_SCENARIO_BYTES, &size, error);
    struct wk_scenario *scenario = text ? wk_scenario_parse(path, text, size, error) : NULL;
    free(text);
    return scenario;
}

static void check_scenario(struct truth_sweep *sweep, const struct wk_scenario *scenario)
{
    struct wk_unmarked program;
    struct wk_error error;
    if (wk_scenario_build_unmarked(scenario, sweep->arch, &program, &error) != WK_BUILD_DONE)
        printf("%s\n", error.message);
    for (size_t way = 0; program.elf[1] && way < WK_COUNT(sweep->tallies); way++) {
        char *problem = compare_truth(scenario, &program, way, &sweep->tallies[way]);
        if (problem)
            printf("%s\n", problem);
        free(problem);
    }
    release_unmarked(&program);
}

/* False if the truth was wrong, or if nothing was compared. */
static bool print_tallies(const struct truth_sweep *sweep)
{
    bool is_right = true;
    for (size_t way = 0; way < WK_COUNT(sweep->tallies); way++) {
        const struct truth_tally *tally = &sweep->tallies[way];
        printf("%-8s %-12s %" PRIu64 " programs, %" PRIu64 " wrong; %" PRIu64
               " steps, %.3f%% partly judged\n",
               sweep->arch->target.name, way ? "stripped" : "with symbols", tally->programs,
               tally->wrong, tally->steps,
               100.0 * (double)tally->partly_judged / (double)WK_MAX(tally->steps, 1));
        is_right &= tally->steps && !tally->wrong;
    }
    fflush(stdout);
    return is_right;
}

int main(int argc, char **argv)
{
    struct truth_sweep request = {
        .programs = 1000, .most_functions = 4, .most_shown = 3, .most_partly_judged = UINT64_MAX};
    const char *archs = NULL;
    struct wk_error error;
    if (!read_options(argc, argv, &request, &archs))
        return fputs(usage, stderr), 2;
    struct wk_scenario *scenario = optind < argc ? read_scenario(argv[optind], &error) : NULL;
    if (optind < argc && !scenario)
        return fprintf(stderr, "%s\n", error.message), 2;
    bool is_right = true;
    size_t swept = 0;
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct truth_sweep sweep = request;
        sweep.arch = wk_arch_at(i);
        if (archs && !wk_list_has(archs, sweep.arch->target.name))
            continue;
        if (scenario)
            check_scenario(&sweep, scenario);
        else
            sweep_truth(&sweep, stdout);
        is_right &= print_tallies(&sweep);
        swept++;
    }
    wk_scenario_destroy(scenario);
    if (!swept)
        return fprintf(stderr, "--arch: no target is named in '%s'\n", archs), 2;
    return !is_right;
}
