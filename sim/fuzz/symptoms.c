#include "fuzz/symptoms.h"

#include "base/alloc.h"
#include "base/names.h"

#include <string.h>

/* WK_EXACT for a symptom that is a guard's, or of a run that ended early. */
static enum wk_verdict kind_of(const char *symptom)
{
    for (enum wk_verdict verdict = WK_MISSING_FRAME; verdict < WK_VERDICT_COUNT; verdict++)
        if (strncmp(symptom, wk_verdict_names[verdict], strlen(wk_verdict_names[verdict])) == 0)
            return verdict < WK_WILD_READ ? WK_WRONG_FRAME : verdict;
    return WK_EXACT;
}

static bool is_in_stub(const char *symptom)
{
    return kind_of(symptom) != WK_EXACT && !strstr(symptom, WK_PLAIN_PLACE);
}

int32_t wk_compare_symptoms(const char *a, const char *b, bool has_shapes)
{
    if (kind_of(a) != kind_of(b))
        return WK_ORDER(kind_of(a), kind_of(b));
    if (has_shapes && kind_of(a) != WK_EXACT)
        return 0;
    if (is_in_stub(a) != is_in_stub(b))
        return WK_ORDER(is_in_stub(a), is_in_stub(b));
    return is_in_stub(a) ? strcmp(a + strcspn(a, " "), b + strcspn(b, " ")) : strcmp(a, b);
}

/* A stub's prologue, body and epilogue are like any function's. */
bool wk_symptom_explains(const char *known, bool has_shapes, const char *other)
{
    const char *phase = strchr(known, '\'');
    return wk_compare_symptoms(known, other, has_shapes) == 0 ||
           (phase && !is_in_stub(known) && is_in_stub(other) && kind_of(known) == kind_of(other) &&
            strstr(other, phase));
}
