#include "advice/rule_text.h"

#include "advice/notation.h"
#include "tables/formats.h"

struct wk_rule_reader {
    struct wk_formats formats;
};

struct wk_rule_reader *wk_rule_reader_create(void)
{
    return wk_copy(&(struct wk_rule_reader){wk_formats_open()}, sizeof(struct wk_rule_reader));
}

void wk_rule_reader_destroy(struct wk_rule_reader *reader)
{
    if (reader)
        wk_formats_close(&reader->formats);
    free(reader);
}

char *wk_rule_text_at(struct wk_rule_reader *reader, struct wk_moment *moment, size_t config,
                      uint64_t address)
{
    struct wk_snapshot *snapshot = wk_moment_snapshot(moment);
    const size_t format =
        wk_format_read_by(&reader->formats, wk_moment_walker(moment, config), snapshot, address);
    const struct wk_rule *rule = wk_rule_at(reader->formats.tables[format], snapshot, address);
    return rule ? wk_rule_text(wk_moment_arch(moment), rule) : NULL;
}
