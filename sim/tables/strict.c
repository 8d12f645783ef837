#include "tables/strict.h"

/* Signals and stack switches may move sp down, but only a wrong table does so again and again. */
enum {
    MAX_FALLING_STEPS = 128,
};

static bool may_load(const struct wk_location *location)
{
    return location->kind == WK_LOCATION_AT_CFA || location->kind == WK_LOCATION_AT_REGISTER ||
           location->expression.size;
}

static bool reads_memory(const struct wk_rule *rule)
{
    for (uint32_t i = 0; i < rule->count; i++)
        if (may_load(&rule->columns[i]))
            return true;
    return may_load(&rule->return_address);
}

/* Whether the rule, having led back to its own pc, would do so for ever. */
static bool is_stuck(const struct wk_rule *rule, const struct wk_frame *frame,
                     const struct wk_unwind_state *caller, uint64_t caller_sp)
{
    return caller->pc == frame->pc && (caller_sp == frame->sp || !reads_memory(rule));
}

void wk_walk_strictly(struct wk_tables *tables, struct wk_unwind_state *state, struct wk_walk *walk)
{
    struct wk_snapshot *snapshot = state->snapshot;
    uint32_t falling_steps = 0;
    while (!wk_walk_is_full(walk) && falling_steps < MAX_FALLING_STEPS) {
        struct wk_frame *frame = wk_add_frame(snapshot, walk, state->pc);
        frame->sp = 0;
        /* The first frame's registers are simply the snapshot's, so they are not claimed. */
        if (walk->count > 1)
            wk_unwind_claim(state, frame);
        wk_unwind_claim_others(state, walk);
        const bool was_interrupted = state->interrupted;
        const struct wk_rule *rule =
            wk_rule_of_frame(tables, snapshot, state->pc, state->interrupted);
        if (!rule || !wk_unwind_step(state, rule))
            break;
        uint64_t sp = 0;
        wk_unwind_register(state, snapshot->target->sp, &sp);
        /* In an interrupted frame the same pc is honest: it is where a recursive call returns. */
        if (!was_interrupted && is_stuck(rule, frame, state, sp))
            break;
        falling_steps += sp <= frame->sp;
    }
}

enum wk_open_status wk_strict_open(struct wk_setup *setup, void **tables)
{
    *tables = wk_tables_create(setup->data);
    return WK_OPEN_READY;
}

enum wk_walk_status wk_strict_walk(void *tables, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    struct wk_unwind_state state;
    wk_unwind_start(&state, snapshot);
    wk_walk_strictly(tables, &state, walk);
    return WK_WALK_DONE;
}

void wk_strict_close(void *tables)
{
    wk_tables_destroy(tables);
}

bool wk_is_strict_walker_of(const struct wk_walker *walker, const struct wk_table_format *format)
{
    return walker->walk == wk_strict_walk
               ? walker->data == format
               : walker->data == walker && walker->table_format == format->name;
}

struct wk_walker wk_strict_walker(const struct wk_table_format *format)
{
    return (struct wk_walker){.abi = WK_WALKER_ABI,
                              .size = sizeof(struct wk_walker),
                              .name = format->name,
                              .features = WK_READS_TABLES | WK_IS_STRICT |
                                          (format->has_only_fp ? 0U : WK_RECOVERS_OTHERS),
                              .data = format,
                              .open = wk_strict_open,
                              .walk = wk_strict_walk,
                              .close = wk_strict_close,
                              .table_format = format->name};
}
