#include "fuzz/results.h"

#include "base/names.h"
#include "result/text.h"

uint64_t wk_json_count(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

const char *wk_json_string(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static json_t *named_counts(const char *const *names, const uint64_t *counts, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        set_count(object, names[i], counts[i]);
    return object;
}

json_t *wk_fuzz_target_to_json(const struct wk_lane *lane, const struct wk_fuzz_counts *counts,
                               const char *not_applicable)
{
    const struct wk_subject *subject = &lane->criteria.subject;
    json_t *target = json_pack(
        "{so ss ss sI sI sI sI so}", "walker", wk_json_text(subject->name), "runtime",
        lane->runtime, "arch", lane->arch->target.name, "programs", (json_int_t)counts->programs,
        "incomplete", (json_int_t)counts->incomplete, "instructions",
        (json_int_t)counts->instructions, "checked", (json_int_t)counts->checked, "verdicts",
        named_counts(wk_verdict_names, counts->verdicts, WK_VERDICT_COUNT));
    if (subject->walker->features & WK_HAS_GUARD)
        json_object_set_new(
            target, "guard",
            named_counts(wk_guard_outcome_names, counts->guard, WK_GUARD_OUTCOME_COUNT));
    if (not_applicable)
        json_object_set_new(target, "not-applicable", wk_json_text(not_applicable));
    return target;
}

json_t *wk_fuzz_results_create(const struct wk_fuzz_plan *plan)
{
    const struct wk_options *shared = &plan->check->options;
    struct wk_shard shard = shared->shard;
    shard.plan = wk_fuzz_plan_hash(plan);
    json_t *results =
        json_pack("{si ss si so sI sb sf si s[] s[] s[] s[] s[]}", "format", WK_REPORT_FORMAT,
                  "version", WK_VERSION, "exit", 0, "shard", wk_shard_to_json(&shard), "seed",
                  (json_int_t)plan->options.seed, "corrupt", plan->options.corrupt, "max-declined",
                  shared->limits.max_declined, "programs", 0, "findings", "incomplete",
                  "interruptions", "shortfalls", "targets");
    WK_EACH (lane, &plan->lanes)
        json_array_append_new(
            json_object_get(results, "targets"),
            wk_fuzz_target_to_json(lane, &(struct wk_fuzz_counts){0}, lane->not_applicable));
    return results;
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static bool share_a_lane(const json_t *a, const json_t *b)
{
    return agree(a, b, "arch") && agree(a, b, "walker") && agree(a, b, "runtime");
}

static void add_counts(json_t *sum, const json_t *part)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)part, key, value)
    {
        if (json_is_integer(value))
            set_count(sum, key, wk_json_count(sum, key) + wk_json_count(part, key));
        else if (json_is_object(value))
            add_counts(json_object_get(sum, key), value);
        else
            json_object_set(sum, key, value);
    }
}

void wk_fuzz_add_target(json_t *results, const json_t *target)
{
    const json_t *targets = json_object_get(results, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++)
        if (share_a_lane(json_array_get(targets, i), target))
            add_counts(json_array_get(targets, i), target);
    set_count(results, "programs",
              wk_json_count(results, "programs") + wk_json_count(target, "programs"));
}

void wk_fuzz_drop_idle_targets(json_t *results)
{
    json_t *targets = json_object_get(results, "targets");
    for (size_t i = json_array_size(targets); i-- > 0;)
        if (!wk_json_count(json_array_get(targets, i), "programs") &&
            !json_object_get(json_array_get(targets, i), "not-applicable"))
            json_array_remove(targets, i);
}

/* Both lists are in their vocabulary's order. */
static bool has_shapes_among(const json_t *few, const json_t *many, const char *key)
{
    few = json_object_get(few, key);
    many = json_object_get(many, key);
    size_t matched = 0;
    for (size_t i = 0; i < json_array_size(many); i++)
        matched += json_equal(json_array_get(few, matched), json_array_get(many, i)) != 0;
    return matched == json_array_size(few);
}

static bool explains(const json_t *a, const json_t *b)
{
    return agree(a, b, "symptom") && share_a_lane(a, b) && has_shapes_among(a, b, "shapes") &&
           has_shapes_among(a, b, "function-shapes");
}

static bool is_smaller(const json_t *a, const json_t *b)
{
    static const char *const measures[] = {"instructions", "functions"};
    for (size_t i = 0; i < WK_COUNT(measures); i++)
        if (!agree(a, b, measures[i]))
            return wk_json_count(a, measures[i]) < wk_json_count(b, measures[i]);
    if (!agree(a, b, "shrunk"))
        return json_is_true(json_object_get(a, "shrunk"));
    /* Shards may write to different folders. */
    const char *names[] = {strrchr(wk_json_string(a, "reproducer"), '/'),
                           strrchr(wk_json_string(b, "reproducer"), '/')};
    return names[0] && names[1] && strcmp(names[0], names[1]) < 0;
}

bool wk_fuzz_add_finding(json_t *results, json_t *finding, json_t *dropped)
{
    const bool incomplete = strcmp(wk_json_string(finding, "verdict"), WK_INCOMPLETE) == 0;
    json_t *list = json_object_get(results, incomplete ? "incomplete" : "findings");
    for (size_t i = json_array_size(list); i-- > 0;) {
        json_t *known = json_array_get(list, i);
        const bool replaces = explains(finding, known);
        if (explains(known, finding)) {
            if (!replaces)
                return false;
            const uint64_t first =
                WK_MIN(wk_json_count(known, "program"), wk_json_count(finding, "program"));
            set_count(known, "program", first);
            set_count(finding, "program", first);
            if (!is_smaller(finding, known))
                return false;
        }
        if (replaces) {
            json_array_append(dropped, known);
            json_array_remove(list, i);
        }
    }
    json_array_append(list, finding);
    return true;
}

void wk_fuzz_add_interruption(json_t *results, json_t *text)
{
    json_array_append_new(json_object_get(results, "interruptions"), text);
}

static bool add_shard(json_t *results, const json_t *shard)
{
    static const char *const lists[] = {"targets", "findings", "incomplete", "interruptions"};
    for (size_t kind = 0; kind < WK_COUNT(lists); kind++) {
        const json_t *list = json_object_get(shard, lists[kind]);
        if (!json_is_array(list))
            return false;
        for (size_t i = 0; results && i < json_array_size(list); i++) {
            json_t *item = json_array_get(list, i);
            if (kind == 0)
                wk_fuzz_add_target(results, item);
            else if (kind == WK_COUNT(lists) - 1)
                wk_fuzz_add_interruption(results, json_incref(item));
            else
                wk_fuzz_add_finding(results, item, NULL);
        }
    }
    return true;
}

json_t *wk_fuzz_merge(const json_t *shards, struct wk_error *error)
{
    json_t *results = json_deep_copy(json_array_get(shards, 0));
    set_count(json_object_get(results, "shard"), "count", 1);
    for (size_t i = 0; i < json_array_size(shards); i++) {
        if (!add_shard(i ? results : NULL, json_array_get(shards, i))) {
            wk_fail(error, "the report of shard %zu/%zu lacks a list that `fuzz` writes", i + 1,
                    json_array_size(shards));
            json_decref(results);
            return NULL;
        }
    }
    return results;
}
