#include "base/alloc.h"
#include "dart/sample.h"
#include "mutants.h"

enum {
    X86_RET = 0xc3
};

struct walker {
    enum slip slip;
    struct wk_dart_frames layout;
};

static enum wk_open_status open_walker(struct wk_setup *setup, void **state)
{
    void *layout = NULL;
    if (wk_dart_open(setup, &layout) != WK_OPEN_READY)
        return WK_OPEN_NOT_APPLICABLE;
    struct walker walker = {slip_of(setup), *(const struct wk_dart_frames *)layout};
    wk_dart_close(layout);
    walker.layout.exit_link += walker.slip == DART_EXIT_LINK_OFF;
    if (walker.slip == DART_FP_FOR_SP)
        walker.layout.sp = walker.layout.fp;
    *state = wk_copy(&walker, sizeof walker);
    return WK_OPEN_READY;
}

static bool guard_fires(enum slip slip, const struct wk_dart_sample *sample)
{
    struct wk_snapshot *snapshot = sample->snapshot;
    const int32_t link = slip == DART_NO_LINK_GUARD ? WK_REG_NONE : snapshot->target->link;
    const uint64_t words = 2 - (slip == DART_GUARDS_ONE_WORD) + (slip == DART_GUARDS_THREE_WORDS);
    wk_guard_passed(sample->walk);
    if (link != WK_REG_NONE && wk_dart_in_entry_stub(sample, wk_reg(snapshot, link)))
        wk_guard_fired(sample->walk, WK_GUARD_FIRED_ON_REGISTER, (uint64_t)link);
    for (uint64_t i = words; link == WK_REG_NONE && i-- > 0;) {
        const uint64_t slot = sample->sp + i * snapshot->target->word_size;
        if (wk_dart_in_entry_stub(sample, wk_load_word(snapshot, slot)))
            wk_guard_fired(sample->walk, WK_GUARD_FIRED_ON_SLOT, slot);
    }
    return sample->walk->guard != WK_GUARD_SILENT;
}

/* False at the cap. */
static bool repair(enum slip slip, struct wk_dart_sample *sample)
{
    struct wk_snapshot *snapshot = sample->snapshot;
    if (snapshot->target->link != WK_REG_NONE || !sample->pc_is_known)
        return true;
    uint8_t opcode = 0;
    snapshot->host->read(snapshot, snapshot->pc, &opcode, 1);
    const bool after_push = snapshot->pc == sample->code.prologue + 1;
    if (snapshot->pc > sample->code.prologue + 1 &&
        (opcode != X86_RET || slip == DART_NO_REPAIR_AT_RETURN))
        return true;
    const uint64_t caller = wk_vm_field(snapshot, sample->sp, after_push);
    struct wk_vm_code code;
    return !wk_vm_code_at(snapshot, sample->code_table, caller, &code) ||
           code.kind != WK_DART_CODE_FUNCTION || wk_dart_record(sample, caller);
}

static void walk_callers(enum slip slip, struct wk_dart_sample *sample, uint64_t fp)
{
    if (slip != DART_ONE_ENTRY_FRAME) {
        wk_dart_walk_callers(sample, fp);
        return;
    }
    uint64_t pc;
    do {
        pc = wk_vm_field(sample->snapshot, fp, sample->layout->saved_pc);
        fp = wk_vm_field(sample->snapshot, fp, sample->layout->saved_fp);
    } while (!wk_dart_in_entry_stub(sample, pc) && wk_dart_record(sample, pc));
    if (wk_dart_in_entry_stub(sample, pc))
        wk_saw_entry_frame(sample->walk, fp + (uint64_t)((int64_t)sample->layout->exit_link *
                                                         sample->layout->word_size));
}

static const char *refusal_of(const struct walker *walker, struct wk_dart_sample *sample,
                              struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    sample->pc_is_known = false;
    const char *refusal = wk_dart_begin(sample, &walker->layout, snapshot, walk);
    const bool in_jump_stub = sample->pc_is_known && sample->code.kind == WK_DART_CODE_JUMP_STUB;
    if (refusal && !(in_jump_stub && walker->slip == DART_SAMPLES_JUMP_STUB))
        return refusal;
    if ((sample->tag == WK_DART_TAG_DART) == (sample->exit_frame != 0) &&
        walker->slip != DART_IGNORES_TAG)
        return "tag and exit info disagree";
    uint64_t low = 0;
    uint64_t high = 0;
    snapshot->host->stack_bounds(snapshot, &low, &high);
    return WK_MIN(sample->sp, sample->fp) < low || WK_MAX(sample->sp, sample->fp) >= high
               ? "SP or FP outside the stack"
               : NULL;
}

static enum wk_walk_status walk_dart(void *state, struct wk_snapshot *snapshot,
                                     struct wk_walk *walk)
{
    const enum slip slip = ((const struct walker *)state)->slip;
    struct wk_dart_sample sample;
    const char *refusal = refusal_of(state, &sample, snapshot, walk);
    if (refusal)
        return wk_decline(walk, refusal);
    sample.cap += slip == DART_CAP_OFF_BY_ONE;
    if (slip == DART_IGNORES_SKIP)
        sample.to_skip = 0;
    const bool in_stub = sample.pc_is_known && sample.code.kind != WK_DART_CODE_FUNCTION;
    if (sample.exit_frame)
        walk_callers(slip, &sample, sample.exit_frame);
    else if (!(snapshot->flags & WK_GUARD_OFF) && guard_fires(slip, &sample))
        return WK_WALK_DECLINED;
    else if (wk_dart_in_entry_stub(&sample, snapshot->pc))
        wk_dart_walk_from(&sample, snapshot->pc, sample.fp);
    else if ((in_stub || wk_dart_record(&sample, snapshot->pc)) && repair(slip, &sample))
        walk_callers(slip, &sample, sample.fp);
    return WK_WALK_DONE;
}

const struct wk_walker dart_family = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "dart",
    .runtimes = "dart",
    .features = WK_HAS_GUARD,
    .open = open_walker,
    .walk = walk_dart,
    .close = free,
};
