#include "fuzz/results.h"

#include "base/names.h"
#include "fuzz/symptoms.h"
#include "result/fields.h"
#include "result/run.h"

#define OWNER struct wk_fuzz_target
static const struct wk_key target_fields[] = {
    FIELD("walker", TEXT, walker, ALWAYS),
    FIELD("runtime", TEXT, runtime, ALWAYS),
    FIELD("arch", TEXT, arch, ALWAYS),
    FIELD("programs", U64, programs, ALWAYS),
    FIELD("incomplete", U64, incomplete, ALWAYS),
    FIELD("instructions", U64, instructions, ALWAYS),
    FIELD("checked", U64, checked, ALWAYS),
    FIELD("verdicts", FULL_TALLY, verdicts, ALWAYS, NAMED(wk_verdict_names)),
    FIELD("partly-judged", U64, partly_judged),
    FIELD("excused", U64, excused),
    LIST("notes", RECORDS, notes, .record = &wk_note_record),
    FIELD("guard", FULL_TALLY, guard, WHEN(has_guard), NAMED(wk_guard_outcome_names)),
    FIELD("not-applicable", TEXT, not_applicable),
};
const struct wk_record wk_fuzz_target_record = RECORD(target_fields);
#undef OWNER

#define OWNER struct wk_fuzz_finding
static const struct wk_key finding_fields[] = {
    FIELD("verdict", TEXT, seen.verdict, ALWAYS),
    FIELD("arch", TEXT, arch, ALWAYS),
    FIELD("walker", TEXT, walker, ALWAYS),
    FIELD("runtime", TEXT, runtime, ALWAYS),
    FIELD("symptom", TEXT, symptom, ALWAYS),
    LIST("function-shapes", TEXTS, function_shapes, ALWAYS),
    LIST("shapes", TEXTS, shapes, ALWAYS),
    FIELD("function", TEXT, seen.function, ALWAYS),
    FIELD("offset", U64, seen.offset, ALWAYS),
    FIELD("phase", NAME, seen.phase, ALWAYS, NAMED(wk_phase_names)),
    FIELD("step", U64, seen.step, ALWAYS),
    FIELD("instructions", U64, instructions, ALWAYS),
    FIELD("functions", U64, functions, ALWAYS),
    FIELD("program", U64, program, ALWAYS),
    FIELD("shrunk", FLAG, shrunk, ALWAYS),
    FIELD("by-shapes", FLAG, is_by_shapes),
    FIELD("cause", TEXT, seen.cause),
    FIELD("reason", TEXT, reason),
    FIELD("reproducer", TEXT, reproducer, ALWAYS),
    FIELD("replay", TEXT, replay, ALWAYS),
    FIELD("text", TEXT, text, ALWAYS),
};
static const struct wk_record finding_record = RECORD(finding_fields);
#undef OWNER

#define OWNER struct wk_fuzz_results
static const struct wk_key results_fields[] = {
    FIELD("format", U32, format, ALWAYS),
    FIELD("version", TEXT, version, ALWAYS),
    FIELD("exit", U32, status, ALWAYS),
    FIELD("shard", RECORD, shard, ALWAYS, .record = &wk_shard_record),
    FIELD("seed", U64, seed, WHEN(has_seed)),
    FIELD("corrupt", FLAG, corrupt, ALWAYS),
    FIELD("max-declined", REAL, max_declined, ALWAYS),
    FIELD("programs", U64, programs, ALWAYS),
    LIST("findings", RECORDS, findings, ALWAYS, .record = &finding_record),
    LIST("incomplete", RECORDS, incomplete, ALWAYS, .record = &finding_record),
    LIST("interruptions", TEXTS, interruptions, ALWAYS),
    LIST("shortfalls", TEXTS, shortfalls, ALWAYS),
    LIST("targets", RECORDS, targets, ALWAYS, .record = &wk_fuzz_target_record),
};
const struct wk_record wk_fuzz_results_record = RECORD(results_fields);
#undef OWNER

#define OWNER struct wk_fuzz_message
static const struct wk_key message_fields[] = {
    FIELD("target", RECORD, target, ALWAYS, .record = &wk_fuzz_target_record),
    LIST("findings", RECORDS, findings, .record = &finding_record),
    FIELD("error", TEXT, error),
};
const struct wk_record wk_fuzz_message_record = RECORD(message_fields);
#undef OWNER

struct wk_fuzz_target wk_fuzz_target_of(const struct wk_lane *lane)
{
    const struct wk_walker_config *config = &lane->criteria.config;
    return (struct wk_fuzz_target){.walker = config->name,
                                   .runtime = lane->runtime,
                                   .arch = lane->arch->target.name,
                                   .not_applicable = lane->not_applicable,
                                   .has_guard = config->walker->features & WK_HAS_GUARD};
}

struct wk_fuzz_results *wk_fuzz_results_create(const struct wk_fuzz_plan *plan)
{
    struct wk_fuzz_results *results = WK_NEW(struct wk_fuzz_results);
    *results = (struct wk_fuzz_results){.format = WK_REPORT_FORMAT,
                                        .version = wk_strdup(WK_VERSION),
                                        .shard = plan->check->options.shard,
                                        .has_seed = true,
                                        .seed = plan->options.seed,
                                        .corrupt = plan->options.corrupt,
                                        .max_declined = plan->check->options.limits.max_declined};
    results->shard.plan = wk_fuzz_plan_hash(plan);
    WK_EACH (lane, &plan->lanes) {
        const struct wk_fuzz_target target = wk_fuzz_target_of(lane);
        WK_APPEND(&results->targets, wk_record_copy(&wk_fuzz_target_record, &target));
    }
    return results;
}

