#include "judge/hindsight.h"

#include "judge/search.h"

#include <string.h>

struct wk_recent_fault {
    struct wk_ledger *ledger;
    struct wk_fault fault;
    struct wk_recorded_walk walk;
    uint64_t place_in_log;
};

/* Faults that one call's end may excuse, by what they have in
 * common. A long run repeats the same few, so the map stays small. */
struct held_fault {
    struct wk_ledger *ledger;
    struct wk_fault fault;
};

struct held {
    struct wk_map index; /* to a place in `faults`, plus one */
    WK_ARRAY(struct held_fault) faults;
};

static void confirm(const struct wk_hindsight *hindsight, struct wk_ledger *ledger,
                    const struct wk_fault *fault)
{
    if (hindsight->settled)
        hindsight->settled(hindsight->context, ledger, fault);
    wk_ledger_add_fault(ledger, fault);
}

static void excuse(const struct wk_hindsight *hindsight, const struct wk_ledger *ledger,
                   struct wk_fault *fault)
{
    fault->diagnosis.verdict = WK_EXACT;
    if (hindsight->settled)
        hindsight->settled(hindsight->context, ledger, fault);
    free(fault->evidence);
}

static uint64_t likeness(const struct wk_ledger *ledger, const struct wk_fault *fault)
{
    uint64_t hash = wk_hash(0, (uintptr_t)ledger);
    hash = wk_hash(wk_hash(hash, fault->at->index), fault->diagnosis.verdict);
    for (uint32_t i = 0; i < fault->diagnosis.blame_count; i++) {
        const struct wk_blame *blame = &fault->diagnosis.blames[i];
        hash =
            wk_hash(wk_hash(hash, (uint64_t)blame->site->index << 32 | blame->wrong), blame->depth);
    }
    return hash;
}

static void hold_or_confirm(struct wk_hindsight *hindsight, const struct wk_stack *stack,
                            struct wk_ledger *ledger, const struct wk_fault *fault)
{
    const size_t depth = fault->diagnosis.blames[0].depth;
    if (!depth) {
        confirm(hindsight, ledger, fault);
        return;
    }
    const uint64_t serial = stack->calls.items[depth - 1].serial;
    struct held *held = wk_map_get(&hindsight->held, serial);
    if (!held) {
        held = WK_NEW(struct held);
        wk_map_put(&hindsight->held, serial, held);
        hindsight->observer.wants_departures = true;
    }
    const uint64_t key = likeness(ledger, fault);
    const uintptr_t place = hindsight->settled ? 0 : (uintptr_t)wk_map_get(&held->index, key);
    if (place) {
        held->faults.items[place - 1].fault.count += fault->count;
        free(fault->evidence);
        return;
    }
    WK_APPEND(&held->faults, (struct held_fault){ledger, *fault});
    wk_map_put(&held->index, key, (void *)(uintptr_t)held->faults.count);
}

static void on_departure(void *context, const struct wk_stack *stack, const struct wk_call *call,
                         enum wk_departure how, uint32_t changed)
{
    struct wk_hindsight *hindsight = context;
    const struct wk_truth *truth = hindsight->truth;
    struct held *held = wk_map_take(&hindsight->held, call->serial);
    if (!held)
        return;
    hindsight->observer.wants_departures = hindsight->held.count;
    for (uint32_t i = 0; how != WK_ABANDONED && i < truth->target->saved_count; i++)
        if (wk_registers_get(truth->registers, truth->target->saved[i]) != call->frame.saved[i])
            changed |= 1U << i;
    WK_EACH (entry, &held->faults) {
        struct wk_diagnosis *diagnosis = &entry->fault.diagnosis;
        diagnosis->blames[0].wrong &= ~changed;
        if (diagnosis->blames[0].wrong) {
            confirm(hindsight, entry->ledger, &entry->fault);
        } else if (diagnosis->blame_count == 1 || how == WK_JUMPED_OUT) {
            /* Registers on their way to another stack spoil every frame found through them. */
            excuse(hindsight, entry->ledger, &entry->fault);
        } else {
            memmove(diagnosis->blames, diagnosis->blames + 1,
                    --diagnosis->blame_count * sizeof diagnosis->blames[0]);
            hold_or_confirm(hindsight, stack, entry->ledger, &entry->fault);
        }
    }
    wk_map_clear(&held->index, NULL);
    free(held->faults.items);
    free(held);
}

/* Whether the walk, from frame 1 on, is the `depth` calls of `stack`, but for `pc` in place of the
 * return address of the call at `replaced`. */
static bool walked(struct wk_pcs walk, const struct wk_stack *stack, size_t depth, size_t replaced,
                   uint64_t pc, bool may_go_on)
{
    bool open;
    const size_t judged = wk_judged_frames(stack, depth, &open);
    if (walk.count < judged || (walk.count > judged && !open && !may_go_on))
        return false;
    for (size_t i = 1; i < WK_MIN(judged, (size_t)WK_KEPT_PCS); i++)
        if (walk.items[i] != (depth - i == replaced ? pc : stack->calls.items[depth - i].frame.pc))
            return false;
    return true;
}

