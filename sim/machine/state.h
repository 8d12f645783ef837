/* The inside of a machine, shared by the files of this folder. */
#ifndef WK_MACHINE_STATE_H
#define WK_MACHINE_STATE_H

#include "arch/linux_abi.h"
#include "machine/memory.h"

#include <inttypes.h>

#define WK_STACK_SIZE ((uint64_t)8 << 20)
#define WK_FILL_WORDS 16

struct wk_firmware;
struct wk_process;

struct wk_module_entry {
    struct wk_loaded loaded;
    struct wk_image *owned;
    /* For a table made at run time: what the guest named it by. One of these is then not 0. */
    uint64_t registered_table;
    uint64_t jit_entry;
};

struct wk_machine {
    const struct wk_launch *launch;
    const struct wk_arch *arch;
    uint32_t variants; /* the program's `enum wk_variant` */
    struct wk_emulator *emulator;
    struct wk_memory memory;

    struct wk_range area; /* for a walker's process: all that it may use. Otherwise empty. */
    struct wk_range stack;
    uint64_t stack_ready; /* the stack below this is mapped and filled on first use */
    uint64_t fill[WK_FILL_WORDS];

    WK_ARRAY(struct wk_module_entry *) modules;
    WK_ARRAY(struct wk_module_entry *) unloaded;
    uint64_t generation;
    WK_ARRAY(struct wk_function) generated; /* by address, not overlapping */
    struct {
        uint64_t function, descriptor;
    } jit_interface;     /* gdb's, as last used */
    struct wk_map texts; /* names handed out, by their hash */

    struct wk_process *process;   /* NULL for a built image */
    struct wk_firmware *firmware; /* NULL but on Cortex-M */
    struct wk_console *console;
    bool is_muted;
    struct wk_machine *probe; /* a second machine that runs walkers inside the guest, or NULL */
    uint64_t restorer;        /* of a probe: the C library's signal trampoline, or 0 */
    bool probes_precisely;    /* with a hook that sees every instruction */

    const struct wk_machine_events *events;
    uint64_t resume;       /* where the emulator starts next, with its mode bit */
    uint64_t stop;         /* reaching this ends the run; 0 for nowhere */
    uint64_t unseen_steps; /* these two in wk_machine_run_unseen */
    uint64_t unseen_limit;
    uint64_t brief_stop;
    struct wk_trap trap; /* the newest */
    struct {
        uint64_t pc;
        int32_t signal; /* 0 for a mere pause */
    } interrupt;        /* from wk_machine_interrupt or wk_machine_pause, until it is served */
    bool reached_stop;
    bool ended;
    struct wk_ending ending;
};

static inline bool wk_machine_is_probe(const struct wk_machine *machine)
{
    return machine->memory.journal;
}

/* Sets pc and `resume`. */
void wk_machine_jump(struct wk_machine *machine, uint64_t address);

/* Whether a run of the emulator can start there: not in a delay slot or an IT block. */
bool wk_machine_can_resume_at(struct wk_machine *machine, uint64_t pc);

/* Maps an image's segments and lists it as a module. */
bool wk_machine_load(struct wk_machine *machine, const struct wk_image *image, uint64_t bias,
                     struct wk_error *error);
struct wk_module_entry *wk_machine_add_module(struct wk_machine *machine,
                                              const struct wk_image *image, uint64_t bias);
/* Drops the modules that start in the range. */
void wk_machine_remove_modules(struct wk_machine *machine, struct wk_range range);
void wk_machine_release_modules(struct wk_machine *machine);
/* A copy that lasts as long as the machine. */
const char *wk_machine_keep_text(struct wk_machine *machine, const char *text);
void wk_machine_remapped(struct wk_machine *machine, struct wk_range range);

/* Maps and fills the main stack, which ends at `top`. The program must be loaded. */
bool wk_machine_make_stack(struct wk_machine *machine, uint64_t top, uint32_t permissions,
                           struct wk_error *error);
/* Gives every four bytes of the main stack below `end` a value of their own. */
void wk_machine_fill_slots(struct wk_machine *machine, uint64_t end);
/* True if the address was in a part of the stack that had not been mapped yet. */
bool wk_machine_extend_stack(struct wk_machine *machine, uint64_t address);

/* Runs from `resume` to `stop`, with no events, for at most `steps` instructions. False if
 * they ran out; otherwise `ending` says how it went. The machine can then run again. */
bool wk_machine_run_unseen(struct wk_machine *machine, uint64_t stop, uint64_t steps);
/* The same for a probe, and quicker: steps are only estimated, and no timer rings. */
bool wk_machine_run_briefly(struct wk_machine *machine, uint64_t stop, uint64_t steps);
/* Comes between wk_machine_run_unseen and wk_machine_run. */
void wk_machine_stop_counting(struct wk_machine *machine);
void wk_machine_exit(struct wk_machine *machine, int32_t status);
/* Ends the run early; the place of `pc` is added to the message. */
__attribute__((format(printf, 3, 4))) void wk_machine_give_up(struct wk_machine *machine,
                                                              uint64_t pc, const char *format, ...);
/* Ends the run early with a description of `trap`. */
void wk_machine_report_fault(struct wk_machine *machine);

#endif
