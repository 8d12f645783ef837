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
    struct wk_fault blamed;
    if (fault->cause.site) {
        blamed = *fault;
        blamed.diagnosis.blames[0] = fault->cause;
        fault = &blamed;
    }
    if (hindsight->settled)
        hindsight->settled(hindsight->context, ledger, fault);
    wk_ledger_add_fault(ledger, fault);
}

static void excuse(const struct wk_hindsight *hindsight, struct wk_ledger *ledger,
                   struct wk_fault *fault)
{
    fault->diagnosis.verdict = WK_EXACT;
    ledger->excused += fault->count;
    if (hindsight->settled)
        hindsight->settled(hindsight->context, ledger, fault);
    free(fault->evidence);
}

static uint64_t likeness(const struct wk_ledger *ledger, const struct wk_fault *fault)
{
    uint64_t hash = wk_hash(wk_hash(0, (uintptr_t)ledger), (uintptr_t)fault->cause.site);
    hash = wk_hash(wk_hash(hash, fault->at->index), fault->diagnosis.verdict);
    for (uint32_t i = 0; i < fault->diagnosis.blame_count; i++) {
        const struct wk_blame *blame = &fault->diagnosis.blames[i];
        hash =
            wk_hash(wk_hash(hash, (uint64_t)blame->site->index << 32 | blame->depth), blame->wrong);
        hash = wk_hash(hash, blame->pc);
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

static void note_blamed_callee(struct wk_hindsight *hindsight, const struct wk_call *call,
                               uint64_t registers)
{
    const uint64_t entry = call->entry->address;
    const uint64_t known = (uintptr_t)wk_map_get(&hindsight->blamed_registers, entry);
    if (!(registers & ~known))
        return;
    wk_map_put(&hindsight->blamed_registers, entry, (void *)(uintptr_t)(known | registers));
    WK_APPEND(&hindsight->blamed_callees,
              (struct wk_blamed_callee){entry, registers & ~known, call->serial,
                                        *hindsight->truth->setup.step, call->frame.pc});
}

/* A callee that hands sp back changed, as millicode does, need not recover the old one. But its
 * caller's rule at the call counts from that, so if the next frame is wrong the callee answers. */
static void pass_blame_on(struct wk_fault *fault, bool had_wrong_sp)
{
    struct wk_diagnosis *diagnosis = &fault->diagnosis;
    const struct wk_blame *next = &diagnosis->blames[1];
    fault->cause = (struct wk_blame){0};
    if (had_wrong_sp && next->frame == diagnosis->blames[0].frame + 1 &&
        (next->wrong & (WK_BIT_SP | WK_BIT_PC))) {
        fault->cause = diagnosis->blames[0];
        fault->cause.wrong = WK_BIT_SP;
    }
    memmove(diagnosis->blames, next, --diagnosis->blame_count * sizeof *next);
}

static void on_departure(void *context, const struct wk_stack *stack, const struct wk_call *call,
                         const struct wk_departure *departure)
{
    struct wk_hindsight *hindsight = context;
    struct held *held = wk_map_take(&hindsight->held, call->serial);
    if (!held)
        return;
    hindsight->observer.wants_departures = hindsight->held.count;
    WK_EACH (entry, &held->faults) {
        struct wk_diagnosis *diagnosis = &entry->fault.diagnosis;
        struct wk_blame *blame = diagnosis->blames;
        const bool went_elsewhere = blame->pc && blame->pc != departure->pc;
        const bool had_wrong_sp = blame->wrong & WK_BIT_SP;
        blame->wrong &= went_elsewhere ? UINT64_MAX : ~departure->changed;
        if (departure->kind == WK_RETURNED && call->entry && (blame->wrong & blame->passed_on))
            note_blamed_callee(hindsight, call, blame->wrong & blame->passed_on);
        if (blame->wrong) {
            confirm(hindsight, entry->ledger, &entry->fault);
        } else if (diagnosis->blame_count == 1 || departure->kind == WK_JUMPED_OUT) {
            /* Registers on their way to another stack spoil every frame found through them. */
            excuse(hindsight, entry->ledger, &entry->fault);
        } else {
            pass_blame_on(&entry->fault, had_wrong_sp && departure->kind == WK_RETURNED);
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
    const uint32_t unsure_depth =
        wk_activation(stack, depth > replaced + 1 ? depth : replaced)->unsure_depth;
    enum wk_stack_end end;
    const size_t judged = wk_judged_frames(stack, depth, unsure_depth, &end);
    if (walk.count < judged ||
        (walk.count > judged && end == WK_END_OUTERMOST && !may_go_on && !stack->is_guest_made))
        return false;
    for (size_t i = 1; i < WK_MIN(judged, (size_t)WK_KEPT_PCS); i++)
        if (walk.items[i] != (depth - i == replaced ? pc : stack->calls.items[depth - i].frame.pc))
            return false;
    return true;
}

/* Whether the code at `pc` takes the place of the activation's function, as a tail call's does. */
static bool takes_over(const struct wk_truth *truth, const struct wk_landing *landing, uint64_t pc)
{
    const struct wk_stack *stack = landing->stack;
    const struct wk_place *place = landing->depth < stack->calls.count
                                       ? &stack->calls.items[landing->depth].site->place
                                       : NULL;
    return !wk_map_get(&truth->return_addresses, pc) &&
           !(place && place->is_function && pc > place->start && pc < place->end);
}

/* Reads no more of the walk than its WK_KEPT_PCS. */
static bool foresaw_landing(const struct wk_truth *truth, struct wk_pcs walk, bool loaded_sp,
                            const struct wk_landing *landing, uint64_t pc)
{
    const struct wk_stack *left = truth->stack;
    const size_t depth = landing->depth;
    /* A new stack's end is not known yet, and nothing is judged past the bookmark's caller. */
    const bool may_go_on = !depth || left->bookmark != WK_NO_BOOKMARK;
    if (walked(walk, landing->stack, depth + 1, depth, pc, may_go_on))
        return true;
    /* Once it has that activation's sp, the code may describe itself as the activation. */
    if (loaded_sp && takes_over(truth, landing, pc) &&
        walked(walk, landing->stack, depth, depth, pc, may_go_on))
        return true;
    /* An exception's unwinder may first write the handler over the return address it replaces. */
    return landing->stack == left && depth < left->calls.count &&
           walked(walk, left, left->calls.count, depth, pc, false);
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
        foresaw_landing(hindsight->truth, (struct wk_pcs){walk->pcs, walk->count}, walk->loaded_sp,
                        landing, pc)) {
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
            foresaw_landing(hindsight->truth, (struct wk_pcs){repeat->pcs, repeat->count}, false,
                            landing, pc)) {
            wk_count_repeat(repeat, -1);
            ++*repeat->excused;
        }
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
    wk_map_clear(&hindsight->blamed_registers, NULL);
    free(hindsight->blamed_callees.items);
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
    recent->walk.loaded_sp = hindsight->truth->registers->maybe_written & WK_LOADED_SP;
    /* What may follow the first function of a stack depends on more than the call path. */
    recent->walk.only_pcs =
        walk->pc_count <= WK_KEPT_PCS && !walk->claim_count && !recent->walk.loaded_sp &&
        !(hindsight->truth->stack->is_guest_made && fault->diagnosis.verdict == WK_EXTRA_FRAME) &&
        fault->diagnosis.blames[0].wrong == WK_BIT_PC;
    memcpy(recent->walk.pcs, walk->pcs, WK_MIN(walk->pc_count, WK_KEPT_PCS) * sizeof *walk->pcs);
    for (uint32_t i = 0; i < walk->count && recent->walk.only_pcs; i++)
        recent->walk.only_pcs = !wk_claims(&walk->frames[i]);
    hindsight->observer.wants_changes = true;
}
