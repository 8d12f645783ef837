#include "base/alloc.h"
#include "fp/chain.h"
#include "mutants.h"

struct walker {
    enum slip slip;
    struct wk_chain_layout layout;
};

static enum wk_open_status open_walker(struct wk_setup *setup, void **state)
{
    const struct wk_chain_layout *layout = wk_chain_layout_for(setup);
    if (!layout)
        return WK_OPEN_NOT_APPLICABLE;
    struct walker walker = {slip_of(setup), *layout};
    if (walker.slip == FP_ONE_LAYOUT) {
        walker.layout.next_offset = 0;
        walker.layout.return_offset = (int32_t)layout->word_size;
    }
    *state = wk_copy(&walker, sizeof walker);
    return WK_OPEN_READY;
}

static bool read_record(const struct walker *walker, struct wk_snapshot *snapshot, uint64_t record,
                        struct wk_chain_link *link)
{
    if (walker->slip == FP_DEMANDS_ALIGNMENT && record % 16)
        return false;
    if (walker->slip == FP_UNCHECKED_READS && record)
        wk_load_word(snapshot, record + (uint64_t)walker->layout.next_offset);
    return wk_chain_read(&walker->layout, snapshot, record, link);
}

static enum wk_walk_status walk_chain(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    const struct walker *walker = state;
    const struct wk_target *target = snapshot->target;
    uint64_t record = wk_reg(snapshot, walker->slip == FP_STARTS_AT_SP
                                           ? target->sp
                                           : wk_chain_register(&walker->layout, target));
    struct wk_chain_link link;
    wk_add_frame(snapshot, walk, snapshot->pc);
    if (walker->slip == FP_TRUSTS_LINK && read_record(walker, snapshot, record, &link)) {
        const uint64_t lr = wk_reg(snapshot, target->link);
        if (lr != link.return_address && snapshot->host->is_code(snapshot, lr))
            wk_add_frame(snapshot, walk, lr & target->code_mask);
    }
    while (read_record(walker, snapshot, record, &link)) {
        wk_add_frame(snapshot, walk, link.return_address & target->code_mask);
        if (link.next <= record && walker->slip != FP_NEED_NOT_RISE)
            break;
        record = link.next;
    }
    return WK_WALK_DONE;
}

const struct wk_walker fp_family = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "fp",
    .open = open_walker,
    .walk = walk_chain,
    .close = free,
};
