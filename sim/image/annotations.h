/* What a guest of any kind says of its own frames. Walkers never see it. */
#ifndef WK_IMAGE_ANNOTATIONS_H
#define WK_IMAGE_ANNOTATIONS_H

#include "base/alloc.h"

#include <walkcheck/result.h>

enum wk_span_flag {
    WK_SPAN_HIDDEN = 1 << 0,         /* the view leaves out frames that are in this code */
    WK_SPAN_ENTRY_STUB = 1 << 1,     /* what an entry-stub guard looks for */
    WK_SPAN_SIGNAL_HANDLER = 1 << 2, /* the first such span starts the handler of SIGSEGV */
};

/* A stretch of code, [start, end). */
struct wk_span {
    uint64_t start;
    uint64_t end;
    enum wk_phase phase;
    uint32_t flags;
};

/* A mark takes effect once its instruction has run; several on one instruction, in order. */
enum wk_mark_kind {
    /* On the call stack. These replace what the opcode says, and are unconditional. */
    WK_MARK_CALL,   /* a call that will return to `pc` */
    WK_MARK_RETURN, /* must arrive at the newest call's return address */
    WK_MARK_JUMP,   /* neither, whatever it looks like */
    WK_MARK_THROW,  /* leaves calls until it is in the newest activation of its target's function */
    WK_MARK_START_STACK, /* starts a new stack, whose outermost frame is its target */
    /* On the logical stack, which a runtime such as Ruby keeps beside the machine's. */
    WK_MARK_ENTER, /* a new frame at position `pc`, with `value` */
    WK_MARK_MOVE,  /* the newest frame is now at position `pc` */
    WK_MARK_LEAVE,
    /* What a planted value really is: `label`. */
    WK_MARK_STORE,    /* the words that the instruction stores */
    WK_MARK_REGISTER, /* register number `value` */
};
#define WK_MARK_KIND_COUNT (WK_MARK_REGISTER + 1)

struct wk_mark {
    uint64_t address;
    enum wk_mark_kind kind;
    uint64_t pc;
    uint64_t value;
    char *label;
};

/* Which true frames the runtime's walkers should report. */
struct wk_view {
    bool logical;  /* those of the logical stack, in place of the call stack */
    uint32_t skip; /* innermost frames to leave out, after the hidden ones */
    uint32_t cap;  /* at most this many, after those; 0 for all */
};

struct wk_range {
    uint64_t start;
    uint64_t end;
};

struct wk_annotations {
    char *runtime;
    uint64_t thread;        /* address of the runtime's thread state, or 0 */
    int32_t stack_register; /* the runtime's own, which need not be the machine's */
    int32_t link_register;
    struct wk_view view;
    WK_ARRAY(struct wk_span) spans;   /* by address, not overlapping */
    WK_ARRAY(struct wk_mark) marks;   /* by address */
    WK_ARRAY(struct wk_range) stacks; /* further stacks, inside the image's data */
};

void wk_annotations_clear(struct wk_annotations *annotations);

/* NULL if no span covers the address. */
const struct wk_span *wk_span_at(const struct wk_annotations *annotations, uint64_t address);
/* The first of the `*count` marks on one instruction. */
const struct wk_mark *wk_marks_at(const struct wk_annotations *annotations, uint64_t address,
                                  size_t *count);

#endif
