#include "result/findings.h"

#include <string.h>

enum rule_kind {
    NO_RULE_BLAMED,
    MISSING_RULE,
    FRAME_RULE, /* the CFA or the return address */
    REGISTER_RULE,
};

int wk_compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

void wk_add_wrong(struct wk_finding *finding, char *text)
{
    finding->wrong = wk_resize(finding->wrong, finding->wrong_count + 1, sizeof *finding->wrong);
    finding->wrong[finding->wrong_count++] = text;
}

static enum rule_kind rule_kind_of(const struct wk_finding *finding)
{
    if (!finding->wrong_count || finding->verdict >= WK_CRASH)
        return NO_RULE_BLAMED;
    const char *wrong = finding->wrong[0];
    if (strcmp(wrong, WK_NO_ENTRY) == 0)
        return MISSING_RULE;
    if (wk_compare_texts(finding->at_fault, "table") != 0)
        return NO_RULE_BLAMED;
    return strncmp(wrong, "CFA ", 4) == 0 || strncmp(wrong, "ra ", 3) == 0 ? FRAME_RULE
                                                                           : REGISTER_RULE;
}

bool wk_blames_a_rule(const struct wk_finding *finding)
{
    return rule_kind_of(finding) != NO_RULE_BLAMED;
}

static uint64_t count_of(const struct wk_finding *finding, enum wk_verdict verdict)
{
    return finding->has_verdicts ? finding->verdicts[verdict]
                                 : (finding->verdict == verdict) * finding->count;
}

void wk_add_finding(struct wk_finding *sum, const struct wk_finding *part)
{
    if (sum->has_verdicts || part->has_verdicts || sum->verdict != part->verdict) {
        for (enum wk_verdict verdict = 0; verdict < WK_VERDICT_COUNT; verdict++)
            sum->verdicts[verdict] = count_of(sum, verdict) + count_of(part, verdict);
        sum->has_verdicts = true;
    }
    sum->first = WK_MIN(sum->first, part->first);
    sum->last = WK_MAX(sum->last, part->last);
    sum->next = WK_MAX(sum->next, part->next);
    sum->count += part->count;
    sum->wrong_registers |= part->wrong_registers;
    sum->expected &= part->expected;
    sum->baselined &= part->baselined;
}

void wk_swap_findings(struct wk_finding *a, struct wk_finding *b)
{
    const struct wk_finding held = *a;
    *a = *b;
    *b = held;
}

/* 0 for two findings that are one fault if they touch. */
static int compare_faults(const struct wk_finding *a, const struct wk_finding *b)
{
    const int order = WK_COMPARE_FUNCTIONS(a, b) ?: WK_ORDER(rule_kind_of(a), rule_kind_of(b));
    if (order || wk_blames_a_rule(a))
        return order;
    return WK_ORDER(a->verdict, b->verdict) ?: wk_compare_texts(a->at_fault, b->at_fault);
}

/* Of pointers into the run's array, so that its order can be kept. */
static int by_fault_then_offset(const void *left, const void *right)
{
    struct wk_finding *const *a = *(struct wk_finding *const *const *)left;
    struct wk_finding *const *b = *(struct wk_finding *const *const *)right;
    return compare_faults(*a, *b) ?: WK_ORDER((*a)->first, (*b)->first) ?: WK_ORDER(a, b);
}

void wk_join_findings(struct wk_run *run, bool by_verdict,
                      void (*join)(struct wk_finding *sum, struct wk_finding *part))
{
    WK_ARRAY(struct wk_finding **) slots = {0};
    for (size_t i = 0; i < run->finding_count; i++)
        if (by_verdict || wk_blames_a_rule(run->findings[i]))
            WK_APPEND(&slots, &run->findings[i]);
    WK_SORT(&slots, by_fault_then_offset);
    struct wk_finding *sum = NULL;
    WK_EACH (slot, &slots) {
        struct wk_finding *part = **slot;
        if (!sum || compare_faults(sum, part) || part->first > WK_MAX(sum->last, sum->next)) {
            sum = part;
            continue;
        }
        join(sum, part);
        wk_record_destroy(&wk_finding_record, part);
        **slot = NULL;
    }
    free(slots.items);
    size_t kept = 0;
    for (size_t i = 0; i < run->finding_count; i++)
        if (run->findings[i])
            run->findings[kept++] = run->findings[i];
    run->finding_count = kept;
}
