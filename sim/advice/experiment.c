#include "advice/experiment.h"

#include "advice/directives.h"
#include "advice/notation.h"
#include "base/map.h"
#include "truth/truth.h"

#include <inttypes.h>

enum {
    TRIED_STEPS = 20000, /* after the finding's first */
    MAX_TRIES = 64,
    NO_VALUE = -1,
};

struct planted {
    int value;
    uint64_t old;
    uint64_t given;
};

struct wk_experiment {
    struct wk_finding *finding;
    struct wk_tables *tables;
    uint64_t pc; /* at the finding's first step */
    struct wk_frame caller;
    uint64_t entry_step;

    struct wk_repair repair;
    uint32_t tries_left;
    uint64_t tried_until;
    bool varies;            /* no one rule is right each time the instruction runs */
    uint64_t other_rule_at; /* the address of an instruction of the finding that needs another */

    WK_ARRAY(struct planted) planted;
    bool is_in_function; /* in the second replay */

    int slot_value; /* one that the rule wrongly says is in `slot`, within the frame */
    uint64_t slot;
    bool slot_was_right;
    bool has_returned;

    bool awaits_end;     /* of the function, in the first replay */
    size_t depth;        /* of the true stack at the last step... */
    bool was_innermost;  /* ...and whether the function was its first frame */
    bool has_jumped_out; /* by a non-local jump in its own code */
};

/* A rule in another notation than DWARF's gets a whole right one. */
static struct wk_repair repair_of(const struct wk_subject *subject, uint64_t failed)
{
    struct wk_subject bare = *subject;
    bare.rule = NULL;
    bare.has_right_cfa = false;
    bare.cfa = subject->caller.frame.sp + (uint64_t)subject->arch->target.cfa_offset;
    return wk_repair_rule(subject->rule && subject->rule->text ? &bare : subject, failed);
}

static void find_repair(struct wk_experiment *experiment, const struct wk_subject *subject)
{
    wk_repair_clear(&experiment->repair);
    experiment->repair = repair_of(subject, experiment->finding->failed);
    experiment->tries_left = (uint32_t)WK_MIN(experiment->finding->count - 1, (uint64_t)MAX_TRIES);
    experiment->tried_until = experiment->finding->step + TRIED_STEPS;
    experiment->varies = false;
    experiment->other_rule_at = 0;
}

/* The return address comes before any register. A slot below sp has been given up, not overrun. */
static void choose_slot(struct wk_experiment *experiment, const struct wk_subject *subject)
{
    struct wk_repair repair = wk_repair_rule(subject, experiment->finding->failed);
    WK_EACH (clause, &repair.clauses) {
        const uint64_t slot = subject->cfa + (uint64_t)clause->declared.offset;
        if (subject->has_right_cfa && experiment->slot_value == NO_VALUE &&
            clause->declared.kind == WK_LOCATION_AT_CFA && slot >= subject->sp) {
            experiment->slot_value = clause->value;
            experiment->slot = slot;
        }
    }
    wk_repair_clear(&repair);
}

struct wk_experiment *wk_experiment_start(struct wk_finding *finding, struct wk_tables *tables,
                                          struct wk_moment *moment,
                                          const struct wk_subject *subject)
{
    struct wk_experiment *experiment = WK_NEW(struct wk_experiment);
    *experiment = (struct wk_experiment){.finding = finding,
                                         .tables = tables,
                                         .pc = wk_moment_snapshot(moment)->pc,
                                         .caller = subject->caller.frame,
                                         .entry_step = subject->caller.callee_step,
                                         .slot_value = NO_VALUE};
    find_repair(experiment, subject);
    choose_slot(experiment, subject);
    experiment->awaits_end = experiment->slot_value != NO_VALUE;
    return experiment;
}

static uint64_t registers_at_issue(const struct wk_experiment *experiment)
{
    return experiment->repair.values & ~(WK_BIT_PC | WK_BIT_SP);
}

uint64_t wk_experiment_rewind(struct wk_experiment *experiment)
{
    experiment->tries_left = 0;
    experiment->awaits_end = false;
    experiment->is_in_function =
        experiment->entry_step && experiment->entry_step <= experiment->finding->step &&
        (registers_at_issue(experiment) || experiment->slot_value != NO_VALUE);
    return experiment->is_in_function ? experiment->entry_step : 0;
}

/* Registers that go wrong only at a later instruction need another rule there too. Nothing has been
 * planted in them, so behind a wrong pc only a save in the frame is believed. */
