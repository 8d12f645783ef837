/* The stack of a scenario, followed by what its runtime says that each instruction does. The
 * machine supplies only pc, sp, and the return address of a signal handler. Nothing here is shared
 * with the inferred truth. */
#ifndef WK_TESTS_ORACLE_MODEL_H
#define WK_TESTS_ORACLE_MODEL_H

#include "machine/machine.h"
#include "runtime/events.h"

struct known_frame {
    uint64_t pc;
    uint64_t sp;
    bool interrupted;
};

struct known_stack {
    WK_ARRAY(struct known_frame) callers; /* outermost first */
    WK_ARRAY(size_t) catchers;            /* how many callers each had */
    struct known_stack *resumer;
};

struct stack_model {
    const struct wk_target *target;
    const wk_events *events;
    struct known_stack *stacks; /* a fiber's for each function, then the first stack */
    size_t stack_count;
    struct known_stack *running;
    struct known_stack *chosen;
    struct known_stack *next; /* of a switch that has been announced */
    size_t kept;              /* callers that the running stack then keeps */
    uint64_t shift;           /* of a move that has not taken effect */
    struct known_frame top;
    const struct wk_event *event; /* of the instruction at top.pc, or NULL */
    bool in_trampoline;
    bool is_ending; /* the program is over once that instruction has run */
};

void model_start(struct stack_model *model, const struct wk_arch *arch, const wk_events *events,
                 size_t functions);
/* Call before each instruction. False if the program did not do what its events say. */
bool model_step(struct stack_model *model, struct wk_machine *machine, uint64_t pc);
void model_clear(struct stack_model *model);

/* Frames count from the innermost. */
static inline size_t model_depth(const struct stack_model *model)
{
    return model->running->callers.count + 1;
}

static inline const struct known_frame *model_frame(const struct stack_model *model, size_t index)
{
    return index ? &model->running->callers.items[model->running->callers.count - index]
                 : &model->top;
}

#endif
