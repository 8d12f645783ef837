/* The names that scenarios and reports give to the enumerations of result.h. */
#ifndef WK_BASE_NAMES_H
#define WK_BASE_NAMES_H

#include <walkcheck/result.h>

extern const char *const wk_verdict_names[WK_VERDICT_COUNT];
extern const char *const wk_guard_outcome_names[WK_GUARD_OUTCOME_COUNT];
extern const char *const wk_phase_names[WK_PHASE_COUNT];

/* The index of `name` in `names`, in any letter case; -1 if it is not there. */
int32_t wk_name_index(const char *const *names, size_t count, const char *name);

/* Whether a list such as "native, dart" holds `name`, in any letter case. */
bool wk_list_has(const char *list, const char *name);

static inline bool wk_is_fault(enum wk_verdict verdict)
{
    return verdict > WK_DECLINED;
}

#endif
