/* An interpreter with a frame of KILOBYTES jumps to a handler that has no table, unless DESCRIBED. */
#include "program.inc"

caller main, interpret, probe

function interpret
    open_frame
    .rept KILOBYTES
    grow 1024
    .endr
    code_address T0, operation
    goto_in T0
end interpret

#ifdef DESCRIBED
function operation
    describe_frame
    .cfi_adjust_cfa_offset KILOBYTES*1024
    invoke probe
    .rept KILOBYTES
    shrink 1024
    .endr
    close_frame
    return
end operation
#else
bare_function operation
    invoke probe
    .rept KILOBYTES
    add_to SP, 1024
    .endr
#ifndef CALL_PUSHES
    load RA, SP, RA_SLOT
#endif
    add_to SP, FRAME
    return
bare_end operation
#endif
