/* The register cache against the emulator, at every instruction of real programs. */
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

static uint64_t stale;

static enum wk_walk_status read_everything(void *state, struct wk_snapshot *snapshot,
                                           struct wk_walk *walk)
{
    const struct wk_arch *arch = wk_arch_named(snapshot->target->name);
    struct wk_emulator *emulator = wk_machine_emulator(wk_snapshot_machine(snapshot));
    for (uint32_t i = 0; i < arch->register_count; i++) {
        const int32_t number = arch->registers[i].dwarf;
        const uint64_t value = wk_emulator_get(emulator, (int32_t)i);
        stale += number >= 0 && wk_reg(snapshot, number) != value;
    }
    return wk_decline(walk, "only looking");
}

static void a_cached_register_is_never_stale(void **state)
{
    static const struct wk_walker reader = {
        .abi = WK_WALKER_ABI, .size = sizeof reader, .name = "reader", .walk = read_everything};
    const char *const programs[] = {cross_compile(*state, PROGRAMS "signals.c", ""),
                                    cross_compile(*state, PROGRAMS "strings.c", "-static")};
    for (size_t i = 0; i < WK_COUNT(programs); i++) {
        stale = 0;
        struct wk_run *run = check_guest(programs[i], &reader, (struct wk_settings){0});
        assert_true(run->verdicts[WK_DECLINED] > 1000);
        assert_int_equal(run->guest_status, 0);
        assert_int_equal(stale, 0);
        wk_run_destroy(run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_LIBC_TARGETS(a_cached_register_is_never_stale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
