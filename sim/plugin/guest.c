/* --walker guest:SYMBOL: a function of the program itself, run as a profiler's signal handler. */
#include "base/alloc.h"
#include "check/moment.h"
#include "machine/probe.h"
#include "plugin/adapter.h"
#include "plugin/handler_frames.h"

#include <elf.h>

enum {
    /* Instructions for one walk, for each millisecond of --walk-timeout. */
    STEPS_PER_MS = 2500,
    /* Past this many endless walks a run stops asking. */
    MAX_HANGS = 16,
};

struct guest {
    struct wk_adapter adapter;
    struct wk_walker walker;
    char *name;
    uint64_t max_steps;
};

/* For one program. */
struct visit {
    const struct guest *guest;
    struct wk_function function;
    bool is_loaded;
    uint64_t generation; /* at which `function` was looked for */
    uint32_t hangs;
    struct wk_probe_call call;
};

static enum wk_open_status open_program(struct wk_setup *setup, void **state)
{
    if (*setup->options) {
        setup->reason = "a walker in the guest takes no options; give the program arguments";
        return WK_OPEN_FAILED;
    }
    struct visit *visit = *state = WK_NEW(struct visit);
    visit->guest = setup->data;
    return WK_OPEN_READY;
}

static void close_program(void *state)
{
    struct visit *visit = state;
    free(visit->call.pcs);
    free(visit);
}

static bool find_function(struct visit *visit, struct wk_snapshot *snapshot)
{
    if (!visit->is_loaded || visit->generation != snapshot->generation)
        visit->is_loaded = snapshot->host->function_named(
            snapshot, wk_guest_symbol(visit->guest->name), &visit->function);
    visit->generation = snapshot->generation;
    return visit->is_loaded;
}

/* What libgcc adds on purpose to the pc in a signal frame, to make it look like a return address.
 */
static uint64_t skew_of(const struct wk_target *target)
{
    static const struct {
        uint32_t machine;
        uint32_t skew;
    } skews[] = {{EM_MIPS, 2}};
    for (size_t i = 0; i < WK_COUNT(skews); i++)
        if (skews[i].machine == target->elf_machine)
            return skews[i].skew;
    return 0;
}

static void add_frames(const struct visit *visit, struct wk_snapshot *snapshot,
                       struct wk_walk *walk)
{
    const struct wk_probe_call *call = &visit->call;
    const struct wk_handler handler = {visit->function.start, visit->function.end, call->trampoline,
                                       call->pc, snapshot->target->code_mask};
    size_t count = WK_MIN(call->count, call->max);
    /* _Unwind_Backtrace shows the end of the stack as a frame with no address. */
    if (count && !call->pcs[count - 1])
        count--;
    const size_t first = wk_handler_frames(&handler, call->pcs, count);
    if (first > 0 && first < count && call->pcs[first] == call->pc + skew_of(snapshot->target))
        call->pcs[first] = call->pc;
    for (size_t i = first; i < count; i++)
        wk_add_frame(snapshot, walk, call->pcs[i]);
}

static enum wk_walk_status walk_stack(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    struct visit *visit = state;
    if (!find_function(visit, snapshot))
        return wk_decline(walk, "no function of that name is loaded");
    struct wk_probe_call *call = &visit->call;
    if (call->max != walk->capacity)
        call->pcs = wk_resize(call->pcs, walk->capacity, sizeof *call->pcs);
    *call = (struct wk_probe_call){.function = visit->function.start,
                                   .pc = snapshot->pc,
                                   .pcs = call->pcs,
                                   .max = walk->capacity,
                                   .max_steps = visit->guest->max_steps};
    const enum wk_probe_ending ending = wk_machine_probe(wk_snapshot_machine(snapshot), call);
    walk->reason = call->detail;
    if (ending == WK_PROBE_HUNG && ++visit->hangs >= MAX_HANGS)
        wk_snapshot_give_up(snapshot);
    if (ending != WK_PROBE_RETURNED)
        return ending == WK_PROBE_HUNG        ? WK_WALK_HUNG
               : ending == WK_PROBE_WILD_READ ? WK_WALK_WILD_READ
                                              : WK_WALK_CRASHED;
    add_frames(visit, snapshot, walk);
    walk->reason = "used up its budget of frames";
    return call->count >= call->max ? WK_WALK_HUNG : WK_WALK_DONE;
}

static void destroy(struct wk_adapter *adapter)
{
    struct guest *guest = (struct guest *)adapter;
    free(guest->name);
    free(guest);
}

struct wk_adapter *wk_guest_create(const char *symbol, uint32_t timeout_ms, struct wk_error *error)
{
    if (!*symbol) {
        wk_fail(error, "the name of a function must follow the colon");
        return NULL;
    }
    struct guest *guest = WK_NEW(struct guest);
    guest->adapter = (struct wk_adapter){&guest->walker, destroy};
    guest->name = wk_format("guest:%s", symbol);
    guest->max_steps = (uint64_t)STEPS_PER_MS * timeout_ms;
    guest->walker = (struct wk_walker){.abi = WK_WALKER_ABI,
                                       .size = sizeof guest->walker,
                                       .name = guest->name,
                                       .data = guest,
                                       .open = open_program,
                                       .walk = walk_stack,
                                       .close = close_program};
    return &guest->adapter;
}
