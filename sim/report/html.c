/* The HTML report is a fixed page, from html/, followed by the JSON report, deflated and in
 * base64. So it is small, and no user's text is ever part of the markup. */
#include "report/formats.h"
#include "result/text.h"

#include <zlib.h>

extern const unsigned char wk_html_page[];

static void put_base64(FILE *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=', out);
        if (at % 768 == 765)
            fputc('\n', out);
    }
}

static char *data_of(const struct wk_report *report, const struct wk_style *style)
{
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    char *word = wk_shell_word(style->program);
    json_t *program = wk_json_text(word);
    char *lines = wk_summary_text(report, &(struct wk_style){.program = style->program});
    json_t *summary = wk_json_text(lines);
    fputs("{\"program\": ", out);
    json_dumpf(program, out, JSON_ENCODE_ANY);
    fputs(", \"summary\": ", out);
    json_dumpf(summary, out, JSON_ENCODE_ANY);
    fputs(", \"report\": ", out);
    wk_write_json(out, report, style);
    fputs("}", out);
    json_decref(program);
    json_decref(summary);
    free(lines);
    free(word);
    return wk_text_stream_close(&stream);
}

void wk_write_html(FILE *out, const struct wk_report *report, const struct wk_style *style)
{
    char *data = data_of(report, style);
    const size_t size = strlen(data);
    uLongf packed_size = compressBound(size);
    uint8_t *packed = wk_resize(NULL, packed_size, 1);
    if (compress(packed, &packed_size, (const Bytef *)data, size) != Z_OK)
        abort();
    fprintf(out, "%s<script id=\"data\" type=\"application/octet-stream\">\n",
            (const char *)wk_html_page);
    put_base64(out, packed, packed_size);
    fputs("\n</script>\n", out);
    free(packed);
    free(data);
}
