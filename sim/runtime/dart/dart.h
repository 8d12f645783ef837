/* A model of the Dart VM's frames and stubs. docs/runtimes.md describes it. */
#ifndef WK_RUNTIME_DART_H
#define WK_RUNTIME_DART_H

#include "runtime/runtime.h"

extern const struct wk_runtime wk_dart_runtime;
extern const struct wk_vocabulary wk_dart_vocabulary;

enum wk_dart_setting {
    WK_DART_CAP,
    WK_DART_SKIP,
    WK_DART_TWO_HOPS,
};

enum wk_dart_attribute {
    WK_DART_CODE,  /* enum wk_dart_code */
    WK_DART_FRAME, /* enum wk_dart_frame_kind */
    WK_DART_LOCALS,
    WK_DART_AHEAD,
    WK_DART_POP_PC,
    WK_DART_CATCH,
};

enum wk_dart_code {
    WK_DART_AOT,
    WK_DART_JIT,
    WK_DART_NATIVE,
};

enum wk_dart_frame_kind {
    WK_DART_FRAME_FP,
    WK_DART_FRAME_NONE,
    WK_DART_FRAME_SCRATCH_FP,
};

/* Indexes of wk_dart_vocabulary.statements. A callee or planted value is the first field, and a
 * plant's slot the second. */
enum wk_dart_statement {
    WK_DART_CALL,
    WK_DART_LEAF_CALL,
    WK_DART_SMI,
    WK_DART_UNBOXED,
    WK_DART_SCRATCH_LR,
    WK_DART_SCRATCH_FP,
    WK_DART_THROW,
    WK_DART_DEOPTIMIZE,
    WK_DART_RETURN,
    WK_DART_STACK_CHECK,
};

enum wk_dart_stub {
    WK_DART_ENTRY_STUB = WK_STUB(0),
    WK_DART_EXIT_STUB = WK_STUB(1),
    WK_DART_DEOPTIMIZE_STUB = WK_STUB(2),
    WK_DART_JUMP_STUB = WK_STUB(3),
    WK_DART_THROW_ROUTINE = WK_STUB(4),
    WK_DART_HANDLER_STUB = WK_STUB(5),
    WK_DART_OVERFLOW_STUB = WK_STUB(6),
};

static inline bool wk_dart_is_native(const struct wk_routine *function)
{
    return function->values[WK_DART_CODE].number == WK_DART_NATIVE;
}

#endif
