/* Indirect jumps that are neither calls nor returns: within a frame, within a function that has none,
 * and as a tail call. On RISC-V, T0 may be t0, the second link register. */
#include "program.inc"

function main
    open_frame
    code_address T0, .Lin_frame
    goto_in T0
    exit
.Lin_frame:
    invoke frameless
    invoke probe
    close_frame
    return
end main

function frameless
    code_address T0, .Lfurther
    goto_in T0
    exit
.Lfurther:
    code_address T0, successor
    goto_in T0
end frameless

caller successor, probe
