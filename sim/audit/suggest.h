/* The call frame directives that would be right, from what execution shows. */
#ifndef WK_AUDIT_SUGGEST_H
#define WK_AUDIT_SUGGEST_H

#include "audit/state.h"

/* The second has another alignment and other invented values, so that a distance which is the same
 * in both is fixed. */
#define WK_SUGGESTING_BENCHES 2

/* The piece's listing with directives among its lines, which the caller frees. Offsets count from
 * `origin`. NULL if the audit did not reach it. */
char *wk_suggest(const struct wk_audit *audit, struct wk_machine *machine,
                 struct wk_workbench *benches, const struct wk_piece *piece, uint64_t origin);

#endif
