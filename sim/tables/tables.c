#include "tables/exception_rule.h"
#include "tables/reader.h"

#include <elf.h>

enum {
    RECENT_RULES = 256,
};

struct recent_rule {
    uint64_t address;
    const struct wk_rule *rule;
};

struct wk_tables {
    const struct wk_table_format *format;
    uint64_t generation;
    struct wk_map by_module;
    struct recent_rule recent[RECENT_RULES];
};

void *wk_table_keep(struct wk_table *table, void *block)
{
    WK_APPEND(&table->blocks, block);
    return block;
}

static void destroy_table(void *value)
{
    struct wk_table *table = value;
    WK_EACH (block, &table->blocks)
        free(*block);
    free(table->blocks.items);
    wk_map_clear(&table->entries, NULL);
    wk_map_clear(&table->rules, NULL);
    if (table->escape)
        destroy_table(table->escape);
    free(table);
}

struct wk_tables *wk_tables_create(const struct wk_table_format *format)
{
    struct wk_tables *tables = WK_NEW(struct wk_tables);
    tables->format = format;
    return tables;
}

void wk_tables_destroy(struct wk_tables *tables)
{
    if (tables)
        wk_map_clear(&tables->by_module, destroy_table);
    free(tables);
}

const struct wk_table_format *wk_tables_format(const struct wk_tables *tables)
{
    return tables->format;
}

static const struct wk_rule *read_rule(struct wk_tables *tables, struct wk_snapshot *snapshot,
                                       uint64_t address)
{
    /* As with any return address, it is the byte before that is asked for. */
    if (wk_is_exception_return(snapshot->target, address + 1))
        return wk_exception_rule(address + 1);
    const struct wk_module *module = snapshot->host->module_at(snapshot, address);
    if (!module)
        return NULL;
    struct wk_table *table = wk_map_get(&tables->by_module, (uintptr_t)module);
    if (!table) {
        table = WK_NEW(struct wk_table);
        table->module = module;
        wk_map_put(&tables->by_module, (uintptr_t)module, table);
    }
    return tables->format->rule_at(table, snapshot, address);
}

const struct wk_rule *wk_rule_at(struct wk_tables *tables, struct wk_snapshot *snapshot,
                                 uint64_t address)
{
    if (tables->generation != snapshot->generation) {
        wk_map_clear(&tables->by_module, destroy_table);
        *tables = (struct wk_tables){.format = tables->format, .generation = snapshot->generation};
    }
    struct recent_rule *recent = &tables->recent[wk_hash(0, address) % RECENT_RULES];
    if (recent->address != address || !recent->rule)
        *recent = (struct recent_rule){address, read_rule(tables, snapshot, address)};
    return recent->rule;
}

/* A return address may already be in the next function, or under the next rule. Windows on x64
 * looks it up as it is all the same, which is why its compilers pad a call that comes last. */
const struct wk_rule *wk_rule_of_frame(struct wk_tables *tables, struct wk_snapshot *snapshot,
                                       uint64_t pc, bool interrupted)
{
    const bool as_it_is = interrupted || (tables->format == &wk_pdata_format &&
                                          snapshot->target->elf_machine == EM_X86_64);
    return wk_rule_at(tables, snapshot, as_it_is ? pc : pc - 1);
}
