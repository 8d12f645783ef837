/* A real program under its runtime file: which code the lines name, and what follows from that. */
#ifndef WK_CHECK_DESCRIBED_H
#define WK_CHECK_DESCRIBED_H

#include "check/session.h"

/* Sets `session->described`, if the job has a runtime file. The rest need that to be set. */
void wk_add_runtime_file_hook(struct wk_session *session);

/* Gives a new site its span flags. */
void wk_described_site(const struct wk_session *session, struct wk_site *site);
/* Cuts the session's view where the file says that a walk ends. */
void wk_described_cut_view(struct wk_session *session);
/* Changes the view to another right answer, if that is nearer to the walk. */
void wk_described_fit_view(struct wk_session *session, const struct wk_instance *instance);

/* These are for when the guest has ended. False if a line names nothing in the program. */
bool wk_described_names_exist(const struct wk_session *session, struct wk_error *error);
/* Why every walk was right by having no frames; NULL if that is not so. The caller frees it. */
char *wk_described_why_empty(const struct wk_session *session);
void wk_described_report(const struct wk_session *session, const struct wk_instance *instance,
                         struct wk_run *run);

#endif
