/* One emulated processor and its address space. This folder alone knows that it is Unicorn. */
#ifndef WK_EMULATOR_EMULATOR_H
#define WK_EMULATOR_EMULATOR_H

#include "arch/arch.h"
#include "base/error.h"

struct wk_emulator;
struct wk_engine; /* the library's own handle, which is of no use outside this folder */

/* With no memory, and with floating point turned on. NULL if the library lacks the target. */
struct wk_emulator *wk_emulator_open(const struct wk_arch *arch, struct wk_error *error);
/* Before anything runs: sets the modes that a program with these `enum wk_variant` needs. */
void wk_emulator_adapt(struct wk_emulator *emulator, uint32_t variants);

/* What an x86 guest is told that it runs on. */
enum wk_model {
    WK_MODEL_DEFAULT, /* as WK_MODEL_V2, which any host can serve */
    WK_MODEL_V1,
    WK_MODEL_V2,
    WK_MODEL_V3,
    WK_MODEL_V4,
    WK_MODEL_ZEN3,
    WK_MODEL_ICELAKE,
    WK_MODEL_COUNT,
};

/* False if the host lacks instructions that the model promises. Other targets ignore it. */
bool wk_emulator_set_model(struct wk_emulator *emulator, enum wk_model model,
                           struct wk_error *error);
void wk_emulator_close(struct wk_emulator *emulator);
/* Of the library, as 0xMMmmpp: major, minor and patch. */
uint32_t wk_emulator_version(void);

/* Running. */

#define WK_LONGEST_INSTRUCTION 16

enum wk_trap_kind {
    WK_TRAP_NONE,
    WK_TRAP_STOPPED, /* by wk_emulator_stop */
    WK_TRAP_END,     /* it reached `until` */
    WK_TRAP_SYSTEM_CALL,
    WK_TRAP_EXCEPTION,
    WK_TRAP_MEMORY,
    WK_TRAP_INSTRUCTION, /* illegal, or unknown to the emulator */
    WK_TRAP_HALT,
    WK_TRAP_FAILURE, /* of the emulator itself */
};

/* Why a run ended. */
struct wk_trap {
    enum wk_trap_kind kind;
    uint64_t pc;       /* of the instruction that trapped */
    int32_t signal;    /* that Linux would raise, by its x86 and ARM number; 0 if none */
    uint32_t number;   /* of an exception */
    const char *cause; /* of a failure, a vetted instruction, or an exception with several */
    uint32_t access;   /* the WK_PROT_... that `address` lacked */
    uint64_t address;
};

/* `from` has its mode bit. `until` is 0 for no end. */
struct wk_trap wk_emulator_run(struct wk_emulator *emulator, uint64_t from, uint64_t until);
/* For hooks. The instruction hook may still be called a few times. */
void wk_emulator_stop(struct wk_emulator *emulator);

/* The library calls this directly, before each instruction. */
typedef void wk_instruction_hook(struct wk_engine *unused, uint64_t pc, uint32_t size,
                                 void *context);
/* Replaces the hook, or with NULL removes it. Code that has run must then be forgotten. */
void wk_emulator_on_instruction(struct wk_emulator *emulator, wk_instruction_hook *hook,
                                void *context);

/* Before wk_emulator_enter_linux: lets that hook be called only before each straight run of
 * instructions, with the size of them all. That is much quicker, but a trap's pc is then right only
 * for a system call, and code must not change unless it is forgotten. */
void wk_emulator_coarsen_hook(struct wk_emulator *emulator);

/* Whether a stop from the instruction hook would lose no state, such as a condition code. */
bool wk_emulator_can_pause(const struct wk_emulator *emulator);
/* Whether a run can start at `code`, before which `before` bytes can be read: it cannot in a delay
 * slot or an IT block. */
bool wk_emulator_can_resume_at(struct wk_emulator *emulator, const uint8_t *code, size_t before);
/* Wants to see each instruction before it first runs, padded to WK_LONGEST_INSTRUCTION, with the
 * `enum wk_variant` of its file. If it would be run as another, gives words for a report of that;
 * otherwise NULL. */
const char *wk_emulator_vet(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants);

/* Sets the processor up for a Linux process, whose system calls then end a run. Any
 * WK_LINUX_KERNEL_PAGE must be mapped. From then on, what Unicorn lacks or gets wrong is carried
 * out on the host, or ends a run with WK_TRAP_INSTRUCTION. */
void wk_emulator_enter_linux(struct wk_emulator *emulator);
/* Makes the processor's counters follow a clock of nanoseconds. */
void wk_emulator_set_clock(struct wk_emulator *emulator, uint64_t (*now)(void *context),
                           void *context);
void wk_emulator_set_thread_pointer(struct wk_emulator *emulator, uint64_t address);

/* Registers, by dense number. WK_REG_NONE reads as 0 and ignores writes. */

/* At most the low 64 bits. */
uint64_t wk_emulator_get(struct wk_emulator *emulator, int32_t number);
void wk_emulator_set(struct wk_emulator *emulator, int32_t number, uint64_t value);
/* The whole register, zero-extended, with the low half first. */
void wk_emulator_get_wide(struct wk_emulator *emulator, int32_t number, uint64_t value[2]);
void wk_emulator_set_wide(struct wk_emulator *emulator, int32_t number, const uint64_t value[2]);
/* The instruction set now running. */
const struct wk_arch *wk_emulator_mode(struct wk_emulator *emulator);

/* On Cortex-M: sets all of xPSR and CONTROL at once, whatever the privilege, and so chooses sp. */
void wk_emulator_set_mode(struct wk_emulator *emulator, uint32_t status, uint32_t control);

