/* The Ruby and BEAM families. Their state is the slip itself. */
#include "code_table.h"
#include "mutants.h"

enum {
    CONTEXT_FRAME,
    CONTEXT_END,
    CONTEXT_EVENT_FRAME,
    CONTEXT_EVENT,
    CONTROL_FRAME_WORDS = 3,
};

enum {
    PROCESS_STACK_END = 0,
    PROCESS_CODE_TABLE = 2,
    PROCESS_E_REGISTER = 3,
    PROCESS_CP_REGISTER = 4,
    TAG_MASK = 3,
};

static enum wk_open_status open_walker(struct wk_setup *setup, void **state)
{
    *state = (void *)setup->data;
    return WK_OPEN_READY;
}

static void add_method(struct wk_snapshot *snapshot, struct wk_walk *walk, uint64_t frame,
                       uint64_t frame_with_receiver)
{
    wk_claim_value(wk_add_frame(snapshot, walk, wk_vm_field(snapshot, frame, 0)),
                   wk_vm_field(snapshot, frame_with_receiver, 1));
}

static enum wk_walk_status walk_ruby(void *state, struct wk_snapshot *snapshot,
                                     struct wk_walk *walk)
{
    const enum slip slip = (enum slip)(uintptr_t)state;
    const uint64_t word = snapshot->target->word_size;
    const uint64_t size = CONTROL_FRAME_WORDS * word;
    const uint64_t newest = wk_vm_field(snapshot, snapshot->thread, CONTEXT_FRAME);
    const uint64_t raiser = wk_vm_field(snapshot, snapshot->thread, CONTEXT_EVENT_FRAME);
    const uint64_t event = snapshot->thread + CONTEXT_EVENT * word;
    if (slip == RUBY_STALE_EVENT ? raiser >= newest : raiser == newest)
        add_method(snapshot, walk, event, slip == RUBY_CALLERS_RECEIVER ? newest : event);
    const uint64_t end = wk_vm_field(snapshot, snapshot->thread, CONTEXT_END) -
                         (slip == RUBY_SHOWS_DUMMY ? 0 : size);
    for (uint64_t frame = newest; frame < end; frame += size)
        add_method(snapshot, walk, frame, frame);
    return WK_WALK_DONE;
}

static uint64_t vm_register(struct wk_snapshot *snapshot, int64_t field)
{
    return wk_reg(snapshot, (int32_t)wk_vm_field(snapshot, snapshot->thread, field));
}

static enum wk_walk_status walk_beam(void *state, struct wk_snapshot *snapshot,
                                     struct wk_walk *walk)
{
    const enum slip slip = (enum slip)(uintptr_t)state;
    const uint64_t word = snapshot->target->word_size;
    const uint64_t table = wk_vm_field(snapshot, snapshot->thread, PROCESS_CODE_TABLE);
    struct wk_vm_code code;
    if (!wk_vm_code_at(snapshot, table, snapshot->pc, &code))
        return WK_WALK_DONE;
    if (code.kind == 0)
        wk_add_frame(snapshot, walk, snapshot->pc);
    uint64_t unfinished = 0;
    if (wk_vm_window_at(snapshot, &code, snapshot->pc, &unfinished) || slip == BEAM_ALWAYS_CP)
        wk_add_frame(snapshot, walk, vm_register(snapshot, PROCESS_CP_REGISTER));
    if (slip == BEAM_SCANS_UNFINISHED_FRAME)
        unfinished = 0;
    const uint64_t end = wk_vm_field(snapshot, snapshot->thread, PROCESS_STACK_END);
    for (uint64_t slot = vm_register(snapshot, PROCESS_E_REGISTER) + unfinished * word; slot < end;
         slot += word) {
        const uint64_t value = wk_load_word(snapshot, slot);
        if (slip == BEAM_CATCH_IS_FRAME ? snapshot->host->is_code(snapshot, value)
                                        : !(value & TAG_MASK))
            wk_add_frame(snapshot, walk, value);
    }
    return WK_WALK_DONE;
}

const struct wk_walker ruby_family = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "ruby-event",
    .runtimes = "ruby",
    .open = open_walker,
    .walk = walk_ruby,
};

const struct wk_walker beam_family = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "beam",
    .runtimes = "beam",
    .open = open_walker,
    .walk = walk_beam,
};
