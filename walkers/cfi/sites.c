#include "sites.h"

#include "../common/words.h"

enum {
    MAX_COMPACT_OFFSET = 1 << 30,
};

_Static_assert(sizeof(struct wk_frame) <= UINT8_MAX, "a site names a field with one byte");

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

/* The offsets from the CFA of what a rule loads. */
struct extent {
    int64_t low;
    int64_t high;
};

static bool include(struct extent *extent, const struct wk_cfi_location *location,
                    const struct wk_target *target)
{
    if (!is_small(location, WK_CFI_AT_CFA))
        return false;
    const int64_t end = location->offset + target->word_size;
    const bool empty = extent->low == extent->high;
    extent->low = empty || location->offset < extent->low ? location->offset : extent->low;
    extent->high = empty || end > extent->high ? end : extent->high;
    return true;
}

static void place_slots(struct wk_cfi_site *site, const struct wk_target *target,
                        struct extent extent, int32_t fp)
{
    const struct wk_cfi_rule *rule = site->rule;
    site->slots_offset = (uint64_t)(rule->cfa.offset + extent.low);
    site->sp_above_slots = (uint64_t)(-target->cfa_offset - extent.low);
    site->span = (uint8_t)(extent.high - extent.low);
    site->traits = rule->cfa.reg == fp ? WK_CFI_FROM_FP : 0;
    site->return_slot = (uint8_t)(rule->return_address.offset - extent.low);
    for (uint32_t i = 0; i < rule->count; i++) {
        const uint8_t slot = (uint8_t)(rule->changed[i].offset - extent.low);
        const int32_t index = wk_saved_index(target, rule->changed[i].column);
        if (rule->changed[i].column == fp) {
            site->traits |= WK_CFI_LOADS_FP;
            site->fp_slot = slot;
        }
        if (index >= 0) {
            site->traits |= 1U << index;
            site->slots[index] = slot;
        } else if (rule->changed[i].column == target->sp) {
            site->sp_slot = slot;
        }
    }
}

static enum wk_cfi_form compact(struct wk_cfi_site *site, const struct wk_target *target,
                                int32_t fp)
{
    const struct wk_cfi_rule *rule = site->rule;
    if (!rule || rule->return_address.kind == WK_CFI_UNDEFINED)
        return WK_CFI_OUTERMOST;
    site->base_field = (uint8_t)field_of(target, rule->cfa.reg);
    if (rule->signal_frame || !is_small(&rule->cfa, WK_CFI_REGISTER) || !site->base_field ||
        field_of(target, rule->return_address.column))
        return WK_CFI_GENERAL;

    const bool leaf =
        rule->return_address.kind == WK_CFI_REGISTER && rule->return_address.reg == target->link;
    const bool saves_sp = wk_cfi_location_of(rule, target->sp) != NULL;
    struct extent extent = {0};
    if (leaf ? saves_sp : !include(&extent, &rule->return_address, target))
        return WK_CFI_GENERAL;
    for (uint32_t i = 0; i < rule->count; i++)
        if (field_of(target, rule->changed[i].column) &&
            !include(&extent, &rule->changed[i], target))
            return WK_CFI_GENERAL;
    /* With slots that start below the caller's sp, a test of their bounds shows that sp rises. */
    if (!leaf && !saves_sp && extent.low >= -target->cfa_offset)
        extent.low = -target->cfa_offset - 1;
    if (extent.high - extent.low > WK_CFI_MAX_SPAN)
        return WK_CFI_GENERAL;
    place_slots(site, target, extent, fp);
    return leaf ? WK_CFI_COMPACT_LEAF : saves_sp ? WK_CFI_COMPACT_SAVED_SP : WK_CFI_COMPACT;
}

void wk_cfi_sites_prepare(struct wk_cfi_sites *sites, const struct wk_target *target)
{
    sites->kept_registers = UINT64_C(1) << target->sp;
    for (uint32_t i = 0; i < target->saved_count; i++) {
        sites->kept_registers |= UINT64_C(1) << target->saved[i];
        if (target->saved[i] == target->fp)
            sites->fp_index = i;
    }
}

struct wk_cfi_site *wk_cfi_add_site(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                    uint64_t address)
{
    const struct wk_cfi_rule *rule = wk_cfi_rule_at(&sites->tables, snapshot, address);
    if (!rule && !snapshot->host->is_code(snapshot, address))
        return NULL;
    struct wk_cfi_site *site = wk_cache_add(&sites->cache, address, sizeof *site);
    site->return_address = address + 1;
    site->caller = site->successor = site;
    site->rule = rule;
    const struct wk_target *target = snapshot->target;
    const int32_t fp = target->saved[sites->fp_index];
    site->form = (uint8_t)compact(site, target, fp);
    if (site->form == WK_CFI_COMPACT && (rule->cfa.reg == target->sp || rule->cfa.reg == fp)) {
        site->quick_offset = site->slots_offset;
    } else {
        site->quick_offset = UINT64_C(1) << 63;
        site->traits &= ~(uint32_t)WK_CFI_FROM_FP;
    }
    return site;
}

void wk_cfi_sites_clear(struct wk_cfi_sites *sites)
{
    wk_cache_clear(&sites->cache);
    wk_cfi_tables_clear(&sites->tables);
    sites->last_start = NULL;
}