/* Reads general register n into values[n] for each bit n of `mask`. Here and in a batch, the high
 * half of a 32-bit register's place is not written. */
void wk_emulator_get_general(struct wk_emulator *emulator, uint64_t mask, uint64_t *values);

/* Reads the convention's `others`, each as by wk_emulator_get_wide but with only its promised bits.
 * It relies on wk_emulator_vet having seen the instructions of this run. */
void wk_emulator_get_others(struct wk_emulator *emulator, const struct wk_convention *convention,
                            uint64_t values[][2]);

enum wk_signing_key {
    WK_KEY_A,
    WK_KEY_B,
};

/* Whether `pointer` is a code address as signing it would leave it. False where nothing signs. */
bool wk_emulator_authenticates(struct wk_emulator *emulator, uint64_t pointer, uint64_t modifier,
                               enum wk_signing_key key);

#define WK_BATCH_REGISTERS 4

/* A read of a few general registers, prepared so that it is one direct call into the library. */
struct wk_register_batch {
    int (*read)(struct wk_engine *engine, int *ids, void **places, int count);
    struct wk_engine *engine;
    int ids[WK_BATCH_REGISTERS];
    void *places[WK_BATCH_REGISTERS];
};

/* Register n will go to values[n]. */
void wk_emulator_prepare_batch(struct wk_emulator *emulator, struct wk_register_batch *batch,
                               const int32_t *numbers, size_t count, uint64_t *values);

/* Reads `count` of the batch's registers, from its `first` on. */
static inline void wk_batch_read(struct wk_register_batch *batch, size_t first, int count)
{
    batch->read(batch->engine, &batch->ids[first], &batch->places[first], count);
}

/* Every register, but no memory. It may be restored in another emulator of the same target. */
struct wk_checkpoint;
struct wk_checkpoint *wk_emulator_save(struct wk_emulator *emulator);
void wk_emulator_restore(struct wk_emulator *emulator, const struct wk_checkpoint *checkpoint);
void wk_checkpoint_destroy(struct wk_checkpoint *checkpoint);
/* After WK_TRAP_MEMORY: undoes what the failed instruction went on to do to registers. */
void wk_emulator_undo_fault(struct wk_emulator *emulator);

/* Memory, mapped in whole pages. */

/* `host` holds the bytes, and outlives the mapping; with NULL the emulator allocates zeros. */
bool wk_emulator_map(struct wk_emulator *emulator, uint64_t start, uint64_t size,
                     uint32_t permissions, void *host);
/* Whole mappings only. */
void wk_emulator_unmap(struct wk_emulator *emulator, uint64_t start, uint64_t size);
/* Memory whose loads and stores are calls. A wide access may come in parts. */
struct wk_device {
    uint64_t start;
    uint64_t size;
    void *context;
    uint64_t (*load)(void *context, uint64_t address, uint32_t size);
    void (*store)(void *context, uint64_t address, uint32_t size, uint64_t value);
};
/* `device` outlives the emulator. */
bool wk_emulator_map_device(struct wk_emulator *emulator, struct wk_device *device);
/* These ignore permissions. */
bool wk_emulator_read(struct wk_emulator *emulator, uint64_t address, void *bytes, size_t size);
bool wk_emulator_write(struct wk_emulator *emulator, uint64_t address, const void *bytes,
                       size_t size);
/* Drops translations, which would otherwise run again after the host changes or unmaps the code.
 * The range is within one executable mapping. */
void wk_emulator_forget_code(struct wk_emulator *emulator, uint64_t start, uint64_t end);

/* Whether an access to memory that is not mapped may trap with no address. */
bool wk_emulator_hides_unmapped(const struct wk_emulator *emulator);
/* For a stack that grows: `map` is offered each bad address, and says whether it has mapped it. */
void wk_emulator_map_on_demand(struct wk_emulator *emulator,
                               bool (*map)(void *context, uint64_t address), void *context);

/* Called before the access. `stored` has a meaning only when `writing`. */
typedef void wk_access_hook(void *context, bool writing, uint64_t address, uint32_t size,
                            uint64_t stored);
/* Adds a hook for good, on WK_PROT_READ, WK_PROT_WRITE or both. */
void wk_emulator_watch(struct wk_emulator *emulator, uint32_t accesses, wk_access_hook *hook,
                       void *context);
/* Whether some of this target's instructions write memory without calling those hooks, even if
 * no store is quickened. */
bool wk_emulator_hides_stores(const struct wk_emulator *emulator);
/* Whether this one may, if stores are. It is padded to WK_LONGEST_INSTRUCTION. */
bool wk_emulator_hides_store(const struct wk_emulator *emulator, const uint8_t *code);
/* Sets the one hook that is called as a run starts. Between runs the host may write memory. */
void wk_emulator_on_start(struct wk_emulator *emulator, void (*hook)(void *context), void *context);

/* Makes stores to a page that is writable and not executable quicker for a while, and changes
 * nothing else. False if that cannot be done. */
bool wk_emulator_quicken_stores(struct wk_emulator *emulator, uint64_t address);

/* Called before a store. It says whether the memory is mapped as writable. */
typedef bool wk_store_guard(void *context, uint64_t address, uint32_t size);
/* Before anything is mapped: has `guard` see every store that has not been quickened. Unlike a
 * watch, this does not slow other accesses. */
void wk_emulator_guard_stores(struct wk_emulator *emulator, wk_store_guard *guard, void *context);

#endif
