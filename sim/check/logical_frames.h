/* The logical stacks of a real program, kept from the places that its runtime file names. */
#ifndef WK_CHECK_LOGICAL_FRAMES_H
#define WK_CHECK_LOGICAL_FRAMES_H

#include "check/session.h"
#include "runtime/runtime_file.h"

/* What else is right for now, besides the truth's logical stack. */
struct wk_leeway {
    enum wk_line_meaning cause; /* WK_SAYS_SETTLE: nothing is */
    struct wk_call former;      /* the newest frame, before it moved or left */
};

struct wk_logical_frames {
    struct wk_leeway leeway;
    struct wk_call stand_in; /* for the newest frame, in the view that was made last */
    bool settles;            /* the file says when changes end; otherwise they take no time */
    struct wk_map names;     /* by id */
};

/* The guest has arrived at the line's place. May set the truth's `failed`. */
void wk_logical_follow(struct wk_logical_frames *logical, struct wk_session *session,
                       const struct wk_runtime_line *line);
/* Of the answers that are right, puts the nearest to the session's walk in its view. True if that
 * has a frame, or lacks one, on the word of the walk alone. */
bool wk_logical_fit(struct wk_logical_frames *logical, struct wk_session *session);
/* Names the frames in the stacks of a run's findings. */
void wk_logical_name(const struct wk_logical_frames *logical, struct wk_run *run);

#endif
