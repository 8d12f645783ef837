/* For tests that check walkers on the output of compilers and assemblers. */
#ifndef WK_TESTS_WALKERS_H
#define WK_TESTS_WALKERS_H

#include "support/command.h"

struct cross_compiler {
    const char *arch;
    const char *gcc; /* a command, with the flags that choose the target */
    const char *clang;
    const char *qemu; /* NULL where Debian has no C library */
};

/* The first five are ia32, x64, arm, thumb and arm64. Ends with an empty row. */
extern const struct cross_compiler cross_compilers[];
const struct cross_compiler *cross_compiler_for(const char *arch);

/* Runs a compiler's command with the arguments, and returns the path of its output. */
char *compile_with(const char *compiler, const char *arguments);

/* Skips the test, saying why, unless the compiler and its C library are those of Debian 12. */
void need_debian_12(const char *compiler);

/* The findings of `walkcheck run ARGUMENTS`, sorted by place, one on each line, as
 * "f+0x4..0x8 wrong-register". Fails the test unless every run is complete and checked something.
 */
char *findings_of(const char *arguments);
/* The same, for the functions whose whole names match a regular expression. */
char *findings_matching(const char *arguments, const char *functions);
/* "table: CFA = sp+8 -> CFA = sp+12" for each finding in those functions. */
char *advice_in(const char *arguments, const char *functions);

#endif
