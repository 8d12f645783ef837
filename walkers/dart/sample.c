#include "dart/sample.h"

#include "dart/aot.h"

#include <elf.h>
#include <stdlib.h>

enum {
    THREAD_TAG = 0,
    THREAD_EXIT_FRAME = 1,
    THREAD_DEOPTIMIZING = 4,
    THREAD_CAP = 6,
    THREAD_SKIP = 7,
    THREAD_CODE_TABLE = 8,
    THREAD_ENTRY_START = 9,
    THREAD_ENTRY_END = 10,
};

static const struct wk_dart_frames layouts[] = {
    {EM_386, 4, .sp = 4, .fp = 5, .saved_pc = 1, .saved_fp = 0, .exit_link = -8},
    {EM_X86_64, 8, .sp = 7, .fp = 6, .saved_pc = 1, .saved_fp = 0, .exit_link = -11},
    {EM_ARM, 4, .sp = 13, .fp = 11, .saved_pc = 1, .saved_fp = 0, .exit_link = -28},
    {EM_AARCH64, 8, .sp = 15, .fp = 29, .saved_pc = 1, .saved_fp = 0, .exit_link = -23},
    {EM_RISCV, 4, .sp = 2, .fp = 8, .saved_pc = -1, .saved_fp = -2, .exit_link = -42},
    {EM_RISCV, 8, .sp = 2, .fp = 8, .saved_pc = -1, .saved_fp = -2, .exit_link = -30},
};

struct dart_walker {
    struct wk_dart_frames layout;
    struct wk_dart_aot aot;
    bool has_looked;     /* for a snapshot... */
    uint64_t generation; /* ...among these modules */
};

enum wk_open_status wk_dart_open(struct wk_setup *setup, void **state)
{
    for (size_t i = 0; i < sizeof layouts / sizeof layouts[0]; i++) {
        if (layouts[i].elf_machine == setup->target->elf_machine &&
            layouts[i].word_size == setup->target->word_size) {
            struct dart_walker *walker = *state = wk_walker_alloc(1, sizeof *walker);
            walker->layout = layouts[i];
            return WK_OPEN_READY;
        }
    }
    setup->reason = "the Dart VM has no port to this architecture";
    return WK_OPEN_NOT_APPLICABLE;
}

void wk_dart_close(void *state)
{
    wk_dart_aot_clear(&((struct dart_walker *)state)->aot);
    free(state);
}

const char *wk_dart_take(struct wk_dart_sample *sample, void *state, struct wk_snapshot *snapshot,
                         struct wk_walk *walk)
{
    struct dart_walker *walker = state;
    if (!walker->has_looked || walker->generation != snapshot->generation)
        wk_dart_aot_find(&walker->aot, &walker->layout, snapshot);
    walker->has_looked = true;
    walker->generation = snapshot->generation;
    return walker->aot.module ? wk_dart_aot_begin(sample, &walker->aot, snapshot, walk)
                              : wk_dart_begin(sample, &walker->layout, snapshot, walk);
}

const char *wk_dart_begin(struct wk_dart_sample *sample, const struct wk_dart_frames *layout,
                          struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    const uint64_t thread = snapshot->thread;
    *sample = (struct wk_dart_sample){
        .snapshot = snapshot,
        .walk = walk,
        .layout = layout,
        .sp = wk_reg(snapshot, layout->sp),
        .fp = wk_reg(snapshot, layout->fp),
        .tag = wk_vm_field(snapshot, thread, THREAD_TAG),
        .exit_frame = wk_vm_field(snapshot, thread, THREAD_EXIT_FRAME),
        .entry_start = wk_vm_field(snapshot, thread, THREAD_ENTRY_START),
        .entry_end = wk_vm_field(snapshot, thread, THREAD_ENTRY_END),
        .code_table = wk_vm_field(snapshot, thread, THREAD_CODE_TABLE),
        .cap = wk_vm_field(snapshot, thread, THREAD_CAP),
        .to_skip = wk_vm_field(snapshot, thread, THREAD_SKIP),
    };
    sample->pc_is_known = wk_vm_code_at(snapshot, sample->code_table, snapshot->pc, &sample->code);
    if (wk_vm_field(snapshot, thread, THREAD_DEOPTIMIZING))
        return "deoptimizing";
    if (sample->pc_is_known && sample->code.kind == WK_DART_CODE_JUMP_STUB)
        return WK_DART_THROWING;
    return NULL;
}

enum wk_walk_status wk_dart_end(const struct wk_dart_sample *sample)
{
    return sample->refusal ? wk_decline(sample->walk, sample->refusal) : WK_WALK_DONE;
}

bool wk_dart_code_at(const struct wk_dart_sample *sample, uint64_t pc, struct wk_vm_code *code)
{
    return sample->aot ? wk_dart_aot_code_at(sample->aot, sample->snapshot, pc, code)
                       : wk_vm_code_at(sample->snapshot, sample->code_table, pc, code);
}

bool wk_dart_in_entry_stub(const struct wk_dart_sample *sample, uint64_t address)
{
    return address >= sample->entry_start && address < sample->entry_end;
}

bool wk_dart_record(struct wk_dart_sample *sample, uint64_t pc)
{
    /* In the real VM, stubs have frames between Dart's own. */
    struct wk_vm_code code;
    if (sample->aot && wk_dart_code_at(sample, pc, &code)) {
        if (code.kind != WK_DART_CODE_FUNCTION)
            return true;
        if (wk_dart_aot_is_made_up(sample->snapshot, pc)) {
            sample->refusal = "under an FFI call, whose exit frame has no true return address";
            return false;
        }
    }
    if (sample->to_skip > 0) {
        sample->to_skip--;
        return true;
    }
    wk_add_frame(sample->snapshot, sample->walk, pc);
    return sample->walk->count != sample->cap;
}

static void step(const struct wk_dart_sample *sample, uint64_t *pc, uint64_t *fp)
{
    struct wk_snapshot *snapshot = sample->snapshot;
    *pc = wk_vm_field(snapshot, *fp, sample->layout->saved_pc) & snapshot->target->code_mask;
    *fp = wk_vm_field(snapshot, *fp, sample->layout->saved_fp);
}

void wk_dart_walk_from(struct wk_dart_sample *sample, uint64_t pc, uint64_t fp)
{
    const struct wk_dart_frames *layout = sample->layout;
    for (;;) {
        if (wk_dart_in_entry_stub(sample, pc)) {
            wk_saw_entry_frame(sample->walk, fp - (uint64_t)-layout->exit_link * layout->word_size);
            fp = wk_vm_field(sample->snapshot, fp, layout->exit_link);
            if (!fp)
                return;
            step(sample, &pc, &fp);
            if (wk_dart_in_entry_stub(sample, pc))
                abort(); /* as the VM does: only Dart code makes exit frames */
        }
        if (!wk_dart_record(sample, pc))
            return;
        step(sample, &pc, &fp);
    }
}

void wk_dart_walk_callers(struct wk_dart_sample *sample, uint64_t fp)
{
    uint64_t pc = 0;
    step(sample, &pc, &fp);
    wk_dart_walk_from(sample, pc, fp);
}
