/* What a check found. The library allocates these structures and reaches them through arrays of
 * pointers, so that they can grow at the end. A string is NULL where it does not apply. */
#ifndef WALKCHECK_RESULT_H
#define WALKCHECK_RESULT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum wk_verdict {
    WK_EXACT,
    WK_DECLINED,
    WK_MISSING_FRAME, /* this and all below are faults */
    WK_EXTRA_FRAME,
    WK_WRONG_FRAME,
    WK_TRUNCATED,
    WK_WRONG_REGISTER,
    WK_WILD_READ,
    WK_CRASH,
    WK_HANG,
};
#define WK_VERDICT_COUNT 10

enum wk_guard_outcome {
    WK_GUARD_NEEDED,
    WK_GUARD_NEEDLESS,
    WK_GUARD_FALSE_POSITIVE,
    WK_GUARD_MISSED,
    WK_GUARD_NONE, /* it did not run, or rightly stayed silent */
};
#define WK_GUARD_OUTCOME_COUNT 4

enum wk_phase {
    WK_PHASE_UNKNOWN,
    WK_PHASE_PROLOGUE,
    WK_PHASE_BODY,
    WK_PHASE_EPILOGUE,
};
#define WK_PHASE_COUNT 4

enum wk_run_status {
    WK_RUN_COMPLETE,
    WK_RUN_INCOMPLETE,
    WK_RUN_NOT_APPLICABLE,
};

/* Whose code it is. */
enum wk_code_origin {
    WK_OWN_CODE,
    WK_TOOLCHAIN_CODE, /* .plt, crt code and the like, within the user's own files */
    WK_SYSTEM_CODE,    /* a system library */
};

struct wk_shown_frame {
    uint64_t pc;
    char *function; /* NULL if no symbol covers pc */
    uint64_t offset;
    bool has_value;
    uint64_t value;
};

/* A stack, or of a deep one the frames around the first difference. */
struct wk_shown_stack {
    uint32_t depth;
    uint32_t first; /* index in the whole stack of frames[0] */
    size_t count;
    struct wk_shown_frame **frames;
};

/* Equal faults over neighbouring instructions. Details describe the occurrence at `step`. */
struct wk_finding {
    enum wk_verdict verdict;
    char *function; /* mangled; without a symbol, a place in brackets, as "[.plt]" */
    char *module;   /* NULL for the program itself */
    uint64_t first;
    uint64_t last;
    enum wk_phase phase;
    uint64_t count;
    uint64_t step;
    bool expected;

    uint64_t offset; /* of the instruction blamed at `step` */
    uint64_t address;
    char *instruction;
    char *detail;          /* "rbp in frame 1 is 0x10, should be 0x7ffc0"; a signal's name */
    uint32_t blamed_frame; /* index in the true stack */
    uint32_t difference;   /* index of the first frame that came out wrong */
    struct wk_shown_stack truth;
    struct wk_shown_stack walked;

    /* For walkers that read tables. */
    char *source;        /* "file:line" */
    char *declared_rule; /* "CFA = sp+8" */
    char *right_rule;    /* "CFA = sp+12" */
    char *at_fault;      /* "table", "walker", "program", or a format's name */

    char *picture;  /* the explanation of `step`, as JSON */
    bool baselined; /* `expected`, because a baseline lists it */

    uint64_t failed; /* private: a mask of the values that were wrong at `step` */

    /* The rest is for real programs. */
    enum wk_code_origin origin;
    char *which;         /* "two.c, 0x1139", if the module has several functions of this name */
    char *file;          /* the source file of a local function */
    uint64_t entry_size; /* of a function that is known only by its unwind entry */
    char *bare_name;     /* if another: its name without debug file or unwind entries */
    size_t wrong_count;
    char **wrong; /* "no-entry", "CFA = sp+8, not sp+16" or who is at fault; then any registers */
    bool has_verdicts; /* one wrong rule has earned several, of which `verdict` came first */
    uint64_t verdicts[WK_VERDICT_COUNT];
    char *replay; /* where runs were added up: stands in for the run's */

    uint64_t wrong_registers; /* private: a mask, over all its instructions */
    uint64_t next;            /* private: the offset of the next instruction that ran */

    uint32_t thread; /* the id of the one that ran `step`; 0 in a guest with only one */

