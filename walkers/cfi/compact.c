/* The loop that takes nearly every step. It runs at every instruction, so it makes no call. */
#include "tables/words.h"
#include "walk.h"

#include <elf.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define INLINE static inline __attribute__((always_inline))

/* Constant in each copy of the loop. */
struct shape {
    uint32_t word_size;
    bool big_endian;
    bool masks_code; /* return addresses have mode or signature bits */
    bool has_others;
    bool signs; /* return addresses may be signed */
};

struct bounds {
    uint64_t floor; /* of the slots that the next step may load */
    uint64_t ceiling;
    uintptr_t to_host;
    const uint64_t *limit;
    struct wk_section stack;
    struct wk_walk *walk;
};

INLINE uint64_t load(const uint8_t *slots, size_t slot, struct shape shape)
{
    return wk_word_from(slots + slot, shape.word_size, shape.big_endian);
}

INLINE uint64_t as_word(uint64_t value, struct shape shape)
{
    return shape.word_size == 8 ? value : (uint32_t)value;
}

INLINE uint64_t as_code(const struct wk_cfi_sites *sites, uint64_t value, struct shape shape)
{
    return shape.masks_code ? value & sites->code_mask : value;
}

/* Whether the return address plainly agrees with the table about being signed. */
INLINE bool is_as_signed(const struct wk_cfi_sites *sites, uint64_t address, bool is_signed,
                         struct shape shape)
{
    return !shape.signs || LIKELY((address > sites->code_mask) == is_signed);
}

/* The empty statements keep gcc from merging three cheap branches into a dearer one. */
INLINE bool may_step(const struct bounds *bounds, const struct wk_cfi_cursor *at, uint64_t lowest)
{
    if (!LIKELY(lowest >= bounds->floor))
        return false;
    __asm__("");
    if (!LIKELY(lowest <= bounds->ceiling))
        return false;
    __asm__("");
    return LIKELY(at->run < bounds->limit);
}

/* What a block copies beyond its values is overwritten by the next run, or lies past the end. */
INLINE void add_values(struct wk_cfi_cursor *at, const struct wk_cfi_site *site,
                       const uint8_t *slots, struct shape shape)
{
    if (shape.word_size == 8 && !shape.big_endian && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&
        LIKELY(site->is_block)) {
        memcpy(at->run, slots + site->value_slots[0], WK_CFI_BLOCK * sizeof(uint64_t));
        at->run += site->value_count;
        return;
    }
    for (const uint8_t *slot = site->value_slots, *end = slot + site->value_count; slot != end;)
        *at->run++ = load(slots, *slot++, shape);
}

INLINE bool step_by_record(const struct wk_cfi_sites *sites, struct wk_cfi_cursor *at,
                           struct bounds *bounds, struct shape shape)
{
    if (!may_step(bounds, at, at->fp))
        return false;
    const uint8_t *record = (const uint8_t *)(at->fp + bounds->to_host);
    const uint64_t return_address = load(record, shape.word_size, shape);
    if (!is_as_signed(sites, return_address, false, shape))
        return false;
    at->frame += shape.has_others;
    at->key = as_code(sites, return_address, shape);
    bounds->floor = at->sp = as_word(at->fp + 2 * (uint64_t)shape.word_size, shape);
    at->fp = load(record, 0, shape);
    wk_cfi_start_run(at, 0);
    return true;
}

INLINE bool step_by_site(const struct wk_cfi_sites *sites, const struct wk_cfi_site *site,
                         struct wk_cfi_cursor *at, struct bounds *bounds, struct shape shape)
{
    const uint64_t lowest = (site->from_fp ? at->fp : at->sp) + site->quick_offset;
    if (!may_step(bounds, at, lowest))
        return false;
    const uint8_t *slots = (const uint8_t *)(lowest + bounds->to_host);
    const uint64_t return_address = load(slots, site->return_slot, shape);
    if (!is_as_signed(sites, return_address, site->is_signed, shape))
        return false;
    if (shape.has_others && !LIKELY(!site->other_count)) {
        if (!wk_cfi_can_claim_others(site, lowest, &bounds->stack, bounds->walk))
            return false;
        wk_cfi_claim_others(site, slots, at->frame + 1, shape.big_endian, bounds->walk);
    }
    at->frame += shape.has_others;
    at->key = as_code(sites, return_address, shape);
    bounds->floor = at->sp = as_word(lowest + site->sp_above_slots, shape);
    if (site->loads_fp)
        at->fp = load(slots, site->fp_slot, shape);
    const uint64_t mask = site->mask;
    wk_cfi_start_run(at, mask);
    if (mask)
        add_values(at, site, slots, shape);
    return true;
}

