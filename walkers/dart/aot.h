/* The real VM on x64, known from the symbols and code of the AOT snapshot that it has loaded. */
#ifndef WK_WALKERS_DART_AOT_H
#define WK_WALKERS_DART_AOT_H

#include "dart/sample.h"
#include "prologue/analysis.h"

struct wk_dart_aot {
    const struct wk_module *module; /* NULL if no snapshot is loaded */
    const char *refusal;            /* why its layout cannot be read; or NULL */
    struct wk_function entry_stub;
    struct wk_dart_frames frames;
    int32_t tag_offset; /* in the thread, in bytes */
    int32_t exit_offset;
    uint64_t dart_tag;
    uint64_t tag_store;   /* the entry stub's instruction that sets that tag */
    struct wk_cache code; /* a wk_vm_code for each function, by start */
    struct wk_analysis analysis;
};

/* Forgets all, and looks at the modules that are loaded now. */
void wk_dart_aot_find(struct wk_dart_aot *aot, const struct wk_dart_frames *frames,
                      struct wk_snapshot *snapshot);
void wk_dart_aot_clear(struct wk_dart_aot *aot);

/* As wk_dart_begin. */
const char *wk_dart_aot_begin(struct wk_dart_sample *sample, struct wk_dart_aot *aot,
                              struct wk_snapshot *snapshot, struct wk_walk *walk);
/* False if the snapshot has no code at pc. The result has no windows. */
bool wk_dart_aot_code_at(struct wk_dart_aot *aot, struct wk_snapshot *snapshot, uint64_t pc,
                         struct wk_vm_code *code);
/* Whether `pc`, from an exit frame, is one that an FFI call has put there itself. */
bool wk_dart_aot_is_made_up(struct wk_snapshot *snapshot, uint64_t pc);

#endif
