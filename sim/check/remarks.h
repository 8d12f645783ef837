/* What a run has to say of the program rather than of a walker: functions that hand callee-saved
 * registers back changed, and places past which the stack was not known. */
#ifndef WK_CHECK_REMARKS_H
#define WK_CHECK_REMARKS_H

#include "judge/findings.h"

struct wk_session;
struct wk_remark;

struct wk_remarks {
    struct wk_map changers; /* by the function's address */
    struct wk_map doubts;
    WK_ARRAY(struct wk_remark *) all;
};

/* For wk_truth_setup.returns_changed, with a session as its context. */
uint64_t wk_remark_changed_registers(void *context, const struct wk_call *call, uint64_t changed);
/* The step is being checked, but only in part. */
void wk_remark_doubt(struct wk_session *session);

/* Adds the notes, and a finding for each exported function among them. */
void wk_remarks_report(const struct wk_remarks *remarks, struct wk_sorted_sites *sorted,
                       struct wk_run *run);
/* Adds a note for each module whose .eh_frame the program's own unwinder could not find. */
void wk_remark_missing_headers(struct wk_machine *machine, struct wk_run *run);
/* Adds what the machine has to say of firmware. */
void wk_remark_machine_notes(struct wk_machine *machine, struct wk_run *run);
void wk_remarks_clear(struct wk_remarks *remarks);

#endif
