/* Small dynamic ELF files for code that the machine itself supplies: the kernel's signal
 * trampolines, and the stubs around a called function. */
#ifndef WK_MACHINE_SYNTHETIC_H
#define WK_MACHINE_SYNTHETIC_H

#include "arch/linux_abi.h"
#include "image/bytes.h"
#include "image/image.h"

/* Position-independent code under a weak symbol. */
struct wk_synthetic_routine {
    const char *name;
    wk_bytes code;
    uint32_t lead;  /* bytes of `code` before the symbol */
    wk_bytes rules; /* DWARF call frame instructions, with offsets in words downward */
    uint32_t return_column;
    bool is_signal_frame;
    enum wk_trampoline_table table; /* unless it is full, `rules` go in wk_module.signal_frames */
    uint32_t exception_table[2];    /* an entry for .ARM.extab, where the target has that */
};

struct wk_synthetic {
    const char *name;
    const char *soname; /* or NULL */
    bool has_version;   /* named like the soname */
    const struct wk_arch *arch;
    uint32_t elf_flags;
    uint64_t base;           /* 0 for a shared object; otherwise a program, writable throughout */
    const char *interpreter; /* or NULL */
    bool has_executable_stack;
    uint32_t spacing;                               /* routines start at multiples of this */
    WK_ARRAY(struct wk_synthetic_routine) routines; /* the first is the entry */
};

/* A routine without code yet, whose rules are those of a function that leaves sp alone. */
struct wk_synthetic_routine wk_leaf_routine(const struct wk_arch *arch, const char *name);

/* Releases the routines. */
struct wk_image *wk_synthetic_build(struct wk_synthetic *plan, struct wk_error *error);

#endif
