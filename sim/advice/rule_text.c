#include "advice/rule_text.h"

#include "advice/notation.h"
#include "tables/tables.h"

struct wk_rule_reader {
    struct wk_tables *tables;
};

struct wk_rule_reader *wk_rule_reader_create(void)
{
    return wk_copy(&(struct wk_rule_reader){wk_tables_create(&wk_dwarf_format)},
                   sizeof(struct wk_rule_reader));
}

void wk_rule_reader_destroy(struct wk_rule_reader *reader)
{
    if (reader)
        wk_tables_destroy(reader->tables);
    free(reader);
}

char *wk_rule_text_at(struct wk_rule_reader *reader, struct wk_moment *moment, uint64_t address)
{
    const struct wk_rule *rule = wk_rule_at(reader->tables, wk_moment_snapshot(moment), address);
    return rule ? wk_rule_text(wk_moment_arch(moment), rule) : NULL;
}
