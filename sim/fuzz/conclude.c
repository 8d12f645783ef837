/* The order of findings, the exit status, and each way to pass without having checked enough. */
#include "base/names.h"
#include "fuzz/results.h"

#include <inttypes.h>

static int32_t compare_shapes(const json_t *a, const json_t *b)
{
    int32_t order = WK_ORDER(json_array_size(a), json_array_size(b));
    for (size_t i = 0; !order && i < json_array_size(a); i++) {
        const char *left = json_string_value(json_array_get(a, i));
        const char *right = json_string_value(json_array_get(b, i));
        order = left && right ? strcmp(left, right) : 0;
    }
    return order;
}

int32_t wk_fuzz_compare_causes(const json_t *a, const json_t *b)
{
    static const char *const shapes[] = {"shapes", "function-shapes"};
    int32_t order = strcmp(wk_json_string(a, "walker"), wk_json_string(b, "walker"));
    if (!order)
        order = strcmp(wk_json_string(a, "runtime"), wk_json_string(b, "runtime"));
    for (size_t i = 0; !order && i < WK_COUNT(shapes); i++)
        order = compare_shapes(json_object_get(a, shapes[i]), json_object_get(b, shapes[i]));
    return order ? order : strcmp(wk_json_string(a, "symptom"), wk_json_string(b, "symptom"));
}

static int compare_findings(const void *left, const void *right)
{
    const json_t *a = *(const json_t *const *)left;
    const json_t *b = *(const json_t *const *)right;
    const int32_t order = wk_fuzz_compare_causes(a, b);
    return order ? order : strcmp(wk_json_string(a, "arch"), wk_json_string(b, "arch"));
}

static size_t sort_list(json_t *list)
{
    WK_ARRAY(json_t *) items = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        WK_APPEND(&items, json_incref(json_array_get(list, i)));
    WK_SORT(&items, compare_findings);
    json_array_clear(list);
    WK_EACH (item, &items)
        json_array_append_new(list, *item);
    free(items.items);
    return items.count;
}

#define SHORTFALL(list, ...) json_array_append_new(list, json_sprintf(__VA_ARGS__))

static void assess_target(json_t *shortfalls, const json_t *target, double max_declined)
{
    const char *walker = wk_json_string(target, "walker");
    const char *arch = wk_json_string(target, "arch");
    const uint64_t checked = wk_json_count(target, "checked");
    const uint64_t incomplete = wk_json_count(target, "incomplete");
    const uint64_t declined =
        wk_json_count(json_object_get(target, "verdicts"), wk_verdict_names[WK_DECLINED]);
    if (incomplete)
        SHORTFALL(shortfalls, "%s on %s: %" PRIu64 " of %" PRIu64 " programs were incomplete",
                  walker, arch, incomplete, wk_json_count(target, "programs"));
    if (declined && declined == checked)
        SHORTFALL(shortfalls, "%s declined every sample on %s, so it checked nothing there", walker,
                  arch);
    else if (100.0 * (double)declined > max_declined * (double)checked)
        SHORTFALL(shortfalls, "%s declined %.1f%% of samples on %s; --max-declined is %g", walker,
                  100.0 * (double)declined / (double)checked, arch, max_declined);
}

/* A walker's targets are together, from `first` on. Returns the index past them. */
static size_t assess_walker(json_t *results, size_t first)
{
    json_t *shortfalls = json_object_get(results, "shortfalls");
    const json_t *targets = json_object_get(results, "targets");
    const char *walker = wk_json_string(json_array_get(targets, first), "walker");
    const bool is_whole = wk_json_count(json_object_get(results, "shard"), "count") == 1;
    const char *reason = "no program ran";
    uint64_t checked = 0;
    size_t end = first;
    for (; end < json_array_size(targets); end++) {
        const json_t *target = json_array_get(targets, end);
        if (strcmp(wk_json_string(target, "walker"), walker) != 0)
            break;
        assess_target(shortfalls, target,
                      json_number_value(json_object_get(results, "max-declined")));
        checked += wk_json_count(target, "checked");
        if (json_object_get(target, "not-applicable"))
            reason = wk_json_string(target, "not-applicable");
        else if (is_whole && !wk_json_count(target, "programs") &&
                 wk_json_count(results, "programs"))
            SHORTFALL(shortfalls, "%s got no program on %s", walker,
                      wk_json_string(target, "arch"));
    }
    if (!checked && (is_whole || !wk_json_count(results, "programs")))
        SHORTFALL(shortfalls, "%s checked nothing: %s", walker, reason);
    return end;
}

enum wk_status wk_fuzz_conclude(json_t *results)
{
    const size_t findings = sort_list(json_object_get(results, "findings"));
    sort_list(json_object_get(results, "incomplete"));
    json_t *shortfalls = json_deep_copy(json_object_get(results, "interruptions"));
    json_object_set_new(results, "shortfalls", shortfalls);
    const size_t targets = json_array_size(json_object_get(results, "targets"));
    for (size_t next = 0; next < targets;)
        next = assess_walker(results, next);
    if (!targets)
        SHORTFALL(shortfalls, "nothing was checked");
    enum wk_status status = json_array_size(shortfalls) ? WK_STATUS_INCOMPLETE : WK_STATUS_OK;
    if (findings)
        status = WK_STATUS_FINDINGS;
    json_object_set_new(results, "exit", json_integer(status));
    return status;
}
