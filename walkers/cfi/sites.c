#include "sites.h"

#include "tables/words.h"

#define FAR_AWAY (UINT64_C(1) << 63)

enum {
    MAX_COMPACT_OFFSET = 1 << 30,
};

static bool is_in_frame(const struct wk_target *target, int32_t number)
{
    return number == target->sp || wk_saved_index(target, number) >= 0;
}

static bool is_small(const struct wk_location *location, enum wk_location_kind kind)
{
    return location->kind == kind && location->offset > -MAX_COMPACT_OFFSET &&
           location->offset < MAX_COMPACT_OFFSET;
}

/* The offsets from the CFA of what a rule loads. */
struct extent {
    int64_t low;
    int64_t high;
};

static bool include(struct extent *extent, const struct wk_location *location,
                    const struct wk_target *target)
{
    if (!is_small(location, WK_LOCATION_AT_CFA))
        return false;
    const int64_t end = location->offset + target->word_size;
    const bool empty = extent->low == extent->high;
    extent->low = empty || location->offset < extent->low ? location->offset : extent->low;
    extent->high = empty || end > extent->high ? end : extent->high;
    return true;
}

/* `left_out` is a register, or WK_REG_NONE. */
static void list_values(struct wk_cfi_site *site, const struct wk_target *target, int64_t lowest,
                        int32_t left_out)
{
    site->mask = site->value_count = 0;
    bool neighbours = true;
    for (uint32_t i = 0; i < target->saved_count; i++) {
        const struct wk_location *location = wk_rule_location(site->rule, target->saved[i]);
        if (!location || target->saved[i] == left_out)
            continue;
        const uint8_t slot = site->value_slots[site->value_count] =
            (uint8_t)(location->offset - lowest);
        neighbours &= slot == site->value_slots[0] + site->value_count * target->word_size;
        site->mask |= 1U << i;
        site->value_count++;
    }
    site->is_block = neighbours && site->value_count <= WK_CFI_BLOCK &&
                     site->value_slots[0] + WK_CFI_BLOCK * target->word_size <= WK_CFI_MAX_SPAN;
}

static void place_slots(struct wk_cfi_site *site, const struct wk_target *target,
                        struct extent extent, int32_t fp)
{
    const struct wk_rule *rule = site->rule;
    site->slots_offset = (uint64_t)(rule->cfa.offset + extent.low);
    site->sp_above_slots = (uint64_t)(-target->cfa_offset - extent.low);
    site->span = (uint8_t)(extent.high - extent.low);
    site->return_slot = (uint8_t)(rule->return_address.offset - extent.low);
    const struct wk_location *saved_fp = wk_rule_location(rule, fp);
    const struct wk_location *saved_sp = wk_rule_location(rule, target->sp);
    site->loads_fp = saved_fp != NULL;
    site->fp_slot = saved_fp ? (uint8_t)(saved_fp->offset - extent.low) : 0;
    site->sp_slot = saved_sp ? (uint8_t)(saved_sp->offset - extent.low) : 0;
    /* fp has a word of its own, but listing it as well may close a gap between the others. */
    list_values(site, target, extent.low, fp);
    if (!site->is_block)
        list_values(site, target, extent.low, WK_REG_NONE);
    if (!site->is_block)
        list_values(site, target, extent.low, fp);
}

