/* Small programs, run in this process, where the sanitizers see everything. */
#ifndef WK_TESTS_GUESTS_H
#define WK_TESTS_GUESTS_H

#include "check/moment.h"

/* Assembles a program without libc; `arch` is "x64", "ia32", "arm64", "arm" or "thumb". The source
 * may use `func NAME` and `endfunc NAME`, and must define `main`. `_start` calls it, and `probe`
 * just returns. Results last until the suite ends. */
const char *guest_from_assembly(const char *arch, const char *source);

/* The true stack at each call of `probe`, as "probe<f<main<_start; ...". */
char *stacks_at_probe(const char *path);

/* The caller destroys the run. */
struct wk_run *check_guest(const char *path, const struct wk_walker *walker,
                           struct wk_settings settings);

#endif
