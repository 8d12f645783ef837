/* Which symptoms have one cause. A symptom reads "truncated in a function's prologue".
 *
 * All wrong answers are of one kind, and each way of dying is another. Where shapes account for a
 * fault, only its kind matters. A fault in a plain function goes by its whole symptom, as does a
 * guard's, and one in a stub by its kind, the stub and the phase. */
#ifndef WK_FUZZ_SYMPTOMS_H
#define WK_FUZZ_SYMPTOMS_H

#include <stdbool.h>
#include <stdint.h>

#define WK_PLAIN_PLACE "a function"

/* 0 if they have one cause, given that they have the same shapes. */
int32_t wk_compare_symptoms(const char *a, const char *b, bool has_shapes);
/* Whether the cause of `known` accounts for `other`, given that `other` has all of its shapes. */
bool wk_symptom_explains(const char *known, bool has_shapes, const char *other);

#endif
