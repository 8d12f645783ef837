#include "check/scout.h"
#include "support/oracle/model.h"
#include "support/oracle/oracle.h"

#include <inttypes.h>

enum {
    FRAMES_SHOWN = 12,
    DECISIONS_SHOWN = 6,
};

struct truth_comparison {
    const struct wk_unmarked *program;
    struct stack_model model;
    struct truth_tally *tally;
    const struct wk_decisions *decisions;
    uint64_t last_pc;
    char *problem;
};

static struct wk_image *image_of(const struct wk_unmarked *program, bool stripped)
{
    struct wk_error error;
    struct wk_image *image =
        wk_image_from_bytes("generated", program->elf[stripped], program->size[stripped], &error);
    if (!image) {
        fprintf(stderr, "%s\n", error.message);
        abort();
    }
    return image;
}

static void put_place(FILE *out, const struct wk_image *image, uint64_t pc)
{
    const struct wk_symbol *function = wk_image_function_at(image, pc);
    if (function)
        fprintf(out, "%s+%#" PRIx64, function->name, pc - function->start);
    else
        fprintf(out, "%#" PRIx64, pc);
}

static void put_frame(FILE *out, const struct wk_image *image, uint64_t pc, uint64_t sp)
{
    fputc(' ', out);
    put_place(out, image, pc);
    fprintf(out, " (sp %" PRIx64 ")", sp);
}

static void put_decisions(FILE *out, const struct wk_image *image,
                          const struct wk_decisions *decisions, uint64_t step)
{
    static const char *const kinds[] = {"nothing", "call", "landing", "start", "stay"};
    size_t end = 0;
    while (end < decisions->list.count && decisions->list.items[end].step <= step)
        end++;
    for (size_t i = end - WK_MIN(end, (size_t)DECISIONS_SHOWN); i < end; i++) {
        const struct wk_decision *decision = &decisions->list.items[i];
        fprintf(out, "\n  decided at step %" PRIu64 ", ", decision->step);
        put_place(out, image, decision->address);
        fprintf(out, ": %s%s", kinds[decision->kind], decision->in_doubt ? ", in doubt" : "");
        if (decision->kind == WK_DECIDED_LAND)
            fprintf(out, " in the activation of step %" PRIu64 ", sp %" PRIx64,
                    decision->activation / WK_SERIALS_PER_STEP, decision->sp);
    }
}

/* Always false. */
static bool describe(struct truth_comparison *c, struct wk_moment *moment, const char *what)
{
    struct wk_image *image = image_of(c->program, false);
    size_t size;
    FILE *out = open_memstream(&c->problem, &size);
    fprintf(out, "%s after ", what);
    put_place(out, image, c->last_pc);
    if (moment) {
        size_t count;
        const struct wk_true_frame *truth = wk_moment_truth(moment, &count);
        fprintf(out, ", at step %" PRIu64 "\n  constructed:", wk_moment_step(moment));
        for (size_t i = 0; i < WK_MIN(model_depth(&c->model), (size_t)FRAMES_SHOWN); i++)
            put_frame(out, image, model_frame(&c->model, i)->pc, model_frame(&c->model, i)->sp);
        fputs("\n  inferred:   ", out);
        for (size_t i = 0; i < WK_MIN(count, (size_t)FRAMES_SHOWN); i++)
            put_frame(out, image, truth[i].frame.pc, truth[i].frame.sp);
        put_decisions(out, image, c->decisions, wk_moment_step(moment));
    }
    fclose(out);
    wk_image_destroy(image);
    return false;
}

static bool compare_step(void *context, struct wk_moment *moment)
{
    struct truth_comparison *c = context;
    size_t count;
    const struct wk_true_frame *truth = wk_moment_truth(moment, &count);
    if (!count)
        return describe(c, moment, "no frame");
    if (!model_step(&c->model, wk_moment_machine(moment), truth[0].frame.pc))
        return describe(c, moment, "the program is not as constructed");
    const bool is_partial = wk_moment_is_partly_judged(moment);
    c->tally->steps++;
    c->tally->partly_judged += is_partial;
    if (c->model.event)
        c->tally->events[c->model.event->kind]++;
    if (is_partial ? count > model_depth(&c->model) : count != model_depth(&c->model))
        return describe(c, moment, "wrong depth");
    for (size_t i = 0; i < count; i++) {
        const struct known_frame *known = model_frame(&c->model, i);
        if (truth[i].frame.pc != known->pc || (i && truth[i].interrupted != known->interrupted))
            return describe(c, moment, "wrong pc");
        if (truth[i].frame.sp != known->sp)
            return describe(c, moment, "wrong sp");
    }
    c->last_pc = truth[0].frame.pc;
    return true;
}

static char *compare_run(const struct wk_job *job, const struct wk_scenario *scenario,
                         const struct wk_unmarked *program, struct truth_tally *tally)
{
    struct truth_comparison c = {
        .program = program, .tally = tally, .decisions = &job->foresight->decisions};
    model_start(&c.model, wk_image_arch(job->launch.image), &program->events,
                scenario->functions.count);
    const struct wk_replay replay = {.context = &c, .visit = compare_step};
    struct wk_error error;
    if (!wk_job_replay(job, NULL, &replay, &error))
        c.problem = wk_strdup(error.message);
    else if (!c.problem && !c.model.is_ending)
        describe(&c, NULL, "the run stopped early");
    model_clear(&c.model);
    return c.problem;
}

/* As under `run`, the first session looks ahead only when it must, and is void if that misled it.
 */
char *compare_truth(const struct wk_scenario *scenario, const struct wk_unmarked *program,
                    bool stripped, struct truth_tally *tally)
{
    struct wk_image *image = image_of(program, stripped);
    struct wk_foresight foresight = {.has_seen_end = true};
    const struct wk_job job = {
        .input = "generated", .launch = {.image = image}, .foresight = &foresight};
    const struct truth_tally before = *tally;
    char *problem = compare_run(&job, scenario, program, tally);
    if (problem) {
        free(problem);
        *tally = before;
        foresight.has_seen_end = foresight.has_decisions;
        problem = compare_run(&job, scenario, program, tally);
    }
    tally->programs++;
    tally->wrong += problem != NULL;
    wk_foresight_clear(&foresight);
    wk_image_destroy(image);
    return problem;
}

void release_unmarked(struct wk_unmarked *program)
{
    free(program->elf[0]);
    free(program->elf[1]);
    free(program->events.items);
}
