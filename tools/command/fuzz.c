#include "fuzz.h"

#include "base/file.h"
#include "fuzz/campaign.h"
#include "fuzz/options.h"
#include "worker/interrupt.h"

#include <inttypes.h>

#define DEFAULT_OUT "findings"
#define FRAME_POINTER_OPTIONS                                                                      \
    "--ignore prologue,epilogue --shapes saves,locals,tail,recursion,plant,stack-fill"
#define MAX_INPUT_BYTES (16U << 20)

/* From OUT on, the options are the library's. */
enum {
    FROM_BYTES,
    LIST_SHAPES,
    EXPECT_AS,
    OUT,
};

static const struct command_option options[] = {
    [FROM_BYTES] = {"from-bytes", "FILE",
                    "check and shrink the program that a libFuzzer input makes"},
    [LIST_SHAPES] = {"list-shapes", NULL, "list each runtime's shapes, and stop"},
    [EXPECT_AS] = {"expect-as", "WALKER", "only for `run`: here, use --ignore and --shapes"},
    [OUT] = {"out", "DIR", "where reproducers go (default: " DEFAULT_OUT ")"},
    {"seed", "N", "one seed always gives the same programs and findings (default: 0)"},
    {"programs", "N", "for each walker, runtime and architecture (default: 1000)"},
    {"seconds", "N", "stop after this long"},
    {"runtime", "LIST", "only these runtimes (default: all that the walker walks)"},
    {"shapes", "LIST", "generate only these shapes, besides `call` and `work`"},
    {"without", "LIST", "generate none of these shapes"},
    {"wrong-tables", NULL, "generate wrong and missing unwind tables too"},
    {"ignore", "LIST", "verdicts, guard outcomes and phases that are not findings"},
    {"corrupt", NULL, "damage each snapshot, and check only that the walker survives"},
};

static bool watch(void *line, const struct wk_fuzz_progress *progress)
{
    progress_show(line, "%" PRIu64 " programs, %.0f programs/s, %.0f checks/s, %zu findings",
                  progress->programs, (double)progress->programs / progress->seconds,
                  (double)progress->checks / progress->seconds, progress->findings);
    return !wk_is_interrupted();
}

static bool has_usable_format(const struct invocation *invocation)
{
    const enum wk_format format = invocation->check->options.format;
    if (format == WK_FORMAT_TEXT || format == WK_FORMAT_JSON)
        return true;
    command_fail("--format: `fuzz` reports as text or json; for %s, `run` its reproducers",
                 wk_format_names[format]);
    return false;
}

/* Takes over the results. */
static enum wk_status report(const struct invocation *invocation, struct wk_fuzz_results *results)
{
    const enum wk_status status = results->status;
    const struct wk_style style = command_style(invocation);
    const bool is_json = invocation->check->options.format == WK_FORMAT_JSON;
    char *text = wk_fuzz_text(results, &style);
    json_t *tree = wk_record_to_json(&wk_fuzz_results_record, results);
    char *json = json_dumps(tree, JSON_INDENT(1));
    char *json_line = wk_format("%s\n", json);
    const bool written = command_write(invocation, is_json ? json_line : text);
    /* Whoever reads a log should learn why the command failed without opening the report. */
    if (written && status != WK_STATUS_OK && (is_json || invocation->check->options.output))
        fputs(text, stderr);
    free(json_line);
    free(json);
    free(text);
    json_decref(tree);
    wk_record_destroy(&wk_fuzz_results_record, results);
    return written ? status : WK_STATUS_BAD_INPUT;
}

enum wk_status fuzz_merge(const struct invocation *invocation, const json_t *shards)
{
    struct wk_error error;
    const struct wk_options *shared = &invocation->check->options;
    if (shared->baseline || shared->write_baseline)
        return command_fail("baselines are for reports of `run`, and these are of `fuzz`");
    if (!has_usable_format(invocation))
        return WK_STATUS_BAD_INPUT;
    struct wk_fuzz_results *results = wk_fuzz_merge(shards, &error);
    return results ? report(invocation, results) : command_fail("%s", error.message);
}

