/* `first` starts on a new stack, by a jump or BY_RETURN. Its table ends the walk, or else leads to
 * BEYOND: `planted`, the return address that it was given, or `decoy`, which is nothing of the kind. */
#include "program.inc"
variables home
stack top

caller main, switch_to_fiber, probe
caller body, probe

function switch_to_fiber
    open_frame
    put_sp home
    code_address T0, first
    code_address T2, planted
    address T1, top
    copy SP, T1
    plant T2
#ifdef BY_RETURN
    plant T0
    return
#else
    goto_in T0
#endif
end switch_to_fiber

function first
#ifdef BEYOND
    open_frame
    code_address T0, BEYOND
    store T0, SP, RA_SLOT
#else
    .cfi_undefined RA
    add_to SP, -FRAME
#endif
    invoke body
    invoke switch_home
end first

function switch_home
    get_sp home
    describe_frame
    close_frame
    return
end switch_home

function never_run
    .cfi_undefined RA
    nop
planted:
    nop
decoy:
    return
end never_run
