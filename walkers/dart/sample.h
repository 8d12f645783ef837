/* What both Dart walkers share: the VM's state at a sample, and the loop over built frames. */
#ifndef WK_WALKERS_DART_SAMPLE_H
#define WK_WALKERS_DART_SAMPLE_H

#include "code_table.h"

enum {
    WK_DART_TAG_DART = 1,
    WK_DART_TAG_EMBEDDER = 2
};

enum wk_dart_code_kind {
    WK_DART_CODE_FUNCTION,
    WK_DART_CODE_ENTRY_STUB,
    WK_DART_CODE_STUB,
    WK_DART_CODE_JUMP_STUB,
    WK_DART_CODE_HANDLER_STUB,
};

#define WK_DART_THROWING "jumping to an exception handler"

struct wk_dart_frames {
    uint32_t elf_machine;
    uint32_t word_size;
    int32_t sp;
    int32_t fp;
    /* In words from FP. */
    int32_t saved_pc;
    int32_t saved_fp;
    int32_t exit_link;
};

struct wk_dart_sample {
    struct wk_snapshot *snapshot;
    struct wk_walk *walk;
    const struct wk_dart_frames *layout;
    struct wk_dart_aot *aot; /* NULL in the model */
    const char *refusal;     /* set if the walk has met a frame that it cannot report */
    uint64_t sp;
    uint64_t fp;
    uint64_t tag;
    uint64_t exit_frame; /* 0 while Dart code runs */
    uint64_t entry_start;
    uint64_t entry_end;
    uint64_t code_table;
    uint64_t cap;
    uint64_t to_skip;
    bool pc_is_known;
    struct wk_vm_code code; /* at pc, if it is known */
};

/* The `open` and `close` of both walkers. The state starts with the model's wk_dart_frames. */
enum wk_open_status wk_dart_open(struct wk_setup *setup, void **state);
void wk_dart_close(void *state);

/* Fills in `sample`. Returns why the VM cannot be sampled just now, or NULL if it can. */
const char *wk_dart_take(struct wk_dart_sample *sample, void *state, struct wk_snapshot *snapshot,
                         struct wk_walk *walk);
/* The same, where the VM is known to be the model. */
const char *wk_dart_begin(struct wk_dart_sample *sample, const struct wk_dart_frames *layout,
                          struct wk_snapshot *snapshot, struct wk_walk *walk);

/* The status of a walk that has been made. */
enum wk_walk_status wk_dart_end(const struct wk_dart_sample *sample);

/* False if the VM has no code at pc. */
bool wk_dart_code_at(const struct wk_dart_sample *sample, uint64_t pc, struct wk_vm_code *code);
bool wk_dart_in_entry_stub(const struct wk_dart_sample *sample, uint64_t address);

/* Reports a frame, unless it is one to skip. False once the walk is to stop. */
bool wk_dart_record(struct wk_dart_sample *sample, uint64_t pc);

/* Walks on from the code at `pc`, whose frame is at `fp`. Like the VM, checks nothing. */
void wk_dart_walk_from(struct wk_dart_sample *sample, uint64_t pc, uint64_t fp);
/* The same, starting with the caller of the frame at `fp`. */
void wk_dart_walk_callers(struct wk_dart_sample *sample, uint64_t fp);

#endif
