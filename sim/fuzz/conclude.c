/* The order of findings, the exit status, and each way to pass without having checked enough. */
#include "fuzz/results.h"
#include "fuzz/symptoms.h"

#include <inttypes.h>

static int32_t compare_shapes(const wk_strings *a, const wk_strings *b)
{
    int32_t order = WK_ORDER(a->count, b->count);
    for (size_t i = 0; !order && i < a->count; i++)
        order = strcmp(a->items[i], b->items[i]);
    return order;
}

int32_t wk_fuzz_compare_causes(const struct wk_fuzz_finding *a, const struct wk_fuzz_finding *b)
{
    int32_t order = strcmp(a->walker, b->walker);
    order = order ? order : strcmp(a->runtime, b->runtime);
    order = order ? order : compare_shapes(&a->shapes, &b->shapes);
    return order ? order : wk_compare_symptoms(a->symptom, b->symptom, a->shapes.count);
}

static int compare_findings(const void *left, const void *right)
{
    const struct wk_fuzz_finding *a = *(struct wk_fuzz_finding *const *)left;
    const struct wk_fuzz_finding *b = *(struct wk_fuzz_finding *const *)right;
    const int32_t order = wk_fuzz_compare_causes(a, b);
    return order ? order : strcmp(a->arch, b->arch);
}

/* A walker's targets are together, from `first` on. Returns the index past them. */
static size_t assess_walker(struct wk_fuzz_results *results, size_t first)
{
    const char *walker = results->targets.items[first]->walker;
    const bool is_whole = results->shard.count == 1;
    const char *reason = "no program ran";
    uint64_t checked = 0;
    size_t end = first;
    for (; end < results->targets.count; end++) {
        const struct wk_fuzz_target *target = results->targets.items[end];
        if (strcmp(target->walker, walker) != 0)
            break;
        if (target->incomplete)
            WK_SHORTFALL(results, "%s on %s: %" PRIu64 " of %" PRIu64 " programs were incomplete",
                         walker, target->arch, target->incomplete, target->programs);
        wk_assess_declines(&results->shortfalls, walker, target->arch,
                           target->verdicts[WK_DECLINED], target->checked, results->max_declined);
        checked += target->checked;
        if (target->not_applicable)
            reason = target->not_applicable;
        else if (is_whole && !target->programs && results->programs)
            WK_SHORTFALL(results, "%s got no program on %s", walker, target->arch);
    }
    if (!checked && (is_whole || !results->programs))
        WK_SHORTFALL(results, "%s checked nothing: %s", walker, reason);
    return end;
}

void wk_fuzz_conclude(struct wk_fuzz_results *results)
{
    WK_SORT(&results->findings, compare_findings);
    WK_SORT(&results->incomplete, compare_findings);
    wk_strings_clear(&results->shortfalls);
    WK_EACH (text, &results->interruptions)
        WK_SHORTFALL(results, "%s", *text);
    for (size_t next = 0; next < results->targets.count;)
        next = assess_walker(results, next);
    if (!results->targets.count)
        WK_SHORTFALL(results, "nothing was checked");
    results->status = results->shortfalls.count ? WK_STATUS_INCOMPLETE : WK_STATUS_OK;
    if (results->findings.count)
        results->status = WK_STATUS_FINDINGS;
}
