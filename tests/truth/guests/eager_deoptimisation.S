/* `switch_tier` drops its own call, and goes on in the middle of `baseline`, in the activation that
 * `optimised` began. It gets there by a jump or BY_RETURN, and leaves a frame that is GROWTH larger. */
#include "program.inc"
variables frame

caller main, optimised, probe

function optimised
    open_frame
    put_sp frame
    invoke probe
    invoke switch_tier
    nop
end optimised

function switch_tier
    get_sp frame
    add_to SP, -GROWTH
    code_address T0, .Lresume
#ifdef BY_RETURN
    plant T0
    return
#else
    goto_in T0
#endif
end switch_tier

function baseline
    open_frame
    grow GROWTH
    nop
.Lresume:
    invoke probe
    invoke buggy
    shrink GROWTH
    close_frame
    return
end baseline
