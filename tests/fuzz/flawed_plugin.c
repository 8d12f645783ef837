/* A walker of Ruby's control frames. Without hooks it is right, unless it is built with a flaw. */
#include <stdlib.h>
#include <unistd.h>
#include <walkcheck/walker.h>

enum {
    CONTROL_FRAME_WORDS = 3
};

static enum wk_walk_status walk_frames(void *state, struct wk_snapshot *snapshot,
                                       struct wk_walk *walk)
{
    (void)state;
    const uint64_t word = snapshot->target->word_size;
    const uint64_t size = CONTROL_FRAME_WORDS * word;
    const uint64_t end = wk_load_word(snapshot, snapshot->thread + word) - size;
    for (uint64_t frame = wk_load_word(snapshot, snapshot->thread); frame < end; frame += size) {
#ifdef AT_FOURTH_FRAME
        if (walk->count == 3)
            AT_FOURTH_FRAME;
#endif
        wk_add_frame(snapshot, walk, wk_load_word(snapshot, frame));
    }
#ifdef DECLINES
    return wk_decline(walk, "never sure");
#endif
    return WK_WALK_DONE;
}

const struct wk_walker *wk_plugin(void)
{
    static const struct wk_walker walker = {
        .abi = WK_WALKER_ABI,
        .size = sizeof walker,
        .name = "flawed",
        .runtimes = "ruby",
        .walk = walk_frames,
    };
    return &walker;
}
