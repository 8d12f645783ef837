/* The inside of a machine, shared by the files of this folder. */
#ifndef WK_MACHINE_STATE_H
#define WK_MACHINE_STATE_H

#include "arch/linux_abi.h"
#include "machine/memory.h"

#include <inttypes.h>

#define WK_STACK_SIZE ((uint64_t)8 << 20)
#define WK_FILL_WORDS 16

struct wk_process;

/* Why the engine stopped. */
enum wk_trap_kind {
    WK_TRAP_NONE,
    WK_TRAP_SYSTEM_CALL,
    WK_TRAP_EXCEPTION,
    WK_TRAP_MEMORY,
    WK_TRAP_INSTRUCTION,
    WK_TRAP_SIGNAL, /* wk_machine_interrupt */
};

struct wk_trap {
    enum wk_trap_kind kind;
    uint64_t pc;
    uint32_t number; /* of the exception */
    int32_t signal;  /* that a fault raises, by its x86 and ARM number; 0 if none does */
    const char *doubt;
    uc_mem_type access;
    uint64_t address;
};

struct wk_module_entry {
    struct wk_loaded loaded;
    struct wk_image *owned;
};

struct wk_quick_stores {
    bool looked;
    void *cpu; /* NULL if this Unicorn's stores are left as they are */
    void (*set_dirty)(void *cpu, uint64_t address);
};

struct wk_machine {
    const struct wk_launch *launch;
    const struct wk_arch *arch;
    uc_engine *engine;
    struct wk_memory memory;
    struct wk_quick_stores quick_stores;

    struct wk_range stack;
    uint64_t stack_ready; /* the stack below this is mapped and filled on first use */
    uint64_t fill[WK_FILL_WORDS];

    WK_ARRAY(struct wk_module_entry *) modules;
    WK_ARRAY(struct wk_module_entry *) unloaded;
    uint64_t generation;
    WK_ARRAY(struct wk_function) generated; /* by address, not overlapping */
    struct wk_map texts;                    /* names handed out, by their hash */

    struct wk_process *process; /* NULL for a built image */
    struct wk_console *console;
    struct wk_machine *probe; /* the twin that runs walkers inside the guest, once there is one */

    const struct wk_machine_events *events;
    uint64_t resume;  /* where the engine starts next, with its mode bit */
    uint64_t stop;    /* reaching this ends the run; 0 for nowhere */
    uint64_t last_pc; /* kept only where Unicorn's pc goes stale */
    uint32_t last_size;
    bool jumped; /* to last_pc */
    uint64_t steps_left;
    uc_hook counter;
    struct wk_trap trap;
    uc_context *at_fault; /* the registers when a memory access failed */
    uc_context
        *own_state; /* a twin's at birth; the original's holds pointers that uc_close frees */
    bool reached_stop;
    bool ended;
    struct wk_ending ending;
};

static inline bool wk_machine_is_probe(const struct wk_machine *machine)
{
    return machine->memory.journal;
}

/* Opens the engine, and adds the hooks that fill in `trap`. */
bool wk_machine_open_engine(struct wk_machine *machine, struct wk_error *error);

uint64_t wk_machine_get(const struct wk_machine *machine, int32_t number);
void wk_machine_set(struct wk_machine *machine, int32_t number, uint64_t value);
/* Sets pc and `resume`. */
void wk_machine_jump(struct wk_machine *machine, uint64_t address);
/* The instruction set now running. */
const struct wk_arch *wk_machine_mode(const struct wk_machine *machine);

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
/* True if the address was in a part of the stack that had not been mapped yet. */
bool wk_machine_extend_stack(struct wk_machine *machine, uint64_t address);

/* Runs from `resume` to `stop`, unseen by any events, for at most `steps` instructions. False if
 * they ran out; otherwise `ending` says how it went. The machine can then run again. */
bool wk_machine_run_unseen(struct wk_machine *machine, uint64_t stop, uint64_t steps);
/* Lets wk_machine_run add its own code hook after that. */
void wk_machine_stop_counting(struct wk_machine *machine);
void wk_machine_exit(struct wk_machine *machine, int32_t status);
/* Ends the run early; the place of `pc` is added to the message. */
__attribute__((format(printf, 3, 4))) void wk_machine_give_up(struct wk_machine *machine,
                                                              uint64_t pc, const char *format, ...);
/* Ends the run early with a description of `trap`. */
void wk_machine_report_fault(struct wk_machine *machine);

#endif
