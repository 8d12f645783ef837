/* The Linux process that a program without notes runs in. Nothing here depends on the host's
 * clock, identity or luck. */
#ifndef WK_MACHINE_LINUX_PROCESS_H
#define WK_MACHINE_LINUX_PROCESS_H

#include "base/random.h"
#include "machine/linux/memory_files.h"
#include "machine/state.h"

#define WK_GUEST_UID 1000
#define WK_SIGNAL_COUNT 65
#define WK_NEVER UINT64_MAX
#define WK_MEMORY_BYTES ((uint64_t)1 << 30) /* what the guest is told that the computer has */

/* Signals have the target's own numbers from here on. */
struct wk_signal_action {
    uint64_t handler;
    uint64_t flags;
    uint64_t restorer;
    uint64_t mask;
};

struct wk_signal_cause {
    int32_t signal;
    int32_t code;   /* si_code */
    uint64_t value; /* the address of a fault, or what the sender or timer passes */
    uint32_t timer;
    uint32_t overruns;
};

typedef WK_ARRAY(struct wk_signal_cause) wk_signal_queue;

/* A handler returns its result, a negated error, or WK_WAITS. Lists end with a NULL name. */
struct wk_call_handler {
    const char *name;
    int64_t (*handle)(struct wk_machine *machine, const uint64_t *arguments);
};

/* The handler is to be called again, with the same arguments, when something has happened. */
#define WK_WAITS INT64_MIN

/* A number that the guest has used for a system call. */
struct wk_known_call {
    const char *name;
    const struct wk_call_handler *handler; /* may be NULL */
    uint32_t time_size;                    /* of each half of a timespec */
};

enum wk_wait {
    WK_RUNNABLE,
    WK_WAITS_FOR_FUTEX,
    WK_WAITS_FOR_FILES,
    WK_WAITS_FOR_SIGNAL, /* or only for its deadline */
};

/* A thread's newest system call. */
struct wk_system_call {
    const struct wk_known_call *known;
    uint64_t arguments[WK_LINUX_ARGUMENTS];
    uint64_t pc, next_pc;
    uint64_t started;

    enum wk_wait waits;
    bool has_waited;
    uint64_t deadline;
    bool may_restart; /* after a handler with SA_RESTART */
    uint64_t futex;
    uint32_t futex_bits;
    bool is_woken;
    uint64_t wanted_signals;
    uint64_t written; /* by earlier attempts */

    bool owes_result; /* to the registers */
    int64_t result;
};

struct wk_linux_thread {
    uint32_t id;
    char name[16];
    uint64_t cpu_time;
    struct wk_system_call call;
    bool has_ended;

    struct wk_checkpoint *registers; /* these two while another thread runs */
    uint64_t resume;
    bool is_new;
    uint64_t first_sp;       /* 0 for its parent's */
    uint64_t thread_pointer; /* as the kernel was told; 0 for its parent's */
    uint64_t id_to_clear;    /* the address of a futex that its end wakes */
    uint64_t robust_list;

    uint64_t blocked;
    wk_signal_queue pending;
    bool suspended; /* `blocked` is a system call's own mask */
    uint64_t mask_before_suspending;
    struct wk_range alternate_stack;
};

struct wk_descriptor;
struct wk_file_mapping;
struct wk_timer;

/* wk_process_copy must know of every member that owns memory. */
struct wk_process {
    const struct wk_linux_abi *abi;
    struct wk_files *files;
    struct wk_memory_files *memory_files;
    char *folder; /* the current one */
    uint32_t umask;
    WK_ARRAY(struct wk_descriptor) descriptors;
    uint64_t opened;   /* files, so far */
    uint64_t activity; /* rises when a wait for files may have ended */
    uint64_t input_position;
    uint64_t output_position;
    WK_ARRAY(char) perf_line; /* what the guest has written of its perf map's last line */

    struct wk_range heap;
    struct wk_range mappings; /* where mmap looks for room */
    WK_ARRAY(struct wk_file_mapping) file_mappings;
    bool watches_views; /* stores to shared memory, since some of it is code */
    WK_ARRAY(struct wk_range) stale_code;
    const struct wk_loaded *interpreter;
    uint64_t first_sp;
    struct wk_random random;

    WK_ARRAY(struct wk_linux_thread *) threads; /* oldest first */
    struct wk_linux_thread *thread;             /* running, or having its call attempted again */
    uint32_t newest_id;
    struct wk_random schedule;
    uint64_t turn_ends; /* in processor time */
    struct {
        uint64_t for_timer, for_turn, announced;
    } pause; /* as counts of steps */