static enum wk_cfi_form compact(struct wk_cfi_site *site, const struct wk_target *target,
                                int32_t fp)
{
    const struct wk_rule *rule = site->rule;
    if (!rule || rule->return_address.kind == WK_LOCATION_UNDEFINED)
        return WK_CFI_OUTERMOST;
    if (rule->signal_frame || !is_small(&rule->cfa, WK_LOCATION_REGISTER) ||
        !is_in_frame(target, rule->cfa.reg) || is_in_frame(target, rule->return_address.column))
        return WK_CFI_GENERAL;

    const bool leaf = rule->return_address.kind == WK_LOCATION_UNCHANGED &&
                      rule->return_address.column == target->link;
    const bool saves_sp = wk_rule_location(rule, target->sp) != NULL;
    struct extent extent = {0};
    if (leaf ? saves_sp : !include(&extent, &rule->return_address, target))
        return WK_CFI_GENERAL;
    for (uint32_t i = 0; i < rule->count; i++)
        if (is_in_frame(target, rule->columns[i].column) &&
            !include(&extent, &rule->columns[i], target))
            return WK_CFI_GENERAL;
    /* With slots that start below the caller's sp, a test of their bounds shows that sp rises. */
    if (!leaf && !saves_sp && extent.low >= -target->cfa_offset)
        extent.low = -target->cfa_offset - 1;
    if (extent.high - extent.low > WK_CFI_MAX_SPAN)
        return WK_CFI_GENERAL;
    place_slots(site, target, extent, fp);
    return leaf ? WK_CFI_COMPACT_LEAF : saves_sp ? WK_CFI_COMPACT_SAVED_SP : WK_CFI_COMPACT;
}

static void forget_recent(struct wk_cfi_sites *sites)
{
    sites->none = (struct wk_cfi_site){
        .next = &sites->none, .quick_offset = FAR_AWAY, .form = WK_CFI_GENERAL};
    for (size_t i = 0; i < WK_CFI_RECENT; i++) {
        sites->recent[i] = &sites->none;
        sites->records[i] = i + 1; /* no key with these low bits */
    }
}

void wk_cfi_sites_prepare(struct wk_cfi_sites *sites, const struct wk_target *target,
                          const struct wk_table_format *format)
{
    sites->tables = wk_tables_create(format);
    sites->sp = target->sp;
    sites->fp = target->fp;
    sites->sp_and_fp = UINT64_C(1) << sites->sp | UINT64_C(1) << sites->fp;
    sites->code_mask = target->code_mask;
    forget_recent(sites);
}

void wk_cfi_sites_forget(struct wk_cfi_sites *sites)
{
    if (sites->cache.count)
        forget_recent(sites);
    wk_cache_clear(&sites->cache);
}

void wk_cfi_sites_release(struct wk_cfi_sites *sites)
{
    wk_cache_clear(&sites->cache);
    wk_tables_destroy(sites->tables);
}

static struct wk_cfi_site *add_site(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                    uint64_t address)
{
    const struct wk_rule *rule = wk_rule_at(sites->tables, snapshot, address);
    if (!rule && !snapshot->host->is_code(snapshot, address))
        return NULL;
    struct wk_cfi_site *site = wk_cache_add(&sites->cache, address, sizeof *site);
    site->key = address + 1;
    site->next = &sites->none;
    site->rule = rule;
    site->form = (uint8_t)compact(site, snapshot->target, sites->fp);
    site->from_fp = site->form == WK_CFI_COMPACT && rule->cfa.reg == sites->fp;
    const bool from_sp = site->form == WK_CFI_COMPACT && rule->cfa.reg == sites->sp;
    site->quick_offset = site->from_fp || from_sp ? site->slots_offset : FAR_AWAY;
    return site;
}

static bool is_record(const struct wk_cfi_site *site, uint64_t word_size)
{
    return site->from_fp && site->quick_offset == 0 && site->loads_fp && site->fp_slot == 0 &&
           site->return_slot == word_size && site->sp_above_slots == 2 * word_size && !site->mask;
}

const struct wk_cfi_site *wk_cfi_site_at(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                         uint64_t address)
{
    struct wk_cfi_site *site = sites->recent[(address + 1) % WK_CFI_RECENT];
    if (site->key == address + 1)
        return site;
    site = wk_cache_get(&sites->cache, address);
    if (!site)
        site = add_site(sites, snapshot, address);
    if (site && is_record(site, snapshot->target->word_size))
        sites->records[site->key % WK_CFI_RECENT] = site->key;
    else if (site)
        sites->recent[site->key % WK_CFI_RECENT] = site;
    return site;
}