#define SAME(a, b, member) (strcmp((a)->member, (b)->member) == 0)
#define SAME_LANE(a, b) (SAME(a, b, arch) && SAME(a, b, walker) && SAME(a, b, runtime))

static int compare_kinds(const void *a, const void *b)
{
    return strcmp((*(struct wk_note *const *)a)->kind, (*(struct wk_note *const *)b)->kind);
}

/* A function or step means nothing without its program, so one text stands for the kind: the
 * first in the alphabet, which does not depend on the order of adding. */
void wk_fuzz_add_note(struct wk_fuzz_target *target, const struct wk_note *note)
{
    WK_EACH (known, &target->notes) {
        if (!SAME(*known, note, kind))
            continue;
        (*known)->count += note->count;
        if (strcmp(note->text, (*known)->text) < 0) {
            free((*known)->text);
            (*known)->text = wk_strdup(note->text);
        }
        return;
    }
    const struct wk_note first = {.kind = note->kind, .text = note->text, .count = note->count};
    WK_APPEND(&target->notes, wk_record_copy(&wk_note_record, &first));
    WK_SORT(&target->notes, compare_kinds);
}

void wk_fuzz_add_target(struct wk_fuzz_results *results, const struct wk_fuzz_target *target)
{
    WK_EACH (sum, &results->targets) {
        if (!SAME_LANE(*sum, target))
            continue;
        wk_record_add(&wk_fuzz_target_record, *sum, target);
        WK_EACH (note, &target->notes)
            wk_fuzz_add_note(*sum, *note);
    }
    results->programs += target->programs;
}

static bool are_among(const wk_strings *few, const wk_strings *many)
{
    WK_EACH (shape, few)
        if (!wk_strings_have(many, *shape))
            return false;
    return true;
}

/* It must be transitive, or the order of adding would matter. */
static bool explains(const struct wk_fuzz_finding *a, const struct wk_fuzz_finding *b)
{
    if (!SAME_LANE(a, b) || !are_among(&a->shapes, &b->shapes))
        return false;
    if (!a->is_by_shapes || !b->is_by_shapes || !a->shrunk)
        return SAME(a, b, symptom) && are_among(&a->function_shapes, &b->function_shapes) &&
               !(a->is_by_shapes && b->shrunk);
    /* Shapes that shrinking has left are needed, so a fault without any is another. */
    return (a->shapes.count || !b->shapes.count || !b->shrunk) &&
           wk_symptom_explains(a->symptom, a->shapes.count, b->symptom);
}

static bool is_smaller(const struct wk_fuzz_finding *a, const struct wk_fuzz_finding *b)
{
    if (a->instructions != b->instructions)
        return a->instructions < b->instructions;
    if (a->functions != b->functions)
        return a->functions < b->functions;
    /* Shards may write to different folders. */
    return a->shrunk != b->shrunk ? a->shrunk
                                  : strcmp(basename(a->reproducer), basename(b->reproducer)) < 0;
}

struct wk_fuzz_finding *wk_fuzz_add_finding(struct wk_fuzz_results *results,
                                            const struct wk_fuzz_finding *finding,
                                            wk_fuzz_findings *replaced)
{
    wk_fuzz_findings *list = strcmp(finding->seen.verdict, WK_INCOMPLETE) == 0
                                 ? &results->incomplete
                                 : &results->findings;
    uint64_t first_program = finding->program;
    for (size_t i = list->count; i-- > 0;) {
        struct wk_fuzz_finding *known = list->items[i];
        const bool replaces = explains(finding, known);
        if (explains(known, finding)) {
            if (replaces)
                first_program = known->program = WK_MIN(known->program, first_program);
            if (!replaces || !is_smaller(finding, known))
                return NULL;
        }
        if (replaces) {
            WK_APPEND(replaced, known);
            list->items[i] = list->items[--list->count];
        }
    }
    struct wk_fuzz_finding *kept = wk_record_copy(&finding_record, finding);
    kept->program = first_program;
    return WK_APPEND(list, kept);
}

void wk_fuzz_findings_clear(wk_fuzz_findings *findings)
{
    WK_EACH (finding, findings)
        wk_record_destroy(&finding_record, *finding);
    free(findings->items);
}

static void add_shard(struct wk_fuzz_results *results, const struct wk_fuzz_results *shard)
{
    wk_fuzz_findings replaced = {0};
    WK_EACH (target, &shard->targets)
        wk_fuzz_add_target(results, *target);
    WK_EACH (finding, &shard->findings)
        wk_fuzz_add_finding(results, *finding, &replaced);
    WK_EACH (finding, &shard->incomplete)
        wk_fuzz_add_finding(results, *finding, &replaced);
    WK_EACH (text, &shard->interruptions)
        WK_APPEND(&results->interruptions, wk_strdup(*text));
    wk_fuzz_findings_clear(&replaced);
}

struct wk_fuzz_results *wk_fuzz_merge(const json_t *shards, struct wk_error *error)
{
    struct wk_fuzz_results *results = NULL;
    for (size_t i = 0; i < json_array_size(shards); i++) {
        struct wk_fuzz_results *shard =
            wk_record_from_json(&wk_fuzz_results_record, json_array_get(shards, i), error);
        if (!shard) {
            wk_fail(error, "the report of shard %zu/%zu: %s", i + 1, json_array_size(shards),
                    error->message);
            wk_record_destroy(&wk_fuzz_results_record, results);
            return NULL;
        }
        if (results) {
            add_shard(results, shard);
            wk_record_destroy(&wk_fuzz_results_record, shard);
        } else {
            results = shard;
            results->shard.count = 1;
        }
    }
    if (results)
        wk_fuzz_conclude(results);
    return results;
}
