/* The frame that a Cortex-M processor pushes when it takes an exception. No table describes it: the
 * handler's return address, EXC_RETURN, says where it is and what it holds.
 *
 *   frame + 0    r0, r1, r2, r3, r12, lr, pc, xPSR
 *         + 32   s0-s15, FPSCR and a spare word, unless EXC_RETURN has WK_RETURN_BASIC
 *   then         a word of padding, if the stacked xPSR has WK_XPSR_PADDED
 *   then         the interrupted sp */
#ifndef WK_BASE_EXCEPTION_FRAME_H
#define WK_BASE_EXCEPTION_FRAME_H

#include <walkcheck/walker.h>

/* EXC_RETURN is this, with the bits below and the Thumb bit. */
#define WK_EXCEPTION_RETURN 0xffffffe0U

enum {
    WK_RETURN_PROCESS_STACK = 1 << 2,
    WK_RETURN_THREAD = 1 << 3,
    WK_RETURN_BASIC = 1 << 4,
};

/* Offsets and sizes in bytes. */
enum {
    WK_STACKED_R12 = 16,
    WK_STACKED_LR = 20,
    WK_STACKED_PC = 24,
    WK_STACKED_XPSR = 28,
    WK_BASIC_FRAME = 32,
    WK_EXTENDED_FRAME = 104,
};

enum {
    WK_XPSR_NUMBER = 0x1ff, /* of the exception being handled; 0 in thread mode */
    WK_XPSR_PADDED = 1 << 9,
    WK_XPSR_THUMB = 1 << 24,
};

/* `pc` has no Thumb bit. */
static inline bool wk_is_exception_return(const struct wk_target *target, uint64_t pc)
{
    const uint64_t choices = WK_RETURN_PROCESS_STACK | WK_RETURN_THREAD | WK_RETURN_BASIC;
    return (pc & ~choices) == WK_EXCEPTION_RETURN && strcmp(target->name, "cortex-m") == 0;
}

/* Without the padding. */
static inline uint32_t wk_exception_frame_size(uint64_t exception_return)
{
    return exception_return & WK_RETURN_BASIC ? WK_BASIC_FRAME : WK_EXTENDED_FRAME;
}

#endif
