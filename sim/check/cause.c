#include "check/cause.h"

#include "check/snapshot.h"
#include "tables/strict.h"

/* Masks here are of a frame's values. A scratch register is in none. */
static uint64_t bit_of(const struct wk_target *target, int32_t number)
{
    const int32_t index = wk_saved_index(target, number);
    return number == target->sp ? WK_BIT_SP : index >= 0 ? UINT64_C(1) << index : 0;
}

static uint64_t inputs_of(const struct wk_target *target, struct wk_location location, uint64_t cfa)
{
    switch (location.kind) {
    case WK_LOCATION_UNCHANGED:
        return bit_of(target, location.column);
    case WK_LOCATION_REGISTER:
    case WK_LOCATION_AT_REGISTER:
        return bit_of(target, location.reg);
    case WK_LOCATION_AT_CFA:
    case WK_LOCATION_IS_CFA:
        return cfa;
    case WK_LOCATION_AT_EXPRESSION:
    case WK_LOCATION_IS_EXPRESSION:
        return WK_BIT_SP | bit_of(target, target->fp) | cfa;
    case WK_LOCATION_UNDEFINED:
        break;
    }
    return 0;
}

/* The values of a frame from which its rule works out the `wanted` ones of its caller. */
static uint64_t needed_for(const struct wk_target *target, const struct wk_rule *rule,
                           uint64_t wanted)
{
    const uint64_t cfa = inputs_of(target, rule->cfa, 0);
    uint64_t needed = wanted & WK_BIT_SP ? cfa : 0;
    if (wanted & WK_BIT_PC)
        needed |= inputs_of(target, rule->return_address, cfa);
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (wanted >> i & 1)
            needed |= inputs_of(target, wk_rule_column(rule, target->saved[i]), cfa);
    return needed;
}

const struct wk_walk *wk_walk_by_tables(struct wk_session *session, struct wk_tables *tables)
{
    struct wk_walk *walk = &session->scratch.strict;
    struct wk_unwind_state state;
    wk_walk_provide(session, walk);
    walk->count = walk->pc_count = walk->claim_count = 0;
    wk_unwind_start(&state, &session->thread->snapshot);
    wk_walk_strictly(tables, &state, walk);
    wk_list_pcs(walk);
    return walk;
}

/* Leaves in each blame of `strict` the values that lead to `effect`. */
static void trace_back(struct wk_session *session, struct wk_tables *tables,
                       const struct wk_blame *effect, struct wk_diagnosis *strict)
{
    struct wk_snapshot *snapshot = &session->thread->snapshot;
    uint64_t needed = effect->wrong;
    uint32_t frame = effect->frame;
    for (uint32_t i = strict->blame_count; i-- > 0;) {
        struct wk_blame *blame = &strict->blames[i];
        for (; needed && frame > blame->frame; frame--) {
            const struct wk_call *call = wk_frame_call(&session->scratch.frames, frame - 1);
            const struct wk_rule *rule =
                wk_rule_of_frame(tables, snapshot, call->frame.pc, call->interrupted);
            needed = rule ? needed_for(snapshot->target, rule, needed) : 0;
        }
        blame->wrong &= blame->frame < effect->frame ? needed : 0;
        blame->passed_on &= blame->wrong;
    }
}

void wk_blame_cause(struct wk_session *session, const struct wk_walker *walker,
                    struct wk_diagnosis *diagnosis)
{
    if ((walker->features & (WK_READS_TABLES | WK_IS_STRICT)) != WK_READS_TABLES ||
        !session->view_is_plain || !diagnosis->blame_count ||
        diagnosis->verdict > WK_WRONG_REGISTER || diagnosis->blames[0].frame < 2 ||
        diagnosis->blames[0].frame >= session->scratch.frames.judged)
        return;
    struct wk_formats *formats = &session->scratch.formats;
    if (!formats->tables[WK_DWARF_FORMAT])
        *formats = wk_formats_open();
    struct wk_tables *tables = formats->tables[wk_format_read_by(
        formats, walker, &session->thread->snapshot, diagnosis->blames[0].site->address)];
    struct wk_diagnosis strict;
    wk_diagnose(&session->thread->truth, &session->scratch.frames,
                wk_walk_by_tables(session, tables), false, WK_EXACT, &strict);
    if (strict.verdict == WK_WRONG_REGISTER && diagnosis->verdict != WK_WRONG_REGISTER)
        return;
    trace_back(session, tables, &diagnosis->blames[0], &strict);
    for (uint32_t i = strict.blame_count; i-- > 0 && diagnosis->blame_count < WK_MAX_BLAMES;) {
        if (!strict.blames[i].wrong)
            continue;
        memmove(diagnosis->blames + 1, diagnosis->blames,
                diagnosis->blame_count++ * sizeof diagnosis->blames[0]);
        diagnosis->blames[0] = strict.blames[i];
    }
}
