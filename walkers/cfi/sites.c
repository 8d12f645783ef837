#include "sites.h"

#include "tables/unwind.h"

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

static bool include(struct extent *extent, const struct wk_location *location, uint32_t size)
{
    if (!is_small(location, WK_LOCATION_AT_CFA))
        return false;
    const int64_t end = location->offset + size;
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

/* The column's slot as that of a whole register. ARM's may take two columns, for its two halves.
 * Returns how many it took, or 0 if it is not a whole one. */
static uint32_t whole_slot(const struct wk_target *target, const struct wk_location *location,
                           size_t remaining)
{
    const struct wk_other_part part = wk_other_part_of(target, location->column);
    if (part.bits == UINT64_MAX)
        return 1;
    const bool is_pair =
        part.bits == UINT32_MAX && remaining > 1 && location[1].column == location->column + 1 &&
        is_small(location, WK_LOCATION_AT_CFA) && location[1].kind == WK_LOCATION_AT_CFA &&
        location[1].offset == location->offset + 4;
    return is_pair ? 2 : 0;
}

/* False if the rule does more for these registers than to load them from beside the CFA. */
static bool place_others(struct wk_cfi_sites *sites, struct wk_cfi_site *site,
                         const struct wk_target *target, int64_t lowest)
{
    const struct wk_rule *rule = site->rule;
    struct wk_cfi_other_slot slots[WK_MAX_OTHERS];
    struct extent extent = {0};
    uint64_t seen = 0;
    uint8_t count = 0;
    for (uint32_t i = 0, taken; i < rule->count; i += taken) {
        const struct wk_location *location = &rule->columns[i];
        const int32_t index = wk_other_part_of(target, location->column).index;
        taken = index < 0 ? 1 : whole_slot(target, location, rule->count - i);
        if (index < 0)
            continue;
        const uint32_t size = target->others[index].size;
        if (!taken || (seen >> index & 1) || !include(&extent, location, size))
            return false;
        seen |= UINT64_C(1) << index;
        slots[count++] = (struct wk_cfi_other_slot){(int32_t)(location->offset - lowest),
                                                    (uint16_t)index, (uint16_t)size};
    }
    if (count)
        site->others = memcpy(wk_cache_alloc(&sites->cache, count * sizeof *slots), slots,
                              count * sizeof *slots);
    site->other_count = count;
    site->others_offset = (uint64_t)(extent.low - lowest);
    site->others_span = (uint64_t)(extent.high - extent.low);
    return true;
}

/* A scratch register's slot is not loaded, but lies in the extent so that it is known to be
 * readable. */
static bool include_columns(struct extent *extent, const struct wk_rule *rule,
                            const struct wk_target *target)
{
    for (uint32_t i = 0; i < rule->count; i++) {
        const struct wk_location *location = &rule->columns[i];
        const bool is_left_out =
            wk_other_part_of(target, location->column).index >= 0 ||
            (location->column >= WK_INTEGER_COLUMNS && location->column != target->link &&
             location->kind == WK_LOCATION_AT_CFA);
        if (!is_left_out && !include(extent, location, target->word_size))
            return false;
    }
    return true;
}

static enum wk_cfi_form compact(struct wk_cfi_sites *sites, struct wk_cfi_site *site,
                                const struct wk_target *target)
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
    if (leaf ? saves_sp : !include(&extent, &rule->return_address, target->word_size))
        return WK_CFI_GENERAL;
    if (!include_columns(&extent, rule, target))
        return WK_CFI_GENERAL;
    /* With slots that start below the caller's sp, a test of their bounds shows that sp rises. */
    if (!leaf && !saves_sp && extent.low >= -target->cfa_offset)
        extent.low = -target->cfa_offset - 1;
    if (extent.high - extent.low > WK_CFI_MAX_SPAN ||
        !place_others(sites, site, target, extent.low))
        return WK_CFI_GENERAL;
    site->is_signed = rule->is_signed;
    place_slots(site, target, extent, sites->fp);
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
    site->form = (uint8_t)compact(sites, site, snapshot->target);
    site->from_fp = site->form == WK_CFI_COMPACT && rule->cfa.reg == sites->fp;
    const bool from_sp = site->form == WK_CFI_COMPACT && rule->cfa.reg == sites->sp;
    site->quick_offset = site->from_fp || from_sp ? site->slots_offset : FAR_AWAY;
    return site;
}

static bool is_record(const struct wk_cfi_site *site, uint64_t word_size)
{
    return site->from_fp && site->quick_offset == 0 && site->loads_fp && site->fp_slot == 0 &&
           site->return_slot == word_size && site->sp_above_slots == 2 * word_size && !site->mask &&
           !site->other_count && !site->is_signed;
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
