#include "advice/places.h"

#include "tables/others.h"
#include "tables/sframe.h"

#include <elf.h>

enum {
    MAX_SEARCHED_SLOTS = 4096, /* at each end of a frame */
    MAX_REGISTER_NUMBER = 320, /* past ARM's doubles */
};

static bool is_other(int value)
{
    return value >= WK_MAX_SAVED && value < WK_VALUE_CFA;
}

int32_t wk_column_of_value(const struct wk_target *target, int value)
{
    if (value >= WK_VALUE_CFA)
        return value == WK_VALUE_CFA ? WK_CFA_COLUMN : target->link;
    return is_other(value) ? target->others[value - WK_MAX_SAVED].number : target->saved[value];
}

static void start_at_truth(struct wk_subject *subject, struct wk_snapshot *snapshot,
                           const struct wk_true_frame *truth)
{
    wk_unwind_start_at(&subject->frame, snapshot, &truth->frame);
    for (uint32_t i = 0; truth->others && i < subject->convention->other_count; i++) {
        subject->frame.others.known |= UINT64_C(1) << i;
        memcpy(subject->frame.other_values[i], truth->others[i], sizeof truth->others[i]);
    }
}

/* The tables give scratch registers too, if they get that far; otherwise the truth must do. */
static void reach_frame(struct wk_subject *subject, struct wk_tables *tables,
                        struct wk_snapshot *snapshot, const struct wk_true_frame *truth,
                        uint32_t index)
{
    struct wk_unwind_state *state = &subject->frame;
    wk_unwind_start(state, snapshot);
    for (uint32_t i = 1; i <= index; i++) {
        const struct wk_rule *rule =
            wk_rule_of_frame(tables, snapshot, state->pc, state->interrupted);
        if (!rule || !wk_unwind_step(state, rule) || state->pc != truth[i].frame.pc) {
            start_at_truth(subject, snapshot, &truth[index]);
            break;
        }
    }
    state->interrupted = index == 0 || truth[index].interrupted;
}

/* A rule may give sp a clause of its own. Its CFA can then be anything that makes sp right. */
static void judge_cfa(struct wk_subject *subject)
{
    const struct wk_target *target = &subject->arch->target;
    const struct wk_rule *rule = subject->rule;
    uint64_t cfa;
    uint64_t sp;
    subject->cfa = subject->caller.frame.sp + (uint64_t)target->cfa_offset;
    if (!rule || !wk_unwind_cfa(&subject->frame, rule, &cfa))
        return;
    const struct wk_location *place = wk_rule_location(rule, target->sp);
    if (place && wk_unwind_value(&subject->frame, rule, place, cfa, &sp) &&
        sp == subject->caller.frame.sp)
        subject->cfa = cfa;
    subject->has_right_cfa = cfa == subject->cfa;
}

bool wk_subject_at(struct wk_subject *subject, struct wk_moment *moment, struct wk_tables *tables,
                   uint32_t index)
{
    size_t depth;
    const struct wk_true_frame *truth = wk_moment_truth(moment, &depth);
    struct wk_snapshot *snapshot = wk_moment_snapshot(moment);
    *subject = (struct wk_subject){.machine = wk_moment_machine(moment),
                                   .arch = wk_moment_arch(moment),
                                   .convention = wk_moment_convention(moment),
                                   .has_only_fp = wk_tables_format(tables)->has_only_fp};
    if (index >= depth)
        return false;
    reach_frame(subject, tables, snapshot, truth, index);
    subject->rule =
        wk_rule_of_frame(tables, snapshot, subject->frame.pc, subject->frame.interrupted);
    if (index + 1 == depth || !(truth[index + 1].frame.flags & WK_FRAME_SP) ||
        !wk_unwind_register(&subject->frame, subject->arch->target.sp, &subject->sp))
        return false;
    subject->caller = truth[index + 1];
    judge_cfa(subject);
    return true;
}

uint64_t wk_subject_registers(const struct wk_subject *subject)
{
    const struct wk_target *target = &subject->arch->target;
    const struct wk_sframe_abi *abi = subject->has_only_fp ? wk_sframe_abi_of(target) : NULL;
    if (abi)
        return subject->caller.frame.known & UINT64_C(1) << wk_saved_index(target, abi->fp);
    const uint32_t others = subject->caller.others ? subject->convention->other_count : 0;
    return subject->caller.frame.known | ((UINT64_C(1) << others) - 1) << WK_MAX_SAVED;
}

