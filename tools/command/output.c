/* What goes to standard output, standard error and --output. */
#include "base/file.h"
#include "command.h"
#include "result/text.h"

#include <errno.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#define TERMINAL_DELAY_SECONDS 0.5
#define TERMINAL_PERIOD_SECONDS 0.1
#define LOG_PERIOD_SECONDS 10.0

enum wk_status command_fail(const char *format, ...)
{
    char message[2 * sizeof(struct wk_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char *printable = wk_printable(message);
    fprintf(stderr, "walkcheck: %s\n", printable);
    free(printable);
    return WK_STATUS_BAD_INPUT;
}

void command_note(const char *note)
{
    command_fail("note: %s", note);
}

static bool is_terminal(int descriptor)
{
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

static const char *output_path(const struct invocation *invocation)
{
    const char *path = invocation->check->options.output;
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

struct wk_style command_style(const struct invocation *invocation)
{
    const struct wk_options *options = &invocation->check->options;
    const char *no_color = getenv("NO_COLOR");
    const bool fits =
        !output_path(invocation) && is_terminal(STDOUT_FILENO) && !(no_color && *no_color);
    return (struct wk_style){
        .program = invocation->program,
        .color = options->color == WK_WHEN_AUTO ? fits : options->color == WK_WHEN_ALWAYS,
        .show_expected = options->show_expected,
        .lists_coverage = options->coverage,
        .unfolds = options->toolchain || options->only.count || options->modules.count ||
                   options->launch.call,
        .max_shown = options->max_shown};
}

bool command_write(const struct invocation *invocation, const char *text)
{
    const char *path = output_path(invocation);
    struct wk_error error;
    const bool written = path ? wk_write_file(path, text, strlen(text), 0666, &error)
                              : (fputs(text, stdout) >= 0 && fflush(stdout) == 0) ||
                                    wk_fail(&error, "standard output: %s", strerror(errno));
    if (!written)
        command_fail("%s", error.message);
    return written;
}

enum wk_status command_report(const struct invocation *invocation, const struct wk_report *report)
{
    const enum wk_format format = invocation->check->options.format;
    const struct wk_style style = command_style(invocation);
    char *text = wk_render(report, format, &style);
    if (!text)
        return command_fail("--format %s is not available", wk_format_names[format]);
    const bool written = command_write(invocation, text);
    free(text);
    if (!written)
        return WK_STATUS_BAD_INPUT;
    /* Whoever reads a log should learn why the command failed without opening the report. */
    if (output_path(invocation) || (format != WK_FORMAT_TEXT && report->status != WK_STATUS_OK))
        wk_write_summary(
            stderr, report,
            &(struct wk_style){.program = style.program, .max_shown = style.max_shown});
    return report->status;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void progress_show(struct progress_line *line, const char *format, ...)
{
    const double now = seconds_now();
    if (line->when == WK_WHEN_NEVER || now < line->due)
        return;
    const bool terminal = is_terminal(STDERR_FILENO);
    const bool first = !line->due;
    if (first)
        line->started = now;
    if (terminal)
        line->due = now + (first ? TERMINAL_DELAY_SECONDS : TERMINAL_PERIOD_SECONDS);
    else
        line->due = now + (line->when == WK_WHEN_ALWAYS ? 1 : LOG_PERIOD_SECONDS);
    if (first && line->when == WK_WHEN_AUTO)
        return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s[%.0f s] %s%s", terminal ? "\r" : "", now - line->started, text,
            terminal ? "\033[K\r" : "\n");
    line->drawn = terminal;
}

void progress_clear(struct progress_line *line)
{
    if (line->drawn)
        fputs("\033[K", stderr);
    line->drawn = false;
}
