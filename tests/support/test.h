/* What every suite includes. Suites run from the project's root. */
#ifndef WK_TESTS_TEST_H
#define WK_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define WALKCHECK BUILD_DIR "/walkcheck"

struct shell_result {
    int status; /* 128 + the number of a fatal signal */
    char *out;
    char *err;
};

/* Runs a shell command, with no standard input. Results here last until the suite ends. */
__attribute__((format(printf, 1, 2))) struct shell_result shell(const char *format, ...);
/* The same, failing the test unless the command succeeds; returns its standard output. */
__attribute__((format(printf, 1, 2))) char *must_run(const char *format, ...);
__attribute__((format(printf, 1, 2))) char *text_of(const char *format, ...);

/* A path in a folder that is removed when the suite ends. */
char *scratch_path(const char *name);
char *scratch_file(const char *name, const char *contents);

/* Skips the test, saying why, if the program is not installed. Under CI that is a failure. */
void need_program(const char *name);

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        const char *whole_ = (text);                                                               \
        if (!whole_ || !strstr(whole_, (part)))                                                    \
            fail_msg("\"%s\" is not in:\n%s", (part), whole_ ? whole_ : "(null)");                 \
    } while (0)

#endif
