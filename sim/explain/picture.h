/* One walk at one step, laid out for a reader. A picture is JSON, whose keys docs/explain.md
 * lists, so that the terminal and the HTML report show the same thing. */
#ifndef WK_EXPLAIN_PICTURE_H
#define WK_EXPLAIN_PICTURE_H

#include "base/map.h"
#include "check/moment.h"
#include "report/page.h"

#include <jansson.h>

/* Keeps a disassembler and the tables open for one replay, which must have `label_values`. */
struct wk_painter;
struct wk_painter *wk_painter_create(void);
void wk_painter_destroy(struct wk_painter *painter);

/* What a run, with hindsight, made of a walk and of the code around it. */
struct wk_review {
    size_t config;
    const char *walker;
    const struct wk_finding *finding; /* at this very step, or NULL */
    bool is_faultless;     /* the run found nothing here, so any difference was excused */
    bool is_survival_only; /* WK_EXACT means no more than that the walker survived */
    /* The verdicts at an instruction, a bit for each. */
    uint32_t (*verdicts_at)(const void *context, uint64_t address);
    const void *context;
};

/* Asks the walker once more. NULL if it does not apply, or is no longer being asked. */
json_t *wk_paint(struct wk_painter *painter, struct wk_moment *moment,
                 const struct wk_review *review);

void wk_page_picture(const struct wk_page *page, const json_t *picture);

/* Fills in `picture` of the runs' findings, by one replay. The runs need their listings. */
bool wk_illustrate(const struct wk_job *job, struct wk_worker *worker, struct wk_run **runs,
                   struct wk_error *error);

#endif
