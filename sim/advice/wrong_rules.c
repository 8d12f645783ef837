#include "advice/wrong_rules.h"

#include "advice/notation.h"
#include "result/findings.h"
#include "truth/truth.h"

#include <inttypes.h>

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* Later clauses, and other right places, come and go with the values that happen to be about. */
static char *first_clause(const struct wk_finding *finding)
{
    const char *declared = finding->declared_rule;
    const int length = (int)strcspn(declared, ",");
    if (!starts_with(declared, "CFA = ") || !starts_with(finding->right_rule, "CFA = "))
        return wk_format("%.*s", length, declared);
    const char *right = finding->right_rule + strlen("CFA = ");
    return wk_format("%.*s, not %.*s", length, declared, (int)strcspn(right, ",; "), right);
}

static void name_the_fault(struct wk_finding *finding)
{
    if (!finding->at_fault)
        return;
    const bool is_table = strcmp(finding->at_fault, "table") == 0;
    if (finding->declared_rule && strcmp(finding->declared_rule, "no entry") == 0 &&
        strcmp(finding->at_fault, "walker") != 0)
        wk_add_wrong(finding, wk_strdup(WK_NO_ENTRY));
    else if (is_table && finding->declared_rule)
        wk_add_wrong(finding, first_clause(finding));
    else
        wk_add_wrong(finding, wk_strdup(finding->at_fault));
}

static void name_other_registers(const struct wk_arch *arch, struct wk_finding *finding)
{
    if (finding->wrong_count && strcmp(finding->wrong[0], WK_NO_ENTRY) == 0)
        return;
    for (uint64_t left = finding->wrong_registers; left; left &= left - 1) {
        const char *name = wk_name_of_bit(arch, __builtin_ctzll(left));
        if (!finding->wrong_count || !starts_with(finding->wrong[0], name) ||
            finding->wrong[0][strlen(name)] != ' ')
            wk_add_wrong(finding, wk_strdup(name));
    }
}

/* The advice is for the occurrence that came first, and may not hold for the whole range. */
static void join(struct wk_finding *sum, struct wk_finding *part)
{
    if (part->step < sum->step)
        wk_swap_findings(sum, part);
    if (sum->right_rule && part->right_rule && part->offset != sum->offset &&
        !strstr(sum->right_rule, "; another rule") &&
        strncmp(part->right_rule, sum->right_rule, strcspn(sum->right_rule, ";")) != 0)
        wk_join(&sum->right_rule, "; ", wk_format("another rule at +0x%" PRIx64, part->offset));
    wk_add_finding(sum, part);
}

void wk_group_by_rule(const struct wk_arch *arch, struct wk_run *run)
{
    for (size_t i = 0; i < run->finding_count; i++)
        name_the_fault(run->findings[i]);
    wk_join_findings(run, false, join);
    for (size_t i = 0; i < run->finding_count; i++)
        name_other_registers(arch, run->findings[i]);
}
