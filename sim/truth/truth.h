/* The shadow stack: what has been called and has not yet returned, known from execution alone. */
#ifndef WK_TRUTH_TRUTH_H
#define WK_TRUTH_TRUTH_H

#include "truth/decisions.h"
#include "truth/registers.h"
#include "truth/sites.h"

/* In a mask of a frame's values, bit i is wk_target.saved[i]; then come these. */
#define WK_BIT_OTHER(index) (UINT64_C(1) << (WK_MAX_SAVED + (index)))
#define WK_BIT_SP (UINT64_C(1) << 62)
#define WK_BIT_PC (UINT64_C(1) << 63)

#define WK_NO_BOOKMARK SIZE_MAX
#define WK_SURE UINT32_MAX

/* A call in progress: the caller's frame as it was then, and the activation that the call began. */
struct wk_call {
    struct wk_frame frame;
    struct wk_others *others; /* the rest of the callee-saved registers, or NULL */
    struct wk_site *site;
    const struct wk_site *entry; /* where it went; NULL for a signal's calls */
    uint64_t stack_top;          /* wk_truth_stack_top, at the call */
    uint64_t serial;             /* wk_serial_of its step, so that every run agrees on it */
    uint64_t path;               /* a hash of the call sites down to here */
    uint64_t away_sp;       /* where the activation went on after it moved sp elsewhere; else 0 */
    uint64_t reported;      /* registers that its callees have been blamed for changing */
    size_t first_return;    /* where the activation's entries in `returns` begin */
    uint32_t maybe_written; /* wk_registers.maybe_written, just before it */
    uint32_t unsure_depth;  /* of the innermost activation whose callers are in doubt, or WK_SURE */
    bool interrupted;       /* no call but a signal: the pc is exact */
    bool to_handler;        /* the call that the kernel feigns, from the signal's trampoline */
    bool switched;          /* its caller had moved to other memory */
    bool has_switched;      /* the activation has */
    bool by_jump;           /* only the look-ahead showed it to be a call */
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
    /* Stands for a call of the first function. On a stack that the guest made, its pc is whatever
     * was in the place of a return address. */
    struct wk_call base;
    bool is_guest_made;
    uint32_t thread;                /* the one that will go on here when its turn comes, or 0 */
    uint64_t starter;               /* the serial of the stack that ran before it first did... */
    uint64_t resumer;               /* ...and before it last did */
    uint64_t last_part;             /* the serial of the last stack that was split off it... */
    size_t last_cut;                /* ...and at which depth */
    struct wk_stack *newer, *older; /* while it is suspended */
    WK_ARRAY(uint64_t) chunks;      /* likewise: where the index lists it */
};

typedef WK_ARRAY(struct wk_stack *) wk_stack_list;

/* Where a non-local jump arrives: in the activation `depth` calls deep on `stack`. */
struct wk_landing {
    struct wk_stack *stack;
    size_t depth;
};

enum wk_departure_kind {
    WK_RETURNED,
    WK_JUMPED_OUT, /* its own code made a non-local jump */
    WK_ABANDONED,  /* jumped over, or still there at the end */
    WK_MOVED,      /* it goes on, in a copy of its stack */
};

struct wk_departure {
    enum wk_departure_kind kind;
    uint64_t changed; /* the values that its caller gets back different */
    uint64_t pc;      /* where control arrives */
};

struct wk_truth_observer {
    void *context;
    bool wants_changes;
    bool wants_departures;
    /* The stack is about to change. `landing` is NULL for a call or a return. */
    void (*changing)(void *context, const struct wk_landing *landing, uint64_t pc);
    void (*departed)(void *context, const struct wk_stack *stack, const struct wk_call *call,
                     const struct wk_departure *departure);
};

struct wk_truth_setup {
    struct wk_machine *machine;
    struct wk_registers *registers;
    const struct wk_annotations *annotations; /* may be NULL */
    const uint64_t *step;                     /* the number of the instruction that ran last */
    uint32_t max_depth;
    const struct wk_truth_observer *observer;

