/* One guest on one emulator. The same launch always gives the same run. */
#ifndef WK_MACHINE_MACHINE_H
#define WK_MACHINE_MACHINE_H

#include "emulator/emulator.h"
#include "image/image.h"

/* What the stack holds where the guest has not yet written. */
enum wk_stack_fill {
    WK_FILL_DEFAULT, /* the scenario's choice; under `call` a value for each slot; else zero */
    WK_FILL_ZERO,
    WK_FILL_POISON,
    WK_FILL_STALE, /* plausible old return addresses */
};

/* A guest's standard streams, shared between processes, so that a replay reads the same input and
 * prints nothing twice. Create one for each program before any worker starts. */
struct wk_console;
struct wk_console *wk_console_create(int input, int output);
void wk_console_destroy(struct wk_console *console);

struct wk_driver;

struct wk_launch {
    const struct wk_image *image;
    /* With one, the machine is idle: the image and its companion are loaded, and nothing runs. */
    const struct wk_driver *driver;
    const struct wk_annotations *annotations; /* NULL: those in the image's note, if any */
    const char *const *arguments;   /* after the program's name; ends with NULL, or is NULL */
    const char *const *environment; /* NAME=VALUE, likewise; nothing is inherited */
    const char *sysroot;            /* NULL: the cross toolchain's */
    const char *const *readable;    /* host files that the guest may read; ends with NULL */
    const char *perf_map;           /* names for generated code, besides those the guest gives */
    const char *call; /* run this function, with `arguments`, in place of the program */
    bool tables_only; /* no walker follows frame pointers, so a call's need not start as zero */
    enum wk_stack_fill stack_fill;
    enum wk_model model;
    uint64_t schedule; /* a seed for the order and length of threads' turns; 0: equal, in order */
    struct wk_console *console; /* NULL: no input, and output is dropped */
};

static inline const struct wk_annotations *wk_launch_annotations(const struct wk_launch *launch)
{
    const struct wk_notes *notes = wk_image_notes(launch->image);
    return launch->annotations || !notes ? launch->annotations : &notes->annotations;
}

/* Where an idle machine loads an image, and where its stack ends. */
uint64_t wk_idle_bias(const struct wk_image *image);
uint64_t wk_idle_stack_top(const struct wk_arch *arch);

/* Guest memory with one set of permissions, contiguous on the host. */
struct wk_region {
    uint64_t start;
    uint64_t end;
    uint8_t *host;
    uint32_t permissions; /* WK_PROT_... */
    bool is_emulated;     /* the emulator has it too, as it has all with some permission */
};

/* Stays valid until the machine is destroyed, even once unmapped. */
struct wk_loaded {
    struct wk_module module; /* as walkers see it: without the notes */
    const struct wk_image *image;
    uint32_t variants; /* its `enum wk_variant` */
};

/* Where an address is, for people. Strings last as long as the machine. */
struct wk_place {
    const char *function; /* or "[.plt]", "[libc.so.6+0x2a1c0]", "[anonymous]" */
    const char *module;   /* NULL for the program itself */
    uint64_t start;       /* of what `function` names */
    uint64_t end;
    bool is_function;
    bool is_exported;
    const struct wk_loaded *loaded; /* NULL outside the modules */
};

/* The id of the process, and of its first thread. Further threads count up from it. */
#define WK_GUEST_PID 4242

struct wk_thread_switch {
    uint32_t from, to;
    bool has_ended; /* `from` has */
    bool is_new;    /* `to` has not run yet */
};

struct wk_machine_events {
    void *context;
    wk_instruction_hook *instruction;
    /* The hook's count of instructions, which drives the guest's clock. */
    const uint64_t *steps;
    /* Once the count has reached `step`, the hook is to offer wk_machine_pause. */
    void (*pause_wanted)(void *context, uint64_t step);
    /* The registers are now another thread's. */
    void (*switched)(void *context, const struct wk_thread_switch *change);
    /* A signal arrives before the instruction at pc. The registers are still the program's. */
    void (*interrupted)(void *context, uint64_t pc);
    /* The registers are now the handler's, at its first instruction. */
    void (*handler_entered)(void *context, uint64_t return_address);
    /* sigreturn has restored the registers, and the program goes on at pc. */
    void (*handler_left)(void *context, uint64_t pc);
    /* In place of that on Cortex-M. EXC_RETURN is without its Thumb bit. */
    void (*exception_left)(void *context, uint64_t exception_return, uint64_t pc);
    /* Memory was mapped, unmapped or protected, or modules or names changed, in [start, end).
     * Region pointers from before are stale. */
    void (*remapped)(void *context, uint64_t start, uint64_t end);
};

enum wk_ending_kind {
    WK_ENDED_BY_EXIT,    /* or by reaching the end of a scenario or of a called function */
    WK_ENDED_BY_REQUEST, /* wk_machine_stop */
    WK_ENDED_EARLY,      /* a fault, or something that is not modelled */
};

struct wk_ending {
    enum wk_ending_kind kind;
    int32_t status;
    uint64_t pc; /* the end of a scenario or of a called function, if it came there; else 0 */
    struct wk_error cause; /* for an early end: what it was, naming any instruction, and where */
};

struct wk_machine;