static bool mends(struct wk_experiment *experiment, const struct wk_subject *subject)
{
    struct wk_repair there = repair_of(subject, WK_BIT_PC);
    bool covers = true;
    WK_EACH (clause, &there.clauses)
        if (clause->value >= WK_VALUE_CFA || experiment->finding->failed != WK_BIT_PC ||
            clause->right.items[0].kind == WK_LOCATION_AT_CFA)
            covers &= experiment->repair.values >> clause->value & 1;
    wk_repair_clear(&there);
    return wk_repair_narrow(&experiment->repair, subject) && covers;
}

/* The finding's code is running, or the same callee's instruction is, beneath the same call. */
static void try_repair(struct wk_experiment *experiment, struct wk_moment *moment)
{
    const struct wk_finding *finding = experiment->finding;
    const uint64_t start = finding->address - finding->offset;
    const uint64_t pc = wk_moment_snapshot(moment)->pc;
    const bool is_here = pc >= start + finding->first && pc <= start + finding->last;
    const uint32_t index = is_here ? 0 : finding->blamed_frame;
    size_t depth;
    if (!is_here && (pc != experiment->pc || !index))
        return;
    const struct wk_true_frame *truth = wk_moment_truth(moment, &depth);
    experiment->tries_left--;
    struct wk_subject subject;
    if (index >= depth || (!is_here && truth[index].instruction != finding->address) ||
        !wk_subject_at(&subject, moment, experiment->tables, index))
        return;
    if (!is_here || pc == finding->address)
        experiment->varies |=
            !wk_repair_narrow(&experiment->repair, &subject) && pc == experiment->pc;
    else if (!experiment->other_rule_at && !mends(experiment, &subject))
        experiment->other_rule_at = pc;
}

void wk_experiment_enter(struct wk_experiment *experiment, struct wk_moment *moment)
{
    /* An unwinder reads its callers' registers, and would stray. */
    if (experiment->has_jumped_out && experiment->slot_value == WK_VALUE_RA)
        return;
    for (uint64_t left = registers_at_issue(experiment); left; left &= left - 1) {
        const int value = __builtin_ctzll(left);
        const uint64_t old = wk_moment_preserved(moment, value);
        wk_moment_set_preserved(moment, value,
                                wk_hash(wk_hash(0, experiment->entry_step), (uint64_t)value), true);
        WK_APPEND(&experiment->planted,
                  (struct planted){value, old, wk_moment_preserved(moment, value)});
    }
}

/* Those that the judge has not found wrong, because it stopped at a wrong pc. */
static uint64_t unconfirmed(const struct wk_experiment *experiment)
{
    return registers_at_issue(experiment) & ~experiment->finding->failed;
}

/* A register that is handed back changed needs no rule. */
static void leave_function(struct wk_experiment *experiment, struct wk_moment *moment)
{
    WK_EACH (planted, &experiment->planted) {
        if (wk_moment_preserved(moment, planted->value) == planted->given)
            wk_moment_set_preserved(moment, planted->value, planted->old, false);
        else if (unconfirmed(experiment) >> planted->value & 1)
            wk_repair_drop(&experiment->repair, planted->value);
    }
    experiment->is_in_function = false;
    experiment->has_returned = true;
}

static void watch_slot(struct wk_experiment *experiment, struct wk_moment *moment)
{
    size_t depth;
    const struct wk_true_frame *truth = wk_moment_truth(moment, &depth);
    struct wk_subject subject = {.arch = wk_moment_arch(moment),
                                 .convention = wk_moment_convention(moment),
                                 .cfa = experiment->slot};
    if (depth < 2 || truth[1].callee_step != experiment->entry_step)
        return;
    subject.caller = truth[1];
    wk_unwind_start(&subject.frame, wk_moment_snapshot(moment));
    struct wk_location place = wk_declared_place(&subject, experiment->slot_value);
    place.kind = WK_LOCATION_AT_CFA;
    experiment->slot_was_right = (experiment->slot_value == WK_VALUE_RA ||
                                  (wk_subject_registers(&subject) >> experiment->slot_value & 1)) &&
                                 wk_place_gives(&subject, experiment->slot_value, &place);
}

static void watch_for_jump(struct wk_experiment *experiment, struct wk_moment *moment)
{
    size_t depth;
    const struct wk_true_frame *truth = wk_moment_truth(moment, &depth);
    size_t caller = 1;
    while (caller < depth && truth[caller].callee_step != experiment->entry_step)
        caller++;
    /* In a recursion, a landing pad may be at the return address but further out. */
    const bool is_back =
        truth[0].frame.pc == experiment->caller.pc && depth + 1 == experiment->depth;
    experiment->has_jumped_out = experiment->was_innermost && caller >= depth && !is_back;
    experiment->was_innermost = caller == 1 && depth > 1;
    experiment->depth = depth;
    experiment->awaits_end = caller < depth;
}

