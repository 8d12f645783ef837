/* Walkers whose port is broken on purpose, compared with themselves on a port that is right. */
#include "support/test.h"

#include "arch/ports.h"
#include "port/sweep.h"

#include <elf.h>

enum {
    OVER_CORPUS = 7,
    OVER_GENERATED,
};

static void follow_records(struct wk_snapshot *snapshot, struct wk_walk *walk, uint64_t offset)
{
    wk_add_frame(snapshot, walk, snapshot->pc);
    uint64_t fp = wk_reg(snapshot, snapshot->target->fp), next, pc;
    while (fp && wk_read_word(snapshot, fp + offset, &next) &&
           wk_read_word(snapshot, fp + offset + 8, &pc) && pc) {
        wk_add_frame(snapshot, walk, pc & snapshot->target->code_mask);
        fp = next > fp ? next : 0;
    }
}

static bool on_riscv(const struct wk_snapshot *snapshot)
{
    return snapshot->target->elf_machine == EM_RISCV;
}

static enum wk_walk_status walk_rightly(void *state, struct wk_snapshot *snapshot,
                                        struct wk_walk *walk)
{
    follow_records(snapshot, walk, on_riscv(snapshot) ? -16 : 0);
    return WK_WALK_DONE;
}

static enum wk_walk_status walk_as_on_arm64(void *state, struct wk_snapshot *snapshot,
                                            struct wk_walk *walk)
{
    follow_records(snapshot, walk, 0);
    return WK_WALK_DONE;
}

static enum wk_walk_status decline_on_riscv(void *state, struct wk_snapshot *snapshot,
                                            struct wk_walk *walk)
{
    return on_riscv(snapshot) ? wk_decline(walk, "not yet") : walk_rightly(state, snapshot, walk);
}

static enum wk_open_status refuse_riscv(struct wk_setup *setup, void **state)
{
    setup->reason = "RISC-V is not written";
    return setup->target->elf_machine == EM_RISCV ? WK_OPEN_NOT_APPLICABLE : WK_OPEN_READY;
}

struct outcome {
    wk_checklist checklist;
    enum wk_status status;
    char *text;
};

static struct outcome validate(struct wk_port port, struct wk_walker walker)
{
    walker.abi = WK_WALKER_ABI;
    walker.size = sizeof walker;
    walker.name = "mine";
    walker.needs = WK_NEEDS_FRAME_POINTERS;
    port.check = wk_check_create();
    port.seed = 1;
    port.programs = 4;
    port.program = "walkcheck";
    assert_true(wk_check_add_walker(port.check, &walker));

    struct outcome outcome = {0};
    struct wk_error error;
    if (!wk_port_validate(&port, &outcome.checklist, &error))
        fail_msg("%s", error.message);
    outcome.status = wk_checklist_status(&outcome.checklist);
    char *text = wk_port_text(&port, &outcome.checklist, &(struct wk_style){0});
    outcome.text = text_of("%s", text);
    free(text);
    wk_check_destroy(port.check);
    return outcome;
}

static const struct wk_port riscv_against_arm64 = {.arch = &wk_riscv64_arch,
                                                   .against = &wk_arm64_arch};

/* A plain chain walk fails in prologues and leaves on both ports, and that is no gap. */
static void a_faithful_port_has_no_gap(void **state)
{
    struct outcome outcome =
        validate(riscv_against_arm64, (struct wk_walker){.walk = walk_rightly});
    if (outcome.status != WK_STATUS_OK)
        fail_msg("%s", outcome.text);
    assert_true(outcome.checklist.items[OVER_CORPUS].checked >= 5);
    assert_int_equal(outcome.checklist.items[OVER_GENERATED].checked, 4);
    wk_checklist_clear(&outcome.checklist);
}

static void arm64_slot_offsets_on_riscv_are_named(void **state)
{
    struct outcome outcome =
        validate(riscv_against_arm64, (struct wk_walker){.walk = walk_as_on_arm64});
    assert_int_equal(outcome.status, WK_STATUS_FINDINGS);
    for (size_t i = 0; i < OVER_CORPUS; i++)
        assert_int_equal(outcome.checklist.items[i].gaps.count, 0);
    assert_contains(outcome.text, "- body of a plain function: `mine` is ");
    assert_contains(outcome.text, "; exact on arm64");
    assert_null(strstr(outcome.text, "- prologue of a plain function"));

    /* Any function with a frame shows it, so shrinking must leave very little. */
    const struct wk_item *generated = &outcome.checklist.items[OVER_GENERATED];
    assert_true(generated->gaps.count > 0);
    const char *text = generated->gaps.items[0].scenario;
    struct wk_error error;
    struct wk_scenario *scenario = wk_scenario_parse("gap.wk", text, strlen(text), &error);
    assert_non_null(scenario);
    assert_in_range(scenario->functions.count, 1, 2);
    wk_scenario_destroy(scenario);
    wk_checklist_clear(&outcome.checklist);
}

