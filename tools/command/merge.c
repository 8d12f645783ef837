#include "fuzz.h"

static enum wk_status merge_runs(const struct invocation *invocation, const json_t *shards)
{
    struct wk_error error;
    struct wk_report *report = wk_report_from_shards(shards, &error);
    const enum wk_status status = report && wk_conclude(&invocation->check->options, report, &error)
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
    .summary = "join the JSON reports of shards into one report",
    .description = "Joins the JSON reports of all shards of one `run` or `fuzz`, and exits as the\n"
                   "unsplit command would. One whole report is simply shown in another format.",
    .examples = "  walkcheck run --shard 1/2 --format json --output 1.json\n"
                "  walkcheck run --shard 2/2 --format json --output 2.json\n"
                "  walkcheck merge 1.json 2.json --format junit --output report.xml\n",
    .shared = "baseline, write-baseline, format, output, show-expected, max-shown, color",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
