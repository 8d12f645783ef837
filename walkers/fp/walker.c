/* `fp`: the frame-pointer chain and nothing else, as DTrace's ustack() walks it. */
#include "chain.h"

static enum wk_open_status open_fp(struct wk_setup *setup, void **state)
{
    *state = (void *)wk_chain_layout_for(setup);
    return *state ? WK_OPEN_READY : WK_OPEN_NOT_APPLICABLE;
}

static enum wk_walk_status walk_fp(void *state, struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    const struct wk_chain_layout layout = *(const struct wk_chain_layout *)state;
    wk_add_frame(snapshot, walk, snapshot->pc);
    wk_chain_follow(&layout, snapshot, walk,
                    wk_reg(snapshot, wk_chain_register(&layout, snapshot->target)));
    return WK_WALK_DONE;
}

const struct wk_walker wk_fp_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "fp",
    .summary = "follows the frame-pointer chain, as DTrace's ustack() does",
    .open = open_fp,
    .walk = walk_fp,
};
