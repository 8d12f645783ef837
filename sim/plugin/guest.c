/* --walker guest:SYMBOL[@LIBRARY]: a function in the guest, run as a profiler's signal handler. */
#include "base/alloc.h"
#include "check/moment.h"
#include "machine/probe/walker_process.h"
#include "plugin/adapter.h"
#include "plugin/guest_account.h"
#include "plugin/guest_libraries.h"
#include "plugin/handler_frames.h"

#include <elf.h>
#include <walkcheck/guest.h>

enum {
    /* Instructions for one walk, for each millisecond of --walk-timeout. */
    STEPS_PER_MS = 2500,
    /* Past this many endless walks a run stops asking. */
    MAX_HANGS = 16,
};

/* Every member of a wk_guest_frame is one word, on any target. */
#define WORD_OF(member) (offsetof(struct wk_guest_frame, member) / sizeof(uintptr_t))
#define FRAME_WORDS (sizeof(struct wk_guest_frame) / sizeof(uintptr_t))

struct guest {
    struct wk_adapter adapter;
    struct wk_walker walker;
    char *name; /* without the library */
    const char *symbol;
    size_t frame_words;
    uint64_t max_steps;
    wk_guest_libraries libraries; /* empty if the walker is linked into the program */
};

/* For one program. */
struct visit {
    const struct guest *guest;
    const struct wk_image *library; /* these two are NULL if it is linked in */
    struct wk_walker_process *process;
    struct wk_error failure; /* of that process */

    struct wk_machine *machine; /* that has the function; NULL while none does */
    uint64_t generation;        /* at which it was looked for */
    struct wk_range own_code;
    struct wk_probe_call call;
    uint64_t *pcs;

    uint32_t hangs;
    bool is_usable;
    bool is_explained;
};

static enum wk_open_status open_program(struct wk_setup *setup, void **state)
{
    const struct guest *guest = setup->data;
    if (*setup->options) {
        setup->reason = "a walker in the guest takes no options; give it variables with --env";
        return WK_OPEN_FAILED;
    }
    if (guest->libraries.count && wk_arch_named(setup->target->name)->runs_firmware) {
        setup->reason = "firmware has no shared libraries; link the walker into it";
        return WK_OPEN_NOT_APPLICABLE;
    }
    const struct wk_image *library = NULL;
    if (guest->libraries.count &&
        !(library = wk_guest_library_for(&guest->libraries, setup->target, &setup->reason)))
        return WK_OPEN_NOT_APPLICABLE;
    struct visit *visit = *state = WK_NEW(struct visit);
    visit->guest = guest;
    visit->library = library;
    visit->call.frame_words = guest->frame_words;
    visit->call.max_steps = guest->max_steps;
    return WK_OPEN_READY;
}

static void close_program(void *state)
{
    struct visit *visit = state;
    wk_walker_process_destroy(visit->process);
    free(visit->call.words);
    free(visit->pcs);
    free(visit);
}

static bool find_in_program(struct visit *visit, struct wk_snapshot *snapshot)
{
    if (visit->machine && visit->generation == snapshot->generation)
        return true;
    struct wk_function function;
    visit->machine = NULL;
    if (!snapshot->host->function_named(snapshot, visit->guest->symbol, &function))
        return false;
    visit->machine = wk_snapshot_machine(snapshot);
    visit->generation = snapshot->generation;
    visit->own_code = (struct wk_range){function.start, function.end};
    visit->call.function = function.start;
    return true;
}

static bool update_process(void *context)
{
    struct visit *visit = context;
    return wk_walker_process_update(visit->process, &visit->failure);
}

