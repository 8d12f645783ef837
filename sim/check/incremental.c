#include "check/incremental.h"

#include "tables/formats.h"
#include "tables/strict.h"

static bool overlap(struct wk_range a, struct wk_range b)
{
    return a.start < b.end && b.start < a.end;
}

/* Drops the oldest link that the store may spoil, and all newer ones. */
static void on_store(void *context, bool writing, uint64_t address, uint32_t size, uint64_t value)
{
    (void)writing, (void)value;
    struct wk_incremental *incremental = context;
    const struct wk_range stored = {address, address + size};
    const struct wk_link *links = incremental->links.items;
    size_t count = incremental->links.count;
    if (overlap(stored, incremental->read))
        incremental->row = NULL;
    if (count < 2 || stored.end <= links[count - 1].read.start || stored.start >= links[1].read.end)
        return;
    size_t oldest = 1;
    while (oldest < count) {
        const size_t middle = (oldest + count) / 2;
        if (links[middle].read.start < stored.end)
            count = middle;
        else
            oldest = middle + 1;
    }
    if (stored.start < links[oldest].read.end) {
        incremental->links.count = oldest;
        incremental->row = NULL;
    }
}

void wk_incremental_forget(struct wk_incremental *incremental)
{
    if (incremental) {
        incremental->row = NULL;
        incremental->links.count = 0;
    }
}

static void on_start(void *context)
{
    wk_incremental_forget(context);
}

struct wk_incremental *wk_incremental_create(const struct wk_walker *walker,
                                             struct wk_emulator *emulator)
{
    const int32_t format = wk_table_format_index(wk_walker_table_format(walker));
    if (format < 0 || !wk_is_strict_walker_of(walker, wk_table_formats[format]))
        return NULL;
    struct wk_incremental *incremental = WK_NEW(struct wk_incremental);
    incremental->tables = wk_tables_create(wk_table_formats[format]);
    wk_emulator_watch(emulator, WK_PROT_WRITE, on_store, incremental);
    wk_emulator_on_start(emulator, on_start, incremental);
    return incremental;
}

static void destroy_rows(void *value)
{
    for (struct wk_row *row = value, *next; row; row = next) {
        next = row->next;
        free(row);
    }
}

void wk_incremental_destroy(struct wk_incremental *incremental)
{
    if (!incremental)
        return;
    wk_map_clear(&incremental->rows, destroy_rows);
    wk_tables_destroy(incremental->tables);
    free(incremental->links.items);
    free(incremental->sites_with_rows.items);
    free(incremental);
}

static void forget_rows(struct wk_incremental *incremental, uint64_t generation)
{
    WK_EACH (site, &incremental->sites_with_rows)
        (*site)->usage.row = (*site)->usage.return_row = NULL;
    incremental->sites_with_rows.count = incremental->links.count = 0;
    wk_map_clear(&incremental->rows, destroy_rows);
    incremental->generation = generation;
}

static uint64_t hash_of(const struct wk_rule *rule)
{
    uint64_t hash = wk_hash(wk_hash(0, (uint64_t)rule->cfa.offset), rule->return_address.kind);
    for (uint32_t i = 0; i < rule->count; i++)
        hash = wk_hash(wk_hash(hash, (uint64_t)rule->columns[i].column),
                       (uint64_t)rule->columns[i].offset);
    return hash;
}

static bool stands_for(const struct wk_row *row, const struct wk_rule *rule)
{
    return row->rule && rule ? row->rule->bias == rule->bias && wk_same_rule(row->rule, rule)
                             : row->rule == rule;
}

/* Equal rules share a row, so that a pointer tells whether the rule has changed. */
static const struct wk_row *row_at(struct wk_incremental *incremental,
                                   const struct wk_registers *registers, uint64_t pc,
                                   bool interrupted)
{
    struct wk_row new;
    wk_row_init(&new, registers->arch,
                wk_rule_of_frame(incremental->tables, registers->cache, pc, interrupted));
    const uint64_t hash = new.rule ? hash_of(new.rule) : 0;
    new.next = wk_map_get(&incremental->rows, hash);
    for (const struct wk_row *row = new.next; row; row = row->next)
        if (stands_for(row, new.rule))
            return row;
    struct wk_row *row = wk_copy(&new, sizeof new);
    wk_map_put(&incremental->rows, hash, row);
    return row;
}

