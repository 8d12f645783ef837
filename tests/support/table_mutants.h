/* Right assembly from tests/advice/samples, and copies of it with one directive dropped, moved or
 * altered. Whether a copy is wrong is worked out from the sample's comments, without walkcheck. */
#ifndef WK_TESTS_TABLE_MUTANTS_H
#define WK_TESTS_TABLE_MUTANTS_H

#include "base/alloc.h"
#include "support/test.h"

/* Calls each mutant with the arguments 0 and 1, which between them reach every instruction. */
#define MUTANT_DRIVER "call_each_mutant"

struct table_mutant {
    const char *function;
    const char *change; /* in words */
    /* At some instruction its rules give a wrong sp, return address or callee-saved register. */
    bool is_wrong;
    bool is_wrong_under_signals; /* the same, if whatever lies below the red zone is overwritten */
};

struct table_mutants {
    const char *object;
    WK_ARRAY(struct table_mutant) list; /* the first is unchanged; the caller frees the items */
};

struct table_mutants make_table_mutants(const char *target);

#endif
