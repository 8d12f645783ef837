/* As in C++, the landing pad comes right after a call that never returns, the unwinder is reached
 * through a stub, and it leaves by adding to sp and returning. */
#include "program.inc"

caller main, catcher, probe
caller thrower, stub

function catcher
    open_frame
    invoke thrower
.Lpad:
    invoke probe
    close_frame
    return
end catcher

function stub
    code_address T0, .Lunwind
    goto_in T0
end stub

function switch_to_pad
    nop
.Lunwind:
    open_frame
    invoke probe
    code_address T0, .Lpad
#ifdef CALL_PUSHES
    add_to SP, 2*(FRAME+WORD)
#else
    add_to SP, 2*FRAME
#endif
    plant T0
    return
end switch_to_pad
