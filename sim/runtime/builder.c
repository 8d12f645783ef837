/* Failures, labels, functions and marks. */
#include "runtime/assembly.h"

#include <stdarg.h>
#include <stdio.h>

/* Labels 0 and up: the stop, then an entry and an inside for each stub and each function. */
#define STOP_LABEL 0

void wk_not_applicable(struct wk_builder *b, const char *reason, ...)
{
    struct wk_assembly *a = b->assembly;
    if (a->status != WK_BUILD_DONE)
        return;
    a->status = WK_BUILD_NOT_APPLICABLE;
    va_list arguments;
    va_start(arguments, reason);
    vsnprintf(a->error->message, sizeof a->error->message, reason, arguments);
    va_end(arguments);
}

void wk_build_fail(struct wk_builder *b, struct wk_position position, const char *format, ...)
{
    struct wk_assembly *a = b->assembly;
    if (a->status != WK_BUILD_DONE)
        return;
    a->status = WK_BUILD_FAILED;
    struct wk_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    wk_scenario_fail(b->scenario, position, a->error, "on %s, %s", b->arch->target.name,
                     cause.message);
}

wk_label wk_new_label(struct wk_builder *b)
{
    WK_APPEND(&b->assembly->labels, 0);
    return (wk_label)(b->assembly->labels.count - 1);
}

wk_label wk_stop_label(const struct wk_builder *b)
{
    (void)b;
    return STOP_LABEL;
}

wk_label wk_function_label(const struct wk_builder *b, int32_t function)
{
    const int32_t stubs = (int32_t)wk_stub_count(b->scenario->vocabulary);
    return (wk_label)(STOP_LABEL + 1 + 2 * (stubs + function));
}

void wk_reserve_labels(struct wk_builder *b)
{
    const wk_label end = wk_function_label(b, (int32_t)b->scenario->functions.count);
    while (b->assembly->labels.count < end)
        wk_new_label(b);
}

uint64_t wk_here(const struct wk_builder *b)
{
    return wk_code_here(&b->assembly->code);
}

void wk_place_at(struct wk_builder *b, wk_label label, uint64_t address)
{
    if (b->assembly->labels.items[label])
        wk_build_fail(b, (struct wk_position){0}, "the runtime placed a label twice");
    b->assembly->labels.items[label] = address;
}

void wk_place(struct wk_builder *b, wk_label label)
{
    wk_place_at(b, label, wk_here(b));
}

uint64_t wk_address_of(const struct wk_builder *b, wk_label label)
{
    const struct wk_assembly *a = b->assembly;
    const wk_addresses *known = a->first_pass ? a->first_pass : &a->labels;
    if (label < known->count && known->items[label])
        return known->items[label];
    if (a->first_pass)
        wk_build_fail((struct wk_builder *)b, (struct wk_position){0},
                      "the scenario refers to code that the runtime did not emit");
    return wk_here(b);
}

uint64_t wk_address_inside(const struct wk_builder *b, int32_t function)
{
    return wk_address_of(b, wk_function_label(b, function) + 1);
}

void wk_begin_symbol(struct wk_builder *b, const char *name, uint32_t flags)
{
    struct wk_assembly *a = b->assembly;
    if (a->is_open)
        wk_build_fail(b, (struct wk_position){0}, "the runtime began `%s` in a function", name);
    WK_APPEND(&a->procedures, (struct wk_procedure){a->symbols.count, flags, b->arch->target.link,
                                                    a->steps.count, 0});
    WK_APPEND(&a->symbols, (struct wk_elf_symbol){wk_strdup(name), WK_PART_TEXT, wk_here(b), 0});
    a->is_open = true;
    a->has_inside = false;
    a->first_return_address = 0;
    a->phase = WK_PHASE_BODY;
    a->fault = WK_TABLE_RIGHT;
}

void wk_begin_function(struct wk_builder *b, int32_t function, uint32_t flags)
{
    wk_begin_symbol(b, wk_scenario_function_name(b->scenario, function), flags);
    wk_place(b, wk_function_label(b, function));
    b->assembly->has_inside = true;
    b->assembly->inside = wk_function_label(b, function) + 1;
}

void wk_place_return_from_fragment(struct wk_builder *b, wk_label label)
{
    struct wk_assembly *a = b->assembly;
    if (a->status == WK_BUILD_DONE)
        a->steps.items[a->steps.count - 1].steps_aside = true;
    wk_place(b, label);
}

