/* Second runs of the guest, without walkers, that find out what lies ahead. */
#ifndef WK_CHECK_SCOUT_H
#define WK_CHECK_SCOUT_H

#include "check/session.h"

/* Fails the truth now if the guest is about to pass the depth limit. */
void wk_scout_depth(struct wk_session *session);

#endif