struct wk_location wk_declared_place(const struct wk_subject *subject, int value)
{
    const struct wk_rule *rule = subject->rule;
    const int32_t column = wk_column_of_value(&subject->arch->target, value);
    if (rule && value >= WK_VALUE_CFA)
        return value == WK_VALUE_CFA ? rule->cfa : rule->return_address;
    for (uint32_t i = 0; rule && i < rule->count; i++)
        if (is_other(value)
                ? wk_other_part_of(&subject->arch->target, rule->columns[i].column).index ==
                      value - WK_MAX_SAVED
                : rule->columns[i].column == column)
            return rule->columns[i];
    return (struct wk_location){.kind = WK_LOCATION_UNCHANGED, .column = column};
}

static bool other_is_right(const struct wk_subject *subject, const struct wk_rule *rule, int value,
                           bool may_be_undefined)
{
    const uint32_t index = (uint32_t)value - WK_MAX_SAVED;
    const uint64_t *wanted = subject->caller.others[index];
    uint64_t found[2];
    const enum wk_evaluation evaluation =
        wk_unwind_other(&subject->frame, rule, index, subject->cfa, found);
    if (evaluation != WK_EVALUATED)
        return may_be_undefined && evaluation == WK_UNDEFINED;
    return (found[0] & wk_promised_bits(subject->convention, index)) == wanted[0] &&
           found[1] == wanted[1];
}

bool wk_place_gives(const struct wk_subject *subject, int value, const struct wk_location *place)
{
    if (is_other(value))
        return other_is_right(subject, &(struct wk_rule){.columns = place, .count = 1}, value,
                              false);
    uint64_t found;
    if (!wk_unwind_value(&subject->frame, subject->rule, place, subject->cfa, &found))
        return false;
    if (value == WK_VALUE_RA)
        return (found & subject->arch->target.code_mask) == subject->caller.frame.pc;
    return found == (value == WK_VALUE_CFA ? subject->cfa : subject->caller.frame.saved[value]);
}

bool wk_rule_gives(const struct wk_subject *subject, int value)
{
    const struct wk_location declared = wk_declared_place(subject, value);
    if (value == WK_VALUE_CFA)
        return subject->has_right_cfa;
    if (value == WK_VALUE_RA)
        return subject->rule && wk_place_gives(subject, value, &declared);
    if (is_other(value))
        return other_is_right(subject, subject->rule ? subject->rule : &(struct wk_rule){0}, value,
                              true);
    return declared.kind == WK_LOCATION_UNDEFINED || wk_place_gives(subject, value, &declared);
}

struct search {
    const struct wk_subject *subject;
    int value;
    struct wk_places found;
};

static void offer(struct search *search, enum wk_location_kind kind, int32_t reg, int64_t offset)
{
    const struct wk_location place = {
        .kind = kind,
        .column = wk_column_of_value(&search->subject->arch->target, search->value),
        .reg = reg,
        .offset = offset};
    if (search->found.count < WK_MAX_PLACES &&
        wk_place_gives(search->subject, search->value, &place))
        search->found.items[search->found.count++] = place;
}

/* Offers the CFA as an offset from a callee-saved register that points into this frame. */
static void offer_anchor(struct search *search, int32_t number, const int64_t *only_offset)
{
    const struct wk_subject *subject = search->subject;
    const int32_t index = wk_saved_index(&subject->arch->target, number);
    uint64_t value;
    if (index >= 0 && wk_unwind_register(&subject->frame, number, &value) && value >= subject->sp &&
        value <= subject->cfa && value != subject->caller.frame.saved[index] &&
        (!only_offset || *only_offset == (int64_t)(subject->cfa - value)))
        offer(search, WK_LOCATION_REGISTER, number, (int64_t)(subject->cfa - value));
}

