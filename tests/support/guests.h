/* Small programs, run in this process, where the sanitizers see everything. */
#ifndef WK_TESTS_GUESTS_H
#define WK_TESTS_GUESTS_H

#include "check/moment.h"

/* Assembles a program without libc; `arch` is "x64", "ia32", "arm64", "arm" or "thumb". The source
 * may use `func NAME` and `endfunc NAME`, and must define `main`. `_start` calls it, and `probe`
 * just returns. Results last until the suite ends. */
const char *guest_from_assembly(const char *arch, const char *source);

#define TRUTH_GUESTS "tests/truth/guests/"

/* Links a static program without libc, for any target. `source` may be several files. */
const char *guest_from_file(const char *arch, const char *source, const char *flags);
const char *stripped_copy(const char *arch, const char *path);
/* Of any symbol, labels included, without the Thumb bit. */
uint64_t address_of(const char *path, const char *symbol);

/* The true stack at each call of `probe`, as "probe<f<main<_start; ...". One that is only partly
 * known ends in "<?". */
char *stacks_at_probe(const char *path);
/* The same for a stripped program, with the names that `original` has. */
char *named_stacks_at_probe(const char *path, const char *original);
/* The functions that have findings, by address, as "f,g", with the names that `original` has. Those
 * named switch_... are left out: their tables do not describe a change of stacks. */
char *blamed_functions(const struct wk_run *run, const char *original);
/* The step at which the program first comes to the address. */
uint64_t step_at(const char *path, uint64_t address);
/* NULL if there is none. A NULL `function` stands for any. */
const struct wk_note *note_in(const struct wk_run *run, const char *kind, const char *function);

/* The caller destroys the run. */
struct wk_run *check_guest(const char *path, const struct wk_walker *walker,
                           struct wk_settings settings);

#endif
