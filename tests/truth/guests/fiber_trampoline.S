/* As in Boost.Context, a new stack starts in a trampoline. That plants the address just past its own
 * jump as the return address of `first`, which never returns. */
#include "program.inc"
variables home
stack top

caller main, switch_to_fiber, probe
caller first, probe, switch_home

function switch_to_fiber
    open_frame
    put_sp home
    code_address T0, switch_to_first
    address T1, top
    copy SP, T1
    goto_in T0
end switch_to_fiber

function switch_to_first
    .cfi_undefined RA
    code_address T0, first
    code_address T1, .Lfinish
    plant T1
    goto_in T0
.Lfinish:
    exit
end switch_to_first

function switch_home
    get_sp home
    describe_frame
    close_frame
    return
end switch_home
