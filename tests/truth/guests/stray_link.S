/* The place of a return address happens to hold the address just past a jump, or with PADDING the
 * next one. The code that it leads to comes back by a direct jump, and then the program ends. */
#include "program.inc"

caller main, jumper

function jumper
    open_frame
    code_address T1, .Lplanted
    plant T1
    goto aside
.Lback:
#ifdef PADDING
    nop
#endif
.Lplanted:
    exit
end jumper

function aside
    invoke probe
    goto .Lback
end aside
