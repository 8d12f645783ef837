/* The inside of an audit. */
#ifndef WK_AUDIT_STATE_H
#define WK_AUDIT_STATE_H

#include "audit/explore.h"
#include "check/driver.h"

/* What became of an instruction. Of two, the later counts. */
enum wk_outcome_of_audit {
    WK_NOT_REACHED,
    WK_NO_KNOWN_CALLER,
    WK_CUT_OFF,
    WK_STRAYS,
    WK_DECLARED_OUTERMOST,
    WK_SHOWN,
    WK_PRETESTED,
};

/* A sandbox, and what explores in it. */
struct wk_workbench {
    struct wk_sandbox *sandbox;
    struct wk_explorer *explorer;
    struct wk_tables *rules;
};

struct wk_audit {
    const struct wk_survey *survey;
    const struct wk_job *job;
    struct wk_driver driver;
    bool is_first_part;
    uint64_t most_steps;    /* for a function; 0 for a limit by its size */
    WK_ARRAY(size_t) units; /* ascending */

    /* Of the last run. */
    uint8_t *outcomes;     /* for each byte of code */
    struct wk_map roots;   /* for each piece that was shown, the entry that first led there */
    struct wk_map cut_off; /* functions, by their start */
    uint64_t shown;
    /* While a step is being shown. */
    const struct wk_sandbox *sandbox;
    const struct wk_exploration *trace;
    uint32_t node;
};

bool wk_workbench_open(struct wk_workbench *bench, const struct wk_audit *audit,
                       struct wk_session *session, uint32_t variation, struct wk_error *error);
void wk_workbench_close(struct wk_workbench *bench);
const struct wk_exploration *wk_workbench_explore(struct wk_workbench *bench,
                                                  const struct wk_audit *audit, uint64_t entry);

/* For wk_driver. */
bool wk_audit_drive(void *audit, struct wk_session *session, struct wk_error *error);

static inline const struct wk_piece *wk_member(const struct wk_survey *survey,
                                               const struct wk_unit *unit, size_t index)
{
    return &survey->pieces.items[survey->members.items[unit->first + index]];
}

#endif
