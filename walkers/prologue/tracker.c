#include "tracker.h"

static const struct wk_symbolic unknown = {WK_VALUE_UNKNOWN, 0};
static const struct wk_symbolic return_address = {WK_VALUE_RETURN_ADDRESS, 0};

static bool same(struct wk_symbolic one, struct wk_symbolic other)
{
    return one.kind == other.kind && one.amount == other.amount;
}

static struct wk_symbolic make(enum wk_symbolic_kind kind, int64_t amount)
{
    return amount == (int32_t)amount ? (struct wk_symbolic){kind, (int32_t)amount} : unknown;
}

static bool is_address(struct wk_symbolic value)
{
    return value.kind == WK_VALUE_STACK || value.kind == WK_VALUE_MOVED_STACK;
}

static struct wk_symbolic plus(struct wk_symbolic value, int64_t amount)
{
    if (amount == 0)
        return value;
    const bool is_number = value.kind == WK_VALUE_CONSTANT || is_address(value);
    return is_number && amount == (int32_t)amount ? make(value.kind, value.amount + amount)
                                                  : unknown;
}

/* A back chain goes on from the caller's sp. */
static struct wk_symbolic caller_record(const struct wk_prologue_abi *convention)
{
    return make(convention->layout->back_chain ? WK_VALUE_STACK : WK_VALUE_CALLER_RECORD, 0);
}

static int32_t slot_of(int32_t number)
{
    return number < WK_SYMBOLIC_REGISTERS ? number : WK_SYMBOLIC_REGISTERS - 1;
}

struct wk_symbolic wk_tracker_value(const struct wk_tracker *tracker, int32_t number)
{
    return number < 0 ? make(WK_VALUE_CONSTANT, 0) : tracker->registers[slot_of(number)];
}

struct wk_tracker wk_tracker_at_entry(const struct wk_prologue_abi *convention)
{
    const struct wk_target *target = convention->target;
    struct wk_tracker tracker = {0};
    tracker.registers[target->sp] = make(WK_VALUE_STACK, 0);
    if (!convention->layout->back_chain)
        tracker.registers[convention->fp] = caller_record(convention);
    if (target->link == WK_REG_NONE)
        tracker.return_slot = make(WK_VALUE_STACK, 0);
    else
        tracker.registers[slot_of(target->link)] = return_address;
    return tracker;
}

/* An interrupt may overwrite what sp has left behind. */
static void release(struct wk_symbolic *slot, struct wk_symbolic old_sp, struct wk_symbolic sp)
{
    if (is_address(sp) && slot->kind == sp.kind && slot->amount < sp.amount &&
        (old_sp.kind != sp.kind || old_sp.amount < sp.amount))
        *slot = unknown;
}

/* A name for an sp that cannot be worked out, unless the name is still in use for an earlier one.
 */
static struct wk_symbolic moved_sp(const struct wk_tracker *tracker)
{
    const enum wk_symbolic_kind moved = WK_VALUE_MOVED_STACK;
    bool in_use = tracker->return_slot.kind == moved || tracker->record_slot.kind == moved ||
                  tracker->way_back_slot.kind == moved;
    for (int32_t i = 0; i < WK_SYMBOLIC_REGISTERS; i++)
        in_use |= tracker->registers[i].kind == moved;
    return in_use ? unknown : make(moved, 0);
}

static void assign(struct wk_tracker *tracker, const struct wk_prologue_abi *convention,
                   int32_t number, struct wk_symbolic value)
{
    if (number == convention->target->sp) {
        value = value.kind == WK_VALUE_UNKNOWN ? moved_sp(tracker) : value;
        release(&tracker->return_slot, tracker->registers[number], value);
        release(&tracker->record_slot, tracker->registers[number], value);
    }
    if (number >= 0)
        tracker->registers[slot_of(number)] = value;
}

static struct wk_symbolic sum(const struct wk_tracker *tracker, const struct wk_action *action)
{
    const struct wk_symbolic base = wk_tracker_value(tracker, action->base);
    const struct wk_symbolic index = wk_tracker_value(tracker, action->index);
    if (index.kind == WK_VALUE_CONSTANT)
        return plus(base, index.amount * action->scale + action->offset);
    if (base.kind == WK_VALUE_CONSTANT && action->scale == 1)
        return plus(index, base.amount + action->offset);
    return unknown;
}

static void store(struct wk_symbolic *slot, struct wk_symbolic wanted, struct wk_symbolic address,
                  struct wk_symbolic value)
{
    if (!is_address(address))
        return;
    if (same(value, wanted) && slot->kind == WK_VALUE_UNKNOWN)
        *slot = address;
    else if (!same(value, wanted) && same(*slot, address))
        *slot = unknown;
}

static void store_anywhere(struct wk_tracker *tracker, const struct wk_prologue_abi *convention,
                           struct wk_symbolic address, struct wk_symbolic value)
{
    store(&tracker->return_slot, return_address, address, value);
    store(&tracker->record_slot, caller_record(convention), address, value);
    if (same(address, tracker->way_back_slot))
        tracker->way_back_slot = unknown;
    if (address.kind == WK_VALUE_MOVED_STACK && value.kind == WK_VALUE_STACK &&
        tracker->way_back_slot.kind == WK_VALUE_UNKNOWN) {
        tracker->way_back = value;
        tracker->way_back_slot = address;
    }
}

/* Popping a frame pointer that is still in use shows where sp is, even after a callee removed its
 * own arguments or sp moved by an amount that was not followed. */