/* To plant an address just past a jump to a fragment would be to call that fragment, by link and
 * branch. */
static uint64_t middle_of(const struct wk_assembly *a, const struct wk_procedure *procedure)
{
    size_t middle = (procedure->first + procedure->end) / 2;
    for (size_t i = middle; i > procedure->first && i + 2 > middle; i--)
        if (a->steps.items[i - 1].steps_aside)
            middle = i - 1;
    return a->code.instructions.items[middle];
}

void wk_end_function(struct wk_builder *b)
{
    struct wk_assembly *a = b->assembly;
    struct wk_procedure *procedure = &a->procedures.items[a->procedures.count - 1];
    if (a->steps.count == procedure->first)
        wk_emit_plain(b, WK_OP_TRAP);
    a->is_open = false;
    if (a->status != WK_BUILD_DONE)
        return;
    procedure->end = a->steps.count;
    struct wk_elf_symbol *symbol = &a->symbols.items[procedure->symbol];
    symbol->size = wk_here(b) - symbol->address;
    if (!a->has_inside)
        return;
    const uint64_t after_call = a->first_return_address;
    wk_place_at(b, a->inside,
                after_call && after_call < wk_here(b) ? after_call : middle_of(a, procedure));
}

void wk_set_entry_link(struct wk_builder *b, int32_t reg)
{
    b->assembly->procedures.items[b->assembly->procedures.count - 1].link = reg;
}

void wk_set_phase(struct wk_builder *b, enum wk_phase phase)
{
    b->assembly->phase = phase;
}

void wk_set_table_fault(struct wk_builder *b, enum wk_table_fault fault)
{
    b->assembly->fault = fault;
}

void wk_begin_start(struct wk_builder *b, uint32_t flags)
{
    const struct wk_target *target = &b->arch->target;
    b->assembly->entry = wk_here(b);
    wk_begin_symbol(b, WK_START_SYMBOL, flags | WK_CODE_OUTERMOST);
    /* Small enough for one instruction everywhere, and too small to be an address. */
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (target->saved[i] != target->fp)
            wk_emit_constant(b, target->saved[i], 0x60 * (i + 1));
    wk_emit_change_doubles(b, b->doubles);
}

void wk_end_start(struct wk_builder *b)
{
    wk_place(b, STOP_LABEL);
    b->notes->stop = wk_here(b);
    wk_emit_plain(b, WK_OP_TRAP);
    wk_end_function(b);
}

void wk_mark(struct wk_builder *b, enum wk_mark_kind kind, uint64_t pc, uint64_t value,
             const char *label)
{
    const struct wk_assembly *a = b->assembly;
    if (a->status != WK_BUILD_DONE)
        return;
    const uint64_t address = kind <= WK_MARK_START_STACK
                                 ? a->last_branch
                                 : a->code.instructions.items[a->code.instructions.count - 1];
    const struct wk_mark mark = {address, kind, pc, value, wk_strdup(label)};
    WK_APPEND(&b->notes->annotations.marks, mark);
    /* A branch's mark may come after one on its delay slot. */
    struct wk_mark *at = &b->notes->annotations.marks.items[b->notes->annotations.marks.count - 1];
    for (; at > b->notes->annotations.marks.items && at[-1].address > address; at--)
        at[0] = at[-1];
    *at = mark;
}

void wk_assume(struct wk_builder *b, enum wk_effect_kind kind, int32_t reg, int32_t base,
               int64_t offset)
{
    if (b->assembly->status == WK_BUILD_DONE)
        wk_code_effect(&b->assembly->code, kind, reg, base, offset);
}

/* NULL once the build has failed. */
static struct wk_step *last_step(struct wk_builder *b)
{
    struct wk_assembly *a = b->assembly;
    return a->status == WK_BUILD_DONE ? &a->steps.items[a->steps.count - 1] : NULL;
}

void wk_assume_path(struct wk_builder *b, wk_label label)
{
    const uint64_t address = wk_address_of(b, label);
    struct wk_step *step = last_step(b);
    if (step)
        step->target = address;
}

void wk_assume_entry(struct wk_builder *b, int32_t link)
{
    struct wk_step *step = last_step(b);
    if (!step)
        return;
    step->restarts = true;
    step->link = link;
}

void wk_set_event(struct wk_builder *b, enum wk_event_kind kind, uint64_t value)
{
    struct wk_step *step = last_step(b);
    if (!step)
        return;
    step->event = kind;
    step->event_value = value;
}