    uint64_t clock; /* in nanoseconds */
    uint64_t cpu_time;
    uint64_t steps_seen; /* by both */
    WK_ARRAY(struct wk_timer) timers;

    struct wk_signal_action actions[WK_SIGNAL_COUNT];
    wk_signal_queue pending; /* those that every thread blocks */
    uint64_t info_trampoline;
    uint64_t plain_trampoline;
    struct wk_map interrupted; /* the registers under each signal frame, by its address */

    struct wk_map known_calls; /* by number */
    WK_ARRAY(struct wk_refusal) refusals;
    bool deadlocked;
    bool registers_replaced; /* by the system call under way, which then has no result */
};

/* Loads `program` and leaves the machine at its first instruction. `environment` adds to the
 * launch's. */
bool wk_process_start(struct wk_machine *machine, const struct wk_image *program,
                      const char *const *arguments, const char *const *environment,
                      struct wk_error *error);
/* Gives the machine a process with nothing loaded: its files, and any kernel page. */
bool wk_process_create(struct wk_machine *machine, struct wk_error *error);
/* Then maps a program, its dynamic loader and its stack. */
bool wk_process_load(struct wk_machine *machine, const struct wk_image *program,
                     struct wk_error *error);
/* For a built image: a process whose only use is to run `handler` at each bad access. */
bool wk_process_catch_faults(struct wk_machine *machine, uint64_t handler, struct wk_error *error);
void wk_process_destroy(struct wk_machine *machine);
/* Makes `probe` a second process with only the running thread of `source`, and no timers. Nothing
 * that it does reaches `source`. It keeps its own list of refusals. */
void wk_process_copy(struct wk_process *probe, const struct wk_process *source);
/* Writes arguments, environment and auxiliary vector, and sets sp. */
bool wk_process_fill_stack(struct wk_machine *machine, const char *const *arguments,
                           const char *const *environment, uint64_t vdso, struct wk_error *error);
/* Maps the signal trampolines. Returns the address of their ELF header, or 0. */
uint64_t wk_process_map_vdso(struct wk_machine *machine, struct wk_error *error);
/* New zeroed memory wherever there is room, with an unmapped page on each side; 0 if none. */
uint64_t wk_process_allocate(struct wk_machine *machine, uint64_t size, uint32_t permissions);

extern const struct wk_call_handler wk_path_calls[];
extern const struct wk_call_handler wk_descriptor_calls[];
extern const struct wk_call_handler wk_channel_calls[];
extern const struct wk_call_handler wk_poll_calls[];
extern const struct wk_call_handler wk_memory_calls[];
extern const struct wk_call_handler wk_signal_calls[];
extern const struct wk_call_handler wk_thread_calls[];
extern const struct wk_call_handler wk_clock_calls[];
extern const struct wk_call_handler wk_timer_calls[];
extern const struct wk_call_handler wk_process_calls[];

/* NULL if no list has the name. */
const struct wk_call_handler *wk_call_handler_named(const char *name);
/* Begins the system call in `machine->trap`. wk_schedule must follow. */
void wk_process_system_call(struct wk_machine *machine);
/* Calls the handler for the call of `process->thread`. It touches no register if it has waited. */
void wk_call_attempt(struct wk_machine *machine);
/* Gives the running thread the result that it is owed, or has it make the call again. */
void wk_call_finish(struct wk_machine *machine);

/* Guest memory as the kernel sees it: these return 0 or -EFAULT. */
int64_t wk_copy_in(struct wk_machine *machine, uint64_t address, void *bytes, size_t size);
int64_t wk_copy_out(struct wk_machine *machine, uint64_t address, const void *bytes, size_t size);
/* Up to 18 integers of `size` bytes each. */
int64_t wk_integers_in(struct wk_machine *machine, uint64_t address, uint64_t *values, size_t count,
                       size_t size);
int64_t wk_integers_out(struct wk_machine *machine, uint64_t address, const uint64_t *values,
                        size_t count, size_t size);

/* The 64-bit argument that starts at `index`, or after the padding there. */
uint64_t wk_wide_argument(const struct wk_machine *machine, const uint64_t *arguments,
                          size_t index);

static inline uint32_t wk_word_size(const struct wk_machine *machine)
{
    return machine->arch->target.word_size;
}

void wk_process_random_bytes(struct wk_process *process, uint8_t *bytes, size_t size);

#endif
