#include "advice/repair.h"

#include "advice/notation.h"
#include "truth/truth.h"

#include <elf.h>

static char *name_of(const struct wk_arch *arch, int value)
{
    return wk_strdup(value == WK_VALUE_CFA  ? "CFA"
                     : value == WK_VALUE_RA ? "ra"
                                            : wk_name_of_bit(arch, value));
}

static char *signing_text(bool is_signed)
{
    return wk_strdup(is_signed ? "ra is signed" : "ra is not signed");
}

static void add_clause(struct wk_repair *repair, const struct wk_subject *subject, int value,
                       struct wk_places right)
{
    const struct wk_clause clause = {value, wk_declared_place(subject, value), right};
    WK_APPEND(&repair->clauses, clause);
    repair->values |= UINT64_C(1) << value;
}

/* `place` is where the return address is. */
static void check_signing(struct wk_repair *repair, const struct wk_subject *subject,
                          const struct wk_location *place)
{
    struct wk_rule mended = subject->rule ? *subject->rule : (struct wk_rule){0};
    mended.return_address = *place;
    uint64_t pc;
    uint64_t stored;
    if (subject->arch->target.elf_machine != EM_AARCH64 ||
        !wk_unwind_caller_pc(&subject->frame, &mended, subject->cfa, &pc) ||
        pc == subject->caller.frame.pc ||
        !wk_unwind_value(&subject->frame, &mended, place, subject->cfa, &stored))
        return;
    repair->mistakes_signing = true;
    repair->is_signed = stored != subject->caller.frame.pc;
}

static void check_return_address(struct wk_repair *repair, const struct wk_subject *subject)
{
    struct wk_places right = {{wk_declared_place(subject, WK_VALUE_RA)}, 1};
    if (!wk_rule_gives(subject, WK_VALUE_RA)) {
        right = wk_find_places(subject, WK_VALUE_RA);
        add_clause(repair, subject, WK_VALUE_RA, right);
    }
    if (right.count)
        check_signing(repair, subject, &right.items[0]);
}

/* Behind a wrong pc or sp the judge has not seen every register. Of those, one that is nowhere may
 * be one that the function returns changed on purpose. */
static void check_registers(struct wk_repair *repair, const struct wk_subject *subject,
                            uint64_t failed)
{
    const uint64_t suspects = failed & (WK_BIT_PC | WK_BIT_SP) ? UINT64_MAX : failed;
    for (uint64_t left = wk_subject_registers(subject) & suspects; left; left &= left - 1) {
        const int value = __builtin_ctzll(left);
        if (wk_rule_gives(subject, value))
            continue;
        const struct wk_places right = wk_find_places(subject, value);
        if (right.count || (failed >> value & 1))
            add_clause(repair, subject, value, right);
    }
}

struct wk_repair wk_repair_rule(const struct wk_subject *subject, uint64_t failed)
{
    struct wk_repair repair = {.arch = subject->arch,
                               .has_rule = subject->rule && !subject->rule->is_default,
                               .frame_size = (int64_t)(subject->cfa - subject->sp)};
    if (!subject->has_right_cfa) {
        const struct wk_range stack = wk_machine_stack(subject->machine, subject->sp);
        const uint64_t sp = subject->caller.frame.sp;
        repair.is_on_another_stack = sp < stack.start || sp > stack.end;
        if (repair.is_on_another_stack)
            return repair;
        add_clause(&repair, subject, WK_VALUE_CFA, wk_find_places(subject, WK_VALUE_CFA));
    }
    check_return_address(&repair, subject);
    check_registers(&repair, subject, failed);
    return repair;
}

static struct wk_places still_right(const struct wk_clause *clause,
                                    const struct wk_subject *subject)
{
    if (clause->value < WK_VALUE_CFA && !(wk_subject_registers(subject) >> clause->value & 1))
        return clause->right;
    struct wk_places kept = {0};
    for (uint32_t i = 0; i < clause->right.count; i++)
        if (wk_place_gives(subject, clause->value, &clause->right.items[i]))
            kept.items[kept.count++] = clause->right.items[i];
    return kept;
}

bool wk_repair_narrow(struct wk_repair *repair, const struct wk_subject *subject)
{
    WK_EACH (clause, &repair->clauses)
        if (clause->right.count && !still_right(clause, subject).count)
            return false;
    WK_EACH (clause, &repair->clauses)
        clause->right = still_right(clause, subject);
    return true;
}

void wk_repair_drop(struct wk_repair *repair, int value)
{
    size_t kept = 0;
    WK_EACH (clause, &repair->clauses)
        if (clause->value != value)
            repair->clauses.items[kept++] = *clause;
    repair->clauses.count = kept;
    repair->values &= ~(UINT64_C(1) << value);
}

char *wk_repair_declared(const struct wk_repair *repair)
{
    if (!repair->has_rule)
        return NULL;
    char *text = NULL;
    WK_EACH (clause, &repair->clauses) {
        wk_join(&text, ", ", name_of(repair->arch, clause->value));
        wk_join(&text, " = ", wk_location_text(repair->arch, &clause->declared));
    }
    if (repair->mistakes_signing)
        wk_join(&text, ", ", signing_text(!repair->is_signed));
    return text;
}

static char *clause_text(const struct wk_arch *arch, const struct wk_clause *clause)
{
    const struct wk_places *right = &clause->right;
    char *text = name_of(arch, clause->value);
    wk_join(&text, " = ",
            right->count ? wk_location_text(arch, &right->items[0]) : wk_strdup("undefined"));
    for (uint32_t i = 1; i < right->count; i++)
        wk_join(&text, i == 1 ? " (or " : " or ", wk_location_text(arch, &right->items[i]));
    if (right->count > 1)
        wk_join(&text, "", wk_strdup(")"));
    return text;
}

char *wk_repair_text(const struct wk_repair *repair)
{
    if (repair->is_on_another_stack)
        return wk_strdup("one for the frame being switched to: sp is on another stack");
    /* A register may be given up, but without a return address the walk would still be cut short.
     */
    WK_EACH (clause, &repair->clauses)
        if (clause->value >= WK_VALUE_CFA && !clause->right.count)
            return NULL;
    char *text = NULL;
    WK_EACH (clause, &repair->clauses)
        wk_join(&text, ", ", clause_text(repair->arch, clause));
    if (repair->mistakes_signing)
        wk_join(&text, ", ", signing_text(repair->is_signed));
    return text;
}

void wk_repair_clear(struct wk_repair *repair)
{
    free(repair->clauses.items);
    *repair = (struct wk_repair){0};
}
