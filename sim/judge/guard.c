#include "judge/guard.h"

#include <inttypes.h>
#include <stdio.h>

static bool in_entry_stub(const struct wk_site *site)
{
    return site->span_flags & WK_SPAN_ENTRY_STUB;
}

bool wk_missed_entry_frame(const struct wk_guard_context *context, const struct wk_walk *walk)
{
    const struct wk_truth *truth = context->truth;
    const struct wk_call *calls = truth->stack->calls.items;
    /* With pc in the stub there is nothing to step over. */
    if (in_entry_stub(truth->site))
        return false;
    size_t depth = truth->stack->calls.count;
    uint64_t reported = !(truth->site->span_flags & WK_SPAN_HIDDEN);
    for (; depth && !in_entry_stub(calls[depth - 1].site); depth--)
        reported += !(calls[depth - 1].site->span_flags & WK_SPAN_HIDDEN);
    const struct wk_view *view = context->annotations ? &context->annotations->view : NULL;
    if (!depth || (view && view->cap && reported >= (uint64_t)view->skip + view->cap))
        return false;
    /* The innermost entry frame lies between sp at the stub's call and sp at the call to the stub.
     */
    const uint64_t low = calls[depth - 1].stack_top;
    const uint64_t high = depth > 1 ? calls[depth - 2].stack_top : UINT64_MAX;
    for (uint32_t i = 0; i < WK_MIN(walk->entry_count, (uint32_t)WK_MAX_ENTRY_FRAMES); i++)
        if (walk->entries[i] >= low && walk->entries[i] <= high)
            return false;
    return true;
}

static bool returns_into_entry_stub(const struct wk_truth *truth, uint64_t value)
{
    for (size_t depth = truth->stack->calls.count; depth-- > 0;) {
        const struct wk_call *call = &truth->stack->calls.items[depth];
        if (call->frame.pc == (value & truth->target->code_mask))
            return in_entry_stub(call->site);
    }
    return false;
}

static const char *cause_in_slot(struct wk_origin origin)
{
    if (!origin.live || origin.kind == WK_ORIGIN_UNWRITTEN)
        return "stale slot";
    switch (origin.kind) {
    case WK_ORIGIN_PLANTED:
        return origin.label;
    case WK_ORIGIN_RETURN_ADDRESS:
        return "another return address";
    case WK_ORIGIN_SAVED_REGISTER:
        return "saved register";
    default:
        return "data";
    }
}

static const char *cause_in_register(struct wk_origin origin, bool is_link)
{
    if (origin.kind == WK_ORIGIN_PLANTED)
        return origin.label;
    if (origin.kind != WK_ORIGIN_RETURN_ADDRESS)
        return is_link ? "scratch LR" : "data";
    if (origin.live)
        return "another return address";
    return is_link ? "stale LR" : "stale return address";
}

static struct wk_origin inspect_slot(const struct wk_guard_context *context, uint64_t address,
                                     struct wk_guard_event *event)
{
    const struct wk_truth *truth = context->truth;
    const int32_t base = truth->stack_register;
    snprintf(event->location, sizeof event->location, "[%s%+" PRId64 "]",
             base == truth->target->sp ? "sp" : wk_arch_register(truth->site->arch, base)->name,
             (int64_t)(address - wk_registers_get(truth->registers, base)));
    wk_machine_read_word(truth->machine, address, &event->value);
    const struct wk_origin origin = wk_origin_of_slot(context->provenance, address);
    event->cause = cause_in_slot(origin);
    return origin;
}

static struct wk_origin inspect_register(const struct wk_guard_context *context, int32_t number,
                                         struct wk_guard_event *event)
{
    const struct wk_truth *truth = context->truth;
    const struct wk_register *known = wk_arch_register(truth->site->arch, number);
    snprintf(event->location, sizeof event->location, "%s", known ? known->name : "no register");
    event->value = wk_registers_get(truth->registers, number);
    const struct wk_origin origin = wk_origin_of_register(context->provenance, number);
    event->cause = cause_in_register(origin, number == truth->target->link);
    return origin;
}

bool wk_is_false_positive(const struct wk_guard_context *context, const struct wk_walk *walk,
                          struct wk_guard_event *event)
{
    const struct wk_origin origin =
        walk->guard == WK_GUARD_FIRED_ON_SLOT
            ? inspect_slot(context, walk->guard_location, event)
            : inspect_register(context, (int32_t)walk->guard_location, event);
    if (origin.kind != WK_ORIGIN_RETURN_ADDRESS || !origin.live ||
        !returns_into_entry_stub(context->truth, event->value))
        return true;
    event->cause = NULL;
    return false;
}
