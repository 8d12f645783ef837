/* The inside of an emulator, and what each target needs of Unicorn: a file of cpus/ says that. */
#ifndef WK_EMULATOR_CPU_H
#define WK_EMULATOR_CPU_H

#include "arch/linux_abi.h"
#include "arch/ports.h"
#include "emulator/guest_memory.h"
#include "emulator/substitutes.h"

#include <unicorn/unicorn.h>

/* Unicorn's ids for the next `count` rows of wk_arch.registers. Lists end with a zero count. */
struct wk_id_run {
    int first; /* 0 for registers that Unicorn cannot name, which are found by wk_cpu.unnamed */
    int count;
};

enum {
    WK_EXCEPTION_SYSTEM_CALL = -1,
    WK_ONE_INSTRUCTION = -1, /* of the shortest kind in the current mode */
};

/* One number that Unicorn's interrupt hook reports. Lists end with a zero `signal`. */
struct wk_exception {
    uint32_t number;
    int32_t signal;    /* or WK_EXCEPTION_SYSTEM_CALL */
    int32_t overrun;   /* how far pc is past the instruction, or WK_ONE_INSTRUCTION */
    const char *cause; /* where the number has several causes, words that cover them all */
};

struct wk_cpu {
    uc_arch arch;
    uc_mode mode;
    const char *qemu_name; /* optional: ends the names of Unicorn's own functions for it */
    const struct wk_id_run *ids;
    /* Rows with no id come last. A saved context holds the first of them `offset` bytes after the
     * register whose dense number is `anchor`. */
    struct {
        int32_t anchor;
        size_t offset, stride;
        bool is_slow; /* to save: `vet` then sets `unnamed_in_use` before any of them changes */
    } unnamed;
    const struct wk_exception *exceptions;
    int call_instruction; /* for UC_HOOK_INSN, where a system call is not an exception */
    int thread_pointer;   /* its id, unless there is `set_thread_pointer` */

    bool stale_pc;    /* after an exception the pc register cannot be trusted */
    bool loses_flags; /* a stop loses the condition code, unless it comes straight after a jump */
    bool hides_unmapped; /* a bad address may give an exception, and no call of the memory hook */

    bool has_tags; /* the processor ignores the top byte of an address, and Unicorn does not */

    /* One of these two says which instructions have substitutes. */
    const struct wk_pattern *patterns;
    const struct wk_decoder *decoder;
    /* The first bytes of instructions that Unicorn dies of translating, then NULL. Optional, and
     * only with `stale_pc`. */
    const char *const *untranslatable;
    size_t extra_size; /* of the registers that only substitutes know */

    /* Called first on a new engine: chooses the CPU and turns on what user code expects. */
    uc_err (*prepare)(uc_engine *engine);
    /* The rest may be NULL. Most stand behind the like-named call of emulator.h. */
    const struct wk_arch *(*current_mode)(uc_engine *engine);
    void (*enter_linux)(struct wk_emulator *emulator);
    bool (*can_be)(enum wk_model model, struct wk_error *error);
    void (*set_thread_pointer)(uc_engine *engine, uint64_t address);
    void (*set_mode)(uc_engine *engine, uint32_t status, uint32_t control);
    bool (*cannot_resume_at)(uc_engine *engine, const uint8_t *code, size_t before);
    void (*adapt)(struct wk_emulator *emulator, uint32_t variants);
    const char *(*vet)(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants);
    /* Signs a pointer, on a spare emulator whose registers and memory it may use. */
    uint64_t (*sign)(struct wk_emulator *spare, uint64_t pointer, uint64_t modifier,
                     enum wk_signing_key key);
    bool (*hides_store)(const uint8_t *code);
    bool hides_only_quick_stores; /* those to a page that wk_emulator_quicken_stores was given */
};

#define WK_DECLARE_CPU(name) extern const struct wk_cpu wk_##name##_cpu;
WK_PORTS(WK_DECLARE_CPU)
/* In the order of wk_arch_at. Tests put broken ones here. */
extern const struct wk_cpu *wk_cpus[];

struct wk_memory_watch {
    uint32_t accesses;
    wk_access_hook *hook;
    void *context;
};

/* How wk_emulator_get_others reads the convention that it was given last. */
struct wk_others_plan {
    const struct wk_convention *convention;
    uint32_t named_count; /* these come first */
    int ids[WK_MAX_OTHERS];
    int32_t numbers[WK_MAX_OTHERS];
    uint64_t promised[WK_MAX_OTHERS];
};

struct wk_emulator {
    uc_engine *engine;
    const struct wk_arch *arch;
    const struct wk_cpu *cpu;
    int ids[WK_MAX_REGISTERS]; /* by dense number */
    int32_t pc_number;
    bool in_linux;
    enum wk_model model;
    uint64_t until;           /* of this run */
    WK_ARRAY(uint64_t) exits; /* wherever code has the bytes of an untranslatable instruction */
    bool has_new_code;        /* since those were looked for */
    struct wk_trap trap;

    wk_instruction_hook *on_instruction;
    void *instruction_context;
    uc_hook instruction_hook;
    bool hook_is_coarse;
    uint64_t last_pc; /* these three are kept only where pc goes stale */
    uint32_t last_size;
    bool jumped; /* to last_pc */

    struct wk_substitutes *substitutes; /* only in a Linux process */
    void *extra;                        /* see wk_cpu.extra_size; NULL while it is all zeros */
    struct wk_x86_stubs *stubs;
    bool pc_was_set; /* or may have been, by the instruction hook */
    uint64_t (*now)(void *context);
    void *clock_context;
    uint64_t readings; /* of counters and random numbers */

    struct wk_mappings mappings;
    bool (*map_on_demand)(void *context, uint64_t address);
    void *map_context;
    wk_store_guard *guard;
    void *guard_context;
    bool maps_read_only; /* so that every store comes to the guard as a fault */
    WK_ARRAY(struct wk_memory_watch *) watches;
    bool has_run;
    bool was_watched_late; /* only after that */
    void (*on_start)(void *context);
    void *start_context;

    struct wk_checkpoint *copy; /* of the processor's state, to reach unnamed registers in */
    uint8_t *unnamed;           /* the first of them there */
    int32_t first_unnamed;      /* its dense number */
    bool copy_is_of_this_run;
    bool unnamed_in_use;
    bool unnamed_are_paired; /* each odd one follows the even one before it directly */
    struct wk_others_plan others;

    struct wk_emulator *spare; /* for signing */
    struct wk_checkpoint *at_fault;
    struct wk_checkpoint *own_state; /* from before another emulator's was first restored here */

    struct {
        bool looked;
        void *cpu; /* NULL if this Unicorn's stores are left as they are */
        void (*set_dirty)(void *cpu, uint64_t address);
    } quick_stores;
};

/* Thumb's `cannot_resume_at`. */
bool wk_is_in_it_block(uc_engine *engine, const uint8_t *code, size_t before);

/* exits.c. `until` is 0 if the run has no end. */
void wk_set_exits(struct wk_emulator *emulator, uint64_t until);
bool wk_is_untranslatable(const struct wk_emulator *emulator, uint64_t pc);

/* Adds the hooks that fill in `trap`. */
void wk_emulator_hook_traps(struct wk_emulator *emulator);
/* Notes the trap for an access by the instruction now running. */
void wk_note_memory_fault(struct wk_emulator *emulator, uint32_t access, uint64_t address);
/* Runs code in a page of its own, for state that only the guest can set. `entry` is an offset. */
uc_err wk_run_setup_code(uc_engine *engine, uint64_t page, const void *code, size_t size,
                         size_t entry);

#endif