static bool is_returning(const struct wk_experiment *experiment, struct wk_snapshot *snapshot)
{
    if (snapshot->pc != experiment->caller.pc)
        return false;
    /* A callee may pop its arguments. After a jump, only a switch back can bring it here. */
    const uint64_t sp = wk_reg(snapshot, snapshot->target->sp);
    return experiment->has_jumped_out ? sp == experiment->caller.sp : sp >= experiment->caller.sp;
}

/* A function that reads a planted value may take another path. The first repair then stands. */
static void find_repair_again(struct wk_experiment *experiment, struct wk_moment *moment)
{
    struct wk_subject subject;
    if (wk_moment_snapshot(moment)->pc == experiment->pc &&
        wk_subject_at(&subject, moment, experiment->tables, experiment->finding->blamed_frame) &&
        subject.caller.callee_step == experiment->entry_step)
        find_repair(experiment, &subject);
    else
        experiment->slot_was_right = false;
}

enum wk_experiment_state wk_experiment_follow(struct wk_experiment *experiment,
                                              struct wk_moment *moment)
{
    const uint64_t step = wk_moment_step(moment);
    const uint64_t first_step = experiment->finding->step;
    struct wk_snapshot *snapshot = wk_moment_snapshot(moment);
    if (experiment->is_in_function) {
        if (step < first_step && experiment->slot_value != NO_VALUE &&
            !experiment->slot_was_right && step - experiment->entry_step < TRIED_STEPS)
            watch_slot(experiment, moment);
        if (step == first_step)
            find_repair_again(experiment, moment);
        if (step > first_step && is_returning(experiment, snapshot))
            leave_function(experiment, moment);
    }
    if (step > experiment->tried_until) {
        experiment->tries_left = 0;
        experiment->awaits_end = false;
    }
    if (experiment->awaits_end)
        watch_for_jump(experiment, moment);
    if (step > first_step && experiment->tries_left)
        try_repair(experiment, moment);
    if (step < first_step || experiment->tries_left || experiment->awaits_end ||
        (experiment->is_in_function && (experiment->slot_was_right || unconfirmed(experiment))))
        return WK_EXPERIMENT_OPEN;
    return experiment->is_in_function ? WK_EXPERIMENT_TIDYING : WK_EXPERIMENT_OVER;
}

/* A function that returns has kept the value somehow, and its table could say where. So could that
 * of one which has moved it to another slot, or has put a register back. But one that leaves by a
 * jump of its own, as an exception's unwinder does, had no use for any copy. */
static bool has_overwritten(const struct wk_experiment *experiment)
{
    if (experiment->has_jumped_out)
        return experiment->slot_was_right && !experiment->has_returned;
    WK_EACH (clause, &experiment->repair.clauses)
        for (uint32_t i = 0; clause->value == experiment->slot_value && i < clause->right.count;
             i++)
            if (clause->right.items[i].kind == WK_LOCATION_AT_CFA || clause->value != WK_VALUE_RA)
                return false;
    return experiment->slot_was_right && !experiment->has_returned;
}

static void explain_absence(const struct wk_experiment *experiment, struct wk_finding *finding)
{
    if (experiment->varies)
        wk_join(&finding->detail, "; ",
                wk_strdup("no one register or offset is right each time this runs"));
    else if (experiment->repair.values & WK_BIT_PC)
        wk_join(&finding->detail, "; ",
                wk_strdup("the return address was not found in the frame or in a register"));
}

void wk_experiment_conclude(struct wk_experiment *experiment)
{
    struct wk_finding *finding = experiment->finding;
    char *declared = wk_repair_declared(&experiment->repair);
    if (declared)
        wk_replace(&finding->declared_rule, declared);
    if (has_overwritten(experiment)) {
        wk_replace(&finding->at_fault, wk_strdup("program"));
        wk_replace(&finding->detail,
                   wk_format("the program overwrote the %s%s that it had saved at 0x%" PRIx64,
                             experiment->slot_value == WK_VALUE_RA ? "return address" : "value of ",
                             experiment->slot_value == WK_VALUE_RA
                                 ? ""
                                 : wk_name_of_bit(experiment->repair.arch, experiment->slot_value),
                             experiment->slot));
    } else {
        wk_replace(&finding->right_rule,
                   experiment->varies ? NULL : wk_repair_text(&experiment->repair));
        if (finding->right_rule)
            wk_replace(
                &finding->directives,
                wk_repair_directives(&experiment->repair, wk_tables_format(experiment->tables)));
        if (!finding->right_rule)
            explain_absence(experiment, finding);
        else if (experiment->other_rule_at && experiment->repair.clauses.count)
            wk_join(&finding->right_rule, "; ",
                    wk_format("another rule at +0x%" PRIx64,
                              experiment->other_rule_at - (finding->address - finding->offset)));
    }
    wk_repair_clear(&experiment->repair);
    free(experiment->planted.items);
    free(experiment);
}
