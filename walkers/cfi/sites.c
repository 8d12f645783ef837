#include "sites.h"

#include "../common/words.h"

enum {
    MAX_COMPACT_OFFSET = 1 << 30,
};

/* 0 if a wk_frame has no place for the register. */
static uint32_t field_of(const struct wk_target *target, int32_t number)
{
    if (number == target->sp)
        return offsetof(struct wk_frame, sp);
    const int32_t index = wk_saved_index(target, number);
    if (index < 0)
        return 0;
    return (uint32_t)(offsetof(struct wk_frame, saved) + (size_t)index * sizeof(uint64_t));
}

static bool is_small(const struct wk_cfi_location *location, enum wk_cfi_kind kind)
{
    return location->kind == kind && location->offset > -MAX_COMPACT_OFFSET &&
           location->offset < MAX_COMPACT_OFFSET;
}

static enum wk_cfi_form compact(struct wk_cfi_site *site, const struct wk_target *target)
{
    const struct wk_cfi_rule *rule = site->rule;
    if (!rule || rule->return_address.kind == WK_CFI_UNDEFINED)
        return WK_CFI_OUTERMOST;
    site->base_field = field_of(target, rule->cfa.reg);
    if (rule->signal_frame || !is_small(&rule->cfa, WK_CFI_REGISTER) || !site->base_field ||
        field_of(target, rule->return_address.column))
        return WK_CFI_GENERAL;
    site->sp_offset = (int32_t)rule->cfa.offset - target->cfa_offset;

    for (uint32_t i = 0; i < rule->count; i++) {
        const struct wk_cfi_location *location = &rule->changed[i];
        const uint32_t field = field_of(target, location->column);
        if (!field)
            continue;
        if (!is_small(location, WK_CFI_AT_CFA))
            return WK_CFI_GENERAL;
        site->loads[site->load_count++] =
            (struct wk_cfi_load){field, (int32_t)location->offset + target->cfa_offset};
    }

    if (rule->return_address.kind == WK_CFI_REGISTER && rule->return_address.reg == target->link)
        return WK_CFI_COMPACT_LEAF;
    if (!is_small(&rule->return_address, WK_CFI_AT_CFA))
        return WK_CFI_GENERAL;
    site->return_offset = (int32_t)rule->return_address.offset + target->cfa_offset;
    return WK_CFI_COMPACT;
}

struct wk_cfi_site *wk_cfi_add_site(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                    uint64_t address)
{
    const struct wk_cfi_rule *rule = wk_cfi_rule_at(&sites->tables, snapshot, address);
    if (!rule && !snapshot->host->is_code(snapshot, address))
        return NULL;
    const size_t loads = rule ? rule->count : 0;
    struct wk_cfi_site *site =
        wk_cache_add(&sites->cache, address, sizeof *site + loads * sizeof site->loads[0]);
    site->address = address;
    site->caller = site;
    site->rule = rule;
    site->form = compact(site, snapshot->target);
    return site;
}

void wk_cfi_sites_clear(struct wk_cfi_sites *sites)
{
    wk_cache_clear(&sites->cache);
    wk_cfi_tables_clear(&sites->tables);
}
