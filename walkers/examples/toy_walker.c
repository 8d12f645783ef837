/* The profiler of toy_jit.c, as a plug-in. `--walker-options forget-epilogue` plants a fault. */
#include <elf.h>
#include <walkcheck/walker.h>

enum {
    ENTRY_FRAME = 1
};

static enum wk_open_status open_toy(struct wk_setup *setup, void **forgets)
{
    *forgets = strcmp(setup->options, "forget-epilogue") == 0 ? (void *)1 : NULL;
    setup->reason = "the only option is forget-epilogue";
    return *forgets || !*setup->options ? WK_OPEN_READY : WK_OPEN_FAILED;
}

static bool in_entry_stub(struct wk_snapshot *snapshot, uint64_t address)
{
    return address >= wk_load_word(snapshot, snapshot->thread) &&
           address < wk_load_word(snapshot, snapshot->thread + 8);
}

/* Whether fp is this function's, and not its caller's. */
static bool has_frame(const struct wk_snapshot *snapshot, struct wk_function code, bool forgets)
{
    const uint32_t machine = snapshot->target->elf_machine;
    const uint64_t prologue = machine == EM_X86_64 ? 4 : machine == EM_AARCH64 ? 8 : 16;
    const uint64_t epilogue = machine == EM_X86_64 ? 1 : machine == EM_AARCH64 ? 4 : 8;
    return snapshot->pc >= code.start + prologue && (forgets || snapshot->pc < code.end - epilogue);
}

static enum wk_walk_status walk_toy(void *forgets, struct wk_snapshot *snapshot,
                                    struct wk_walk *walk)
{
    const struct wk_target *target = snapshot->target;
    struct wk_function code;
    if (!snapshot->thread || in_entry_stub(snapshot, snapshot->pc))
        return WK_WALK_DONE;
    if (!snapshot->host->function_at(snapshot, snapshot->pc, &code))
        return wk_decline(walk, "in code with no name");
    wk_add_frame(snapshot, walk, snapshot->pc);
    wk_guard_passed(walk);
    if (!has_frame(snapshot, code, forgets)) {
        const bool is_pushed = target->link == WK_REG_NONE;
        const uint64_t slot =
            wk_reg(snapshot, target->sp) + (snapshot->pc == code.start + 1 ? 8 : 0);
        const uint64_t caller =
            is_pushed ? wk_load_word(snapshot, slot) : wk_reg(snapshot, target->link);
        /* The guard: fp is the entry frame itself, which the loop below would step over. */
        if (!(snapshot->flags & WK_GUARD_OFF) && in_entry_stub(snapshot, caller))
            return is_pushed
                       ? wk_guard_fired(walk, WK_GUARD_FIRED_ON_SLOT, slot)
                       : wk_guard_fired(walk, WK_GUARD_FIRED_ON_REGISTER, (uint64_t)target->link);
        wk_add_frame(snapshot, walk, caller);
    }
    for (uint64_t fp = wk_reg(snapshot, target->fp);;) {
        const uint64_t pc = wk_load_word(snapshot, fp + 8);
        fp = wk_load_word(snapshot, fp);
        if (wk_load_word(snapshot, fp - 8) == ENTRY_FRAME) {
            wk_saw_entry_frame(walk, fp);
            return WK_WALK_DONE;
        }
        wk_add_frame(snapshot, walk, pc);
    }
}

const struct wk_walker *wk_plugin(void)
{
    static const struct wk_walker walker = {.abi = WK_WALKER_ABI,
                                            .size = sizeof walker,
                                            .name = "toy",
                                            .runtimes = "toy",
                                            .features = WK_HAS_GUARD,
                                            .open = open_toy,
                                            .walk = walk_toy};
    return &walker;
}