static bool find_in_library(struct visit *visit, struct wk_snapshot *snapshot)
{
    const struct guest *guest = visit->guest;
    visit->call.interrupted = wk_snapshot_machine(snapshot);
    if (!visit->process)
        visit->process = wk_walker_process_create(
            visit->call.interrupted,
            (struct wk_walker_library){visit->library, guest->symbol, guest->frame_words});
    if (*visit->failure.message)
        return false;
    if (!wk_walker_process_is_current(visit->process) &&
        !wk_snapshot_unwatched(snapshot, update_process, visit)) {
        wk_fail(&visit->failure, "--walker %s: %s: %s", guest->name,
                wk_image_module(visit->library, 0).name, visit->failure.message);
        wk_snapshot_fail(snapshot, &visit->failure);
        return false;
    }
    visit->machine = visit->process->machine;
    visit->own_code = visit->process->area;
    visit->call.function = visit->process->function;
    return true;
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

static void add_claims(struct wk_frame *frame, const struct wk_target *target,
                       const uint64_t *words)
{
    if (words[WORD_OF(sp)])
        wk_claim_sp(frame, words[WORD_OF(sp)]);
    for (int32_t number = 0; number < WK_GUEST_REGISTERS; number++)
        if (words[WORD_OF(known)] >> number & 1)
            wk_claim_register(frame, target, number, (words + WORD_OF(registers))[number]);
}

static void add_frames(const struct visit *visit, struct wk_snapshot *snapshot,
                       struct wk_walk *walk)
{
    const struct wk_probe_call *call = &visit->call;
    const struct wk_handler handler = {visit->own_code.start, visit->own_code.end, call->trampoline,
                                       call->pc, snapshot->target->code_mask};
    uint64_t *pcs = visit->pcs;
    size_t count = WK_MIN(call->count, call->max);
    for (size_t i = 0; i < count; i++)
        pcs[i] = call->words[i * call->frame_words];
    /* _Unwind_Backtrace shows the end of the stack as a frame with no address. A walker that gives
     * call sites makes that -1. */
    if (count && (!pcs[count - 1] || pcs[count - 1] == snapshot->word_mask))
        count--;
    const size_t first = wk_handler_frames(&handler, pcs, count);
    if (first > 0 && first < count && pcs[first] == call->pc + skew_of(snapshot->target))
        pcs[first] = call->pc;
    for (size_t i = first; i < count; i++) {
        struct wk_frame *frame = wk_add_frame(snapshot, walk, pcs[i]);
        if (call->frame_words == FRAME_WORDS)
            add_claims(frame, snapshot->target, call->words + i * FRAME_WORDS);
    }
}

static void account_for(struct visit *visit, struct wk_snapshot *snapshot,
                        const struct wk_walk *walk, enum wk_probe_ending ending)
{
    for (uint32_t i = 0; i < walk->count; i++)
        visit->is_usable |= walk->frames[i].pc != snapshot->pc &&
                            snapshot->host->is_code(snapshot, walk->frames[i].pc);
    if (visit->is_usable)
        wk_snapshot_explain_walker(snapshot, NULL);
    else if (!visit->is_explained)
        wk_snapshot_explain_walker(
            snapshot, wk_guest_account(visit->guest->name, visit->machine, &visit->call, ending));
    visit->is_explained = true;
}

static void make_room(struct visit *visit, size_t frames)
{
    struct wk_probe_call *call = &visit->call;
    frames = WK_MIN(frames, WK_MAX_PROBE_WORDS / call->frame_words);
    if (call->max == frames)
        return;
    call->max = frames;
    call->words = wk_resize(call->words, frames * call->frame_words, sizeof *call->words);
    visit->pcs = wk_resize(visit->pcs, frames, sizeof *visit->pcs);
}

static enum wk_walk_status walk_stack(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    struct visit *visit = state;
    if (visit->library && !find_in_library(visit, snapshot))
        return wk_decline(walk, visit->failure.message);
    if (!visit->library && !find_in_program(visit, snapshot))
        return wk_decline(walk, "no function of that name is loaded");
    struct wk_probe_call *call = &visit->call;
    make_room(visit, walk->capacity);
    call->pc = snapshot->pc;
    call->snapshot = snapshot;
    const enum wk_probe_ending ending = wk_machine_probe(visit->machine, call);
    add_frames(visit, snapshot, walk);
    if (!visit->is_usable)
        account_for(visit, snapshot, walk, ending);
    walk->reason = call->detail;
    if (ending == WK_PROBE_HUNG && ++visit->hangs >= MAX_HANGS)
        wk_snapshot_give_up(snapshot);
    if (ending != WK_PROBE_RETURNED)
        return ending == WK_PROBE_HUNG        ? WK_WALK_HUNG
               : ending == WK_PROBE_WILD_READ ? WK_WALK_WILD_READ
                                              : WK_WALK_CRASHED;
    walk->reason = "used up its budget of frames";
    return call->count >= call->max ? WK_WALK_HUNG : WK_WALK_DONE;
}

static void destroy(struct wk_adapter *adapter)
{
    struct guest *guest = (struct guest *)adapter;
    wk_guest_libraries_clear(&guest->libraries);
    free(guest->name);
    free(guest);
}

static bool read_spec(struct guest *guest, const char *spec, struct wk_error *error)
{
    const char *library = strchr(spec, '@');
    guest->name = wk_format("%.*s", (int)strcspn(spec, "@"), spec);
    guest->symbol = strchr(guest->name, ':') + 1;
    guest->frame_words = strncmp(spec, WK_GUEST_PREFIX, strlen(WK_GUEST_PREFIX)) ? FRAME_WORDS : 1;
    if (!*guest->symbol)
        return wk_fail(error, "the name of a function must follow the colon");
    if (library && !library[1])
        return wk_fail(error, "the path of a shared library must follow the @");
    return !library ||
           wk_guest_libraries_read(&guest->libraries, library + 1, guest->symbol, error);
}

struct wk_adapter *wk_guest_create(const char *spec, uint32_t timeout_ms, struct wk_error *error)
{
    struct guest *guest = WK_NEW(struct guest);
    guest->adapter = (struct wk_adapter){&guest->walker, destroy};
    if (!read_spec(guest, spec, error)) {
        destroy(&guest->adapter);
        return NULL;
    }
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
