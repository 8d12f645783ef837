/* A finding as an ordinary scenario, which fails until the walker is fixed. */
#include "base/names.h"
#include "fuzz/triage.h"
#include "judge/conventions.h"
#include "result/text.h"
#include "scenario/words.h"

#include <ctype.h>
#include <inttypes.h>

static bool is_same_line(const struct wk_expectation *a, const struct wk_expectation *b)
{
    return a->kind == b->kind && a->verdict == b->verdict && a->outcome == b->outcome &&
           a->phase == b->phase && strcmp(a->walker, b->walker) == 0 &&
           strcmp(a->function ? a->function : "", b->function ? b->function : "") == 0 &&
           strcmp(a->cause ? a->cause : "", b->cause ? b->cause : "") == 0;
}

/* Adds a line, unless it is there already or names a symbol that scenarios cannot. */
static void claim(struct wk_scenario *scenario, const char *walker, struct wk_expectation line)
{
    line.walker = (char *)walker;
    WK_EACH (known, &scenario->claims)
        if (is_same_line(&known->expectation, &line))
            return;
    wk_scenario_add_claim(scenario, &(struct wk_claim){.expectation = line});
    struct wk_error ignored;
    if (!wk_scenario_validate(scenario, &ignored))
        wk_scenario_remove_claim(scenario, scenario->claims.count - 1);
}

static bool is_elsewhere(const struct wk_symptom *symptom, const char *function,
                         enum wk_phase phase)
{
    return strcmp(function, symptom->function) != 0 ||
           (phase != symptom->phase && phase != WK_PHASE_UNKNOWN);
}

/* A reproducer tests its own fault alone. A wrong answer is fixed only by no fault in that place;
 * a walker that died is fixed once it gives any answer. */
static void allow_other_faults(struct wk_scenario *scenario, const struct wk_criteria *criteria,
                               const struct wk_run *run, const struct wk_symptom *symptom)
{
    const bool died =
        wk_name_index(wk_verdict_names, WK_VERDICT_COUNT, symptom->verdict) >= WK_WILD_READ;
    for (enum wk_verdict verdict = WK_MISSING_FRAME; verdict < WK_VERDICT_COUNT; verdict++)
        if ((died && verdict < WK_WILD_READ) ||
            (criteria->ignored && wk_list_has(criteria->ignored, wk_verdict_names[verdict])))
            claim(scenario, run->walker,
                  (struct wk_expectation){.kind = WK_EXPECT_VERDICT, .verdict = verdict});
    for (size_t i = 0; !died && i < run->finding_count; i++) {
        const struct wk_finding *found = run->findings[i];
        if (is_elsewhere(symptom, found->function, found->phase))
            claim(scenario, run->walker,
                  (struct wk_expectation){.kind = WK_EXPECT_ANY_FAULT,
                                          .function = found->function,
                                          .phase = found->phase});
    }
}

static void allow_other_guard_findings(struct wk_scenario *scenario, const struct wk_run *run,
                                       const struct wk_symptom *symptom)
{
    for (size_t i = 0; i < run->guard_finding_count; i++) {
        const struct wk_guard_finding *found = run->guard_findings[i];
        if (is_elsewhere(symptom, found->function, found->phase) ||
            strcmp(found->cause ? found->cause : "", symptom->cause) != 0)
            claim(scenario, run->walker,
                  (struct wk_expectation){.kind = WK_EXPECT_GUARD,
                                          .outcome = found->outcome,
                                          .cause = found->cause,
                                          .function = found->function,
                                          .phase = found->phase});
    }
}

bool wk_is_of_guard(const struct wk_symptom *symptom)
{
    return wk_name_index(wk_guard_outcome_names, WK_GUARD_OUTCOME_COUNT, symptom->verdict) >= 0;
}

/* A false positive is no fault. Where it is the only reason to decline, asking for exact walks
 * makes the scenario fail even without --fail-on guard. */
static void expect_no_false_positive(struct wk_scenario *scenario, const char *walker,
                                     const struct wk_case *tried, const struct wk_symptom *symptom)
{
    const wk_outcomes other_declines =
        1U << WK_DECLINED | WK_GUARD_BIT(WK_GUARD_NEEDED) | WK_GUARD_BIT(WK_GUARD_NEEDLESS);
    size_t count;
    const struct wk_symbol *functions = wk_image_functions(tried->program->image, &count);
    const struct wk_symbol *function =
        wk_image_function_named(tried->program->image, symptom->function);
    if (function < functions || function >= functions + count ||
        (tried->trial->outcomes[function - functions].in[symptom->phase] & other_declines))
        return;
    claim(scenario, walker,
          (struct wk_expectation){.required = true,
                                  .kind = WK_EXPECT_VERDICT,
                                  .verdict = WK_EXACT,
                                  .function = (char *)symptom->function,
                                  .phase = symptom->phase});
}

/* Without --walker the runtime's usual walkers run too, and their faults are beside the point. */
static void excuse_others(struct wk_scenario *scenario, const struct wk_lane *lane)
{
    if (wk_names_adapter(lane->spec))
        return;
    wk_walker_configs usual = {0};
    wk_add_usual_walkers(&usual, lane->runtime);
    WK_EACH (other, &usual)
        if (other->walker != lane->criteria.config.walker)
            claim(scenario, other->name, (struct wk_expectation){.kind = WK_EXPECT_ANY_FAULT});
    free(usual.items);
}

