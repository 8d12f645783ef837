#include "support/oracle/model.h"

#define EXC_RETURN_BASE 0xffffffe0U

void model_start(struct stack_model *model, const struct wk_arch *arch, const wk_events *events,
                 size_t functions)
{
    *model = (struct stack_model){.target = &arch->target,
                                  .events = events,
                                  .stacks = wk_zalloc(functions + 1, sizeof *model->stacks),
                                  .stack_count = functions + 1};
    model->running = &model->stacks[functions];
}

void model_clear(struct stack_model *model)
{
    for (size_t i = 0; i < model->stack_count; i++) {
        free(model->stacks[i].callers.items);
        free(model->stacks[i].catchers.items);
    }
    free(model->stacks);
}

/* `sp` is the callee's, at its first instruction. */
static void call(struct stack_model *model, uint64_t return_address, uint64_t sp)
{
    const uint64_t pushed = model->target->link == WK_REG_NONE ? model->target->word_size : 0;
    WK_APPEND(&model->running->callers, (struct known_frame){return_address, sp + pushed, false});
}

static bool return_to(struct stack_model *model, uint64_t pc)
{
    struct known_stack *stack = model->running;
    if (!stack->callers.count || stack->callers.items[--stack->callers.count].pc != pc)
        return false;
    if (model->shift)
        WK_EACH (frame, &stack->callers)
            frame->sp += model->shift;
    model->shift = 0;
    model->in_trampoline = stack->callers.count && model_frame(model, 1)->interrupted;
    return true;
}

static void announce(struct stack_model *model, struct known_stack *next)
{
    model->next = next;
    model->kept = model->running->callers.count;
}

/* The scheduler's frames end here. A stack with no callers has not run yet. */
static bool switch_to(struct stack_model *model, uint64_t pc)
{
    if (!model->next)
        return return_to(model, pc);
    model->running->callers.count = model->kept;
    model->running = model->next;
    model->next = NULL;
    return !model->running->callers.count || return_to(model, pc);
}

static void enter_handler(struct stack_model *model, struct wk_machine *machine, uint64_t sp)
{
    uint64_t trampoline = 0;
    if (model->target->link == WK_REG_NONE)
        wk_machine_read_word(machine, sp, &trampoline);
    else
        trampoline = wk_machine_get(machine, model->target->link);
    WK_APPEND(&model->running->callers, (struct known_frame){model->top.pc, model->top.sp, true});
    call(model, trampoline & model->target->code_mask, sp);
}

/* A task that has never run has no frame to be beneath the handler, so it waits for the return. */
static void switch_task(struct stack_model *model, struct wk_machine *machine)
{
    struct known_stack *task = model->chosen;
    if (task == model->running)
        return;
    if (!task->callers.count) {
        task->resumer = model->running;
        model->next = task;
        return;
    }
    struct known_frame handler = model->running->callers.items[--model->running->callers.count];
    handler.pc = wk_machine_get(machine, model->target->link) & model->target->code_mask;
    WK_APPEND(&task->callers, handler);
    model->running = task;
}

static bool is_in_handler(const struct stack_model *model)
{
    return model_depth(model) > 2 && model_frame(model, 1)->pc >> 5 == EXC_RETURN_BASE >> 5 &&
           model_frame(model, 2)->interrupted;
}

static bool leave_handler(struct stack_model *model, uint64_t pc)
{
    model->running->callers.count--;
    if (!model->next)
        return return_to(model, pc);
    model->running = model->next;
    model->next = NULL;
    return true;
}

static bool apply(struct stack_model *model, struct wk_machine *machine, struct known_frame now)
{
    struct known_stack *stack = model->running;
    const uint64_t value = model->event->value;
    switch (model->event->kind) {
    case WK_EVENT_CALL:
        call(model, value, now.sp);
        break;
    case WK_EVENT_RETURN:
        return is_in_handler(model) ? leave_handler(model, now.pc) : return_to(model, now.pc);
    case WK_EVENT_EXCEPTION:
        model->top.pc = value;
        enter_handler(model, machine, now.sp);
        break;
    case WK_EVENT_TASK:
        switch_task(model, machine);
        break;
    case WK_EVENT_DROP_CALL:
        stack->callers.count--;
        break;
    case WK_EVENT_CATCH:
        WK_APPEND(&stack->catchers, stack->callers.count);
        break;
    case WK_EVENT_UNCATCH:
        stack->catchers.count -= value;
        break;
    case WK_EVENT_THROW:
        if (!stack->catchers.count)
            return false;
        stack->callers.count = stack->catchers.items[stack->catchers.count - 1];
        break;
    case WK_EVENT_FAULT:
        if (now.sp != model->top.sp)
            enter_handler(model, machine, now.sp);
        break;
    case WK_EVENT_MOVE:
        model->shift = now.sp - model->top.sp;
        break;
    case WK_EVENT_CHOOSE:
        model->chosen = &model->stacks[value];
        break;
    case WK_EVENT_RESUME:
        model->chosen->resumer = stack;
        announce(model, model->chosen);
        break;
    case WK_EVENT_YIELD:
        announce(model, stack->resumer);
        break;
    case WK_EVENT_SWITCH:
        return switch_to(model, now.pc);
    case WK_EVENT_EXIT:
    case WK_EVENT_NONE:
        break;
    }
    return true;
}

static int compare_event(const void *pc, const void *event)
{
    return WK_ORDER(*(const uint64_t *)pc, ((const struct wk_event *)event)->address);
}

bool model_step(struct stack_model *model, struct wk_machine *machine, uint64_t pc)
{
    const struct known_frame now = {pc, wk_machine_get(machine, model->target->sp), false};
    if (model->in_trampoline && model_frame(model, 1)->pc == pc && !return_to(model, pc))
        return false;
    if (model->event && !apply(model, machine, now))
        return false;
    model->top = now;
    model->event = bsearch(&pc, model->events->items, model->events->count, sizeof *model->event,
                           compare_event);
    const enum wk_event_kind kind = model->event ? model->event->kind : WK_EVENT_NONE;
    const bool returns_to_start =
        kind == WK_EVENT_RETURN && !model->running->resumer && model_depth(model) == 2;
    model->is_ending = kind == WK_EVENT_EXIT || returns_to_start;
    return true;
}
