/* The Linux process that a program without notes runs in. Nothing here depends on the host's
 * clock, identity or luck. */
#ifndef WK_MACHINE_LINUX_PROCESS_H
#define WK_MACHINE_LINUX_PROCESS_H

#include "base/random.h"
#include "machine/linux/files.h"
#include "machine/state.h"

#define WK_GUEST_PID 4242
#define WK_GUEST_UID 1000
#define WK_MAX_DESCRIPTORS 256
#define WK_SIGNAL_COUNT 65
#define WK_NANOSECONDS ((uint64_t)1000000000)

enum wk_descriptor_kind {
    WK_CLOSED,
    WK_OPEN_INPUT,
    WK_OPEN_OUTPUT,
    WK_OPEN_FILE,
    WK_OPEN_NULL,
    WK_OPEN_ZERO,
    WK_OPEN_RANDOM,
    WK_OPEN_MAPS,
    WK_OPEN_PERF_MAP,
};

struct wk_descriptor {
    enum wk_descriptor_kind kind;
    struct wk_file *file;
    uint64_t position;
};

/* Signals have the target's own numbers from here on. */
struct wk_signal_action {
    uint64_t handler;
    uint64_t flags;
    uint64_t restorer;
    uint64_t mask;
};

struct wk_signal_cause {
    int32_t signal;
    int32_t code;     /* si_code */
    uint64_t address; /* of a fault */
};

/* A copy, with `interrupted` and `perf_line` emptied, is a second process over the same files. */
struct wk_process {
    const struct wk_linux_abi *abi;
    struct wk_files *files;
    struct wk_descriptor descriptors[WK_MAX_DESCRIPTORS];
    uint64_t input_position;
    uint64_t output_position;
    WK_ARRAY(char) perf_line; /* what the guest has written of its perf map's last line */

    struct wk_range heap;
    struct wk_range mappings; /* where mmap looks for room */
    const struct wk_loaded *interpreter;
    uint64_t clock;
    uint64_t alarm; /* when it rings; 0 for never */
    struct wk_random random;

    struct wk_signal_action actions[WK_SIGNAL_COUNT];
    uint64_t blocked;
    uint64_t pending;
    int32_t pending_codes[WK_SIGNAL_COUNT];
    bool suspended;
    uint64_t mask_before_suspending;
    struct wk_range alternate_stack;
    uint64_t info_trampoline;
    uint64_t plain_trampoline;
    struct wk_map interrupted; /* the registers under each signal frame, by its address */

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
/* For a built image: a process whose only use is to run `handler` at each bad access. */
bool wk_process_catch_faults(struct wk_machine *machine, uint64_t handler, struct wk_error *error);
void wk_process_destroy(struct wk_machine *machine);
/* Writes arguments, environment and auxiliary vector, and sets sp. */
bool wk_process_fill_stack(struct wk_machine *machine, const char *const *arguments,
                           const char *const *environment, uint64_t vdso, struct wk_error *error);
/* Maps the signal trampolines. Returns the address of their ELF header, or 0. */
uint64_t wk_process_map_vdso(struct wk_machine *machine, struct wk_error *error);
/* New zeroed memory wherever there is room, with an unmapped page on each side; 0 if none. */
uint64_t wk_process_allocate(struct wk_machine *machine, uint64_t size, uint32_t permissions);

/* A handler returns its result or a negated error. Lists end with a NULL name. */
struct wk_call_handler {
    const char *name;
    int64_t (*handle)(struct wk_machine *machine, const uint64_t *arguments);
};

extern const struct wk_call_handler wk_path_calls[];
extern const struct wk_call_handler wk_descriptor_calls[];
extern const struct wk_call_handler wk_memory_calls[];
extern const struct wk_call_handler wk_signal_calls[];
extern const struct wk_call_handler wk_process_calls[];

/* Carries out the system call in `machine->trap`, and sets where to resume. */
void wk_process_system_call(struct wk_machine *machine);

/* Guest memory as the kernel sees it: these return 0 or -EFAULT. */
int64_t wk_copy_in(struct wk_machine *machine, uint64_t address, void *bytes, size_t size);
int64_t wk_copy_out(struct wk_machine *machine, uint64_t address, const void *bytes, size_t size);
/* Up to 16 integers of `size` bytes each. */
int64_t wk_integers_in(struct wk_machine *machine, uint64_t address, uint64_t *values, size_t count,
                       size_t size);
int64_t wk_integers_out(struct wk_machine *machine, uint64_t address, const uint64_t *values,
                        size_t count, size_t size);

static inline uint32_t wk_word_size(const struct wk_machine *machine)
{
    return machine->arch->target.word_size;
}

/* NULL unless it is open. */
struct wk_descriptor *wk_process_descriptor(struct wk_machine *machine, uint64_t number);
/* Takes the lowest free number from `lowest` on. */
int64_t wk_process_add_descriptor(struct wk_machine *machine, struct wk_descriptor descriptor,
                                  uint64_t lowest);
/* /proc/self/maps. The caller frees it. */
char *wk_process_describe_maps(struct wk_machine *machine);
void wk_process_random_bytes(struct wk_process *process, uint8_t *bytes, size_t size);

#endif