static void add_claims(struct wk_scenario *scenario, const struct wk_lane *lane,
                       const struct wk_case *tried, const struct wk_symptom *symptom)
{
    const struct wk_criteria *criteria = &lane->criteria;
    const char *walker = criteria->config.name;
    if (!wk_is_one_word(walker) || tried->corruption || criteria->reference)
        return;
    allow_other_faults(scenario, criteria, tried->trial->run, symptom);
    /* Some line must name the walker, or a plain `run` could pass without it. */
    if (!scenario->claims.count)
        claim(scenario, walker,
              (struct wk_expectation){.required = true, .kind = WK_EXPECT_NO_FAULT});
    if (wk_is_of_guard(symptom))
        allow_other_guard_findings(scenario, tried->trial->run, symptom);
    if (*symptom->cause)
        expect_no_false_positive(scenario, walker, tried, symptom);
    excuse_others(scenario, lane);
}

static char *replay_options(const struct wk_fuzz_plan *plan, const struct wk_lane *lane,
                            const struct wk_symptom *symptom, uint64_t corruption)
{
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    wk_put_shell_word(out, "--arch ", lane->arch->target.name);
    wk_put_shell_word(out, " --walker ", lane->spec);
    if (lane->criteria.config.options)
        wk_put_shell_word(out, " --walker-options ", lane->criteria.config.options);
    for (uint32_t i = 0, given = 0; i < WK_WALK_CONVENTIONS; i++)
        if (lane->criteria.config.conventions >> i & 1)
            fprintf(out, "%s%s", given++ ? "," : " --conventions ", wk_walk_convention_names[i]);
    if (lane->criteria.safety_only)
        fputs(" --safety-only", out);
    if (wk_is_of_guard(symptom))
        fputs(" --fail-on guard", out);
    if (corruption)
        fprintf(out, " --corrupt %" PRIu64, corruption);
    if (plan->check->options.walk_timeout_ms)
        fprintf(out, " --walk-timeout %" PRIu32, plan->check->options.walk_timeout_ms);
    return wk_text_stream_close(&stream);
}

static char *path_for(const struct wk_fuzz_plan *plan, const struct wk_lane *lane,
                      const char *verdict, uint64_t hash)
{
    char walker[64];
    snprintf(walker, sizeof walker, "%s", lane->criteria.config.name);
    for (char *letter = walker; *letter; letter++)
        if (!isalnum((unsigned char)*letter) || (*letter & 0x80))
            *letter = letter == walker ? '_' : '-';
    const char *folder = plan->options.out ? plan->options.out : ".";
    return wk_format("%s%s%s%s-%s-%s-%08" PRIx32 WK_SCENARIO_SUFFIX, *folder == '-' ? "./" : "",
                     folder, folder[strlen(folder) - 1] == '/' ? "" : "/", walker,
                     lane->arch->target.name, verdict, (uint32_t)(hash >> 32));
}

static char *summary_of(const struct wk_case *tried, const struct wk_symptom *symptom)
{
    const struct wk_run *run = tried->trial->run;
    char *text =
        strcmp(symptom->verdict, WK_INCOMPLETE) == 0
            ? wk_format("%s on %s: incomplete: %s", run->walker, run->arch, run->reason)
            : wk_format("%s on %s: %s at %s+0x%" PRIx64 ", step %" PRIu64 "%s%s.", run->walker,
                        run->arch, symptom->verdict, symptom->function, symptom->offset,
                        symptom->step, *symptom->cause ? ": " : "", symptom->cause);
    char *printable = wk_printable(text);
    free(text);
    return printable;
}

void wk_add_reproducer(struct wk_fuzz_finding *finding, const struct wk_fuzz_plan *plan,
                       const struct wk_lane *lane, const struct wk_case *tried,
                       const struct wk_symptom *symptom)
{
    struct wk_scenario *scenario = wk_scenario_copy(tried->program->scenario);
    scenario->on = wk_strdup(lane->arch->target.name);
    add_claims(scenario, lane, tried, symptom);
    char *body = wk_scenario_print(scenario);
    char *summary = summary_of(tried, symptom);
    char *options = replay_options(plan, lane, symptom, tried->corruption);
    const uint64_t hash = wk_hash_text(wk_hash_text(wk_hash_text(0, body), summary), options);
    finding->reproducer = path_for(plan, lane, symptom->verdict, hash);
    char *program_word = wk_shell_word(plan->options.program);
    char *path_word = wk_shell_word(finding->reproducer);
    finding->replay = wk_format("%s run %s %s", program_word, path_word, options);
    finding->text = wk_format("# %s\n# Replay: %s\n%s", summary, finding->replay, body);
    char *const strings[] = {body, summary, options, program_word, path_word};
    for (size_t i = 0; i < WK_COUNT(strings); i++)
        free(strings[i]);
    wk_scenario_destroy(scenario);
}