    void *context;
    /* A transfer is unclear, and there are no decisions yet. It is to call wk_truth_adopt or to
     * set `failed`. */
    void (*look_ahead)(void *context);
    /* Optional. The newest call returns with these values changed. The result is those that its
     * caller need not answer for in turn. */
    uint64_t (*returns_changed)(void *context, const struct wk_call *call, uint64_t changed);
};

struct wk_learner;

struct wk_truth {
    struct wk_stack *stack;
    struct wk_site *site;    /* about to run */
    struct wk_site *delayed; /* a branch whose delay slot is about to run */
    bool failed;
    struct wk_registers *registers;
    struct wk_machine *machine;
    const struct wk_target *target;
    int32_t stack_register; /* sp, unless the runtime has its own */
    uint64_t old_sp;        /* before the last instruction that took sp from the frame */
    uint64_t serial;        /* the last one given out */
    uint64_t layout;        /* rises when a call changes its depth or its values */
    struct wk_truth_setup setup;

    struct wk_stack *suspended;       /* the one that ran last; each leads to an older one */
    struct wk_map suspended_by_sp;    /* at each call that one of them is likely to resume from */
    struct wk_map suspended_by_chunk; /* a wk_stack_list for each stretch of memory */
    wk_stack_list near;               /* the result of wk_stacks_near */
    struct wk_map stacks;             /* all of them, by the serial of their base */
    struct wk_map return_addresses;   /* of every call made so far, to its site */
    struct wk_map planted;            /* what was in place when each jump first ran, hashed */
    struct wk_map parked;             /* the threads that wait for their turn, by id */
    uint64_t left_exception_return;   /* of the task that the running handler has switched from */
    struct wk_range mapping;          /* the last one that sp was found in */
    WK_ARRAY(struct wk_call) logical;

    /* At most one of these is set. With neither, the truth goes on for as long as all is clear. */
    const struct wk_decisions *decisions;
    struct wk_learner *learner;
    size_t next_decision;

    struct wk_error failure;
};

void wk_truth_init(struct wk_truth *truth, const struct wk_truth_setup *setup);
/* From now on the decisions settle what is unclear. They outlive the truth. */
void wk_truth_adopt(struct wk_truth *truth, struct wk_sites *sites,
                    const struct wk_decisions *decisions);
/* Abandons every call. */
void wk_truth_finish(struct wk_truth *truth);
void wk_truth_clear(struct wk_truth *truth);

/* `truth->site` has run and control is at `to`. This is not needed after
 * a plain site outside a delay slot, unless wk_site_may_keep_stack(to). May set `failed`. */
void wk_truth_follow(struct wk_truth *truth, struct wk_site *to);

void wk_truth_interrupted(struct wk_truth *truth, struct wk_site *at);
void wk_truth_handler_entered(struct wk_truth *truth, struct wk_site *trampoline);
void wk_truth_handler_left(struct wk_truth *truth, struct wk_site *to);

/* The lowest live stack address: a runtime with its own stack register may keep data below sp. */
uint64_t wk_truth_stack_top(const struct wk_truth *truth);

/* The DWARF number of the callee-saved register with this bit in a mask of a frame's values. */
static inline int32_t wk_register_of_bit(const struct wk_convention *convention, int bit)
{
    return bit < WK_MAX_SAVED ? convention->saved[bit]
                              : convention->others[bit - WK_MAX_SAVED].number;
}

/* The name of that register, or "sp". */
static inline const char *wk_name_of_bit(const struct wk_arch *arch, int bit)
{
    return UINT64_C(1) << bit == WK_BIT_SP
               ? "sp"
               : arch->registers[wk_dense_number(arch, wk_register_of_bit(arch->convention, bit))]
                     .name;
}

/* NULL in the outermost function. */
static inline struct wk_call *wk_newest_call(const struct wk_stack *stack)
{
    return stack->calls.count ? &stack->calls.items[stack->calls.count - 1] : NULL;
}

/* The call that began the activation `depth` calls deep, or the stack's base. */
static inline struct wk_call *wk_activation(const struct wk_stack *stack, size_t depth)
{
    return depth ? &stack->calls.items[depth - 1] : (struct wk_call *)&stack->base;
}

static inline struct wk_call *wk_running(const struct wk_truth *truth)
{
    return wk_activation(truth->stack, truth->stack->calls.count);
}

#endif
