#include "judge/exception_returns.h"

static void insert(struct wk_walk *walk, uint32_t at, uint64_t pc)
{
    memmove(walk->pcs + at + 1, walk->pcs + at, (walk->pc_count++ - at) * sizeof *walk->pcs);
    walk->pcs[at] = pc;
    if (walk->count) {
        memmove(walk->frames + at + 1, walk->frames + at,
                (walk->count++ - at) * sizeof *walk->frames);
        /* The processor changes no callee-saved register, so it has the interrupted frame's. */
        walk->frames[at].pc = pc;
        walk->frames[at].flags = 0;
    }
    for (uint32_t i = 0; i < walk->claim_count; i++)
        walk->claims[i].frame += walk->claims[i].frame > at;
}

void wk_supply_exception_returns(const struct wk_truth *truth, const struct wk_frames *frames,
                                 struct wk_walk *walk)
{
    for (uint32_t at = 0; at < WK_MIN(walk->pc_count, frames->judged); at++) {
        if (walk->pcs[at] == frames->pcs[at])
            continue;
        const struct wk_region *code = wk_machine_region(truth->machine, walk->pcs[at]);
        if (!at || !wk_frame_call(frames, at)->to_handler || wk_walk_is_full(walk) || !code ||
            !(code->permissions & WK_PROT_EXEC))
            return;
        insert(walk, at, frames->pcs[at]);
    }
}
