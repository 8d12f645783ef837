/* The inside of a machine, shared by the files of this folder. */
#ifndef WK_MACHINE_STATE_H
#define WK_MACHINE_STATE_H

#include "machine/memory.h"

#include <inttypes.h>

#define WK_STACK_SIZE ((uint64_t)8 << 20)
#define WK_FILL_WORDS 16

struct wk_process;
struct wk_probe;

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
    uint32_t number; /* of the exception or the signal */
    uc_mem_type access;
    uint64_t address;
};

struct wk_module_entry {
    struct wk_loaded loaded;
    struct wk_image *owned;
};

struct wk_machine {
    const struct wk_launch *launch;
    const struct wk_arch *arch;
    uc_engine *engine;
    struct wk_memory memory;

    struct wk_range stack;
    uint64_t stack_ready; /* the stack below this is mapped and filled on first use */
    uint64_t fill[WK_FILL_WORDS];

    WK_ARRAY(struct wk_module_entry *) modules;
    WK_ARRAY(struct wk_module_entry *) unloaded;
    uint64_t generation;
    WK_ARRAY(struct wk_function) generated; /* by address, not overlapping */
    struct wk_map texts;                    /* names handed out, by their hash */

    struct wk_process *process; /* NULL for a built image */
    struct wk_probe *probe;

    const struct wk_machine_events *events;
    uint64_t resume; /* where the engine starts next, with its mode bit */
    uint64_t stop;   /* reaching this ends the run; 0 for nowhere */
    struct wk_trap trap;
    uc_context *at_fault; /* the registers when a memory access failed */
    bool ended;
    struct wk_ending ending;
};

/* Registers by Unicorn's number, for those no wider than a word, and by DWARF's. */
uint64_t wk_machine_get_raw(const struct wk_machine *machine, int32_t unicorn);
void wk_machine_set_raw(struct wk_machine *machine, int32_t unicorn, uint64_t value);
uint64_t wk_machine_get(const struct wk_machine *machine, int32_t number);
void wk_machine_set(struct wk_machine *machine, int32_t number, uint64_t value);
/* The instruction set now running. */
const struct wk_arch *wk_machine_mode(const struct wk_machine *machine);

/* Integers of 1 to 8 bytes in the target's byte order. */
uint64_t wk_decode(const struct wk_target *target, const uint8_t *bytes, size_t size);
void wk_encode(const struct wk_target *target, uint8_t *bytes, size_t size, uint64_t value);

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

/* Adds the hooks that fill in `trap`. */
void wk_machine_watch(struct wk_machine *machine);
/* Runs from `resume` until the machine has ended. */
void wk_machine_execute(struct wk_machine *machine);
void wk_machine_exit(struct wk_machine *machine, int32_t status);
/* Ends the run early; the place of `pc` is added to the message. */
__attribute__((format(printf, 3, 4))) void wk_machine_give_up(struct wk_machine *machine,
                                                              uint64_t pc, const char *format, ...);
/* Ends the run early with a description of `trap`. */
void wk_machine_report_fault(struct wk_machine *machine);

#endif
