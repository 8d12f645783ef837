#include "report/formats.h"

#include "base/names.h"
#include "result/text.h"

#include <inttypes.h>

const char *const wk_format_names[WK_FORMAT_COUNT] = {
    [WK_FORMAT_TEXT] = "text",
    [WK_FORMAT_JSON] = "json",
    [WK_FORMAT_JUNIT] = "junit",
    [WK_FORMAT_HTML] = "html",
};

static void (*const writers[WK_FORMAT_COUNT])(FILE *out, const struct wk_report *report,
                                              const struct wk_style *style) = {
    [WK_FORMAT_TEXT] = wk_write_text,
    [WK_FORMAT_JSON] = wk_write_json,
    [WK_FORMAT_JUNIT] = wk_write_junit,
    [WK_FORMAT_HTML] = wk_write_html,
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

char *wk_explain_command(const struct wk_run *run, uint64_t step, const struct wk_style *style)
{
    if (!run->replay)
        return NULL;
    char *program = wk_shell_word(style->program);
    char *command = wk_format("%s explain --step %" PRIu64 " %s", program, step, run->replay);
    free(program);
    return command;
}
