/* What the parts of the Dart runtime share while they emit one program. */
#ifndef WK_RUNTIME_DART_EMITTER_H
#define WK_RUNTIME_DART_EMITTER_H

#include "runtime/code_table.h"
#include "runtime/dart/dart.h"
#include "runtime/dart/layout.h"

/* Words of the thread state. */
enum wk_dart_field {
    WK_THREAD_TAG,
    WK_THREAD_EXIT_FRAME,
    WK_THREAD_HANDLER_FRAME,
    WK_THREAD_HANDLER,
    WK_THREAD_DEOPTIMIZING,
    WK_THREAD_DEOPTIMIZED_FP,
    WK_THREAD_CAP,
    WK_THREAD_SKIP,
    WK_THREAD_CODE_TABLE,
    WK_THREAD_ENTRY_START,
    WK_THREAD_ENTRY_END,
    WK_THREAD_WORDS,
};

enum {
    WK_TAG_DART = 1,
    WK_TAG_EMBEDDER = 2
};

enum wk_dart_entry_kind {
    WK_KIND_FUNCTION,
    WK_KIND_ENTRY_STUB,
    WK_KIND_STUB,
    WK_KIND_JUMP_STUB,
    WK_KIND_HANDLER_STUB,
};

struct wk_dart {
    struct wk_builder *b;
    const struct wk_dart_layout *layout;
    struct wk_code_table table;
    uint32_t table_flags; /* for code that an unwind table can describe */
    wk_label entry_end;
};

struct wk_dart_frame {
    bool jit;
    bool pop_pc;
    int64_t slots; /* below the record, the code object and the pool */
};

/* frame.c. These keep the code table's windows in step with the instructions. */

/* From here on there is no frame, and `pushed` words lie on top of the entry SP. */
void wk_dart_frameless(struct wk_dart *dart, int64_t pushed);
void wk_dart_enter(struct wk_dart *dart, const struct wk_dart_frame *frame);
/* Takes the frame down from any SP, and returns. */
void wk_dart_leave(struct wk_dart *dart, const struct wk_dart_frame *frame);
/* Where SP stands in the body, in words from FP. */
int64_t wk_dart_frame_bottom(const struct wk_dart *dart, const struct wk_dart_frame *frame);
void wk_dart_set_sp(struct wk_dart *dart, int64_t words_from_fp);

/* stubs.c. Stubs take the address of their target in t2. */

void wk_dart_emit_stubs(struct wk_dart *dart);
void wk_dart_load_target(struct wk_dart *dart, int32_t function);
void wk_dart_call_through(struct wk_dart *dart, enum wk_dart_stub stub, int32_t function);
/* Calls t2 on an aligned stack, with the thread tagged as running it. */
void wk_dart_call_tagged(struct wk_dart *dart);
/* Copies between the thread and the slot that is `words` from FP. */
void wk_dart_save_field(struct wk_dart *dart, enum wk_dart_field field, int64_t words);
void wk_dart_restore_field(struct wk_dart *dart, enum wk_dart_field field, int64_t words);
/* Makes exceptions land at `handler`, in the current frame. */
void wk_dart_set_handler(struct wk_dart *dart, wk_label handler);

#endif