static void describe(struct wk_incremental *incremental, const struct wk_registers *registers,
                     struct wk_site *site)
{
    const struct wk_row *row = site->usage.row =
        row_at(incremental, registers, site->address, true);
    site->usage.spares_row =
        !(row->reads & ~site->instruction.preserved) && !(site->maybe_writes & WK_OTHERS_STALE);
    WK_APPEND(&incremental->sites_with_rows, site);
}

static const struct wk_row *row_of_call(struct wk_incremental *incremental,
                                        const struct wk_registers *registers,
                                        const struct wk_call *call)
{
    struct wk_site *site = call->site;
    /* A signal's calls have sites that may not be decoded yet, and so lack their `after`. */
    if (!call->entry || call->frame.pc != site->after)
        return row_at(incremental, registers, call->frame.pc, false);
    if (!site->usage.return_row) {
        site->usage.return_row = row_at(incremental, registers, call->frame.pc, false);
        WK_APPEND(&incremental->sites_with_rows, site);
    }
    return site->usage.return_row;
}

/* The oldest link only has to end the walk. Any other must raise sp, since the strict walker gives
 * up on one that keeps falling, and must read below the older links, since on_store bisects them.
 */
static bool add_link(struct wk_incremental *incremental, struct wk_registers *registers,
                     const struct wk_call *call)
{
    struct wk_link link = {call->serial, {UINT64_MAX, UINT64_MAX}};
    const size_t count = incremental->links.count;
    if (call->serial == incremental->refused)
        return false;
    const struct wk_row *row = row_of_call(incremental, registers, call);
    const bool holds = count ? call->frame.sp < call[-1].frame.sp &&
                                   wk_row_leads_to(row, registers, call, call - 1, &link.read) &&
                                   link.read.start < link.read.end &&
                                   link.read.end <= incremental->links.items[count - 1].read.start
                             : incremental->is_open_ended || !row->rule;
    if (!holds || call->interrupted) {
        incremental->refused = call->serial;
        return false;
    }
    if (count == incremental->links.capacity)
        WK_APPEND(&incremental->links, link);
    else
        incremental->links.items[incremental->links.count++] = link;
    return true;
}

static bool links_hold(struct wk_incremental *incremental, struct wk_mirror *mirror)
{
    const struct wk_truth *truth = mirror->truth;
    const size_t wanted = mirror->summary.judged - 1;
    const size_t first = truth->stack->calls.count - wanted;
    const bool is_open_ended = mirror->summary.spare != 0;
    if (incremental->stack != truth->stack || incremental->layout != truth->layout ||
        incremental->first != first || incremental->is_open_ended != is_open_ended) {
        incremental->stack = truth->stack;
        incremental->layout = truth->layout;
        incremental->first = first;
        incremental->is_open_ended = is_open_ended;
        incremental->links.count = 0;
    }
    if (!wanted)
        return false;
    const struct wk_call *calls = truth->stack->calls.items + first;
    size_t kept = WK_MIN(incremental->links.count, wanted);
    while (kept && incremental->links.items[kept - 1].serial != calls[kept - 1].serial)
        kept--;
    for (incremental->links.count = kept; kept < wanted; kept++)
        if (!add_link(incremental, mirror->registers, &calls[kept]))
            return false;
    return true;
}

bool wk_incremental_check(struct wk_incremental *incremental, struct wk_mirror *mirror)
{
    struct wk_registers *registers = mirror->registers;
    struct wk_site *site = mirror->truth->site;
    incremental->row = NULL;
    if (incremental->generation != registers->cache->generation)
        forget_rows(incremental, registers->cache->generation);
    if (!links_hold(incremental, mirror))
        return false;
    if (!site->usage.row)
        describe(incremental, registers, site);
    if (!wk_row_leads_to(site->usage.row, registers, NULL, wk_newest_call(mirror->truth->stack),
                         &incremental->read))
        return false;
    incremental->row = site->usage.row;
    return true;
}
