/* For the suites that bring a walker to the command. */
#ifndef WK_TESTS_OUTSIDE_H
#define WK_TESTS_OUTSIDE_H

#include "support/test.h"

#include <jansson.h>

struct outcome {
    int status;
    json_t *runs; /* lasts until the next outcome_of */
    json_t *run;  /* the first */
    char *err;
};

/* `walkcheck run --format json` with these arguments; fails the test if there is no report. */
__attribute__((format(printf, 1, 2))) struct outcome outcome_of(const char *format, ...);

int64_t number_in(const json_t *object, const char *key);
/* "" if it is missing. */
const char *string_in(const json_t *object, const char *key);
int64_t verdicts_in(const json_t *run, const char *verdict);
/* One line for each finding: "truncated mid+4..8\n". */
char *findings_in(const json_t *run);

/* The run is complete, and `verdict` once, at `offset`, is all that is wrong with it. */
void assert_only_fault(struct outcome outcome, const char *verdict, int64_t offset,
                       const char *detail);
/* The command exits 2, with `cause` in its message. */
void assert_refused(const char *arguments, const char *cause);

#endif
