/* A Dart walker that needs no guard: the VM's code table says whether the interrupted code has a
 * frame yet, and if not, where its return address is. */
#include "dart/dart.h"
#include "dart/sample.h"

enum {
    IN_LINK_REGISTER = 0
};

static uint64_t return_address(const struct wk_dart_sample *sample, uint64_t where)
{
    struct wk_snapshot *snapshot = sample->snapshot;
    const uint64_t value = where == IN_LINK_REGISTER
                               ? wk_reg(snapshot, snapshot->target->link)
                               : wk_vm_field(snapshot, sample->sp, (int64_t)(where - 1));
    return value & snapshot->target->code_mask;
}

static void walk_from_registers(struct wk_dart_sample *sample)
{
    const uint64_t pc = sample->snapshot->pc;
    if (sample->code.kind == WK_DART_CODE_ENTRY_STUB) {
        /* The stub changes tag and exit info only while its frame holds the exit link. */
        wk_dart_walk_from(sample, pc, sample->fp);
        return;
    }
    if (sample->code.kind == WK_DART_CODE_FUNCTION && !wk_dart_record(sample, pc))
        return;
    uint64_t where = 0;
    if (wk_vm_window_at(sample->snapshot, &sample->code, pc, &where))
        wk_dart_walk_from(sample, return_address(sample, where), sample->fp);
    else
        wk_dart_walk_callers(sample, sample->fp);
}

static enum wk_walk_status walk_precisely(void *state, struct wk_snapshot *snapshot,
                                          struct wk_walk *walk)
{
    struct wk_dart_sample sample;
    const char *refusal = wk_dart_begin(&sample, state, snapshot, walk);
    if (refusal)
        return wk_decline(walk, refusal);

    /* Exit info is good whenever it is set, whatever the tag says. */
    if (sample.exit_frame)
        wk_dart_walk_callers(&sample, sample.exit_frame);
    else if (sample.tag == WK_DART_TAG_EMBEDDER)
        return WK_WALK_DONE; /* there are no Dart frames yet, or none left */
    else if (sample.pc_is_known)
        walk_from_registers(&sample);
    else
        return wk_decline(walk, "in a leaf call, which makes no exit frame");
    return WK_WALK_DONE;
}

const struct wk_walker wk_dart_precise_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "dart-precise",
    .summary = "a Dart walk that reads the VM's code table, and so needs no guard",
    .runtimes = "dart",
    .open = wk_dart_open,
    .walk = walk_precisely,
};
