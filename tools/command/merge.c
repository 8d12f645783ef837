#include "fuzz.h"
#include "report/sum.h"

static struct wk_report *read_whole(json_t *json, struct wk_error *error)
{
    json_t *only = json_pack("[O]", json);
    struct wk_report *report = wk_report_from_shards(only, error);
    json_decref(only);
    return report;
}

static struct wk_report *add_up(const json_t *reports, const char *const *paths,
                                struct wk_error *error)
{
    struct wk_report *sum = read_whole(json_array_get(reports, 0), error);
    for (size_t i = 1; sum && i < json_array_size(reports); i++) {
        struct wk_report *part = read_whole(json_array_get(reports, i), error);
        if (!part || !wk_report_add(sum, part, error)) {
            wk_fail(error, "mismatched reports: %s: %s", paths[i], error->message);
            wk_report_destroy(sum);
            sum = NULL;
        }
        wk_report_destroy(part);
    }
    return sum;
}

static bool has_coverage(const struct wk_report *report, struct wk_error *error)
{
    WK_EACH (run, &report->runs)
        if ((*run)->checked && !(*run)->coverage_count)
            return wk_fail(error, "--min-coverage: %s was run without --coverage", (*run)->input);
    return true;
}

static enum wk_status merge_runs(const struct invocation *invocation, const json_t *shards)
{
    struct wk_error error;
    const struct wk_options *options = &invocation->check->options;
    struct wk_report *report = wk_is_whole_run(json_array_get(shards, 0))
                                   ? add_up(shards, invocation->operands.items, &error)
                                   : wk_report_from_shards(shards, &error);
    const bool is_gated = options->limits.min_coverage > 0;
    if (report && is_gated)
        report->limits.min_coverage = options->limits.min_coverage;
    const enum wk_status status = report && (!is_gated || has_coverage(report, &error)) &&
                                          wk_conclude(options, report, &error)
                                      ? command_report(invocation, report)
                                      : command_fail("%s", error.message);
    wk_report_destroy(report);
    return status;
}

static enum wk_status run(struct invocation *invocation)
{
    struct wk_error error;
    json_t *shards = wk_load_shards(invocation->operands.items, invocation->operands.count, &error);
    if (!shards)
        return command_fail("%s", error.message);
    const enum wk_status status = json_object_get(json_array_get(shards, 0), "programs")
                                      ? fuzz_merge(invocation, shards)
                                      : merge_runs(invocation, shards);
    json_decref(shards);
    return status;
}

const struct command merge_command = {
    .name = "merge",
    .operands = "REPORT.json... [OPTIONS]",
    .summary = "join the JSON reports of shards, or of runs of one binary",
    .description =
        "Joins the JSON reports of all shards of one `run` or `fuzz`, and exits as the\n"
        "unsplit command would. Whole reports of one binary are added up: their findings,\n"
        "and their coverage. One whole report is simply shown in another format.",
    .examples = "  walkcheck run --shard 1/2 --format json --output 1.json\n"
                "  walkcheck run --shard 2/2 --format json --output 2.json\n"
                "  walkcheck merge 1.json 2.json --format junit --output report.xml\n",
    .shared =
        "min-coverage, baseline, write-baseline, format, output, show-expected, max-shown, color",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
