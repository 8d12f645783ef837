/* The shadow stack: what has been called and has not yet returned, known from execution alone. */
#ifndef WK_TRUTH_TRUTH_H
#define WK_TRUTH_TRUTH_H

#include "truth/registers.h"
#include "truth/sites.h"

/* In a mask of a frame's values, bit i is saved[i]; then come these. */
#define WK_BIT_SP (1U << 30)
#define WK_BIT_PC (1U << 31)

#define WK_NO_BOOKMARK SIZE_MAX

/* A call in progress: the caller's frame as it was then. */
struct wk_call {
    struct wk_frame frame;
    struct wk_site *site;
    uint64_t stack_top;     /* wk_truth_stack_top, at the call */
    uint64_t serial;        /* names the activation that the call began */
    uint64_t path;          /* a hash of the call sites down to here */
    size_t first_return;    /* where that activation's entries in `returns` begin */
    uint32_t maybe_written; /* wk_registers.maybe_written, just before it */
    bool interrupted;       /* no call but a signal: the pc is exact */
    bool to_handler;        /* the call that the kernel feigns, from the signal's trampoline */
};

/* A place that a call returns to, or did. longjmp lands on one. */
struct wk_return {
    uint64_t pc;
    uint64_t sp;
};

struct wk_stack {
    WK_ARRAY(struct wk_call) calls; /* oldest first */
    WK_ARRAY(struct wk_return) returns;
    size_t bookmark; /* a depth; it is forgotten when the activation there ends */
    bool open;       /* made by the guest itself, so what lies past its oldest frame is unknown */
};

/* Where a non-local jump arrives: in the activation `depth` calls deep on `stack`. */
struct wk_landing {
    struct wk_stack *stack;
    size_t depth;
};

enum wk_departure {
    WK_RETURNED,
    WK_JUMPED_OUT, /* its own code made a non-local jump */
    WK_ABANDONED,  /* jumped over, or still there at the end */
};

struct wk_truth_observer {
    void *context;
    bool wants_changes;
    bool wants_departures;
    /* The stack is about to change. `landing` is NULL for a call or a return. */
    void (*changing)(void *context, const struct wk_landing *landing, uint64_t pc);
    /* A call is over. `changed` has its sp and pc if the caller gets them back different. */
    void (*departed)(void *context, const struct wk_stack *stack, const struct wk_call *call,
                     enum wk_departure how, uint32_t changed);
};

struct wk_truth {
    struct wk_stack *stack;
    struct wk_site *site;    /* about to run */
    struct wk_site *delayed; /* a branch whose delay slot is about to run */
    bool failed;
    bool lost; /* failed, and for that reason */
    struct wk_registers *registers;
    struct wk_machine *machine;
    const struct wk_target *target;
    int32_t stack_register; /* sp, unless the runtime has its own */
    uint32_t max_depth;
    uint64_t serial;
    struct wk_map suspended;        /* stacks, by sp at their newest call */
    struct wk_map return_addresses; /* of every call made so far */
    WK_ARRAY(struct wk_call) logical;
    const struct wk_truth_observer *observer;
    struct wk_error failure;
};

void wk_truth_init(struct wk_truth *truth, struct wk_machine *machine,
                   struct wk_registers *registers, const struct wk_annotations *annotations,
                   uint32_t max_depth, const struct wk_truth_observer *observer);
/* Abandons every call. */
void wk_truth_finish(struct wk_truth *truth);
void wk_truth_clear(struct wk_truth *truth);

/* `truth->site` has run and control is at `to`. Not needed after a plain site outside a delay
 * slot. May set `failed`. */
void wk_truth_follow(struct wk_truth *truth, struct wk_site *to);
/* The guest could not go on from `truth->site`. */
void wk_truth_guest_faulted(struct wk_truth *truth, const char *cause);

void wk_truth_interrupted(struct wk_truth *truth, struct wk_site *at);
void wk_truth_handler_entered(struct wk_truth *truth, struct wk_site *trampoline);
void wk_truth_handler_left(struct wk_truth *truth, struct wk_site *to);

/* The lowest live stack address: a runtime with its own stack register may keep data below sp. */
uint64_t wk_truth_stack_top(const struct wk_truth *truth);

/* NULL in the outermost function. */
static inline struct wk_call *wk_newest_call(const struct wk_stack *stack)
{
    return stack->calls.count ? &stack->calls.items[stack->calls.count - 1] : NULL;
}

#endif
