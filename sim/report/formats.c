#include "report/formats.h"

#include "base/names.h"
#include "result/text.h"

#include <inttypes.h>

const char *const wk_format_names[WK_FORMAT_COUNT] = {
    [WK_FORMAT_TEXT] = "text", [WK_FORMAT_JSON] = "json",   [WK_FORMAT_JUNIT] = "junit",
    [WK_FORMAT_HTML] = "html", [WK_FORMAT_SARIF] = "sarif",
};

static void (*const writers[WK_FORMAT_COUNT])(FILE *out, const struct wk_report *report,
                                              const struct wk_style *style) = {
    [WK_FORMAT_TEXT] = wk_write_text,   [WK_FORMAT_JSON] = wk_write_json,
    [WK_FORMAT_JUNIT] = wk_write_junit, [WK_FORMAT_HTML] = wk_write_html,
    [WK_FORMAT_SARIF] = wk_write_sarif,
};

char *wk_render(const struct wk_report *report, enum wk_format format, const struct wk_style *style)
{
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    writers[format](out, report, style);
    return wk_text_stream_close(&stream);
}

char *wk_report_render(const struct wk_report *report, const char *format)
{
    const struct wk_style style = {.program = "walkcheck", .max_shown = WK_DEFAULT_MAX_SHOWN};
    const int32_t index = wk_name_index(wk_format_names, WK_FORMAT_COUNT, format);
    return index < 0 ? NULL : wk_render(report, (enum wk_format)index, &style);
}

char *wk_summary_text(const struct wk_report *report, const struct wk_style *style)
{
    struct wk_text_stream stream;
    wk_write_summary(wk_text_stream_open(&stream), report,
                     &(struct wk_style){.program = style->program, .max_shown = style->max_shown});
    return wk_text_stream_close(&stream);
}

static char *command_for(const char *replay, uint64_t step, uint64_t blamed,
                         const struct wk_style *style)
{
    if (!replay)
        return NULL;
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    wk_put_shell_word(out, "", style->program);
    fprintf(out, " explain --step %" PRIu64, step);
    /* A built-in scenario cannot change. */
    if (blamed && strncmp(replay, "corpus:", strlen("corpus:")) != 0)
        fprintf(out, " --blamed 0x%" PRIx64, blamed);
    fprintf(out, " %s", replay);
    return wk_text_stream_close(&stream);
}

char *wk_explain_command(const struct wk_run *run, uint64_t step, uint64_t blamed,
                         const struct wk_style *style)
{
    return command_for(run->replay, step, blamed, style);
}

char *wk_finding_command(const struct wk_run *run, const struct wk_finding *finding,
                         const struct wk_style *style)
{
    return command_for(finding->replay ? finding->replay : run->replay, finding->step,
                       finding->address, style);
}
