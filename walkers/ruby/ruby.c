/* Walks of Ruby's control frames, which lie apart from the machine's stack. */
#include "ruby/ruby.h"

#include "code_table.h"

enum {
    CONTEXT_FRAME,
    CONTEXT_END,
    CONTEXT_EVENT_FRAME,
    CONTEXT_EVENT
};
enum {
    FRAME_POSITION,
    FRAME_RECEIVER,
    FRAME_TYPE,
    FRAME_WORDS
};

static void add_control_frame(struct wk_snapshot *snapshot, struct wk_walk *walk, uint64_t frame)
{
    const uint64_t position = wk_vm_field(snapshot, frame, FRAME_POSITION);
    const uint64_t receiver = wk_vm_field(snapshot, frame, FRAME_RECEIVER);
    wk_claim_value(wk_add_frame(snapshot, walk, position), receiver);
}

static enum wk_walk_status walk_all_but(uint64_t oldest, struct wk_snapshot *snapshot,
                                        struct wk_walk *walk)
{
    const uint64_t size = (uint64_t)FRAME_WORDS * snapshot->target->word_size;
    const uint64_t end = wk_vm_field(snapshot, snapshot->thread, CONTEXT_END) - oldest * size;
    for (uint64_t frame = wk_vm_field(snapshot, snapshot->thread, CONTEXT_FRAME); frame < end;
         frame += size)
        add_control_frame(snapshot, walk, frame);
    return WK_WALK_DONE;
}

static enum wk_walk_status walk_backtrace(void *state, struct wk_snapshot *snapshot,
                                          struct wk_walk *walk)
{
    (void)state;
    return walk_all_but(1, snapshot, walk);
}

/* Goes on to the very end, and so takes in the dummy frame. */
static enum wk_walk_status walk_profile(void *state, struct wk_snapshot *snapshot,
                                        struct wk_walk *walk)
{
    (void)state;
    return walk_all_but(0, snapshot, walk);
}

/* A c-call event describes a method that has no control frame for as long as the frame that
 * raised the event is still the newest. */
static enum wk_walk_status walk_with_event(void *state, struct wk_snapshot *snapshot,
                                           struct wk_walk *walk)
{
    const uint64_t context = snapshot->thread;
    if (wk_vm_field(snapshot, context, CONTEXT_EVENT_FRAME) ==
        wk_vm_field(snapshot, context, CONTEXT_FRAME))
        add_control_frame(snapshot, walk,
                          context + (uint64_t)CONTEXT_EVENT * snapshot->target->word_size);
    return walk_backtrace(state, snapshot, walk);
}

const struct wk_walker wk_ruby_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "ruby",
    .summary = "Ruby's control frames without the dummy, as the backtrace API gives them",
    .runtimes = "ruby",
    .walk = walk_backtrace,
};

const struct wk_walker wk_ruby_profile_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "ruby-profile",
    .summary = "Ruby's control frames with the dummy, as the profiling API gave them",
    .runtimes = "ruby",
    .walk = walk_profile,
};

const struct wk_walker wk_ruby_event_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "ruby-event",
    .summary = "as ruby, adding the C method that a c-call hook is about",
    .runtimes = "ruby",
    .walk = walk_with_event,
};