static enum wk_status list_shapes(void)
{
    enum {
        WIDTH = 100
    };
    struct wk_shapes shapes;
    for (size_t i = 0; wk_vocabulary_at(i); i++) {
        wk_shapes_init(&shapes, wk_vocabulary_at(i));
        printf("%s%s:", i ? "\n" : "", shapes.vocabulary->runtime);
        size_t column = WIDTH;
        for (size_t shape = 0; shape < shapes.count; shape++) {
            if (column + 1 + strlen(shapes.items[shape].name) > WIDTH)
                column = (size_t)printf("\n ") - 1;
            column += (size_t)printf(" %s", shapes.items[shape].name);
        }
        putchar('\n');
    }
    return WK_STATUS_OK;
}

static enum wk_status run_plan(const struct invocation *invocation, const struct wk_fuzz_plan *plan)
{
    struct wk_error error;
    struct progress_line line = {.when = invocation->check->options.progress};
    struct wk_campaign campaign = {
        .plan = plan, .delays_folder = !invocation->values[OUT], .watch = watch, .context = &line};
    const char *path = invocation->values[FROM_BYTES];
    uint8_t *input =
        path ? wk_read_file(path, MAX_INPUT_BYTES, &campaign.input_size, &error) : NULL;
    if (path && !input)
        return command_fail("%s", error.message);
    campaign.input = input;
    /* A trial that was cut short would pass for one without a fault. */
    wk_catch_interrupts(WK_THIS_PROCESS);
    struct wk_fuzz_results *results = wk_run_campaign(&campaign, &error);
    progress_clear(&line);
    free(input);
    return results ? report(invocation, results) : command_fail("%s", error.message);
}

static enum wk_status run(struct invocation *invocation)
{
    if (invocation->values[LIST_SHAPES])
        return list_shapes();
    if (invocation->values[EXPECT_AS])
        return command_fail("--expect-as: generated programs have no expectations to borrow. For a "
                            "frame-pointer walker, try " FRAME_POINTER_OPTIONS);
    if (!has_usable_format(invocation))
        return WK_STATUS_BAD_INPUT;
    struct wk_error error;
    struct wk_fuzz_options chosen = {.out = DEFAULT_OUT, .program = invocation->program};
    for (size_t i = OUT; i < WK_COUNT(options); i++)
        if (invocation->values[i] &&
            !wk_fuzz_options_set(&chosen, invocation->check, options[i].name,
                                 options[i].argument ? invocation->values[i] : NULL, &error))
            return command_fail("%s", error.message);
    struct wk_fuzz_plan *plan = wk_fuzz_plan_create(invocation->check, &chosen, &error);
    if (!plan)
        return command_fail("%s", error.message);
    const enum wk_status status = run_plan(invocation, plan);
    wk_fuzz_plan_destroy(plan);
    return status;
}

const struct command fuzz_command = {
    .name = "fuzz",
    .operands = "--walker WALKER [OPTIONS]",
    .summary = "check a walker on random programs, and shrink each fault to a scenario",
    .description =
        "Generates programs that meet a walker's needs, merges its faults by cause, and writes\n"
        "each cause's smallest scenario to --out as soon as it is found.",
    .examples = "  walkcheck fuzz --walker ./mine.so --seconds 60 --out findings\n"
                "  walkcheck fuzz --walker fp --arch x64 --shapes frame,scratch,saves\n"
                "  walkcheck fuzz --walker dart --fail-on guard --programs 200\n"
                "  walkcheck fuzz --walker ./mine.so --corrupt\n",
    .shared = "arch, walker, walker-options, conventions, safety-only, walk-timeout, fail-on, "
              "max-declined, scale, format, "
              "output, max-shown, progress",
    .options = options,
    .option_count = WK_COUNT(options),
    .run = run,
};
