/* Follows one walker through a scenario, instruction by instruction. */
#ifndef WK_TESTS_VM_H
#define WK_TESTS_VM_H

#include "base/names.h"
#include "check/moment.h"
#include "result/run.h"
#include "support/test.h"

#define SHOWN_BYTES 160

struct vm_sample {
    char function[32];
    enum wk_phase phase;
    enum wk_verdict verdict;
    enum wk_guard_outcome guard;
    char reason[48]; /* of a decline */
    /* Function names, innermost first, with spaces between them. Cut short if they do not fit. */
    char truth[SHOWN_BYTES];
    char walked[SHOWN_BYTES];
    size_t true_depth;
    size_t walked_depth;
    uint64_t true_value; /* of frame 0 */
    uint64_t walked_value;
};

struct vm_trace {
    struct vm_sample *items;
    size_t count;
    size_t capacity;
};

/* `scenario` is a name in the corpus, or a scenario's text. These fail the test unless the program
 * runs to its end. The caller frees the trace's items, or destroys the run. */
struct vm_trace vm_follow(const char *scenario, const struct wk_arch *arch,
                          const struct wk_walker *walker);
struct wk_run *vm_run(const char *scenario, const struct wk_arch *arch,
                      const struct wk_walker *walker);
/* With old return addresses in unwritten stack, and an interrupt at each instruction. */
struct wk_run *vm_run_hostile(const char *scenario, const struct wk_arch *arch,
                              const struct wk_walker *walker);

/* Samples in `function` (NULL for any) that got the verdict. */
size_t vm_count(const struct vm_trace *trace, const char *function, enum wk_verdict verdict);
size_t vm_count_faults(const struct vm_trace *trace);
/* Fails the test if there is none. */
const struct vm_sample *vm_first_in(const struct vm_trace *trace, const char *function);

/* The message with which the text is refused, or "". Lasts until the suite ends. */
const char *vm_refusal(const char *text);

/* Steps from NULL through the architectures; the second, through those that Dart has a port to. */
bool next_arch(const struct wk_arch **arch);
bool next_dart_arch(const struct wk_arch **arch);

#define assert_on(arch, condition)                                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("on %s: %s", (arch)->target.name, #condition);                                \
    } while (0)

#endif
