/* Replay: the guest stopped at a chosen step, with the truth in view. */
#ifndef WK_CHECK_MOMENT_H
#define WK_CHECK_MOMENT_H

#include "check/job.h"

struct wk_true_frame {
    struct wk_frame frame; /* sp and every callee-saved register, unless the frame is logical */
    uint64_t instruction;  /* the interrupted one, or the call that this frame is making */
    bool interrupted;
    const uint64_t (*others)[2]; /* in the order of wk_target.others; may be NULL */
    uint64_t callee_step;        /* the first of the function that it is calling; otherwise 0 */
};

/* One walker's walk at this moment. Pointers last until the next walk. */
struct wk_attempt {
    const struct wk_walk *walk;
    enum wk_verdict verdict; /* without hindsight: a run may later excuse the fault */
    uint32_t blamed_frame;
    uint32_t difference;
    const char *detail;
    enum wk_guard_outcome guard;
    const char *guard_location; /* these three for a false positive */
    uint64_t guard_value;
    const char *guard_cause;
    const struct wk_range *reads;
    size_t read_count;
};

struct wk_replay {
    const uint64_t *steps; /* ascending; the replay ends after the last. NULL: every step. */
    size_t step_count;
    bool label_values; /* follow stores for wk_moment_label_...; slow */
    void *context;
    /* False ends the replay. */
    bool (*visit)(void *context, struct wk_moment *moment);
};

/* False on bad input. A step past the guest's end is simply not visited. */
bool wk_job_replay(const struct wk_job *job, struct wk_worker *worker,
                   const struct wk_replay *replay, struct wk_error *error);

/* In a replay of every step: leaves out those before this one. */
void wk_moment_skip_to(struct wk_moment *moment, uint64_t step);

uint64_t wk_moment_step(const struct wk_moment *moment);
/* Whether `within` and `only` take in this step. */
bool wk_moment_in_scope(const struct wk_moment *moment);
/* Whether there are frames, past those of wk_moment_truth, that execution never settled. */
bool wk_moment_is_partly_judged(const struct wk_moment *moment);
const struct wk_walker *wk_moment_walker(const struct wk_moment *moment, size_t config);
struct wk_machine *wk_moment_machine(const struct wk_moment *moment);
/* NULL if the guest has none. */
const struct wk_annotations *wk_moment_annotations(const struct wk_moment *moment);
/* The instruction set now running. */
const struct wk_arch *wk_moment_arch(const struct wk_moment *moment);
/* The guest's, whose `others` may be only the first of the target's. */
const struct wk_convention *wk_moment_convention(const struct wk_moment *moment);
/* Registers, memory and modules as a walker sees them, with a new budget. Checked reads only. */
struct wk_snapshot *wk_moment_snapshot(struct wk_moment *moment);
/* The frames that a walker should report, innermost first. */
const struct wk_true_frame *wk_moment_truth(struct wk_moment *moment, size_t *count);
/* Whether the instruction at an address is about to run, or is the call of a frame, as one that a
 * finding of this step is blamed on must be. */
bool wk_moment_has_instruction(struct wk_moment *moment, uint64_t address);
/* False if the walker does not apply to this program. */
bool wk_moment_walk(struct wk_moment *moment, size_t config, struct wk_attempt *attempt);

/* The promised bits, among the low 64, of the register with this bit in a mask of a frame's values.
 */
uint64_t wk_moment_preserved(struct wk_moment *moment, int bit);
/* Changes them in the guest. With `at_entry`, the newest call is taken to have been made so. Walks
 * are not to be judged after this. */
void wk_moment_set_preserved(struct wk_moment *moment, int bit, uint64_t value, bool at_entry);

/* What a value really is: "return address into f", "saved rbp", "exit link", "Smi", "stale slot",
 * "unwritten", "data". The caller frees the result. */
char *wk_moment_label_slot(struct wk_moment *moment, uint64_t address);
char *wk_moment_label_register(struct wk_moment *moment, int32_t number);

/* How often the instruction at an address has been checked in full so far; for wk_job.finished. */
uint64_t wk_moment_checks_at(const struct wk_moment *moment, uint64_t address);
/* The function of each instruction that has run so far, in turn; NULL past the last. */
const char *wk_moment_function_run(const struct wk_moment *moment, size_t index);

/* Whether --only, --own-code, --module and --except take in the code at an address. */
bool wk_selects(const struct wk_job *job, struct wk_machine *machine, uint64_t address);
/* By a glob, or by a library's name without some of its suffixes: "libz", "libz.so.1". */
bool wk_names_module(const char *glob, const struct wk_loaded *loaded);
enum wk_code_origin wk_origin_of(const struct wk_launch *launch, const struct wk_place *place,
                                 uint64_t address);

/* For the adapter that runs a walker inside the guest. */
struct wk_machine *wk_snapshot_machine(struct wk_snapshot *snapshot);
/* For an adapter whose walker costs too much to restart. Called in a walk that does not end with
 * WK_WALK_DONE: that walk gets its verdict, no more are asked for, and the run is incomplete. */
void wk_snapshot_give_up(struct wk_snapshot *snapshot);
/* For an adapter that finds, in a walk, that its walker is bad input. The job fails with `error`.
 */
void wk_snapshot_fail(struct wk_snapshot *snapshot, const struct wk_error *error);
/* Does work of the adapter's own, in a walk, without the limit on the walk's time. */
bool wk_snapshot_unwatched(struct wk_snapshot *snapshot, bool (*work)(void *context),
                           void *context);
/* Takes over a text for the report on a walker that has given nothing usable. NULL takes it back.
 */
void wk_snapshot_explain_walker(struct wk_snapshot *snapshot, char *text);

#endif
