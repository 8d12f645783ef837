/* A Dart walker that needs no guard: the VM's code table says whether the interrupted code has a
 * frame yet, and if not, where its return address is. In a real snapshot the code itself says so.
 */
#include "dart/aot.h"
#include "dart/dart.h"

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

/* False if the source is none that is known. `address` is where the value lies, if in memory. */
static bool fetch(const struct wk_dart_sample *sample, struct wk_source source, bool is_interrupted,
                  uint64_t *address, uint64_t *value)
{
    if (source.reg == sample->layout->sp || source.reg == sample->layout->fp)
        *address = source.reg == sample->layout->sp ? sample->sp : sample->fp;
    else if (is_interrupted && source.reg != WK_REG_NONE)
        *address = wk_reg(sample->snapshot, source.reg);
    else
        return false;
    *value = *address += (uint64_t)source.offset;
    return !source.in_memory || wk_read_word(sample->snapshot, *address, value);
}

/* Stubs call each other without frames, so the code is read as far as the first Dart caller. */
static void walk_by_reading_code(struct wk_dart_sample *sample)
{
    struct wk_analysis *analysis = &sample->aot->analysis;
    const struct wk_recipe *recipe = wk_recipe_at(analysis, sample->snapshot, sample->snapshot->pc);
    for (bool is_interrupted = true;; is_interrupted = false) {
        uint64_t slot = 0;
        uint64_t pc = 0;
        uint64_t fp = 0;
        if (!recipe || !fetch(sample, recipe->record, is_interrupted, &slot, &fp) ||
            !fetch(sample, recipe->return_address, is_interrupted, &slot, &pc)) {
            sample->refusal = "the code does not show where its return address is";
            return;
        }
        struct wk_vm_code code;
        if (!wk_dart_code_at(sample, pc, &code)) {
            sample->refusal = "in an FFI callback, which makes its own entry frame";
            return;
        }
        if (code.kind != WK_DART_CODE_STUB) {
            wk_dart_walk_from(sample, pc, fp);
            return;
        }
        sample->sp = slot + sample->layout->word_size;
        sample->fp = fp;
        recipe = wk_recipe_after_call(analysis, sample->snapshot, pc);
    }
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
    if (sample->aot)
        walk_by_reading_code(sample);
    else if (wk_vm_window_at(sample->snapshot, &sample->code, pc, &where))
        wk_dart_walk_from(sample, return_address(sample, where), sample->fp);
    else
        wk_dart_walk_callers(sample, sample->fp);
}

static enum wk_walk_status walk_precisely(void *state, struct wk_snapshot *snapshot,
                                          struct wk_walk *walk)
{
    struct wk_dart_sample sample;
    const char *refusal = wk_dart_take(&sample, state, snapshot, walk);
    if (refusal)
        return wk_decline(walk, refusal);

    if (sample.pc_is_known && sample.code.kind == WK_DART_CODE_HANDLER_STUB)
        return wk_decline(walk, WK_DART_THROWING);

    /* Exit info is good whenever it is set, whatever the tag says. */
    if (sample.exit_frame)
        wk_dart_walk_callers(&sample, sample.exit_frame);
    else if (sample.tag == WK_DART_TAG_EMBEDDER)
        return WK_WALK_DONE; /* there are no Dart frames yet, or none left */
    else if (sample.pc_is_known)
        walk_from_registers(&sample);
    else
        return wk_decline(walk, "in a leaf call, which makes no exit frame");
    return wk_dart_end(&sample);
}

const struct wk_walker wk_dart_precise_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "dart-precise",
    .summary = "a Dart walk that reads the VM's code table, and so needs no guard",
    .runtimes = "dart",
    .open = wk_dart_open,
    .walk = walk_precisely,
    .close = wk_dart_close,
};
