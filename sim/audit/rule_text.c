#include "audit/rule_text.h"

#include "audit/notation.h"
#include "walkers/cfi/tables.h"

struct wk_rule_reader {
    struct wk_cfi_tables tables;
};

struct wk_rule_reader *wk_rule_reader_create(void)
{
    return WK_NEW(struct wk_rule_reader);
}

void wk_rule_reader_destroy(struct wk_rule_reader *reader)
{
    if (reader)
        wk_cfi_tables_clear(&reader->tables);
    free(reader);
}

char *wk_rule_text_at(struct wk_rule_reader *reader, struct wk_moment *moment, uint64_t address)
{
    const struct wk_cfi_rule *rule =
        wk_cfi_rule_at(&reader->tables, wk_moment_snapshot(moment), address);
    return rule ? wk_cfi_rule_text(wk_moment_arch(moment), rule) : NULL;
}