static void declining_is_a_gap(void **state)
{
    struct outcome outcome =
        validate(riscv_against_arm64, (struct wk_walker){.walk = decline_on_riscv});
    assert_int_equal(outcome.status, WK_STATUS_FINDINGS);
    assert_contains(outcome.text, "- body of a plain function: `mine` is declined at");
    assert_contains(outcome.text, "on riscv64: 0% exact, 100% declined, 0% faulty");
    wk_checklist_clear(&outcome.checklist);
}

static void a_trusted_port_that_declines_everything_proves_nothing(void **state)
{
    struct outcome outcome =
        validate((struct wk_port){.arch = &wk_riscv32_arch, .against = &wk_riscv64_arch},
                 (struct wk_walker){.walk = decline_on_riscv});
    assert_int_equal(outcome.status, WK_STATUS_INCOMPLETE);
    wk_checklist_clear(&outcome.checklist);
}

static void refusing_the_architecture_is_no_pass(void **state)
{
    struct outcome outcome = validate(
        riscv_against_arm64, (struct wk_walker){.open = refuse_riscv, .walk = walk_rightly});
    assert_int_equal(outcome.status, WK_STATUS_INCOMPLETE);
    assert_contains(outcome.text, "of mine not applicable on riscv64: RISC-V is not written");
    assert_contains(outcome.text, "Incomplete");
    wk_checklist_clear(&outcome.checklist);
}

static bool misplace_return_address(struct wk_code *code, const struct wk_op *op)
{
    const size_t first = code->effects.count;
    const bool emitted = wk_arm64_emit(code, op);
    for (size_t i = first; i < code->effects.count; i++) {
        struct wk_effect *effect = &code->effects.items[i];
        if (effect->kind == WK_EFFECT_STORE && effect->reg == wk_arm64_arch.target.link)
            effect->offset += 8;
    }
    return emitted;
}

static void a_broken_simulator_shows_in_every_item_that_it_reaches(void **state)
{
    struct wk_arch arch = wk_arm64_arch;
    arch.emit = misplace_return_address;
    struct outcome outcome =
        validate((struct wk_port){.arch = &arch}, (struct wk_walker){.walk = walk_rightly});
    assert_int_equal(outcome.status, WK_STATUS_FINDINGS);
    assert_contains(outcome.text, "ok   The register table");
    assert_contains(outcome.text, "gap  Each emit operation");
    assert_contains(outcome.text, "gap  The corpus");
    assert_contains(outcome.text, "gap  `cfi` is exact on generated programs");
    wk_checklist_clear(&outcome.checklist);
}

static void partly_judged_walks_are_counted_beside_the_item(void **state)
{
    struct wk_port port = {.arch = &wk_arm64_arch, .check = wk_check_create()};
    struct wk_error error;
    assert_true(wk_check_set(port.check, "walker", "cfi") && wk_check_resolve(port.check, &error));
    wk_checklist checklist = {0};
    WK_APPEND(&checklist, (struct wk_item){.title = wk_strdup("Exact"), .unit = "runs"});
    struct wk_sweep sweep = {.port = &port, .item = checklist.items};
    const struct wk_run run = {
        .status = WK_RUN_COMPLETE, .checked = 10, .verdicts[WK_EXACT] = 10, .partly_judged = 3};
    for (int i = 0; i < 2; i++)
        assert_int_equal(wk_sweep_take(&sweep, &run, NULL).count, 0);
    char *text = wk_port_text(&port, &checklist, &(struct wk_style){0});
    char *json = wk_port_json(&port, &checklist);
    assert_contains(text, "Exact (2 runs), but 6 walks were partly-judged\n");
    assert_contains(json, "\"partly-judged\": 6,");
    free(text);
    free(json);
    wk_checklist_clear(&checklist);
    wk_check_destroy(port.check);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_faithful_port_has_no_gap),
        cmocka_unit_test(arm64_slot_offsets_on_riscv_are_named),
        cmocka_unit_test(declining_is_a_gap),
        cmocka_unit_test(a_trusted_port_that_declines_everything_proves_nothing),
        cmocka_unit_test(refusing_the_architecture_is_no_pass),
        cmocka_unit_test(a_broken_simulator_shows_in_every_item_that_it_reaches),
        cmocka_unit_test(partly_judged_walks_are_counted_beside_the_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