/* Where sp was realigned its offset is luck, and a missed change of register is the cause. */
static void search_for_cfa(struct search *search)
{
    const struct wk_subject *subject = search->subject;
    const struct wk_target *target = &subject->arch->target;
    const struct wk_location declared = wk_declared_place(subject, WK_VALUE_CFA);
    const bool is_simple = declared.kind == WK_LOCATION_REGISTER;
    if (is_simple)
        offer_anchor(search, declared.reg, NULL);
    if (search->found.count)
        return;
    offer(search, WK_LOCATION_REGISTER, target->sp, (int64_t)(subject->cfa - subject->sp));
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (is_simple || target->saved[i] == target->fp)
            offer_anchor(search, target->saved[i],
                         target->saved[i] == target->fp ? NULL : &declared.offset);
}

/* Whether the rule rightly says that the slot is another register's. */
static bool is_taken(const struct search *search, int64_t offset)
{
    const struct wk_subject *subject = search->subject;
    for (uint32_t i = 0; subject->rule && i < subject->rule->count; i++) {
        const struct wk_location *place = &subject->rule->columns[i];
        if (place->kind != WK_LOCATION_AT_CFA || place->offset != offset)
            continue;
        const int32_t index = wk_saved_index(&subject->arch->target, place->column);
        if (index >= 0 && index != search->value && wk_place_gives(subject, index, place))
            return true;
    }
    return false;
}

static void search_slots(struct search *search, uint64_t low, uint64_t high)
{
    const uint64_t size = search->subject->arch->target.word_size;
    const uint64_t count = high > low ? (high - low) / size : 0;
    for (uint64_t i = 1; i <= count; i++) {
        if (i > MAX_SEARCHED_SLOTS && count - i > MAX_SEARCHED_SLOTS)
            i = count - MAX_SEARCHED_SLOTS;
        const int64_t offset = (int64_t)(high - i * size - search->subject->cfa);
        if (!is_taken(search, offset))
            offer(search, WK_LOCATION_AT_CFA, 0, offset);
    }
}

/* A callee-saved register that still has its own value is no one else's copy. */
static bool keeps_its_own(const struct wk_subject *subject, int32_t number)
{
    const struct wk_target *target = &subject->arch->target;
    const int32_t other = wk_other_index(target, number);
    const int32_t value = other >= 0 ? WK_MAX_SAVED + other : wk_saved_index(target, number);
    return value >= 0 && (wk_subject_registers(subject) >> value & 1) &&
           wk_place_gives(subject, value,
                          &(struct wk_location){.kind = WK_LOCATION_UNCHANGED, .column = number});
}

static void search_registers(struct search *search)
{
    for (int32_t number = 0; number < MAX_REGISTER_NUMBER; number++)
        if (wk_dense_number(search->subject->arch, number) != WK_REG_NONE &&
            !keeps_its_own(search->subject, number))
            offer(search, WK_LOCATION_REGISTER, number, 0);
}

/* Looks in the value's own register, in the frame, in the other registers, and last just outside
 * the frame: PowerPC saves into its caller's, and a leaf may use the red zone. */
static void search_for_saved(struct search *search)
{
    const struct wk_subject *subject = search->subject;
    const struct wk_target *target = &subject->arch->target;
    struct wk_places *found = &search->found;
    /* If the table names a slot, the register is about to be used, and another slot will last. */
    const bool was_saved = wk_declared_place(subject, search->value).kind == WK_LOCATION_AT_CFA;
    if (was_saved)
        search_slots(search, subject->sp, subject->cfa);
    found->count = WK_MIN(found->count, WK_MAX_PLACES - 1U);
    if (wk_column_of_value(&subject->arch->target, search->value) != WK_REG_NONE)
        offer(search, WK_LOCATION_UNCHANGED, 0, 0);
    if (!was_saved)
        search_slots(search, subject->sp, subject->cfa);
    if (!found->count)
        search_registers(search);
    if (!found->count)
        search_slots(search, subject->sp - target->red_zone, subject->sp);
    if (!found->count && (search->value == WK_VALUE_RA || target->elf_machine == EM_PPC))
        search_slots(search, subject->cfa, subject->cfa + 2 * (uint64_t)target->word_size);
}

struct wk_places wk_find_places(const struct wk_subject *subject, int value)
{
    struct search search = {.subject = subject, .value = value};
    if (value == WK_VALUE_CFA)
        search_for_cfa(&search);
    else
        search_for_saved(&search);
    return search.found;
}
