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

/* Callee-saved registers go two at a time: the host has more vector registers to spare. */
typedef uint64_t pair __attribute__((vector_size(16)));

/* The frame that the walk has reached. */
struct cursor {
    struct wk_frame *frame;
    struct wk_cfi_site *site; /* the frame's own, or after a step its callee's */
    const struct wk_frame *first;
    const struct wk_frame *last;
    struct wk_section stack;
    uint64_t code_mask;
};

INLINE uint64_t load(const uint8_t *slots, uint32_t slot, struct shape shape)
{
    return wk_word_from(slots + slot, shape.word_size, shape.big_endian);
}

INLINE uint64_t as_word(uint64_t value, struct shape shape)
{
    return shape.word_size == 8 ? value : (uint32_t)value;
}

INLINE void claim(struct wk_frame *frame, uint64_t pc, uint64_t sp, struct shape shape)
{
    frame->pc = pc;
    frame->flags = WK_FRAME_SP;
    frame->known = (1U << shape.saved_count) - 1;
    frame->sp = sp;
}

INLINE void restore(pair *saved, const struct wk_cfi_site *site, const uint8_t *slots,
                    struct wk_frame *caller, struct shape shape)
{
    const uint32_t traits = site->traits;
    UNROLLED
    for (uint32_t i = 0; i < shape.saved_count; i += 2) {
        if (traits & 1U << i)
            saved[i / 2][0] = load(slots, site->slots[i], shape);
        if (traits & 2U << i)
            saved[i / 2][1] = load(slots, site->slots[i + 1], shape);
        memcpy(&caller->saved[i], &saved[i / 2], sizeof(pair));
    }
}

/* Most walks go the way that the last one went. This loop steps for as long as that guess holds,
 * with no call and no look-up, so the processor can work on several frames at once. It is true if
 * it ends after a step, and false before a frame that it cannot step from. */
INLINE bool follow_guesses(struct cursor *cursor, uint64_t fp, struct shape shape)
{
    struct wk_frame *frame = cursor->frame;
    struct wk_cfi_site *site = cursor->site;
    pair saved[WK_MAX_SAVED / 2];
    UNROLLED
    for (uint32_t i = 0; i < shape.saved_count; i += 2)
        saved[i / 2] = (pair){frame->saved[i], frame->saved[i + 1]};
    const uintptr_t to_host = (uintptr_t)cursor->stack.bytes - cursor->stack.address;
    const uint64_t ceiling = cursor->stack.address + cursor->stack.size - WK_CFI_MAX_SPAN;
    uint64_t sp = frame->sp;
    /* An epilogue may have left slots below sp. In every other frame they are above it. */
    uint64_t floor =
        frame == cursor->first || sp < cursor->stack.address ? cursor->stack.address : sp;

    bool stepped = false;
    for (;;) {
        const uint64_t lowest = (site->traits & WK_CFI_FROM_FP ? fp : sp) + site->quick_offset;
        if (!LIKELY(lowest >= floor) || !LIKELY(frame < cursor->last) || !LIKELY(lowest <= ceiling))
            break;
        const uint8_t *slots = (const uint8_t *)(lowest + to_host);
        const uint64_t pc = load(slots, site->return_slot, shape) & cursor->code_mask;
        if (site->traits & WK_CFI_LOADS_FP)
            fp = load(slots, site->fp_slot, shape);
        floor = sp = as_word(lowest + site->sp_above_slots, shape);
        claim(++frame, pc, sp, shape);
        restore(saved, site, slots, frame, shape);
        stepped = site->caller->return_address != pc;
        if (__builtin_expect(stepped, 0))
            break;
        site = site->caller;
    }
    cursor->frame = frame;
    cursor->site = site;
    return stepped;
}

