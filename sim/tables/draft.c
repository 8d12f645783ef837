#include "tables/draft.h"

#include "tables/unwind.h"

void wk_draft_start(struct wk_draft *draft, const struct wk_target *target)
{
    draft->rule = (struct wk_rule){
        .cfa = wk_register_plus(target->sp, 0),
        .return_address.column = target->link == WK_REG_NONE ? wk_pc_column(target) : target->link,
        .columns = draft->columns};
}

void wk_draft_place(struct wk_draft *draft, int32_t column, struct wk_location place)
{
    struct wk_rule *rule = &draft->rule;
    place.column = column;
    if (column == rule->return_address.column) {
        rule->return_address = place;
        return;
    }
    const struct wk_location *listed = wk_rule_location(rule, column);
    if (listed)
        draft->columns[listed - draft->columns] = place;
    else if (rule->count < WK_DRAFT_COLUMNS)
        draft->columns[rule->count++] = place;
}

void wk_draft_load(struct wk_draft *draft, int32_t column, struct wk_location base, int64_t offset)
{
    base.kind = WK_LOCATION_AT_REGISTER;
    base.offset += offset;
    wk_draft_place(draft, column, base);
}

void wk_draft_pop(struct wk_draft *draft, int32_t column)
{
    wk_draft_load(draft, column, draft->rule.cfa, 0);
    draft->rule.cfa.offset += 8;
}

/* A slot that counts from the CFA's register counts from the CFA, as it would in DWARF. */
static void count_from_cfa(struct wk_location *slot, struct wk_location cfa)
{
    if (slot->kind == WK_LOCATION_AT_REGISTER && cfa.kind == WK_LOCATION_REGISTER &&
        slot->reg == cfa.reg)
        *slot = (struct wk_location){.kind = WK_LOCATION_AT_CFA,
                                     .column = slot->column,
                                     .offset = slot->offset - cfa.offset};
}

static uint64_t hash_with(uint64_t hash, struct wk_location location)
{
    hash = wk_hash(hash,
                   (uint64_t)location.column << 32 ^ (uint64_t)location.reg << 8 ^ location.kind);
    return wk_hash(hash, (uint64_t)location.offset);
}

const struct wk_rule *wk_draft_keep(struct wk_draft *draft, struct wk_table *table)
{
    struct wk_rule *rule = &draft->rule;
    rule->cfa.column = WK_CFA_COLUMN;
    count_from_cfa(&rule->return_address, rule->cfa);
    uint64_t key = hash_with(hash_with(0, rule->cfa), rule->return_address);
    for (uint32_t i = 0; i < rule->count; i++) {
        count_from_cfa(&draft->columns[i], rule->cfa);
        key = hash_with(key, draft->columns[i]);
    }
    struct wk_rule *kept;
    for (; (kept = wk_map_get(&table->rules, key)); key++)
        if (wk_same_rule(kept, rule) && kept->is_default == rule->is_default)
            return kept;
    kept = wk_table_keep(table, wk_copy(rule, sizeof *rule));
    kept->columns =
        wk_table_keep(table, wk_copy(draft->columns, rule->count * sizeof *draft->columns));
    wk_map_put(&table->rules, key, kept);
    return kept;
}