/* `launch` must outlive the machine. NULL on bad input. */
struct wk_machine *wk_machine_create(const struct wk_launch *launch, struct wk_error *error);
void wk_machine_destroy(struct wk_machine *machine);

void wk_machine_run(struct wk_machine *machine, const struct wk_machine_events *events,
                    struct wk_ending *ending);
/* These two are for the instruction hook. It may still be called a few times after a stop. */
void wk_machine_stop(struct wk_machine *machine);
/* Delivers a signal before the instruction at pc, whose hook fires again when the handler returns.
 * False if that cannot be done here: no handler, signal blocked, inside an IT block.
 * Signals go by their x86 and ARM numbers on every target. On Cortex-M the number is an
 * exception's. */
bool wk_machine_interrupt(struct wk_machine *machine, uint64_t pc, int32_t signal);

/* For the hook: offers to stop before the instruction at pc, so that a timer can ring or another
 * thread can run. If it is taken, the hook fires again for that instruction. A turn is drawn out a
 * little to end at a good place. */
bool wk_machine_pause(struct wk_machine *machine, uint64_t pc, bool is_good_place);
/* Drops the guest's output from now on, since it is about to be tampered with. */
void wk_machine_mute(struct wk_machine *machine);
/* The id of the running thread. */
uint32_t wk_machine_thread(const struct wk_machine *machine);
/* Whether the guest has started a second thread. */
bool wk_machine_has_threads(const struct wk_machine *machine);
/* The guest's clock, in nanoseconds from its start. */
uint64_t wk_machine_now(struct wk_machine *machine);

/* A system call that failed here, and would not have on Linux. */
struct wk_refusal {
    const char *call;
    const char *reason;
    uint64_t count;
    uint64_t step; /* the first */
};

/* In the order of their first occurrence; NULL past the last. */
const struct wk_refusal *wk_machine_refusal(const struct wk_machine *machine, size_t index);

/* For the hook, on first meeting an instruction: ends the run early, and returns false, if the
 * emulator would execute it wrongly without saying so, or if the hook's `size` shows it to be of an
 * instruction set that the target's classifier does not know. At a misaligned pc it raises SIGBUS.
 */
bool wk_machine_vet(struct wk_machine *machine, uint64_t pc, uint32_t size);

/* Something that firmware did which its user should know of. */
struct wk_machine_note {
    const char *kind;
    const char *text;
    uint64_t pc; /* the first time */
    uint64_t count;
    uint64_t step;
};

/* NULL past the last. */
const struct wk_machine_note *wk_machine_note(const struct wk_machine *machine, size_t index);

struct wk_emulator *wk_machine_emulator(const struct wk_machine *machine);
/* The program's, which may promise less than its architecture's default. */
const struct wk_convention *wk_machine_convention(const struct wk_machine *machine);
/* By DWARF number. A register that the target lacks reads as 0 and ignores writes. */
uint64_t wk_machine_get(const struct wk_machine *machine, int32_t dwarf);
void wk_machine_set(struct wk_machine *machine, int32_t dwarf, uint64_t value);
/* The instruction set now running. */
const struct wk_arch *wk_machine_mode(const struct wk_machine *machine);

/* In order of address; NULL past the last. */
const struct wk_region *wk_machine_region_number(const struct wk_machine *machine, size_t index);
/* NULL if the address is unmapped or has no permissions. */
const struct wk_region *wk_machine_region(struct wk_machine *machine, uint64_t address);
bool wk_machine_read(struct wk_machine *machine, uint64_t address, void *bytes, size_t size);
/* In the target's size and byte order. Writing ignores permissions, and is not for code. */
bool wk_machine_read_word(struct wk_machine *machine, uint64_t address, uint64_t *value);
bool wk_machine_write_word(struct wk_machine *machine, uint64_t address, uint64_t value);
/* The stack around `sp`: a declared one, or else its mapping. Empty if `sp` is unmapped. */
struct wk_range wk_machine_stack(struct wk_machine *machine, uint64_t sp);

/* In load order, the program first; NULL past the last. */
const struct wk_loaded *wk_machine_module(const struct wk_machine *machine, size_t index);
const struct wk_loaded *wk_machine_module_at(const struct wk_machine *machine, uint64_t address);
/* Changes whenever modules come or go. */
uint64_t wk_machine_generation(const struct wk_machine *machine);
struct wk_place wk_machine_place(struct wk_machine *machine, uint64_t address);
/* What the module's own symbols and sections call an address, with no debug file or unwind table.
 */
const char *wk_machine_bare_name(struct wk_machine *machine, const struct wk_loaded *loaded,
                                 uint64_t address);
/* For wk_finding.which, and so most often NULL. The caller frees it. */
char *wk_which_function(const struct wk_place *place);
/* Searches the modules loaded so far, and generated code. */
bool wk_machine_function_named(struct wk_machine *machine, const char *name,
                               struct wk_function *found);
/* The same for the modules that have been unloaded. */
bool wk_machine_had_function(const struct wk_machine *machine, const char *name);

/* Makes the guest's stores to the page at `address` quicker for a while, and changes nothing else.
 * False if that cannot be done. */
bool wk_machine_quicken_stores(struct wk_machine *machine, uint64_t address);

#endif
