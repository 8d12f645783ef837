/* `jumper` puts a return address in place and jumps to `target`. If that RETURNS, the jump was a
 * call. Otherwise the program ends there, and nothing ever shows what it was. */
#include "program.inc"

caller main, jumper

function jumper
    open_frame
    code_address T0, target
    code_address T1, .Lback
    plant T1
#ifdef CALL_PUSHES
    /* The row before a return address describes the frame as it is after the return. */
    goto_in T0
    .cfi_adjust_cfa_offset -WORD
    nop
#else
    goto_in T0
#endif
.Lback:
    close_frame
    return
end jumper

function target
    open_frame
    invoke probe
    invoke buggy
#ifdef RETURNS
    close_frame
    return
#else
    exit
#endif
end target
