/* Pictures for the findings of a report. */
#include "base/map.h"
#include "base/names.h"
#include "explain/picture.h"

/* Of findings in one run, and again of their other instructions. The rest have `explain` commands.
 */
enum {
    MAX_PICTURES = 200
};

struct order {
    uint64_t step;
    uint64_t address;
    size_t config;
    const struct wk_finding *finding;
    char **picture;
};

struct studio {
    struct wk_run **runs;
    struct wk_painter *painter;
    WK_ARRAY(struct order) orders;
    size_t done;
};

static int by_step(const void *a, const void *b)
{
    return WK_ORDER(((const struct order *)a)->step, ((const struct order *)b)->step);
}

static int at_address(const void *address, const void *item)
{
    return WK_ORDER(*(const uint64_t *)address,
                    (*(const struct wk_listed_instruction *const *)item)->address);
}

static struct wk_listed_instruction **listed_at(const struct wk_run *run, uint64_t address)
{
    return run->listing_count ? bsearch(&address, run->listing, run->listing_count,
                                        sizeof *run->listing, at_address)
                              : NULL;
}

static uint32_t listed_verdicts(const void *context, uint64_t address)
{
    struct wk_listed_instruction **listed = listed_at(context, address);
    uint32_t verdicts = 0;
    for (uint32_t verdict = 0; listed && verdict < WK_VERDICT_COUNT; verdict++)
        verdicts |= (uint32_t)((*listed)->verdicts[verdict] != 0) << verdict;
    return verdicts;
}

/* A walker that answers differently the second time would give a picture of something else. */
static bool shows_fault(const json_t *picture, const struct wk_finding *finding)
{
    const char *verdict = json_string_value(json_object_get(picture, "verdict"));
    return verdict && (!finding || strcmp(verdict, wk_verdict_names[finding->verdict]) == 0);
}

static bool visit(void *context, struct wk_moment *moment)
{
    struct studio *studio = context;
    for (; studio->done < studio->orders.count; studio->done++) {
        const struct order *order = &studio->orders.items[studio->done];
        if (order->step > wk_moment_step(moment))
            break;
        if (!wk_moment_has_instruction(moment, order->address))
            continue;
        const struct wk_run *run = studio->runs[order->config];
        const struct wk_review review = {.config = order->config,
                                         .walker = run->walker,
                                         .finding = order->finding,
                                         .verdicts_at = listed_verdicts,
                                         .context = run};
        json_t *picture = wk_paint(studio->painter, moment, &review);
        if (shows_fault(picture, order->finding))
            *order->picture = json_dumps(picture, JSON_COMPACT);
        json_decref(picture);
    }
    return true;
}

enum rank {
    OWN,
    NOT_OWN,
    EXPECTED,
    RANK_COUNT,
};

static enum rank rank_of(bool expected, enum wk_code_origin origin)
{
    return expected ? EXPECTED : origin == WK_OWN_CODE ? OWN : NOT_OWN;
}

static void order_pictures(struct studio *studio, size_t config, enum rank rank, size_t most)
{
    struct wk_run *run = studio->runs[config];
    for (size_t i = 0; i < run->finding_count && studio->orders.count < most; i++) {
        struct wk_finding *finding = run->findings[i];
        if (rank_of(finding->expected, finding->origin) == rank)
            WK_APPEND(&studio->orders, (struct order){finding->step, finding->address, config,
                                                      finding, &finding->picture});
    }
    for (size_t i = 0; i < run->guard_finding_count && studio->orders.count < most; i++) {
        struct wk_guard_finding *finding = run->guard_findings[i];
        if (rank_of(finding->expected, WK_OWN_CODE) == rank)
            WK_APPEND(&studio->orders, (struct order){finding->step, finding->address, config, NULL,
                                                      &finding->picture});
    }
}

static void order_instructions(struct studio *studio, size_t config, size_t most)
{
    const struct wk_run *run = studio->runs[config];
    struct wk_map ordered = {0}; /* findings can overlap */
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *finding = run->findings[i];
        const uint64_t start = finding->address - finding->offset;
        struct wk_listed_instruction **line =
            finding->expected ? NULL : listed_at(run, start + finding->first);
        for (; line && line < run->listing + run->listing_count &&
               (*line)->address <= start + finding->last && studio->orders.count < most;
             line++)
            if ((*line)->step && (*line)->address != finding->address &&
                !wk_map_put(&ordered, (*line)->address, *line))
                WK_APPEND(&studio->orders, (struct order){(*line)->step, (*line)->address, config,
                                                          NULL, &(*line)->picture});
    }
    wk_map_clear(&ordered, NULL);
}

bool wk_illustrate(const struct wk_job *job, struct wk_worker *worker, struct wk_run **runs,
                   struct wk_error *error)
{
    struct studio studio = {.runs = runs};
    for (size_t config = 0; config < job->config_count; config++) {
        const size_t most = studio.orders.count + MAX_PICTURES;
        for (enum rank rank = OWN; rank < RANK_COUNT; rank++)
            order_pictures(&studio, config, rank, most);
        order_instructions(&studio, config, studio.orders.count + MAX_PICTURES);
    }
    if (!studio.orders.count)
        return true;
    WK_SORT(&studio.orders, by_step);
    uint64_t *steps = wk_zalloc(studio.orders.count, sizeof *steps);
    for (size_t i = 0; i < studio.orders.count; i++)
        steps[i] = studio.orders.items[i].step;
    studio.painter = wk_painter_create();
    const struct wk_replay replay = {steps, studio.orders.count, true, &studio, visit};
    const bool sound = wk_job_replay(job, worker, &replay, error);
    wk_painter_destroy(studio.painter);
    free(steps);
    free(studio.orders.items);
    return sound;
}