/* Reads no more of the walk than its WK_KEPT_PCS. */
static bool foresaw_landing(const struct wk_truth *truth, struct wk_pcs walk,
                            const struct wk_landing *landing, uint64_t pc)
{
    const struct wk_stack *left = truth->stack;
    const size_t depth = landing->depth;
    /* Nothing is known past a new stack's first frame, or judged past the anchor's caller. */
    const bool may_go_on = !depth || left->bookmark != WK_NO_BOOKMARK;
    if (walked(walk, landing->stack, depth + 1, depth, pc, may_go_on))
        return true;
    /* An exception's unwinder may first write the handler over the return address that it replaces.
     */
    return landing->stack == left && walked(walk, left, left->calls.count, depth, pc, false);
}

static void release_oldest(struct wk_hindsight *hindsight, const struct wk_landing *landing,
                           uint64_t pc)
{
    struct wk_recent_fault *recent = &hindsight->recent[hindsight->oldest];
    hindsight->oldest = (hindsight->oldest + 1) % WK_RECENT_FAULTS;
    hindsight->recent_count--;
    const struct wk_recorded_walk *walk = &recent->walk;
    if (landing && hindsight->log.count - recent->place_in_log <= WK_RECENT_FAULTS &&
        walk->starts_right &&
        foresaw_landing(hindsight->truth, (struct wk_pcs){walk->pcs, walk->count}, landing, pc)) {
        excuse(hindsight, recent->ledger, &recent->fault);
        return;
    }
    hold_or_confirm(hindsight, hindsight->truth->stack, recent->ledger, &recent->fault);
    if (!recent->fault.diagnosis.blames[0].depth)
        wk_ledger_expect_repeats(recent->ledger, &recent->fault, walk, hindsight->log.epoch);
}

static void excuse_repeats(const struct wk_hindsight *hindsight, const struct wk_landing *landing,
                           uint64_t pc)
{
    for (size_t i = 0; i < WK_MIN(hindsight->log.count, WK_RECENT_FAULTS); i++) {
        const struct wk_repeat *repeat = hindsight->log.latest[i];
        if (repeat && repeat->starts_right &&
            foresaw_landing(hindsight->truth, (struct wk_pcs){repeat->pcs, repeat->count}, landing,
                            pc))
            wk_count_repeat(repeat, -1);
    }
}

static void on_change(void *context, const struct wk_landing *landing, uint64_t pc)
{
    struct wk_hindsight *hindsight = context;
    if (!hindsight->view_is_plain)
        landing = NULL;
    if (landing)
        excuse_repeats(hindsight, landing, pc);
    hindsight->log.epoch++;
    while (hindsight->recent_count)
        release_oldest(hindsight, landing, pc);
    hindsight->oldest = hindsight->log.count = 0;
    hindsight->observer.wants_changes = false;
}

void wk_hindsight_init(struct wk_hindsight *hindsight, const struct wk_mirror *mirror,
                       bool view_is_plain)
{
    *hindsight = (struct wk_hindsight){
        .observer = {.context = hindsight, .changing = on_change, .departed = on_departure},
        .mirror = mirror,
        .truth = mirror->truth,
        .view_is_plain = view_is_plain};
}

void wk_hindsight_clear(struct wk_hindsight *hindsight)
{
    free(hindsight->recent);
    wk_map_clear(&hindsight->held, NULL);
}

void wk_hindsight_hold(struct wk_hindsight *hindsight, struct wk_ledger *ledger,
                       const struct wk_fault *fault, const struct wk_walk *walk)
{
    if (fault->diagnosis.verdict >= WK_WILD_READ) {
        confirm(hindsight, ledger, fault);
        return;
    }
    if (!hindsight->recent)
        hindsight->recent = wk_resize(NULL, WK_RECENT_FAULTS, sizeof *hindsight->recent);
    if (hindsight->recent_count == WK_RECENT_FAULTS)
        release_oldest(hindsight, NULL, 0);
    struct wk_recent_fault *recent =
        &hindsight->recent[(hindsight->oldest + hindsight->recent_count++) % WK_RECENT_FAULTS];
    recent->ledger = ledger;
    recent->fault = *fault;
    recent->place_in_log = hindsight->log.count;
    wk_log_fault(&hindsight->log, NULL);
    recent->walk.path_hash = wk_call_path_hash(&hindsight->mirror->summary, fault->at);
    recent->walk.true_depth = hindsight->truth->stack->calls.count;
    recent->walk.count = walk->pc_count;
    recent->walk.starts_right = walk->pc_count && walk->pcs[0] == fault->at->address;
    recent->walk.only_pcs = walk->pc_count <= WK_KEPT_PCS;
    memcpy(recent->walk.pcs, walk->pcs, WK_MIN(walk->pc_count, WK_KEPT_PCS) * sizeof *walk->pcs);
    for (uint32_t i = 0; i < walk->count && recent->walk.only_pcs; i++)
        recent->walk.only_pcs = !wk_claims(&walk->frames[i]);
    hindsight->observer.wants_changes = true;
}
