/* What Linux does differently on each architecture, as data. Registers are DWARF numbers.
 * Signals and errors go by their x86 and ARM numbers, which wk_linux_numbers translates. */
#ifndef WK_ARCH_LINUX_ABI_H
#define WK_ARCH_LINUX_ABI_H

#include "arch/arch.h"

#include <errno.h>
#include <signal.h>

#define WK_LINUX_ARGUMENTS 6
/* On ia32: a page for the descriptor table, and the entry there for thread-local storage. */
#define WK_LINUX_KERNEL_PAGE 0xffffe000U
#define WK_LINUX_THREAD_ENTRY 12
#define WK_LINUX_NO_CALL (-1)

/* The kernel's numberings of system calls. Every port since arm64 has the generic one. */
enum wk_linux_numbering {
    WK_CALLS_X64,
    WK_CALLS_I386,
    WK_CALLS_ARM,
    WK_CALLS_GENERIC,
    WK_CALLS_PPC,
    WK_CALLS_MIPS_O32,
    WK_CALLS_S390X,
    WK_CALL_NUMBERINGS,
};

struct wk_linux_call {
    const char *name;
    int32_t numbers[WK_CALL_NUMBERINGS];
    const char *served_as; /* the handler in machine/linux, if it has another name */
};

/* Those that are modelled, and the rest. Each list ends with a NULL name. */
extern const struct wk_linux_call wk_linux_calls[];
extern const struct wk_linux_call wk_linux_other_calls[];

/* Offsets in the 64-bit form of `struct stat`. */
struct wk_linux_stat {
    uint32_t bytes;
    uint32_t inode;
    uint32_t mode;
    uint32_t size;
    uint32_t links; /* a word if it comes before `mode`, and otherwise 32 bits */
    uint32_t owner;
    uint32_t modified;
};

#define WK_LINUX_ERRORS 128

/* Constants, and the order of words in structures, that nearly every architecture shares. */
struct wk_linux_numbers {
    const uint8_t *signals; /* the target's number for each below 32; NULL if they are the same */
    const uint8_t *errors;  /* likewise, for each below WK_LINUX_ERRORS; 0 if the same */
    uint32_t map_anonymous;
    uint32_t action_siginfo;
    uint32_t first_mask_operation; /* SIG_BLOCK */
    struct {
        uint32_t handler, flags, restorer, mask; /* `restorer` is 0 if there is none */
    } action;
    struct {
        uint32_t flags, size;
    } stack;
    uint32_t info_code;        /* a byte offset */
    int32_t timer_code;        /* SI_TIMER */
    uint32_t open_files_limit; /* RLIMIT_NOFILE */
    struct {
        uint32_t create, exclusive, append, nonblocking;
    } open;
};

#define WK_LINUX_COMMON_CONSTANTS                                                                  \
    .timer_code = -2, .open_files_limit = 7, .open = {0x40, 0x80, 0x400, 0x800}

extern const struct wk_linux_numbers wk_linux_common_numbers;

/* One kind of signal frame. Offsets are from the handler's sp on entry. */
struct wk_signal_layout {
    uint32_t size;      /* 0 if the architecture lacks this kind */
    uint32_t info;      /* the next three exist only in a frame with siginfo */
    uint32_t stack;     /* the ucontext's stack_t */
    uint32_t mask;      /* and its signal mask */
    uint32_t context;   /* the ucontext, or the older sigcontext */
    uint32_t registers; /* the first of wk_linux_abi.frame_registers */
    struct {
        uint32_t at, to;
    } pointer;       /* a word that points at another part of the frame; zeros for none */
    uint32_t record; /* where the interrupted fp and link register go, as the new fp's record */
    uint32_t magic;  /* the first word, unless 0 */

    /* The kernel's code that a handler returns to, if the program supplies none. */
    const char *trampoline_name;
    uint8_t trampoline[12];
    uint32_t trampoline_size;
    bool trampoline_pops;        /* its first byte is an instruction that pops a word */
    uint32_t exception_table[2]; /* its entry in .ARM.extab, where there is such a thing */
};

/* What the table that a program can find says of a signal trampoline. */
enum wk_trampoline_table {
    WK_TRAMPOLINE_FULL,        /* where each interrupted register is */
    WK_TRAMPOLINE_UNLISTED,    /* nothing */
    WK_TRAMPOLINE_LEAF,        /* that it is a function without a frame */
    WK_TRAMPOLINE_SIGNAL_LEAF, /* the same, and that it is a signal frame */
};

struct wk_linux_abi {
    const char *triple;        /* of the GNU toolchain */
    const char *compiler;      /* a GCC command with its flags; NULL for TRIPLE-gcc */
    const char *libgcc_folder; /* under GCC's own, where that has code for another processor */
    const char *linker_emulation;
    const char *machine_name;
    const char *interpreter;
    uint64_t hardware_capabilities;
    const struct wk_linux_numbers *numbers;
    struct wk_linux_stat stat;
    bool wide_hash_table;   /* DT_HASH has 64-bit entries */
    bool describes_got;     /* the dynamic loader insists on the DT_MIPS_... entries */
    bool uses_kernel_page;  /* WK_LINUX_KERNEL_PAGE */
    int32_t entry_register; /* holds a function's own address on entry, or WK_REG_NONE */

    enum wk_linux_numbering numbering;
    uint32_t call_size; /* of the instruction; 0 for the shortest in the current mode */
    int32_t call_number;
    bool number_in_instruction;                 /* in its last byte, unless that is zero */
    int32_t call_arguments[WK_LINUX_ARGUMENTS]; /* WK_REG_NONE: word i of the stack */
    uint32_t clone_flags_argument;
    bool clone_ends_with_tls; /* and not with the address of the child's id */
    bool packs_epoll_events;
    uint32_t open_folder;    /* O_DIRECTORY */
    uint8_t call_routine[4]; /* __kernel_vsyscall, where the vDSO has one */
    uint32_t call_routine_size;
    bool aligns_pairs;     /* a 64-bit argument starts at an even index */
    bool call_saves_state; /* the instruction copies the next pc and the status to these */
    int32_t saved_pc, saved_status;
    /* Unless `set` is 0, an error is not negated: a call clears `field` in the register, and sets
     * `set` there if it fails. */
    struct {
        int32_t reg;
        uint64_t field, set;
    } error_flag;

    struct wk_signal_layout info_frame;
    struct wk_signal_layout plain_frame;
    enum wk_trampoline_table trampoline_table;
    const int32_t *frame_registers; /* WK_REG_NONE for a slot that holds something else */
    uint32_t frame_register_count;
    uint32_t frame_slot_size;
    uint32_t frame_pc_column; /* a column of the unwind tables that no register has */
    bool frame_has_back_chain;
    bool handler_clears_result;
    uint64_t handler_clears_status; /* these bits of it */
};

#endif
