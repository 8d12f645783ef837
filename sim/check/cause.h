/* A walker that claims few values goes wrong a frame or more past the rule that misled it. */
#ifndef WK_CHECK_CAUSE_H
#define WK_CHECK_CAUSE_H

#include "check/session.h"

/* If a strict walk of the walker's tables has a wrong value further in, from which the wrong frame
 * is worked out, that is blamed first. */
void wk_blame_cause(struct wk_session *session, const struct wk_walker *walker,
                    struct wk_diagnosis *diagnosis);

/* The strict walk of this step, with its `pcs`. It lasts until the next one. */
const struct wk_walk *wk_walk_by_tables(struct wk_session *session, struct wk_tables *tables);

#endif
