/* `careless` describes a frame that it never built, and then returns where no call was made: to
 * ELSEWHERE, or to the zero that it finds in that frame. */
#include "program.inc"

function main
    open_frame
    grow 256
    invoke probe
    invoke careless
    exit
end main

function careless
    describe_frame
    nop
#ifdef ELSEWHERE
    code_address T0, elsewhere
    store T0, SP, RA_SLOT
#endif
    close_frame
    return
end careless

function elsewhere
    .cfi_undefined RA
    exit
end elsewhere
