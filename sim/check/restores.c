#include "check/restores.h"

#include "check/scout.h"

#define FLIPPED_BITS UINT64_C(0x5a5a5a50)

enum {
    /* A callee that reads the register may take another path, and spoil the rest of that run. */
    MAX_RUNS = 8
};

struct experiment {
    struct wk_blamed_callee callee;
    uint64_t entry_step;
    uint64_t flipped[64]; /* by bit of the mask */
};

struct experiments {
    WK_ARRAY(struct experiment) all; /* by entry step */
    size_t next;
    WK_ARRAY(struct experiment *) open;
    struct wk_foresight *foresight;
    bool has_learned;
};

static int32_t dense_number(const struct wk_registers *registers, int bit)
{
    return wk_dense_number(registers->arch, wk_register_of_bit(registers->convention, bit));
}

static uint64_t promised(const struct wk_registers *registers, int bit)
{
    return bit < WK_MAX_SAVED ? UINT64_MAX : registers->promised_bits[bit - WK_MAX_SAVED];
}

uint64_t wk_read_preserved(const struct wk_registers *registers, int bit)
{
    uint64_t value[2];
    wk_emulator_get_wide(registers->emulator, dense_number(registers, bit), value);
    return value[0] & promised(registers, bit);
}

void wk_write_preserved(struct wk_registers *registers, int bit, uint64_t bits)
{
    uint64_t value[2];
    wk_emulator_get_wide(registers->emulator, dense_number(registers, bit), value);
    value[0] ^= (value[0] ^ bits) & promised(registers, bit);
    wk_emulator_set_wide(registers->emulator, dense_number(registers, bit), value);
    wk_registers_forget(registers);
}

static uint64_t flip(struct wk_registers *registers, int bit)
{
    wk_write_preserved(registers, bit, wk_read_preserved(registers, bit) ^ FLIPPED_BITS);
    return wk_read_preserved(registers, bit);
}

static void conclude(struct experiments *experiments, const struct experiment *experiment,
                     struct wk_registers *registers)
{
    struct wk_map *known = &experiments->foresight->never_restores;
    uint64_t lost = 0;
    for (uint64_t left = experiment->callee.registers; left; left &= left - 1) {
        const int bit = __builtin_ctzll(left);
        if (wk_read_preserved(registers, bit) == experiment->flipped[bit])
            flip(registers, bit);
        else
            lost |= UINT64_C(1) << bit;
    }
    const uint64_t entry = experiment->callee.entry;
    if (lost)
        wk_map_put(known, entry, (void *)((uintptr_t)wk_map_get(known, entry) | lost));
    experiments->has_learned |= lost != 0;
}

static void on_step(void *state, struct wk_session *session, const struct wk_site *from)
{
    (void)from;
    struct experiments *experiments = *(struct experiments **)state;
    struct wk_registers *registers = &session->thread->registers;
    const uint64_t pc = session->thread->truth.site->address;
    bool has_strayed = false;
    for (size_t i = experiments->open.count; i-- > 0;) {
        struct experiment *experiment = experiments->open.items[i];
        if (experiment->callee.return_step + 1 != session->step)
            continue;
        experiments->open.items[i] = experiments->open.items[--experiments->open.count];
        has_strayed |= pc != experiment->callee.return_address;
        if (!has_strayed)
            conclude(experiments, experiment, registers);
    }
    for (; !has_strayed && experiments->next < experiments->all.count &&
           experiments->all.items[experiments->next].entry_step <= session->step;
         experiments->next++) {
        struct experiment *experiment = &experiments->all.items[experiments->next];
        has_strayed = pc != experiment->callee.entry;
        for (uint64_t left = experiment->callee.registers; left; left &= left - 1)
            experiment->flipped[__builtin_ctzll(left)] = flip(registers, __builtin_ctzll(left));
        WK_APPEND(&experiments->open, experiment);
    }
    if (has_strayed || (!experiments->open.count && experiments->next == experiments->all.count))
        wk_session_stop(session);
    uint64_t next = experiments->next < experiments->all.count
                        ? experiments->all.items[experiments->next].entry_step
                        : UINT64_MAX;
    WK_EACH (open, &experiments->open)
        next = WK_MIN(next, (*open)->callee.return_step + 1);
    wk_hook_sleep(session, state, next);
}

static int by_entry_step(const void *left, const void *right)
{
    return WK_ORDER(((const struct experiment *)left)->entry_step,
                    ((const struct experiment *)right)->entry_step);
}

bool wk_try_restores(const struct wk_session *session)
{
    struct experiments experiments = {.foresight = session->foresight};
    WK_EACH (callee, &session->thread->hindsight.blamed_callees)
        WK_APPEND(&experiments.all,
                  (struct experiment){.callee = *callee,
                                      .entry_step = callee->serial / WK_SERIALS_PER_STEP + 1});
    WK_SORT(&experiments.all, by_entry_step);
    /* A run that strays must not be taken for the guest's future. */
    struct wk_foresight nothing = {.has_decisions = true, .furthest_step = session->step};
    for (uint32_t runs = 0; runs < MAX_RUNS && experiments.next < experiments.all.count; runs++) {
        struct wk_job copy;
        struct wk_session *scout = wk_scout_create(
            &copy, session->job, session->foresight->has_decisions ? session->foresight : &nothing);
        if (!scout)
            break;
        wk_machine_mute(scout->machine);
        struct experiments *state = &experiments;
        experiments.open.count = 0;
        WK_APPEND(&scout->hooks,
                  (struct wk_step_hook){wk_copy(&state, sizeof state), .arrived = on_step});
        wk_session_run(scout);
        wk_session_destroy(scout);
    }
    free(experiments.all.items);
    free(experiments.open.items);
    return experiments.has_learned;
}