    char *directives; /* `right_rule` for the assembler, where the table is not DWARF or exidx */
};

/* Equal false positives, or misses, of an entry-stub guard over neighbouring instructions. */
struct wk_guard_finding {
    enum wk_guard_outcome outcome;
    char *function;
    uint64_t first;
    uint64_t last;
    enum wk_phase phase;
    uint64_t count;
    uint64_t step;
    bool expected;

    /* For a false positive. */
    char *location; /* "[sp+8]", "lr" */
    uint64_t value;
    char *cause; /* "Smi", "unboxed value", "stale slot", "stale LR", "scratch LR", ... */

    char *picture;
    bool baselined;
    uint64_t address; /* of the instruction at `step` */
};

struct wk_decline {
    char *reason;
    uint64_t count;
};

/* The verdicts given while one instruction was the interrupted one. */
struct wk_listed_instruction {
    char *function;
    uint64_t offset;
    uint64_t address;
    char *text;
    enum wk_phase phase;
    uint64_t verdicts[WK_VERDICT_COUNT];
    char *module;
    char *which;   /* as in wk_finding */
    uint64_t step; /* of the first fault that is blamed on it; 0 if none is */
    char *picture; /* of that step, if it belongs to an unexpected finding */
};

/* Neighbouring instructions that an audit did not check, for one reason. */
struct wk_unreached {
    uint64_t first; /* offsets */
    uint64_t last;
    uint64_t instructions;
    char *reason;
};

struct wk_function_coverage {
    char *function;
    char *module;
    uint64_t instructions;
    uint64_t checked;
    bool has_table;
    char *unreached; /* offsets, as "0x4..0x10, 0x2c" */
    char *which;     /* as in wk_finding */
    /* If only some were checked: hexadecimal digits, in which bit n of digit d says that the
     * instruction at offset 4d+n was not. */
    char *missed;

    /* The rest is for audits. */
    size_t stretch_count;
    struct wk_unreached **stretches;
    char *suggestion; /* on request: its listing, with the directives that would be right */
};

/* Something that a reader of the run should know. It fails nothing. */
struct wk_note {
    char *kind;     /* "partly-judged", "changed-register", "no-eh-frame-hdr", ... */
    char *function; /* may be NULL */
    char *module;   /* NULL for the program itself, or if it is about no module */
    char *text;
    uint64_t count; /* how often it occurred */
    uint64_t step;  /* the first time; 0 if it is about no step */
};

/* One walker over one program on one architecture. */
struct wk_run {
    char *input;
    char *arch;
    char *runtime;
    char *walker;
    enum wk_run_status status;
    char *reason;     /* why it is incomplete or not applicable */
    uint64_t steps;   /* instructions executed; they are numbered from 1 */
    uint64_t checked; /* the sum of `verdicts` */
    uint64_t verdicts[WK_VERDICT_COUNT];
    bool sampled; /* some instructions in scope were passed over, as asked */
    bool guest_exited;
    int32_t guest_status;
    bool has_guard;
    uint64_t guard[WK_GUARD_OUTCOME_COUNT];

    size_t finding_count;
    struct wk_finding **findings;
    size_t guard_finding_count;
    struct wk_guard_finding **guard_findings;
    size_t decline_count;
    struct wk_decline **declines;
    size_t unmet_count;
    char **unmet; /* expectations that did not hold, each as "file:line: text" */
    size_t listing_count;
    struct wk_listed_instruction **listing; /* by address; only on request */
    size_t coverage_count;
    struct wk_function_coverage **coverage; /* only on request */

    char *replay;   /* shell-quoted arguments of `walkcheck explain`, other than the step */
    uint64_t order; /* its place among the runs of all shards */
    char *scenario; /* the name of the scenario that was built; NULL for any other program */
    size_t unmatched_count;
    char **unmatched; /* patterns of "only" that match no function of this program */

    /* Walks, among `checked`, of which only the inner frames could be judged, because execution
     * never settled what lay beyond. Each has the verdict of those frames. */
    uint64_t partly_judged;
    uint64_t excused; /* faults that later execution excused; they are counted as exact */
    size_t note_count;
    struct wk_note **notes;
    char *binary; /* a hash of a real program's file */

    bool is_audit; /* `steps` then counts the states that were shown, whose numbers have gaps */
};

#endif
