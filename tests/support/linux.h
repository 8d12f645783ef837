/* Compiled Linux programs, run in this process. Results last until the suite ends. */
#ifndef WK_TESTS_LINUX_H
#define WK_TESTS_LINUX_H

#include "check/job.h"
#include "support/test.h"

#define PROGRAMS "corpora/programs/"
#define GUESTS "tests/machine/guests/"

/* One cmocka test for each target, whose state is the target's name. */
#define ON(target, test)                                                                           \
    {                                                                                              \
#test " on " target, test, NULL, NULL, (void *)(target)                                    \
    }
#define ON_MAIN_TARGETS(test)                                                                      \
    ON("x64", test), ON("ia32", test), ON("arm", test), ON("thumb", test), ON("arm64", test),      \
        ON("riscv64", test)
#define ON_LIBC_TARGETS(test)                                                                      \
    ON_MAIN_TARGETS(test), ON("ppc32", test), ON("mips32", test), ON("s390x", test)
#define ON_ALL_TARGETS(test) ON_LIBC_TARGETS(test), ON("riscv32", test)

/* The target's binutils program, such as "ar". */
const char *cross_tool(const char *target, const char *tool);
/* Compiles C, C++ or assembly at -O2 with unwind tables, and returns the output's path. */
const char *cross_compile(const char *target, const char *source, const char *flags);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* In the launch, `image` and `console` are filled in here. */
struct guest {
    const char *path;
    struct wk_launch launch;
    const char *input;
    /* Optional: runs before each instruction. */
    void (*step)(struct wk_machine *machine, uint64_t pc, void *context);
    void *context;
};

struct guest_outcome {
    const char *refusal; /* why the program could not be started; otherwise NULL */
    struct wk_ending ending;
    const char *output;
    uint64_t steps;
    uint64_t trace;  /* a hash of every pc */
    uint32_t result; /* the low half of the result register at the end */
};

/* On a bare machine, with no truth and no walker. */
struct guest_outcome run_guest(struct guest guest);
/* The same, failing the test unless the guest exits with status 0; returns its output. */
const char *output_of(struct guest guest);

/* With the truth and a built-in walker. The run must be complete. The caller destroys it. */
struct wk_run *follow_guest(struct guest guest, const char *walker, struct wk_settings settings,
                            const char **output);
/* `functions` are separated by commas. */
void assert_no_finding_in(const struct wk_run *run, const char *functions);
bool has_finding_in(const struct wk_run *run, const char *function);

#endif
