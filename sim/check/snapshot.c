/* The services of walker.h. Nothing that they answer depends on the truth. */
#include "check/snapshot.h"

#include "arch/decode.h"
#include "tables/words.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LEAST_FRAMES = 1024,
    LEAST_READS = 256 * 1024,
    READS_PER_FRAME = 32,
    BYTES_PER_READ = 256,
    /* Failed reads that a walker is given to notice that its budget is spent. */
    GRACE_READS = 4096,
};

static struct wk_session *session_of(struct wk_snapshot *snapshot)
{
    return ((struct wk_thread *)snapshot)->session;
}

struct wk_machine *wk_snapshot_machine(struct wk_snapshot *snapshot)
{
    return session_of(snapshot)->machine;
}

void wk_snapshot_give_up(struct wk_snapshot *snapshot)
{
    session_of(snapshot)->scratch.adapter_gave_up = true;
}

void wk_snapshot_fail(struct wk_snapshot *snapshot, const struct wk_error *error)
{
    struct wk_session *session = session_of(snapshot);
    free(session->bad_input);
    session->bad_input = wk_strdup(error->message);
    wk_session_stop(session);
}

bool wk_snapshot_unwatched(struct wk_snapshot *snapshot, bool (*work)(void *context), void *context)
{
    struct wk_heartbeat *heartbeat = session_of(snapshot)->worker->heartbeat;
    const void *walker = heartbeat->walker;
    heartbeat->walker = NULL;
    const bool result = work(context);
    heartbeat->walker = walker;
    return result;
}

void wk_snapshot_explain_walker(struct wk_snapshot *snapshot, char *text)
{
    const struct wk_session *session = session_of(snapshot);
    struct wk_instance *instance = session->instances;
    while (instance->walker != session->worker->heartbeat->walker)
        instance++;
    free(instance->explanation);
    instance->explanation = text;
}

static _Noreturn void leave(struct wk_snapshot *snapshot, enum wk_verdict verdict,
                            const char *detail)
{
    struct wk_recovery *recovery = &session_of(snapshot)->scratch.recovery;
    recovery->crash = (struct wk_crash_record){.verdict = verdict};
    snprintf(recovery->crash.detail, sizeof recovery->crash.detail, "%s", detail);
    WK_LONG_JUMP(recovery);
}

static bool charge(struct wk_snapshot *snapshot, uint64_t address, size_t size)
{
    struct wk_session *session = session_of(snapshot);
    const bool in_walker = session->worker->heartbeat->walker != NULL;
    if (!in_walker)
        return true;
    snapshot->reads_left -= 1 + (int32_t)WK_MIN(size / BYTES_PER_READ, (size_t)GRACE_READS / 2);
    if (snapshot->reads_left < -GRACE_READS)
        leave(snapshot, WK_HANG, "used up its budget of reads");
    if (session->scratch.traces_reads)
        WK_APPEND(&session->scratch.reads, (struct wk_range){address, address + size});
    return snapshot->reads_left >= 0;
}

/* Empty while reads are traced, so that each one comes through here. */
static struct wk_section writable_around(const struct wk_session *session, uint64_t address)
{
    const struct wk_region *region =
        session->scratch.traces_reads ? NULL : wk_machine_region(session->machine, address);
    if (!region || !(region->permissions & WK_PROT_WRITE))
        return (struct wk_section){0};
    return (struct wk_section){region->host, region->end - region->start - (sizeof(uint64_t) - 1),
                               region->start};
}

/* Both caches hold the writable region last used. The window is for inline reads, which take eight
 * bytes in the host's order. */
static void view_memory(struct wk_snapshot *snapshot, uint64_t address, struct wk_section *view)
{
    *view = writable_around(session_of(snapshot), address);
    if (!view->size)
        return;
    snapshot->view = *view;
    if (!snapshot->target->big_endian) {
        snapshot->window = view->bytes;
        snapshot->window_start = view->address;
        snapshot->window_size = view->size;
    }
}

void wk_snapshot_forget_memory(struct wk_thread *thread)
{
    thread->snapshot.window_size = thread->snapshot.view.size = 0;
    thread->snapshot.generation = wk_machine_generation(thread->session->machine);
}

static bool get_register(struct wk_snapshot *snapshot, int32_t number, uint64_t *value)
{
    struct wk_session *session = session_of(snapshot);
    if ((uint32_t)number < WK_CACHED_REGISTERS)
        session->quick.asked_for |= session->thread->registers.bases & UINT64_C(1) << number;
    if (number != WK_REG_PC)
        return wk_registers_try(&session->thread->registers, number, value);
    *value = snapshot->pc;
    return true;
}

static bool read_bytes(struct wk_snapshot *snapshot, uint64_t address, void *bytes, size_t size)
{
    return charge(snapshot, address, size) &&
           wk_machine_read(session_of(snapshot)->machine, address, bytes, size);
}

static bool read_word(struct wk_snapshot *snapshot, uint64_t address, uint64_t *value)
{
    const struct wk_target *target = snapshot->target;
    if (!charge(snapshot, address, target->word_size))
        return false;
    const struct wk_section view = wk_view_memory(snapshot, address);
    if (address - view.address >= view.size)
        return wk_machine_read_word(session_of(snapshot)->machine, address, value);
    *value =
        wk_word_from(view.bytes + (address - view.address), target->word_size, target->big_endian);
    return true;
}

