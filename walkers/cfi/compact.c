#include "../common/words.h"
#include "walk.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define INLINE static inline __attribute__((always_inline))

INLINE uint64_t *field(struct wk_frame *frame, uint32_t offset)
{
    return (uint64_t *)((char *)frame + offset);
}

INLINE void claim_all(struct wk_frame *frame, uint32_t saved_count)
{
    frame->flags = WK_FRAME_SP;
    frame->known = (1U << saved_count) - 1;
}

/* Fills in the sp and registers of the frame after `frame`. False if a slot is unmapped. */
INLINE bool restore(const struct wk_cfi_site *site, struct wk_snapshot *snapshot,
                    struct wk_frame *frame, uint64_t sp, uint32_t saved_count)
{
    struct wk_frame *caller = frame + 1;
    claim_all(caller, saved_count);
    caller->sp = sp;
#pragma GCC unroll 20
    for (uint32_t i = 0; i < saved_count; i++)
        caller->saved[i] = frame->saved[i];
    for (uint32_t i = 0; i < site->load_count; i++)
        if (!LIKELY(wk_read_word(snapshot, sp + (uint64_t)site->loads[i].offset,
                                 field(caller, site->loads[i].field))))
            return false;
    return true;
}

/* Most walks go the way that the last one went. Checking that guess, instead of waiting for a
 * look-up, lets the processor work on several frames at once. */
INLINE struct wk_cfi_site *caller_site(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                       struct wk_cfi_site *site, uint64_t address)
{
    if (LIKELY(site->caller->address == address))
        return site->caller;
    struct wk_cfi_site *caller = wk_cfi_site_at(sites, snapshot, address);
    if (caller)
        site->caller = caller;
    return caller;
}

/* Steps from `frame` to the one after it. Returns its return address, or 0 to give up. */
INLINE uint64_t step(const struct wk_cfi_site *site, struct wk_snapshot *snapshot,
                     struct wk_frame *frame, uint32_t saved_count)
{
    const uint64_t sp = *field(frame, site->base_field) + (uint64_t)site->sp_offset;
    uint64_t return_address;
    if (LIKELY(wk_read_word(snapshot, sp + (uint64_t)site->return_offset, &return_address) &&
               restore(site, snapshot, frame, sp, saved_count)))
        return return_address;
    return 0;
}

INLINE uint64_t step_from_leaf(const struct wk_cfi_site *site, struct wk_snapshot *snapshot,
                               struct wk_frame *frame, uint32_t saved_count)
{
    const uint64_t sp = *field(frame, site->base_field) + (uint64_t)site->sp_offset;
    if (LIKELY(restore(site, snapshot, frame, sp, saved_count)))
        return wk_reg(snapshot, snapshot->target->link);
    return 0;
}

INLINE bool walk_compact(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                         struct wk_walk *walk, uint32_t saved_count)
{
    const struct wk_target *target = snapshot->target;
    const uint64_t code_mask = target->code_mask;
    const uint64_t word_mask = wk_word_mask(target);
    struct wk_frame *const first = walk->frames;
    const struct wk_frame *const last = first + walk->capacity - 1;
    struct wk_frame *frame = first;

    frame->pc = snapshot->pc;
    claim_all(frame, saved_count);
    frame->sp = wk_reg(snapshot, target->sp);
#pragma GCC unroll 20
    for (uint32_t i = 0; i < saved_count; i++)
        frame->saved[i] = wk_reg(snapshot, target->saved[i]);

    struct wk_cfi_site *site = wk_cfi_site_at(sites, snapshot, frame->pc);
    while (LIKELY(site && frame < last)) {
        uint64_t return_address = 0;
        if (LIKELY(site->form == WK_CFI_COMPACT))
            return_address = step(site, snapshot, frame, saved_count);
        else if (site->form == WK_CFI_COMPACT_LEAF && frame == first)
            return_address = step_from_leaf(site, snapshot, frame, saved_count);
        if (!LIKELY(return_address && frame[1].sp <= word_mask &&
                    (frame[1].sp > frame->sp || frame == first)))
            break;
        (++frame)->pc = return_address & code_mask;
        site = caller_site(sites, snapshot, site, frame->pc - 1);
    }
    walk->count = (uint32_t)(frame - first) + 1;
    return !site || site->form == WK_CFI_OUTERMOST;
}

bool wk_cfi_walk_compact(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                         struct wk_walk *walk)
{
    /* A copy of the loop for each common number of registers has no inner loops. */
    switch (snapshot->target->saved_count) {
    case 4:
        return walk_compact(sites, snapshot, walk, 4);
    case 6:
        return walk_compact(sites, snapshot, walk, 6);
    case 8:
        return walk_compact(sites, snapshot, walk, 8);
    case 11:
        return walk_compact(sites, snapshot, walk, 11);
    default:
        return walk_compact(sites, snapshot, walk, snapshot->target->saved_count);
    }
}