/* One step by any compact rule. False if it has to be left to the general way. */
INLINE bool step(struct cursor *cursor, struct wk_snapshot *snapshot, struct shape shape)
{
    const struct wk_cfi_site *site = cursor->site;
    struct wk_frame *frame = cursor->frame;
    if (site->form >= WK_CFI_OUTERMOST || frame >= cursor->last)
        return false;
    const uint64_t lowest = *(uint64_t *)((char *)frame + site->base_field) + site->slots_offset;
    const uint64_t offset = lowest - cursor->stack.address;
    if (offset >= cursor->stack.size || offset + site->span > cursor->stack.size)
        return false;
    const uint8_t *slots = cursor->stack.bytes + offset;
    const uint64_t sp = site->form == WK_CFI_COMPACT_SAVED_SP
                            ? load(slots, site->sp_slot, shape)
                            : as_word(lowest + site->sp_above_slots, shape);
    const bool leaf = site->form == WK_CFI_COMPACT_LEAF;
    if (frame != cursor->first && (leaf || sp <= frame->sp))
        return false;
    const uint64_t return_address =
        leaf ? wk_reg(snapshot, snapshot->target->link) : load(slots, site->return_slot, shape);
    claim(++cursor->frame, return_address & cursor->code_mask, sp, shape);
    UNROLLED
    for (uint32_t i = 0; i < shape.saved_count; i++)
        frame[1].saved[i] =
            site->traits >> i & 1 ? load(slots, site->slots[i], shape) : frame->saved[i];
    return true;
}

INLINE struct wk_cfi_site *site_for(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                                    struct wk_cfi_site **guess, uint64_t address)
{
    if (LIKELY(*guess && (*guess)->return_address == address + 1))
        return *guess;
    struct wk_cfi_site *site = wk_cfi_site_at(sites, snapshot, address);
    if (site)
        *guess = site;
    return site;
}

/* The first frame's registers are simply the snapshot's, so they are not claimed. */
INLINE struct cursor start(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                           struct wk_walk *walk, struct shape shape)
{
    const struct wk_target *target = snapshot->target;
    const uint64_t *registers = wk_regs(snapshot, sites->kept_registers);
    struct wk_frame *frame = walk->frames;
    frame->pc = snapshot->pc;
    frame->flags = 0;
    frame->known = 0;
    frame->sp = registers[target->sp];
    UNROLLED
    for (uint32_t i = 0; i < shape.saved_count; i += 2) {
        /* Stored as it will be loaded, or the load would stall. */
        const pair two = {registers[target->saved[i]],
                          i + 1 < shape.saved_count ? registers[target->saved[i + 1]] : 0};
        memcpy(&frame->saved[i], &two, sizeof two);
    }

    struct wk_cfi_site *last = sites->last_start;
    sites->last_start =
        site_for(sites, snapshot, last ? &last->successor : &sites->last_start, frame->pc);
    return (struct cursor){.frame = frame,
                           .site = sites->last_start,
                           .first = frame,
                           .last = frame + walk->capacity - 1,
                           .stack = wk_view_memory(snapshot, frame->sp),
                           .code_mask = target->code_mask};
}

INLINE bool walk_compact(struct wk_cfi_sites *sites, struct wk_snapshot *snapshot,
                         struct wk_walk *walk, struct shape shape)
{
    struct cursor cursor = start(sites, snapshot, walk, shape);
    while (cursor.site) {
        const bool stepped = cursor.stack.size >= WK_CFI_MAX_SPAN &&
                             follow_guesses(&cursor, cursor.frame->saved[sites->fp_index], shape);
        if (!stepped && !step(&cursor, snapshot, shape))
            break;
        const uint64_t pc = cursor.frame->pc;
        cursor.frame -= pc == 0;
        cursor.site = pc ? site_for(sites, snapshot, &cursor.site->caller, pc - 1) : NULL;
    }
    walk->count = (uint32_t)(cursor.frame - cursor.first) + 1;
    return !cursor.site || cursor.site->form == WK_CFI_OUTERMOST;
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
