/* Faults of a walker of tables that no entry could have avoided, because its format cannot describe
 * the code. They are counted as declined, and each function gets a note. */
#ifndef WK_CHECK_LIMITS_H
#define WK_CHECK_LIMITS_H

#include "judge/findings.h"

struct wk_session;
struct wk_instance;
struct wk_limited;

/* Of one walker instance. All zeros is empty. */
struct wk_format_limits {
    struct wk_map by_function;
    WK_ARRAY(struct wk_limited *) functions;
    struct wk_map by_dwarf_entry; /* whether SFrame can say all of one */
};

/* For a fault that has just been diagnosed: why the format cannot help it, or NULL if it can. */
const char *wk_format_limit(struct wk_session *session, struct wk_instance *instance,
                            const struct wk_fault *fault);
/* Before the ledger is read. A function that built a frame, and had no instruction that its entry
 * describes, is given a fault after all. */
void wk_settle_limits(struct wk_instance *instance, const struct wk_sorted_sites *sorted,
                      bool saw_every_step);
void wk_note_limits(const struct wk_format_limits *limits, struct wk_run *run);
void wk_format_limits_clear(struct wk_format_limits *limits);

#endif