INLINE bool is_at_record(const struct wk_cfi_sites *sites, const struct wk_cfi_cursor *at)
{
    return sites->records[at->key % WK_CFI_RECENT] == at->key;
}

/* Steps for as long as the rules are recent and count from sp or fp. True if it reaches the
 * outermost frame. */
INLINE bool follow(struct wk_cfi_sites *sites, struct wk_cfi_cursor *at, struct wk_walk *walk,
                   struct wk_section stack, uint64_t floor, struct shape shape)
{
    struct bounds bounds = {floor,
                            stack.address + stack.size - WK_CFI_MAX_SPAN,
                            (uintptr_t)stack.bytes - stack.address,
                            walk->packed_limit,
                            stack,
                            walk};
    for (struct wk_cfi_site *site = &sites->none;;) {
        /* A right guess lets the processor start on a frame before the last one is loaded. */
        if (site->next->key != at->key) {
            while (is_at_record(sites, at))
                if (!step_by_record(sites, at, &bounds, shape))
                    return false;
            if (site->next->key != at->key) {
                site->next = sites->recent[at->key % WK_CFI_RECENT];
                if (!LIKELY(site->next->key == at->key))
                    return false;
            }
        }
        site = site->next;
        if (!step_by_site(sites, site, at, &bounds, shape))
            return site->form == WK_CFI_OUTERMOST;
    }
}

/* The first frame's slots may lie below sp, where an epilogue has left them. */
INLINE enum wk_walk_status start(struct wk_cfi_unwinder *walker, struct wk_snapshot *snapshot,
                                 struct wk_walk *walk, struct shape shape)
{
    struct wk_cfi_sites *sites = &walker->sites;
    struct wk_cfi_cursor at = {walk->packed, snapshot->pc + 1, snapshot->registers[sites->sp],
                               snapshot->registers[sites->fp], 0};
    if (LIKELY(!(sites->sp_and_fp & ~snapshot->loaded)) &&
        LIKELY(snapshot->view.size >= WK_CFI_MAX_SPAN) &&
        LIKELY(follow(sites, &at, walk, snapshot->view, snapshot->view.address, shape))) {
        walk->packed_end = at.run;
        return WK_WALK_PACKED;
    }
    walker->stopped = at;
    return wk_cfi_step_slowly(walker, snapshot, walk);
}

#define LOOP_FOR(name, ...)                                                                        \
    static enum wk_walk_status start_##name(struct wk_cfi_unwinder *walker,                        \
                                            struct wk_snapshot *snapshot, struct wk_walk *walk)    \
    {                                                                                              \
        return start(walker, snapshot, walk, (struct shape){__VA_ARGS__});                         \
    }                                                                                              \
    static bool resume_##name(struct wk_cfi_sites *sites, struct wk_cfi_cursor *cursor,            \
                              struct wk_walk *walk, const struct wk_section *stack)                \
    {                                                                                              \
        struct wk_cfi_cursor at = *cursor;                                                         \
        const bool is_over = follow(sites, &at, walk, *stack, at.sp, (struct shape){__VA_ARGS__}); \
        *cursor = at;                                                                              \
        return is_over;                                                                            \
    }                                                                                              \
    static const struct wk_cfi_loop name = {start_##name, resume_##name};

LOOP_FOR(little_32, .word_size = 4, .masks_code = true, .has_others = true)
LOOP_FOR(little_32_plain, .word_size = 4)
LOOP_FOR(little_64, .word_size = 8, .masks_code = true, .has_others = true)
LOOP_FOR(little_64_plain, .word_size = 8)
LOOP_FOR(little_64_signed, .word_size = 8, .masks_code = true, .has_others = true, .signs = true)
LOOP_FOR(big_32, .word_size = 4, .big_endian = true, .masks_code = true, .has_others = true)
LOOP_FOR(big_64, .word_size = 8, .big_endian = true, .masks_code = true, .has_others = true)

struct wk_cfi_loop wk_cfi_loop_for(const struct wk_target *target)
{
    const bool is_plain = !target->other_count && target->code_mask == wk_word_mask(target);
    if (target->big_endian)
        return target->word_size == 4 ? big_32 : big_64;
    if (target->word_size == 4)
        return is_plain ? little_32_plain : little_32;
    if (target->elf_machine == EM_AARCH64)
        return little_64_signed;
    return is_plain ? little_64_plain : little_64;
}
