/* `fp`: the frame-pointer chain and nothing else, as DTrace's ustack() walks it. */
#include "../common/cache.h"
#include "chain.h"
#include "tables/words.h"

#include <stdlib.h>

struct fp_walker {
    struct wk_chain_layout layout;
    uint32_t pair_word_size; /* 0 unless records are two little-endian words, the link first */
};

static enum wk_open_status open_fp(struct wk_setup *setup, void **state)
{
    const struct wk_chain_layout *layout = wk_chain_layout_for(setup);
    if (!layout)
        return WK_OPEN_NOT_APPLICABLE;
    struct fp_walker *walker = *state = wk_walker_alloc(1, sizeof *walker);
    walker->layout = *layout;
    if (!layout->back_chain && !setup->target->big_endian &&
        layout->return_offset == layout->next_offset + (int32_t)layout->word_size)
        walker->pair_word_size = layout->word_size;
    return WK_OPEN_READY;
}

/* wk_chain_follow for two-word records within one little-endian mapping, which is nearly all of
 * them. Returns the first record that it leaves to be followed, or 0. */
static inline __attribute__((always_inline)) uint64_t
follow_in_view(struct wk_snapshot *snapshot, struct wk_walk *walk, uint64_t record,
               int32_t next_offset, uint32_t word_size)
{
    const struct wk_section stack = wk_view_memory(snapshot, record);
    if (stack.size < 2 * word_size)
        return record;
    const uint64_t first = stack.address - (uint64_t)next_offset;
    const uint64_t last_offset = stack.size - 2 * word_size;
    const uint64_t code_mask = snapshot->target->code_mask;
    uint64_t *pc = walk->pcs + walk->pc_count;
    const uint64_t *limit = walk->pcs + walk->capacity;
    while (record - first <= last_offset && pc < limit) {
        const uint8_t *words = stack.bytes + (record - first);
        const uint64_t next = wk_word_from(words, word_size, false);
        const uint64_t return_address = wk_word_from(words + word_size, word_size, false);
        if (return_address == 0)
            break;
        *pc++ = return_address & code_mask;
        if (__builtin_expect(next <= record, 0)) {
            record = 0;
            break;
        }
        record = next;
    }
    walk->pc_count = (uint32_t)(pc - walk->pcs);
    return record;
}

/* The same for a big-endian back chain. */
static inline __attribute__((always_inline)) uint64_t
follow_back_chain(struct wk_snapshot *snapshot, struct wk_walk *walk, uint64_t frame,
                  uint64_t return_offset, uint32_t word_size)
{
    const struct wk_section stack = wk_view_memory(snapshot, frame);
    if (stack.size <= return_offset || frame - stack.address >= stack.size)
        return frame;
    const uint64_t code_mask = snapshot->target->code_mask;
    uint64_t *pc = walk->pcs + walk->pc_count;
    const uint64_t *limit = walk->pcs + walk->capacity;
    while (pc < limit) {
        const uint64_t next = wk_word_from(stack.bytes + (frame - stack.address), word_size, true);
        if (next <= frame) {
            frame = 0;
            break;
        }
        if (next - stack.address >= stack.size - return_offset)
            break;
        const uint64_t return_address =
            wk_word_from(stack.bytes + (next - stack.address) + return_offset, word_size, true);
        if (return_address == 0)
            break;
        *pc++ = return_address & code_mask;
        frame = next;
    }
    walk->pc_count = (uint32_t)(pc - walk->pcs);
    return frame;
}

static __attribute__((noinline)) void follow(const struct wk_chain_layout *layout,
                                             struct wk_snapshot *snapshot, struct wk_walk *walk,
                                             uint64_t record)
{
    wk_chain_follow(layout, snapshot, walk, record);
}

static enum wk_walk_status walk_fp(void *state, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    const struct fp_walker *walker = state;
    wk_add_pc(snapshot, walk, snapshot->pc);
    uint64_t record = wk_reg(snapshot, wk_chain_register(&walker->layout, snapshot->target));
    const uint64_t return_offset = (uint64_t)walker->layout.return_offset;
    if (walker->pair_word_size == 8)
        record = follow_in_view(snapshot, walk, record, walker->layout.next_offset, 8);
    else if (walker->pair_word_size == 4)
        record = follow_in_view(snapshot, walk, record, walker->layout.next_offset, 4);
    else if (walker->layout.back_chain && snapshot->target->big_endian)
        record = walker->layout.word_size == 8
                     ? follow_back_chain(snapshot, walk, record, return_offset, 8)
                     : follow_back_chain(snapshot, walk, record, return_offset, 4);
    if (record)
        follow(&walker->layout, snapshot, walk, record);
    return WK_WALK_DONE;
}

const struct wk_walker wk_fp_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "fp",
    .summary = "follows the frame-pointer chain, as DTrace's ustack() does",
    .open = open_fp,
    .walk = walk_fp,
    .close = free,
};
