#include "base/names.h"
#include "command.h"
#include "result/text.h"
#include "worker/interrupt.h"

#include <inttypes.h>

static bool show_progress(void *line, const struct wk_progress *progress)
{
    progress_show(line, "%zu of %zu programs done, %" PRIu64 " walks", progress->programs_done,
                  progress->programs, progress->walks);
    return true;
}

static bool wants_introduction(const struct invocation *invocation, const struct wk_report *report)
{
    const struct wk_options *options = &invocation->check->options;
    WK_EACH (given, &options->given)
        if (!wk_list_has("jobs, color, progress", given->option->name))
            return false;
    return !invocation->operands.count && report->status == WK_STATUS_OK;
}

/* The corpus's run keeps no stacks of expected findings, so two scenarios run again. */
static enum wk_status introduce(const struct invocation *invocation, const struct wk_report *report)
{
    struct wk_check *check = wk_check_create();
    wk_check_add_input(check, "corpus:calls");
    wk_check_add_input(check, "corpus:dart-smi");
    wk_check_set(check, "arch", "x64");
    wk_check_set(check, "show-expected", NULL);
    struct wk_report *examples = wk_check_run(check);
    enum wk_status status = WK_STATUS_BAD_INPUT;
    if (examples) {
        const struct wk_style style = command_style(invocation);
        struct wk_text_stream stream;
        wk_write_introduction(wk_text_stream_open(&stream), report, examples, &style);
        char *text = wk_text_stream_close(&stream);
        if (command_write(invocation, text))
            status = report->status;
        free(text);
    } else {
        command_fail("%s", wk_check_error(check));
    }
    wk_report_destroy(examples);
    wk_check_destroy(check);
    return status;
}

enum wk_status command_check(struct invocation *invocation)
{
    struct wk_check *check = invocation->check;
    if (!command_add_inputs(invocation))
        return WK_STATUS_BAD_INPUT;
    struct progress_line line = {.when = check->options.progress};
    wk_check_watch(check, show_progress, &line);
    wk_catch_interrupts(WK_WORKERS_TOO);
    struct wk_report *report = wk_check_run(check);
    progress_clear(&line);
    if (!report)
        return command_fail("%s", wk_check_error(check));
    const enum wk_status status = wants_introduction(invocation, report)
                                      ? introduce(invocation, report)
                                      : command_report(invocation, report);
    wk_report_destroy(report);
    return status;
}

const struct command run_command = {
    .name = "run",
    .operands = "[INPUT...] [OPTIONS] [-- GUEST-ARGUMENTS]",
    .summary = "check walkers at every instruction of scenarios and programs",
    .description =
        "Checks walkers at every instruction. An input is a scenario, a folder of them,\n"
        "an ELF file, or a name from `walkcheck list`. With none, the corpus runs.",
    .examples = "  walkcheck run\n"
                "  walkcheck run dart --arch x64,arm64 --show-expected\n"
                "  walkcheck run --walker ./mine.so --expect-as fp\n"
                "  walkcheck run ./prog --within main --walker cfi,fp -- input.txt\n"
                "  walkcheck run memcpy.o --call my_memcpy --coverage -- buf:64 buf:64 64\n",
    .shared = "walkers, scope, guest, limits, gates, scale, report",
    .most_operands = SIZE_MAX,
    .takes_guest_arguments = true,
    .run = command_check,
};
