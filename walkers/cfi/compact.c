#include "../common/words.h"
#include "walk.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 20")

/* Constant in each copy of the loop, so that the guest's registers can stay in the host's. */
struct shape {
    uint32_t saved_count;
    uint32_t word_size;
    bool big_endian;
};

/* Most walks go the way that the last one went. Checking that guess, instead of waiting for a
 * look-up, lets the processor work on several frames at once. */
INLINE struct wk_cfi_site *site_for(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                    struct wk_cfi_site **guess, uint64_t address)
{
    if (LIKELY((*guess)->address == address))
        return *guess;
    struct wk_cfi_site *site = wk_cfi_site_at(sites, snapshot, address);
    if (site)
        *guess = site;
    return site;
}

INLINE struct wk_cfi_site *first_site(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot)
{
    struct wk_cfi_site *last = sites->last_start;
    return sites->last_start = last ? site_for(sites, snapshot, &last->successor, snapshot->pc)
                                    : wk_cfi_site_at(sites, snapshot, snapshot->pc);
}

INLINE uint64_t load(const uint8_t *slots, uint32_t slot, struct shape shape)
{
    return wk_word_from(slots + slot, shape.word_size, shape.big_endian);
}

INLINE void restore(const struct wk_cfi_site *site, const uint8_t *slots, uint64_t *saved,
                    struct wk_frame *caller, struct shape shape)
{
    const uint32_t loads = site->loads;
    UNROLLED
    for (uint32_t i = 0; i < shape.saved_count; i++) {
        if (loads >> i & 1)
            saved[i] = load(slots, site->slots[i], shape);
        caller->saved[i] = saved[i];
    }
    caller->flags = WK_FRAME_SP;
    caller->known = (1U << shape.saved_count) - 1;
}

/* The first frame's registers are simply the snapshot's, so they are not claimed. */
INLINE void start(struct wk_snapshot *snapshot, uint64_t *saved, struct wk_frame *frame,
                  struct shape shape)
{
    const struct wk_target *target = snapshot->target;
    frame->pc = snapshot->pc;
    frame->flags = 0;
    frame->known = 0;
    UNROLLED
    for (uint32_t i = 0; i < shape.saved_count; i++)
        frame->saved[i] = saved[i] = wk_reg(snapshot, target->saved[i]);
    frame->sp = wk_reg(snapshot, target->sp);
}

INLINE bool walk_compact(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                         struct wk_walk *walk, struct shape shape)
{
    struct wk_cfi_site *site = first_site(sites, snapshot);
    struct wk_frame *frame = walk->frames;
    const struct wk_frame *const last = frame + walk->capacity - 1;
    const uint64_t code_mask = snapshot->target->code_mask;
    uint64_t saved[WK_MAX_SAVED];
    start(snapshot, saved, frame, shape);
    const struct wk_section stack = wk_view_memory(snapshot, frame->sp);

    /* A frameless leaf's caller has the same sp; after that it must rise. */
    for (uint64_t least_sp = frame->sp; LIKELY(site && site->form < WK_CFI_OUTERMOST);) {
        uint64_t sp = *(uint64_t *)((char *)frame + site->base_field) + (uint64_t)site->sp_offset;
        const uint64_t offset = sp + (uint64_t)site->lowest - stack.address;
        if (!LIKELY(offset < stack.size && offset + site->span <= stack.size && frame < last))
            break;
        const uint8_t *slots = stack.bytes + offset;
        uint64_t return_address = 0;
        if (LIKELY(site->form == WK_CFI_COMPACT)) {
            return_address = load(slots, site->return_slot, shape);
        } else if (site->form == WK_CFI_COMPACT_SAVED_SP) {
            return_address = load(slots, site->return_slot, shape);
            sp = load(slots, site->sp_slot, shape);
        } else if (frame == walk->frames) {
            return_address = wk_reg(snapshot, snapshot->target->link);
        }
        if (!LIKELY(return_address && sp >= least_sp && (shape.word_size == 8 || sp <= UINT32_MAX)))
            break;
        restore(site, slots, saved, ++frame, shape);
        frame->pc = return_address & code_mask;
        frame->sp = sp;
        least_sp = sp + 1;
        site = site_for(sites, snapshot, &site->caller, (return_address & code_mask) - 1);
    }
    walk->count = (uint32_t)(frame - walk->frames) + 1;
    return !site || site->form == WK_CFI_OUTERMOST;
}

#define WALK_FOR(name, ...)                                                                        \
    static bool name(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,                     \
                     struct wk_walk *walk)                                                         \
    {                                                                                              \
        return walk_compact(sites, snapshot, walk, (struct shape){__VA_ARGS__});                   \
    }

WALK_FOR(walk_4_words, 4, 4, false)
WALK_FOR(walk_8_words, 8, 4, false)
WALK_FOR(walk_6_doubles, 6, 8, false)
WALK_FOR(walk_11_doubles, 11, 8, false)
WALK_FOR(walk_12_doubles, 12, 8, false)
WALK_FOR(walk_any, snapshot->target->saved_count, snapshot->target->word_size,
         snapshot->target->big_endian)

wk_cfi_compact_walk *wk_cfi_compact_walk_for(const struct wk_target *target)
{
    static const struct {
        uint32_t saved_count;
        uint32_t word_size;
        wk_cfi_compact_walk *walk;
    } copies[] = {{4, 4, walk_4_words},
                  {8, 4, walk_8_words},
                  {6, 8, walk_6_doubles},
                  {11, 8, walk_11_doubles},
                  {12, 8, walk_12_doubles}};
    for (size_t i = 0; i < sizeof copies / sizeof copies[0] && !target->big_endian; i++)
        if (copies[i].saved_count == target->saved_count &&
            copies[i].word_size == target->word_size)
            return copies[i].walk;
    return walk_any;
}
