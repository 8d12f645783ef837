#include "base/names.h"

#include <string.h>
#include <strings.h>

const char *const wk_verdict_names[WK_VERDICT_COUNT] = {
    [WK_EXACT] = "exact",
    [WK_DECLINED] = "declined",
    [WK_MISSING_FRAME] = "missing-frame",
    [WK_EXTRA_FRAME] = "extra-frame",
    [WK_WRONG_FRAME] = "wrong-frame",
    [WK_TRUNCATED] = "truncated",
    [WK_WRONG_REGISTER] = "wrong-register",
    [WK_WILD_READ] = "wild-read",
    [WK_CRASH] = "crash",
    [WK_HANG] = "hang",
};

const char *const wk_guard_outcome_names[WK_GUARD_OUTCOME_COUNT] = {
    [WK_GUARD_NEEDED] = "needed",
    [WK_GUARD_NEEDLESS] = "needless",
    [WK_GUARD_FALSE_POSITIVE] = "false-positive",
    [WK_GUARD_MISSED] = "missed",
};

const char *const wk_phase_names[WK_PHASE_COUNT] = {
    [WK_PHASE_UNKNOWN] = "unknown",
    [WK_PHASE_PROLOGUE] = "prologue",
    [WK_PHASE_BODY] = "body",
    [WK_PHASE_EPILOGUE] = "epilogue",
};

int32_t wk_name_index(const char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (names[i] && strcasecmp(names[i], name) == 0)
            return (int32_t)i;
    return -1;
}

bool wk_list_has(const char *list, const char *name)
{
    for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
        const size_t length = strcspn(list, ", ");
        if (length == strlen(name) && strncasecmp(list, name, length) == 0)
            return true;
        list += length;
    }
    return false;
}