static void resynchronise(struct wk_tracker *tracker, const struct wk_prologue_abi *convention,
                          const struct wk_action *load)
{
    const int32_t sp = convention->target->sp;
    if (load->reg == convention->fp && load->base == sp && !convention->layout->back_chain &&
        is_address(tracker->record_slot) &&
        same(plus(tracker->registers[convention->fp], convention->layout->next_offset),
             tracker->record_slot))
        tracker->registers[sp] = plus(tracker->record_slot, -load->offset);
}

static struct wk_symbolic load(const struct wk_tracker *tracker,
                               const struct wk_prologue_abi *convention, struct wk_symbolic address)
{
    if (!is_address(address))
        return unknown;
    if (same(address, tracker->return_slot))
        return return_address;
    /* Code that moves sp at run time takes the back chain along. */
    if (convention->layout->back_chain && address.kind == WK_VALUE_MOVED_STACK &&
        same(address, tracker->registers[convention->target->sp]))
        return caller_record(convention);
    if (same(address, tracker->way_back_slot))
        return tracker->way_back;
    return same(address, tracker->record_slot) ? caller_record(convention) : unknown;
}

static void act(struct wk_tracker *tracker, const struct wk_prologue_abi *convention,
                const struct wk_action *action)
{
    struct wk_symbolic value = unknown;
    switch (action->kind) {
    case WK_ACTION_SET:
        value = sum(tracker, action);
        break;
    case WK_ACTION_INSERT:
        value = wk_tracker_value(tracker, action->base);
        value = value.kind == WK_VALUE_CONSTANT
                    ? make(WK_VALUE_CONSTANT, (value.amount & action->scale) | action->offset)
                    : unknown;
        break;
    case WK_ACTION_LOAD:
        resynchronise(tracker, convention, action);
        value = load(tracker, convention, sum(tracker, action));
        break;
    case WK_ACTION_STORE:
        store_anywhere(tracker, convention, sum(tracker, action),
                       wk_tracker_value(tracker, action->reg));
        return;
    case WK_ACTION_CLOBBER:
        break;
    }
    assign(tracker, convention, action->reg, value);
}

void wk_tracker_apply(struct wk_tracker *tracker, const struct wk_prologue_abi *convention,
                      const struct wk_decoded *instruction)
{
    for (uint32_t i = 0; i < instruction->action_count; i++)
        act(tracker, convention, &instruction->actions[i]);
    if (instruction->exit == WK_EXIT_CALL)
        assign(tracker, convention, convention->target->link, unknown);
}

void wk_tracker_after_call(struct wk_tracker *tracker, const struct wk_prologue_abi *convention)
{
    /* gcc keeps constants in registers that it knows the callee to leave alone. */
    for (int32_t i = 0; i < WK_SYMBOLIC_REGISTERS; i++)
        if (i != convention->target->sp && tracker->registers[i].kind != WK_VALUE_CONSTANT &&
            wk_saved_index(convention->target, i) < 0)
            tracker->registers[i] = unknown;
}

static bool meet(struct wk_symbolic *value, struct wk_symbolic other)
{
    if (value->kind == WK_VALUE_UNKNOWN || same(*value, other))
        return false;
    *value = unknown;
    return true;
}

bool wk_tracker_meet(struct wk_tracker *tracker, const struct wk_tracker *other)
{
    bool changed = meet(&tracker->return_slot, other->return_slot);
    changed |= meet(&tracker->record_slot, other->record_slot);
    changed |= meet(&tracker->way_back, other->way_back);
    changed |= meet(&tracker->way_back_slot, other->way_back_slot);
    for (int32_t i = 0; i < WK_SYMBOLIC_REGISTERS; i++)
        changed |= meet(&tracker->registers[i], other->registers[i]);
    return changed;
}

/* A register that holds the value, or for a stack address one from which it can be reached. The
 * frame pointer comes first, as the one least likely to have been lost track of. */
static struct wk_source in_register(const struct wk_tracker *tracker,
                                    const struct wk_prologue_abi *convention,
                                    struct wk_symbolic wanted)
{
    const struct wk_target *target = convention->target;
    const int32_t favourites[] = {convention->layout->back_chain ? target->sp : convention->fp,
                                  target->sp, target->link};
    for (int32_t i = -3; i < WK_SYMBOLIC_REGISTERS - 1 && wanted.kind != WK_VALUE_UNKNOWN; i++) {
        const int32_t number = i < 0 ? favourites[i + 3] : i;
        const struct wk_symbolic value = wk_tracker_value(tracker, number);
        if (value.kind == wanted.kind)
            return (struct wk_source){number, (int32_t)((int64_t)wanted.amount - value.amount),
                                      false};
    }
    return (struct wk_source){.reg = WK_REG_NONE};
}

static struct wk_source find(const struct wk_tracker *tracker,
                             const struct wk_prologue_abi *convention, struct wk_symbolic slot,
                             struct wk_symbolic wanted)
{
    struct wk_source source = in_register(tracker, convention, slot);
    source.in_memory = true;
    return source.reg != WK_REG_NONE ? source : in_register(tracker, convention, wanted);
}

struct wk_recipe wk_tracker_recipe(const struct wk_tracker *tracker,
                                   const struct wk_prologue_abi *convention)
{
    return (struct wk_recipe){
        find(tracker, convention, tracker->return_slot, return_address),
        find(tracker, convention, tracker->record_slot, caller_record(convention)),
    };
}
