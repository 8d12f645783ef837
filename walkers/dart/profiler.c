/* The Dart VM profiler's walker, faults included. */
#include "dart/dart.h"
#include "dart/sample.h"

enum {
    X86_PUSH_SIZE = 1,
    X86_RET = 0xc3
};

static bool calls_push(const struct wk_dart_sample *sample)
{
    return sample->snapshot->target->link == WK_REG_NONE;
}

static bool registers_are_in_stack(const struct wk_dart_sample *sample)
{
    uint64_t low = 0;
    uint64_t high = 0;
    sample->snapshot->host->stack_bounds(sample->snapshot, &low, &high);
    return sample->sp >= low && sample->sp < high && sample->fp >= low && sample->fp < high;
}

/* In a function that the entry stub has just called, FP is still the stub's, and a walk would step
 * over the entry frame. The guard looks wherever that call's return address may be. */
static bool guard_fires(const struct wk_dart_sample *sample)
{
    struct wk_snapshot *snapshot = sample->snapshot;
    const struct wk_target *target = snapshot->target;
    if (calls_push(sample)) {
        for (uint64_t i = 0; i < 2; i++) {
            const uint64_t slot = sample->sp + i * target->word_size;
            if (wk_dart_in_entry_stub(sample, wk_load_word(snapshot, slot))) {
                wk_guard_fired(sample->walk, WK_GUARD_FIRED_ON_SLOT, slot);
                return true;
            }
        }
    } else if (wk_dart_in_entry_stub(sample, wk_reg(snapshot, target->link))) {
        wk_guard_fired(sample->walk, WK_GUARD_FIRED_ON_REGISTER, (uint64_t)target->link);
        return true;
    }
    wk_guard_passed(sample->walk);
    return false;
}

/* Which of the top stack words holds a caller that the chain lacks; -1 for neither. */
static int32_t word_of_lost_caller(const struct wk_dart_sample *sample)
{
    struct wk_snapshot *snapshot = sample->snapshot;
    if (snapshot->pc <= sample->code.prologue)
        return 0;
    if (snapshot->pc == sample->code.prologue + X86_PUSH_SIZE)
        return 1;
    uint8_t opcode = 0;
    snapshot->host->read(snapshot, snapshot->pc, &opcode, 1);
    return opcode == X86_RET ? 0 : -1;
}

/* The VM does this afterwards, on x86 only, from a copy of the top stack words. False at the cap.
 */
static bool insert_lost_caller(struct wk_dart_sample *sample)
{
    const int32_t word = sample->pc_is_known ? word_of_lost_caller(sample) : -1;
    if (word < 0)
        return true;
    const uint64_t caller = wk_vm_field(sample->snapshot, sample->sp, word);
    struct wk_vm_code code;
    if (!wk_dart_code_at(sample, caller, &code) || code.kind != WK_DART_CODE_FUNCTION)
        return true;
    return wk_dart_record(sample, caller);
}

static void walk_from_registers(struct wk_dart_sample *sample)
{
    const uint64_t pc = sample->snapshot->pc;
    if (wk_dart_in_entry_stub(sample, pc)) {
        wk_dart_walk_from(sample, pc, sample->fp);
        return;
    }
    /* The real VM keeps Dart's tag during a leaf call, so there pc may be in native code. */
    const bool is_hidden =
        sample->pc_is_known ? sample->code.kind != WK_DART_CODE_FUNCTION : sample->aot != NULL;
    if (!is_hidden && !wk_dart_record(sample, pc))
        return;
    if (calls_push(sample) && !insert_lost_caller(sample))
        return;
    wk_dart_walk_callers(sample, sample->fp);
}

static enum wk_walk_status walk_as_profiler(void *state, struct wk_snapshot *snapshot,
                                            struct wk_walk *walk)
{
    struct wk_dart_sample sample;
    const char *refusal = wk_dart_take(&sample, state, snapshot, walk);
    if (refusal)
        return wk_decline(walk, refusal);
    if ((sample.tag == WK_DART_TAG_DART) == (sample.exit_frame != 0))
        return wk_decline(walk, "tag and exit info disagree");
    if (!registers_are_in_stack(&sample))
        return wk_decline(walk, "SP or FP outside the stack");

    if (sample.exit_frame)
        wk_dart_walk_callers(&sample, sample.exit_frame);
    else if (!(snapshot->flags & WK_GUARD_OFF) && guard_fires(&sample))
        return WK_WALK_DECLINED;
    else
        walk_from_registers(&sample);
    return wk_dart_end(&sample);
}

const struct wk_walker wk_dart_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "dart",
    .summary = "the Dart VM profiler's frame-pointer walk, with its entry-stub guard",
    .runtimes = "dart",
    .features = WK_HAS_GUARD,
    .open = wk_dart_open,
    .walk = walk_as_profiler,
    .close = wk_dart_close,
};
