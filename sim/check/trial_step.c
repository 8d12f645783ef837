#include "check/trial_step.h"

#include "tables/unwind.h"

/* A snapshot with no caches, which passes everything on to the real one. */
struct recorder {
    struct wk_snapshot snapshot; /* first */
    struct wk_snapshot *real;
    struct wk_range read;
    /* It wanted a register that is not in the true frame that it started from. */
    bool needs_more;
};

static struct wk_snapshot *real_of(const struct wk_snapshot *snapshot)
{
    return ((const struct recorder *)snapshot)->real;
}

static void record(struct wk_snapshot *snapshot, uint64_t address, size_t size)
{
    struct wk_range *read = &((struct recorder *)snapshot)->read;
    const bool is_first = read->start == read->end;
    read->start = is_first ? address : WK_MIN(read->start, address);
    read->end = WK_MAX(read->end, address + size);
}

static bool read_bytes(struct wk_snapshot *snapshot, uint64_t address, void *bytes, size_t size)
{
    record(snapshot, address, size);
    return real_of(snapshot)->host->read(real_of(snapshot), address, bytes, size);
}

static bool read_word(struct wk_snapshot *snapshot, uint64_t address, uint64_t *value)
{
    record(snapshot, address, snapshot->target->word_size);
    return real_of(snapshot)->host->read_word(real_of(snapshot), address, value);
}

static bool get(struct wk_snapshot *snapshot, int32_t number, uint64_t *value)
{
    return real_of(snapshot)->host->reg(real_of(snapshot), number, value);
}

static bool get_wide(struct wk_snapshot *snapshot, int32_t number, uint64_t value[2])
{
    ((struct recorder *)snapshot)->needs_more = true;
    return real_of(snapshot)->host->reg_wide(real_of(snapshot), number, value);
}

static bool authenticates(struct wk_snapshot *snapshot, uint64_t pointer, uint64_t modifier,
                          uint32_t key)
{
    return real_of(snapshot)->host->authenticates(real_of(snapshot), pointer, modifier, key);
}

static const struct wk_host recording_host = {.size = sizeof recording_host,
                                              .reg = get,
                                              .read = read_bytes,
                                              .read_word = read_word,
                                              .reg_wide = get_wide,
                                              .authenticates = authenticates};

static bool has_others_of(const struct wk_unwind_state *state, struct wk_registers *registers,
                          const struct wk_others *callees, const struct wk_others *callers)
{
    const uint32_t count = registers->convention->other_count;
    if (state->restored_others >> count || (state->restored_others & ~state->others.known))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *value =
            state->restored_others >> i & 1 ? state->other_values[i] : callees->values[i];
        if ((value[0] & registers->promised_bits[i]) != callers->values[i][0] ||
            value[1] != callers->values[i][1])
            return false;
    }
    return true;
}

bool wk_step_leads_to(const struct wk_rule *rule, struct wk_registers *registers,
                      const struct wk_call *callee, const struct wk_call *caller,
                      struct wk_range *read)
{
    struct wk_snapshot *real = registers->cache;
    struct recorder recorder = {
        {.size = sizeof *real, .host = &recording_host, .target = real->target, .pc = real->pc},
        .real = real};
    const struct wk_others *others = callee ? callee->others : wk_registers_others(registers);
    struct wk_unwind_state state;
    if (callee) {
        const uint32_t count = registers->convention->other_count;
        wk_unwind_start_at(&state, &recorder.snapshot, &callee->frame);
        state.lacked_a_register = &recorder.needs_more;
        state.others = (struct wk_register_masks){.known = (UINT64_C(1) << count) - 1};
        if (count)
            memcpy(state.other_values, others->values, count * sizeof others->values[0]);
    } else {
        wk_unwind_start(&state, &recorder.snapshot);
    }
    if (rule->signal_frame || !wk_unwind_step(&state, rule) || state.pc != caller->frame.pc)
        return false;
    /* The walker would find a caller-saved register as the callees have left it, and so anew at
     * each step. */
    if (callee && recorder.needs_more)
        return false;
    struct wk_frame found = {0};
    wk_unwind_claim(&state, &found);
    const uint32_t saved = real->target->saved_count;
    *read = recorder.read;
    return (found.flags & WK_FRAME_SP) && found.sp == caller->frame.sp &&
           found.known == (1U << saved) - 1 &&
           memcmp(found.saved, caller->frame.saved, saved * sizeof found.saved[0]) == 0 &&
           has_others_of(&state, registers, others, caller->others);
}
