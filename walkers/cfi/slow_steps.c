/* The compact steps that the loop leaves: a rule that is new, a leaf's, or one that counts from
 * another register or loads sp. */
#include "tables/strict.h"
#include "tables/words.h"
#include "walk.h"

/* The values that the runs up to `run` have given. Runs can only be read forwards. */
struct run_reader {
    const uint64_t *run;
    uint64_t given; /* as a run's mask */
    uint64_t values[WK_MAX_SAVED];
};

/* sp or a callee-saved register, in the frame that the walk has reached. */
static uint64_t value_of(int32_t number, const struct wk_cfi_sites *sites,
                         const struct wk_cfi_cursor *at, struct run_reader *replay,
                         struct wk_snapshot *snapshot)
{
    if (number == sites->sp || number == sites->fp)
        return number == sites->sp ? at->sp : at->fp;
    while (replay->run != at->run) {
        uint64_t mask = replay->run[WK_PACKED_MASK];
        replay->given |= mask;
        for (replay->run += WK_PACKED_VALUES; mask; mask &= mask - 1)
            replay->values[__builtin_ctzll(mask)] = *replay->run++;
    }
    const uint32_t index = (uint32_t)wk_saved_index(snapshot->target, number);
    return replay->given >> index & 1 ? replay->values[index] : wk_reg(snapshot, number);
}

static inline uint64_t load(const struct wk_target *target, const uint8_t *slot)
{
    return wk_word_from(slot, target->word_size, target->big_endian);
}

/* False if the step has to be left to the strict walker. */
static bool step(const struct wk_cfi_site *site, uint64_t base, struct wk_snapshot *snapshot,
                 bool is_first, struct wk_cfi_cursor *at, const struct wk_section *stack,
                 struct wk_walk *walk)
{
    const struct wk_target *target = snapshot->target;
    const uint64_t lowest = base + site->slots_offset;
    const uint64_t offset = lowest - stack->address;
    if (offset >= stack->size || offset + site->span > stack->size)
        return false;
    const uint8_t *slots = stack->bytes + offset;
    const uint64_t sp = site->form == WK_CFI_COMPACT_SAVED_SP
                            ? load(target, slots + site->sp_slot)
                            : (lowest + site->sp_above_slots) & wk_word_mask(target);
    const bool leaf = site->form == WK_CFI_COMPACT_LEAF;
    if (!is_first && (leaf || sp <= at->sp))
        return false;
    if (site->other_count) {
        if (!wk_cfi_can_claim_others(site, lowest, stack, walk))
            return false;
        wk_cfi_claim_others(site, slots, at->frame + 1, target->big_endian, walk);
    }
    at->frame++;
    const uint64_t return_address =
        leaf ? wk_reg(snapshot, target->link) : load(target, slots + site->return_slot);
    at->key = return_address & target->code_mask;
    if (site->is_signed || at->key != return_address)
        at->key = wk_return_pc(snapshot, site->rule, site->is_signed, return_address,
                               base + (uint64_t)site->rule->cfa.offset);
    at->sp = sp;
    if (site->loads_fp)
        at->fp = load(target, slots + site->fp_slot);
    wk_cfi_start_run(at, site->mask);
    for (size_t i = 0; i < site->value_count; i++)
        *at->run++ = load(target, slots + site->value_slots[i]);
    return true;
}

static void drop_claims_from(struct wk_walk *walk, uint32_t frame)
{
    while (walk->claim_count && walk->claims[walk->claim_count - 1].frame >= frame)
        walk->claim_count--;
}

/* A return address of 0 is the end, and no frame. */
static uint64_t *without_last_run(const struct wk_walk *walk, const uint64_t *end)
{
    uint64_t *last = walk->packed;
    for (uint64_t *run = last; run != end;
         run += WK_PACKED_VALUES + __builtin_popcountll(run[WK_PACKED_MASK]))
        last = run;
    return last;
}

/* Unpacks the walk, and goes on from its last frame. The compact way follows no scratch register,
 * so if a later rule wants one, all starts again. */
static enum wk_walk_status finish_strictly(struct wk_tables *tables, struct wk_snapshot *snapshot,
                                           struct wk_walk *walk)
{
    struct wk_unwind_state state;
    wk_unpack_walk(snapshot, walk);
    drop_claims_from(walk, walk->count);
    if (--walk->count) {
        bool start_again = false;
        wk_unwind_start_at(&state, snapshot, &walk->frames[walk->count]);
        state.lacked_a_register = &start_again;
        wk_walk_strictly(tables, &state, walk);
        if (!start_again)
            return WK_WALK_DONE;
    }
    walk->count = walk->claim_count = 0;
    wk_unwind_start(&state, snapshot);
    wk_walk_strictly(tables, &state, walk);
    return WK_WALK_DONE;
}

enum wk_walk_status wk_cfi_step_slowly(struct wk_cfi_unwinder *walker, struct wk_snapshot *snapshot,
                                       struct wk_walk *walk)
{
    struct wk_cfi_sites *sites = &walker->sites;
    struct wk_cfi_cursor at = {walk->packed, snapshot->pc + 1, wk_reg(snapshot, sites->sp),
                               wk_reg(snapshot, sites->fp), 0};
    const struct wk_section stack = wk_view_memory(snapshot, at.sp);
    if (walker->stopped.run != walk->packed)
        at = walker->stopped;
    struct run_reader replay;
    replay.run = walk->packed;
    replay.given = 0;
    while (at.key) {
        const struct wk_cfi_site *site = wk_cfi_site_at(sites, snapshot, at.key - 1);
        if (!site || site->form == WK_CFI_OUTERMOST)
            break;
        const bool is_first = at.run == walk->packed;
        if (site->form == WK_CFI_GENERAL || at.run >= walk->packed_limit ||
            !step(site, value_of(site->rule->cfa.reg, sites, &at, &replay, snapshot), snapshot,
                  is_first, &at, &stack, walk)) {
            walk->packed_end = at.run;
            return finish_strictly(sites->tables, snapshot, walk);
        }
        if (stack.size >= WK_CFI_MAX_SPAN && at.sp >= stack.address &&
            walker->loop.resume(sites, &at, walk, &stack))
            break;
    }
    if (!at.key)
        drop_claims_from(walk, at.frame);
    walk->packed_end = at.key ? at.run : without_last_run(walk, at.run);
    return WK_WALK_PACKED;
}
