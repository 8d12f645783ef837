/* The two forms of a walker that runs inside the guest. It needs this header only for the second.
 *
 * Each is called as a signal handler would be, with the interrupted context. It stores at most
 * `max` frames, innermost first, and returns how many. */
#ifndef WALKCHECK_GUEST_H
#define WALKCHECK_GUEST_H

#include <stddef.h>
#include <stdint.h>

#define WK_GUEST_REGISTERS 32

/* It arrives as zeros. Only what is claimed is checked. */
struct wk_guest_frame {
    uintptr_t pc;
    uintptr_t sp;    /* as it was before the call that this frame is making; 0 claims nothing */
    uintptr_t known; /* bit n: registers[n] is claimed */
    uintptr_t registers[WK_GUEST_REGISTERS]; /* by DWARF number; only callee-saved ones count */
};

/* --walker guest:SYMBOL */
typedef size_t wk_guest_walker(void *ucontext, void **pcs, size_t max);
/* --walker guest-frames:SYMBOL */
typedef size_t wk_guest_frame_walker(void *ucontext, struct wk_guest_frame *frames, size_t max);

#endif
