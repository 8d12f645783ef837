/* For tests that go through the command. */
#ifndef WK_TESTS_COMMAND_H
#define WK_TESTS_COMMAND_H

#include "support/test.h"

/* A scenario in which `fp` loses a caller in each prologue, then `lines`. */
char *two_frames(const char *name, const char *lines);

/* What jq prints for a filter over the JSON report of `walkcheck ARGUMENTS`, without its newline.
 */
char *query(const char *arguments, const char *filter);

/* The command exits with `status`, and says `part` on either stream. */
void assert_command(const char *arguments, int status, const char *part);

#endif
