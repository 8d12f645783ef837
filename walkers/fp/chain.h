/* The chain of frame records, and where each ABI keeps it. */
#ifndef WK_WALKERS_FP_CHAIN_H
#define WK_WALKERS_FP_CHAIN_H

#include <walkcheck/walker.h>

/* Offsets are in bytes. */
struct wk_chain_layout {
    uint32_t elf_machine;
    uint32_t word_size;
    int32_t next_offset;
    int32_t return_offset;
    /* The chain starts at sp, and each function keeps its return address in its caller's frame. */
    bool back_chain;
};

/* NULL, with the reason set in `setup`, if the target's ABI has no chain. */
const struct wk_chain_layout *wk_chain_layout_for(struct wk_setup *setup);

static inline int32_t wk_chain_register(const struct wk_chain_layout *layout,
                                        const struct wk_target *target)
{
    return layout->back_chain ? target->sp : target->fp;
}

struct wk_chain_link {
    uint64_t next;
    uint64_t return_address; /* as stored, with any mode and signature bits */
};

/* False if `record` is not the address of a frame record. */
static inline bool wk_chain_read(const struct wk_chain_layout *layout, struct wk_snapshot *snapshot,
                                 uint64_t record, struct wk_chain_link *link)
{
    if (record == 0 || !wk_read_word(snapshot, record + (uint64_t)layout->next_offset, &link->next))
        return false;
    if (layout->back_chain && link->next <= record)
        return false;
    const uint64_t holder = layout->back_chain ? link->next : record;
    return wk_read_word(snapshot, holder + (uint64_t)layout->return_offset,
                        &link->return_address) &&
           link->return_address != 0;
}

/* Adds a pc for each record from `record` outwards, for as long as the chain rises. */
static inline void wk_chain_follow(const struct wk_chain_layout *layout,
                                   struct wk_snapshot *snapshot, struct wk_walk *walk,
                                   uint64_t record)
{
    const uint64_t code_mask = snapshot->target->code_mask;
    struct wk_chain_link link;
    while (wk_chain_read(layout, snapshot, record, &link)) {
        wk_add_pc(snapshot, walk, link.return_address & code_mask);
        if (link.next <= record)
            break;
        record = link.next;
    }
}

#endif
