/* What the parts of the native runtime share while they emit one program. */
#ifndef WK_RUNTIME_NATIVE_PROGRAM_H
#define WK_RUNTIME_NATIVE_PROGRAM_H

#include "runtime/native/frame.h"

/* Static words that belong to the running stack. Whatever leaves a stack or unwinds it saves and
 * restores them. */
enum wk_stack_word {
    WK_STACK_BUFFER, /* the newest jump buffer, or 0 */
    WK_STACK_AREAS,  /* the stack's pair of areas; 0 if it must not move */
    WK_STACK_WORDS,
};

enum wk_native_fate {
    WK_FATE_UNKNOWN,
    WK_FATE_MAY_RETURN,
    WK_FATE_NEVER_RETURNS,
};

struct wk_native_program {
    bool is_marked;     /* the image may tell the truth what a transfer is */
    bool marks_returns; /* some return finds sp elsewhere than its call left it */
    bool moves_stacks;
    uint64_t stack_words;   /* their address; 0 if no statement needs them */
    uint64_t signal_target; /* the address of a word that names the function to run */
    wk_label helpers[WK_HELPER_COUNT];
    bool uses[WK_HELPER_COUNT];
    /* One of each for each function. */
    enum wk_native_fate *fates;
    uint64_t *fibers; /* the address of its record, or 0 */
    uint64_t *tasks;  /* likewise */
    uint64_t *depths; /* see stacks.c; 0 until known */
};

/* Where a statement stands in its function. */
struct wk_native_scope {
    int64_t buffers; /* `try` and `setjmp` blocks around it */
    int64_t growth;  /* bytes that deoptimisation has added below the frame */
};

enum wk_fragment_kind {
    WK_FRAGMENT_COLD,
    WK_FRAGMENT_DISPATCH,
    WK_FRAGMENT_BASELINE,
    WK_FRAGMENT_HOP,
};

/* Code that runs in a function's frame, under a symbol of its own, and is emitted after it. */
struct wk_fragment {
    enum wk_fragment_kind kind;
    const struct wk_block *block;
    struct wk_native_scope scope;
    wk_label padding; /* see wk_emit_landing */
    wk_label start;
    wk_label back;
};

struct wk_native_function {
    struct wk_native_program *program;
    const char *name;
    struct wk_native_frame frame;
    enum wk_native_table table;
    enum wk_table_fault usual_fault;
    bool is_built;
    const struct wk_statement *last; /* if nothing follows it, not even an epilogue */
    struct wk_native_scope scope;
    WK_ARRAY(struct wk_fragment) fragments;
    uint32_t parts[WK_NATIVE_PART_COUNT]; /* how many of each have been named */
};

/* native.c */
void wk_native_emit_block(struct wk_builder *b, struct wk_native_function *f,
                          const struct wk_block *block);
void wk_native_emit_return(struct wk_builder *b, struct wk_native_function *f);
enum wk_table_fault wk_native_usual_fault(enum wk_native_table table);
/* Has the helper emitted, after the functions. */
void wk_call_helper(struct wk_builder *b, struct wk_native_program *program,
                    enum wk_native_helper helper);
void wk_begin_helper(struct wk_builder *b, const struct wk_native_program *program,
                     enum wk_native_helper helper, uint32_t flags);

/* fragments.c: `cold`, `dispatch` and `deopt`. */
#define WK_DEOPT_GROWTH 32 /* bytes by which an eager one makes the frame larger */
struct wk_fragment wk_defer_fragment(struct wk_builder *b, struct wk_native_function *f,
                                     enum wk_fragment_kind kind, const struct wk_block *block);
void wk_emit_cold(struct wk_builder *b, struct wk_native_function *f, const struct wk_block *block);
void wk_emit_dispatch(struct wk_builder *b, struct wk_native_function *f,
                      const struct wk_block *block);
void wk_emit_deopt(struct wk_builder *b, struct wk_native_function *f,
                   const struct wk_statement *statement);
void wk_emit_fragments(struct wk_builder *b, struct wk_native_function *f);
void wk_emit_deopt_helpers(struct wk_builder *b, const struct wk_native_program *program);

/* throws.c: `try`, `throw`, `setjmp` and `longjmp`. */
void wk_emit_catching(struct wk_builder *b, struct wk_native_function *f,
                      const struct wk_statement *statement);
/* Before the function is left: closes every block that is open in it. Overwrites t0 and t1. */
void wk_close_buffers(struct wk_builder *b, const struct wk_native_function *f);
void wk_emit_throw_helpers(struct wk_builder *b, const struct wk_native_program *program);

/* stacks.c: stacks in the image's data, and `move-stack`. */
struct wk_native_stack {
    uint64_t sp;    /* its first */
    uint64_t areas; /* for WK_STACK_AREAS */
};
struct wk_native_stack wk_add_stack_for(struct wk_builder *b, struct wk_native_program *program,
                                        int32_t function);
uint64_t wk_add_scheduler_stack(struct wk_builder *b);
/* Between the stack's words and the memory at base + offset. These overwrite t0 and t1, and emit
 * nothing if the program has no such words. */
void wk_save_stack_words(struct wk_builder *b, const struct wk_native_program *program,
                         int32_t base, int64_t offset);
void wk_load_stack_words(struct wk_builder *b, const struct wk_native_program *program,
                         int32_t base, int64_t offset);
void wk_emit_stack_mover(struct wk_builder *b, const struct wk_native_program *program);

/* fibers.c: `resume` and `yield`. */
/* Whether the scenario needs the stubs: it switches stacks, or plants an address in one. */
bool wk_uses_fibers(const struct wk_scenario *scenario);
void wk_emit_fiber_stubs(struct wk_builder *b, const struct wk_native_program *program);
void wk_emit_resume(struct wk_builder *b, struct wk_native_program *program, int32_t function);

/* exceptions.c: `interrupt` and `switch-task`. The first is for the start stub. */
void wk_start_tasks(struct wk_builder *b, struct wk_native_program *program);
void wk_emit_interrupt(struct wk_builder *b, struct wk_native_program *program,
                       const struct wk_value *values);
void wk_emit_task_switch(struct wk_builder *b, struct wk_native_program *program, int32_t function);
void wk_emit_exception_helpers(struct wk_builder *b, struct wk_native_program *program);

/* signals.c */
void wk_emit_signal(struct wk_builder *b, struct wk_native_program *program, int32_t function);
void wk_emit_signal_handler(struct wk_builder *b, const struct wk_native_program *program);

#endif
