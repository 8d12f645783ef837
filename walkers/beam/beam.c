/* Walks of an Erlang process: a scan of tagged words, with or without the CP register. */
#include "beam/beam.h"

#include "code_table.h"

enum {
    PROCESS_STACK_END,
    PROCESS_SAVED_PC,
    PROCESS_CODE_TABLE,
    PROCESS_E_REGISTER,
    PROCESS_CP_REGISTER,
};
enum {
    CODE_ERLANG,
    CODE_BUILTIN
};
enum {
    TAG_MASK = 3,
    TAG_RETURN_ADDRESS = 0
};

static uint64_t vm_register(struct wk_snapshot *snapshot, int64_t field)
{
    return wk_reg(snapshot, (int32_t)wk_vm_field(snapshot, snapshot->thread, field));
}

/* Reports pc if it is in Erlang code. False if it is not in the process's code at all. */
static bool add_running_code(struct wk_snapshot *snapshot, struct wk_walk *walk,
                             struct wk_vm_code *code)
{
    const uint64_t table = wk_vm_field(snapshot, snapshot->thread, PROCESS_CODE_TABLE);
    if (!wk_vm_code_at(snapshot, table, snapshot->pc, code))
        return false;
    if (code->kind == CODE_ERLANG)
        wk_add_frame(snapshot, walk, snapshot->pc);
    return true;
}

static void scan_stack(struct wk_snapshot *snapshot, struct wk_walk *walk, uint64_t words_to_pass)
{
    const uint32_t word = snapshot->target->word_size;
    const uint64_t end = wk_vm_field(snapshot, snapshot->thread, PROCESS_STACK_END);
    const uint64_t top = vm_register(snapshot, PROCESS_E_REGISTER) + words_to_pass * word;
    for (uint64_t slot = top; slot < end; slot += word) {
        const uint64_t value = wk_load_word(snapshot, slot);
        if ((value & TAG_MASK) == TAG_RETURN_ADDRESS)
            wk_add_frame(snapshot, walk, value);
    }
}

static enum wk_walk_status walk_stack_only(void *state, struct wk_snapshot *snapshot,
                                           struct wk_walk *walk)
{
    (void)state;
    struct wk_vm_code code;
    if (add_running_code(snapshot, walk, &code))
        scan_stack(snapshot, walk, 0);
    return WK_WALK_DONE;
}

/* CP counts only in code that has no complete frame. Elsewhere it is a copy of the top of the
 * stack, or left over from a call that has returned. */
static enum wk_walk_status walk_with_cp(void *state, struct wk_snapshot *snapshot,
                                        struct wk_walk *walk)
{
    (void)state;
    struct wk_vm_code code;
    if (!add_running_code(snapshot, walk, &code))
        return WK_WALK_DONE;
    uint64_t unfinished_words = 0;
    if (wk_vm_window_at(snapshot, &code, snapshot->pc, &unfinished_words))
        wk_add_frame(snapshot, walk, vm_register(snapshot, PROCESS_CP_REGISTER));
    scan_stack(snapshot, walk, unfinished_words);
    return WK_WALK_DONE;
}

/* The VM's own backtrace. It relies on CP being 0 whenever it is not the newest return address. */
static enum wk_walk_status walk_with_set_cp(void *state, struct wk_snapshot *snapshot,
                                            struct wk_walk *walk)
{
    (void)state;
    struct wk_vm_code code;
    if (!add_running_code(snapshot, walk, &code))
        return WK_WALK_DONE;
    const uint64_t cp = vm_register(snapshot, PROCESS_CP_REGISTER);
    if (cp)
        wk_add_frame(snapshot, walk, cp);
    scan_stack(snapshot, walk, 0);
    return WK_WALK_DONE;
}

const struct wk_walker wk_beam_cp_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "beam-cp",
    .summary = "an Erlang process's CP unless it is 0, then its stack; for `set clear-cp`",
    .runtimes = "beam",
    .walk = walk_with_set_cp,
};

const struct wk_walker wk_beam_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "beam",
    .summary = "an Erlang process's CP register, then the return addresses on its stack",
    .runtimes = "beam",
    .walk = walk_with_cp,
};

const struct wk_walker wk_beam_stack_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "beam-stack",
    .summary = "an Erlang process's stack alone, which runs a frame late",
    .runtimes = "beam",
    .walk = walk_stack_only,
};