static uint64_t load_word(struct wk_snapshot *snapshot, uint64_t address)
{
    uint64_t value;
    if (read_word(snapshot, address & snapshot->word_mask, &value))
        return value;
    if (snapshot->reads_left < 0)
        leave(snapshot, WK_HANG, "used up its budget of reads");
    char detail[48];
    snprintf(detail, sizeof detail, "read unmapped address 0x%" PRIx64,
             address & snapshot->word_mask);
    leave(snapshot, WK_WILD_READ, detail);
}

static void stack_bounds(struct wk_snapshot *snapshot, uint64_t *low, uint64_t *high)
{
    const struct wk_range stack =
        wk_machine_stack(session_of(snapshot)->machine, wk_reg(snapshot, snapshot->target->sp));
    *low = stack.start < stack.end ? stack.start : 0;
    *high = stack.start < stack.end ? stack.end : 0;
}

static const struct wk_module *module(struct wk_snapshot *snapshot, uint32_t index)
{
    const struct wk_loaded *loaded = wk_machine_module(session_of(snapshot)->machine, index);
    return loaded ? &loaded->module : NULL;
}

static const struct wk_module *module_at(struct wk_snapshot *snapshot, uint64_t address)
{
    const struct wk_loaded *loaded = wk_machine_module_at(session_of(snapshot)->machine, address);
    return loaded ? &loaded->module : NULL;
}

static bool function_at(struct wk_snapshot *snapshot, uint64_t address, struct wk_function *found)
{
    const struct wk_place place = wk_machine_place(session_of(snapshot)->machine, address);
    if (place.is_function)
        *found = (struct wk_function){place.function, place.start, place.end};
    return place.is_function;
}

static bool function_named(struct wk_snapshot *snapshot, const char *name,
                           struct wk_function *found)
{
    return wk_machine_function_named(session_of(snapshot)->machine, name, found);
}

static bool is_code(struct wk_snapshot *snapshot, uint64_t address)
{
    const struct wk_region *region = wk_machine_region(session_of(snapshot)->machine, address);
    return region && (region->permissions & WK_PROT_EXEC);
}

static void out_of_frames(struct wk_snapshot *snapshot)
{
    leave(snapshot, WK_HANG, "used up its budget of frames");
}

/* For hand_over, which may take nothing, and so for take_back too. */
static void leave_in_place(struct wk_snapshot *snapshot, struct wk_walk *walk)
{
    (void)snapshot, (void)walk;
}

static bool get_wide_register(struct wk_snapshot *snapshot, int32_t number, uint64_t value[2])
{
    const struct wk_registers *registers = &session_of(snapshot)->thread->registers;
    const int32_t dense = wk_dense_number(registers->arch, number);
    value[0] = wk_vector_length_column(snapshot->target, number);
    value[1] = 0;
    if (value[0])
        return true;
    if (dense < (int32_t)registers->arch->register_count)
        return get_register(snapshot, number, value);
    wk_emulator_get_wide(registers->emulator, dense, value);
    return true;
}

static bool authenticates(struct wk_snapshot *snapshot, uint64_t pointer, uint64_t modifier,
                          uint32_t key)
{
    return wk_emulator_authenticates(session_of(snapshot)->thread->registers.emulator, pointer,
                                     modifier, key ? WK_KEY_B : WK_KEY_A);
}

static const struct wk_host host = {
    .size = sizeof host,
    .reg = get_register,
    .read = read_bytes,
    .read_word = read_word,
    .load_word = load_word,
    .stack_bounds = stack_bounds,
    .module = module,
    .module_at = module_at,
    .function_at = function_at,
    .function_named = function_named,
    .is_code = is_code,
    .out_of_frames = out_of_frames,
    .view = view_memory,
    .hand_over = leave_in_place,
    .take_back = leave_in_place,
    .reg_wide = get_wide_register,
    .authenticates = authenticates,
};

void wk_snapshot_init(struct wk_thread *thread, const struct wk_target *target)
{
    const struct wk_session *session = thread->session;
    thread->snapshot = (struct wk_snapshot){
        .size = sizeof thread->snapshot,
        .host = &host,
        .target = target,
        .thread = session->annotations ? session->annotations->thread : 0,
        .thread_id = wk_machine_thread(session->machine),
        .word_mask = UINT64_MAX >> (64 - 8 * target->word_size),
    };
    wk_snapshot_forget_memory(thread);
}

/* In steps so coarse that the budget tells a walker nothing about the true depth. */
void wk_walk_provide(struct wk_session *session, struct wk_walk *walk)
{
    if (!wk_walk_is_too_small(walk, &session->thread->truth))
        return;
    while (wk_walk_is_too_small(walk, &session->thread->truth))
        walk->capacity = WK_MAX(4 * walk->capacity, (uint32_t)LEAST_FRAMES);
    const uint32_t capacity = walk->capacity;
    wk_walk_clear(walk);
    walk->frames = wk_zalloc(capacity, sizeof *walk->frames);
    walk->pcs = wk_zalloc(capacity, sizeof *walk->pcs);
    walk->packed = wk_resize(NULL, capacity, WK_PACKED_LONGEST * sizeof *walk->packed);
    walk->packed_limit = walk->packed + (size_t)(capacity - 1) * WK_PACKED_LONGEST;
    walk->claim_capacity = capacity * session->sites.arch->target.other_count;
    walk->claims = wk_resize(NULL, walk->claim_capacity + 1, sizeof *walk->claims);
    walk->packed_fp = session->thread->registers.fp_index;
    session->scratch.read_budget =
        (int32_t)WK_MIN(LEAST_READS + (uint64_t)READS_PER_FRAME * capacity, (uint64_t)INT32_MAX);
}

void wk_walk_clear(struct wk_walk *walk)
{
    free(walk->frames);
    free(walk->pcs);
    free(walk->packed);
    free(walk->claims);
}
