/* What Linux does differently on each architecture, mostly as data. Registers are DWARF numbers.
 * Signals and errors go by their x86 and ARM numbers, which wk_linux_numbers translates. */
#ifndef WK_ARCH_LINUX_ABI_H
#define WK_ARCH_LINUX_ABI_H

#include "arch/arch.h"

#include <errno.h>
#include <signal.h>

#define WK_LINUX_ARGUMENTS 6
/* On ia32, a page for the descriptor table. */
#define WK_LINUX_KERNEL_PAGE 0xffffe000U

/* Lists of these end with a NULL name. machine/system_calls.c knows the names. */
struct wk_linux_call {
    uint32_t number;
    const char *name;
};

enum {
    WK_EXCEPTION_SYSTEM_CALL = -1,
    WK_ONE_INSTRUCTION = -1, /* of the shortest kind in the current mode */
};

/* One number that Unicorn's interrupt hook reports. Lists end with a zero `signal`. */
struct wk_linux_exception {
    uint32_t number;
    int32_t signal;    /* or WK_EXCEPTION_SYSTEM_CALL */
    int32_t overrun;   /* how far pc is past the instruction, or WK_ONE_INSTRUCTION */
    const char *doubt; /* where the number has several causes, words that cover them all */
};

/* Offsets in the 64-bit form of `struct stat`. */
struct wk_linux_stat {
    uint32_t bytes;
    uint32_t inode;
    uint32_t mode;
    uint32_t size;
};

/* Constants, and the order of words in structures, that nearly every architecture shares. */
struct wk_linux_numbers {
    const uint8_t *signals; /* the target's number for each below 32; NULL if they are the same */
    const uint8_t *errors;  /* likewise, for those below 41 */
    uint32_t map_anonymous;
    uint32_t action_siginfo;
    uint32_t first_mask_operation; /* SIG_BLOCK */
    struct {
        uint32_t handler, flags, restorer, mask; /* `restorer` is 0 if there is none */
    } action;
    struct {
        uint32_t flags, size;
    } stack;
    uint32_t info_code; /* a byte offset */
};

/* One kind of signal frame. Offsets are from the handler's sp on entry. */
struct wk_signal_layout {
    uint32_t size;      /* 0 if the architecture lacks this kind */
    uint32_t info;      /* the next three exist only in a frame with siginfo */
    uint32_t stack;     /* uc_stack */
    uint32_t mask;      /* uc_sigmask */
    uint32_t context;   /* the ucontext, or the older sigcontext */
    uint32_t registers; /* the first of wk_linux_abi.frame_registers */

    /* The kernel's code that a handler returns to, if the program supplies none. */
    const char *trampoline_name;
    uint8_t trampoline[12];
    uint32_t trampoline_size;
    bool trampoline_pops;        /* its first byte is an instruction that pops a word */
    uint32_t exception_table[2]; /* its entry in .ARM.extab, where there is such a thing */
};

struct wk_linux_abi {
    const char *triple;   /* of the GNU toolchain */
    const char *compiler; /* a GCC command with its flags; NULL for TRIPLE-gcc */
    const char *linker_emulation;
    const char *machine_name;
    const char *interpreter;
    uint64_t hardware_capabilities;
    const struct wk_linux_numbers *numbers;
    struct wk_linux_stat stat;
    bool stale_pc;    /* after an exception Unicorn's pc register cannot be trusted */
    bool loses_flags; /* a stop loses the condition code, unless it comes straight after a jump */
    bool hides_unmapped;    /* a bad address may give an exception, and no call of Unicorn's hook */
    bool hides_stores;      /* some instructions write memory without calling Unicorn's hook */
    bool wide_hash_table;   /* DT_HASH has 64-bit entries */
    bool describes_got;     /* the dynamic loader insists on the DT_MIPS_... entries */
    bool uses_kernel_page;  /* WK_LINUX_KERNEL_PAGE */
    bool announces_vdso;    /* the guest's own unwinder needs the trampolines' tables */
    int32_t entry_register; /* holds a function's own address on entry, or WK_REG_NONE */

    const struct wk_linux_call *calls;
    const struct wk_linux_call *inherited_calls; /* more, shared with other ports; may be NULL */
    const struct wk_linux_exception *exceptions;
    int32_t call_instruction; /* for UC_HOOK_INSN, where a system call is not an exception */
    uint32_t call_size;       /* of the instruction; 0 for the shortest in the current mode */
    int32_t call_number;
    bool number_in_instruction;                 /* in its last byte, unless that is zero */
    int32_t call_arguments[WK_LINUX_ARGUMENTS]; /* WK_REG_NONE: word i of the stack */
    uint32_t clone_flags_argument;
    uint8_t call_routine[4]; /* __kernel_vsyscall, where the vDSO has one */
    uint32_t call_routine_size;
    bool aligns_pairs; /* a 64-bit argument starts at an even index */

    struct wk_signal_layout info_frame;
    struct wk_signal_layout plain_frame;
    const int32_t *frame_registers; /* WK_REG_NONE for a slot that holds something else */
    uint32_t frame_register_count;
    uint32_t frame_slot_size;
    uint32_t frame_pc_column; /* a column of the unwind tables that no register has */

    /* Each of these may be NULL. */
    /* Runs once on a new engine, after the kernel page is mapped. */
    void (*start)(uc_engine *engine);
    /* A call that `calls` does not list. Returns its result or a negated error. */
    int64_t (*other_call)(uc_engine *engine, uint32_t number, const uint64_t *arguments);
    /* In place of putting the result or the negated error in wk_arch.result. */
    void (*finish_call)(uc_engine *engine, int64_t result, uint64_t next_pc);
    /* Adds to a frame whose common parts are written. The registers are still the program's. */
    void (*finish_frame)(uc_engine *engine, uint8_t *frame, uint64_t address, bool with_info);
    /* Whether the engine could not resume at `code`, before which `before` bytes can be read. */
    bool (*cannot_resume_at)(uc_engine *engine, const uint8_t *code, size_t before);
    /* Whether Unicorn would run this instruction, with the wrong result. */
    bool (*goes_wrong)(const uint8_t *code, size_t size, uint32_t word_size);
    /* For code that runs without a C library to set it up. */
    void (*set_thread_pointer)(uc_engine *engine, uint64_t address);
};

/* In families/linux.c. */
extern const struct wk_linux_numbers wk_linux_common_numbers;
extern const struct wk_linux_call wk_linux_i386_calls[];
extern const struct wk_linux_call wk_linux_generic_calls[];
extern const struct wk_linux_numbers wk_linux_riscv_numbers;
extern const struct wk_linux_exception wk_linux_riscv_exceptions[];
extern const int32_t wk_linux_riscv_frame_registers[32];
void wk_linux_riscv_set_thread_pointer(uc_engine *engine, uint64_t address);
bool wk_linux_x86_is_avx(const uint8_t *code, size_t size, uint32_t word_size);
void wk_linux_x86_start(uc_engine *engine);
void wk_linux_x86_clear_direction(uc_engine *engine);

/* Integers of 1 to 8 bytes in the target's byte order. */
static inline uint64_t wk_load_integer(const struct wk_target *target, const uint8_t *bytes,
                                       size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[target->big_endian ? i : size - 1 - i];
    return value;
}

static inline void wk_store_integer(const struct wk_target *target, uint8_t *bytes, size_t size,
                                    uint64_t value)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        bytes[target->big_endian ? size - 1 - i : i] = (uint8_t)value;
}

#endif
