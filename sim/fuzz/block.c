#include "fuzz/block.h"

#include "fuzz/results.h"
#include "fuzz/steering.h"
#include "fuzz/triage.h"
#include "result/run.h"

#include <inttypes.h>

enum {
    PROGRAMS_PER_MESSAGE = 20
};

struct block_run {
    struct wk_triage triage;
    struct wk_steering *steering; /* or NULL */
    struct wk_fuzz_target counts; /* since the last message */
};

static void send_counts(struct block_run *work, struct wk_fuzz_message message)
{
    message.target = work->counts;
    wk_send_json(work->triage.worker, wk_record_to_json(&wk_fuzz_message_record, &message));
    WK_EACH (note, &work->counts.notes)
        wk_record_destroy(&wk_note_record, *note);
    free(work->counts.notes.items);
    work->counts = wk_fuzz_target_of(work->triage.lane);
}

static void send_finding(void *work, struct wk_fuzz_finding *finding)
{
    send_counts(work, (struct wk_fuzz_message){.findings = {&finding, 1, 1}});
}

static bool send_error(struct block_run *work, const char *message)
{
    send_counts(work, (struct wk_fuzz_message){.error = message});
    return false;
}

static bool report_unbuilt(struct block_run *work, const struct wk_scenario *scenario,
                           uint64_t number)
{
    struct wk_error error = {"it does not meet the walker's needs"};
    struct wk_image *image = NULL;
    const struct wk_arch *arch = work->triage.lane->arch;
    if (wk_build_image(scenario, arch, &image, &error) == WK_BUILD_DONE)
        wk_image_destroy(image);
    char *body = wk_scenario_print(scenario);
    char *text = wk_format("program %" PRIu64 " does not build for %s, which is a bug in "
                           "walkcheck: %s\n%s",
                           number, arch->target.name, error.message, body);
    fputs(text, stderr);
    text[strcspn(text, "\n")] = '\0';
    send_error(work, text);
    free(text);
    free(body);
    return false;
}

static void count(struct wk_fuzz_target *counts, const struct wk_run *run)
{
    counts->programs++;
    counts->incomplete += run->status == WK_RUN_INCOMPLETE;
    counts->instructions += run->steps;
    counts->checked += run->checked;
    counts->partly_judged += run->partly_judged;
    counts->excused += run->excused;
    for (size_t i = 0; i < run->note_count; i++)
        wk_fuzz_add_note(counts, run->notes[i]);
    for (size_t i = 0; i < WK_VERDICT_COUNT; i++)
        counts->verdicts[i] += run->verdicts[i];
    for (size_t i = 0; i < WK_GUARD_OUTCOME_COUNT; i++)
        counts->guard[i] += run->guard[i];
}

/* False if there is no point in another program. */
static bool try_program(struct block_run *work, const struct wk_program *program,
                        uint64_t corruption, uint64_t number)
{
    struct wk_trial trial;
    struct wk_error error;
    if (!program->image)
        return report_unbuilt(work, program->scenario, number);
    if (!wk_trial_run(&trial, &work->triage.lane->criteria, program->image, corruption,
                      work->triage.worker, &error))
        return send_error(work, error.message);
    const bool applies = trial.run->status != WK_RUN_NOT_APPLICABLE;
    if (applies) {
        count(&work->counts, trial.run);
        if (work->steering)
            wk_steering_learn(work->steering, program, &trial);
        wk_triage_case(&work->triage, &(struct wk_case){program, &trial, corruption, number});
    } else {
        work->counts.not_applicable = trial.run->reason;
    }
    if (!applies || work->counts.programs == PROGRAMS_PER_MESSAGE)
        send_counts(work, (struct wk_fuzz_message){0});
    wk_trial_release(&trial);
    return applies;
}

static void end_run(struct block_run *work)
{
    send_counts(work, (struct wk_fuzz_message){0});
    wk_steering_destroy(work->steering);
    wk_triage_clear(&work->triage);
}

void wk_fuzz_block(const struct wk_fuzz_plan *plan, const struct wk_lane *lane, uint64_t block,
                   struct wk_worker *worker)
{
    struct block_run work = {.triage = {plan, lane, worker, send_finding, &work, {0}},
                             .steering = wk_steering_create(lane->generator),
                             .counts = wk_fuzz_target_of(lane)};
    struct wk_draw draw = wk_draw_seeded(plan->options.seed, block);
    uint64_t last = (block + 1) * WK_BLOCK_PROGRAMS;
    if (plan->options.programs)
        last = WK_MIN(last, plan->options.programs);
    bool go_on = true;
    for (uint64_t number = block * WK_BLOCK_PROGRAMS + 1; go_on && number <= last; number++) {
        const wk_shape_set wished = wk_steering_wish(work.steering, &draw);
        struct wk_program program = wk_generate(lane->generator, &draw, wished);
        go_on = try_program(&work, &program, wk_fuzz_draw_corruption(plan, &draw), number);
        wk_program_release(&program);
    }
    end_run(&work);
}

void wk_fuzz_input(const struct wk_fuzz_plan *plan, const uint8_t *bytes, size_t size,
                   struct wk_worker *worker)
{
    struct wk_fuzz_decoded decoded = wk_fuzz_decode(plan, bytes, size);
    if (!decoded.lane)
        return;
    struct block_run work = {.triage = {plan, decoded.lane, worker, send_finding, &work, {0}},
                             .counts = wk_fuzz_target_of(decoded.lane)};
    try_program(&work, &decoded.program, decoded.corruption, 1);
    wk_program_release(&decoded.program);
    end_run(&work);
}
