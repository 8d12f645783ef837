/* Compiled code under each architecture's C convention, and the words of its scenarios. */
#ifndef WK_RUNTIME_NATIVE_NATIVE_H
#define WK_RUNTIME_NATIVE_NATIVE_H

#include "runtime/runtime.h"

extern const struct wk_runtime wk_native_runtime;
extern const struct wk_vocabulary wk_native_vocabulary;

enum wk_native_attribute {
    WK_NATIVE_FRAME,
    WK_NATIVE_SAVES,
    WK_NATIVE_LOCALS,
    WK_NATIVE_SCRATCH,
    WK_NATIVE_AHEAD,
    WK_NATIVE_REALIGN, /* 0, or n for 16 << n bytes */
    WK_NATIVE_POPS,
    WK_NATIVE_RETURN_BY,
    WK_NATIVE_MIXED,
    WK_NATIVE_SPLIT,
    WK_NATIVE_SIGN,
    WK_NATIVE_TABLE,
    WK_NATIVE_MILLICODE,
    WK_NATIVE_FLOATS,
};

enum wk_native_setting {
    WK_NATIVE_SCHEDULER,
    WK_NATIVE_TINY_STACKS,
    WK_NATIVE_PROCESS_STACK,
};

enum wk_native_frame_kind {
    WK_NATIVE_FRAME_FP,
    WK_NATIVE_FRAME_NONE,
    WK_NATIVE_FRAME_LOW,   /* the record lies below the saves and locals */
    WK_NATIVE_FRAME_SHORT, /* a leaf's record, without the return address */
    WK_NATIVE_FRAME_OTHER, /* fp points where the architecture's second convention has it */
};

enum wk_native_scratch {
    WK_NATIVE_SCRATCH_FP = 1 << 0,
    WK_NATIVE_SCRATCH_LINK = 1 << 1,
};

enum wk_native_return {
    WK_NATIVE_RETURN_USUAL,
    WK_NATIVE_RETURN_POP,
    WK_NATIVE_RETURN_REGISTER,
};

enum wk_native_table {
    WK_NATIVE_TABLE_RIGHT,
    WK_NATIVE_TABLE_NONE,
    WK_NATIVE_TABLE_LATE,
    WK_NATIVE_TABLE_NO_EPILOGUE,
    WK_NATIVE_TABLE_NO_RESTORE,
    WK_NATIVE_TABLE_NO_PUSH,
    WK_NATIVE_TABLE_ONE_STEP,
    WK_NATIVE_TABLE_LINEAR,
    WK_NATIVE_TABLE_COLD_ENTRY,
    WK_NATIVE_TABLE_NEXT_FUNCTION,
    WK_NATIVE_TABLE_FP_FOR_SP,
    WK_NATIVE_TABLE_EMPTY,
};

/* Indices into wk_native_statements. */
enum wk_native_statement {
    WK_NATIVE_CALL,
    WK_NATIVE_TAIL,
    WK_NATIVE_RETURN,
    WK_NATIVE_EXIT,
    WK_NATIVE_PLANT,
    WK_NATIVE_SPILL,
    WK_NATIVE_READ_PC,
    WK_NATIVE_PROLOGUE,
    WK_NATIVE_COLD,
    WK_NATIVE_RESUME,
    WK_NATIVE_YIELD,
    WK_NATIVE_TRY,
    WK_NATIVE_THROW,
    WK_NATIVE_SETJMP,
    WK_NATIVE_LONGJMP,
    WK_NATIVE_DEOPT,
    WK_NATIVE_DISPATCH,
    WK_NATIVE_MOVE_STACK,
    WK_NATIVE_SIGNAL,
    WK_NATIVE_INTERRUPT,
    WK_NATIVE_SWITCH_TASK,
};
extern const struct wk_form wk_native_statements[];

/* The fields of statements that name a function; then of `interrupt`, `plant`, `spill`, `try` and
 * `deopt`. */
enum {
    WK_NATIVE_TARGET,
    WK_NATIVE_INDIRECT,
    WK_NATIVE_BY_JUMP,
};
enum {
    WK_NATIVE_PADDED = 1
};
enum {
    WK_NATIVE_PLANTED,
    WK_NATIVE_SLOT,
    WK_NATIVE_PLACE,
};
enum {
    WK_NATIVE_WORDS,
    WK_NATIVE_SPILLED,
};
enum {
    WK_NATIVE_TWO_HOPS
};
enum {
    WK_NATIVE_LAZY
};

enum wk_native_place {
    WK_NATIVE_IN_SLOT,
    WK_NATIVE_IN_FP,
    WK_NATIVE_IN_LINK,
    WK_NATIVE_IN_TEMPORARY,
};

enum wk_native_stub {
    WK_NATIVE_FIBER_RESUME,
    WK_NATIVE_FIBER_YIELD,
    WK_NATIVE_FIBER_ENTRY,
};

/* Code that comes with the statements that call it. Unlike a stub's, its address is no value. */
enum wk_native_helper {
    WK_HELPER_SETJMP,
    WK_HELPER_THROW,
    WK_HELPER_LONGJMP,
    WK_HELPER_DEOPT,
    WK_HELPER_LAZY_DEOPT,
    WK_HELPER_MOVE_STACK,
    WK_HELPER_SIGNAL,
    WK_HELPER_EXCEPTION,
    WK_HELPER_PENDSV,
    WK_HELPER_TASK_ENTRY,
    WK_HELPER_SCHEDULE,
    WK_HELPER_ENTER_FIBER,
};
#define WK_HELPER_COUNT (WK_HELPER_ENTER_FIBER + 1)
extern const char *const wk_native_helpers[WK_HELPER_COUNT];

/* Indices into wk_native_vocabulary.numbered_suffixes. */
enum wk_native_part {
    WK_NATIVE_PART_OP,
    WK_NATIVE_PART_BASELINE,
    WK_NATIVE_PART_PADDING,
    WK_NATIVE_PART_HOP,
};
#define WK_NATIVE_PART_COUNT (WK_NATIVE_PART_HOP + 1)

static inline bool wk_native_is(const struct wk_statement *statement, enum wk_native_statement kind)
{
    return statement->form == &wk_native_statements[kind];
}

/* What some statements ask of the frame around them. */
struct wk_native_needs {
    bool calls;
    uint32_t scratch; /* enum wk_native_scratch */
    int64_t locals;
    int64_t jump_buffers; /* how deeply `try` and `setjmp` nest */
};
/* Of the function's attributes and all its statements. */
struct wk_native_needs wk_native_needs_of(const struct wk_routine *routine);

/* The first such statement in any function; NULL if there is none. */
const struct wk_statement *wk_native_find(const struct wk_scenario *scenario,
                                          enum wk_native_statement kind);
/* Whether it has a transfer of control that is left for the truth to infer. Its image then has no
 * marks on the call stack at all. */
bool wk_native_is_inferred(const struct wk_scenario *scenario);

#endif
