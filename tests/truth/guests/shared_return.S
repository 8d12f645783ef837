/* Calls as HotSpot's interpreter makes them: every one is a jump, and returns to `resume`, which
 * finds in the frame where to go on. Where a call pushes, the return is a jump too. With SHIFT each
 * call passes through a stub that moves sp and the return address, as its adapters do. */
#include "program.inc"

#define ARGUMENTS 16
#ifndef SHIFT
#define SHIFT 0
#endif

.macro call_method name
    code_address T1, .Lback\@
    store T1, SP, KEPT_SLOT
    add_to SP, -ARGUMENTS
    code_address T0, \name
    code_address T1, .Lresume
    plant T1
#if SHIFT
    code_address T2, adapter
    goto_in T2
#else
    goto_in T0
#endif
    nop
.Lback\@:
.endm

/* It starts by dispatching, as to its first bytecode. */
.macro method name
    function \name
    open_frame
    code_address T0, .Lbody\@
    goto_in T0
    nop
.Lbody\@:
.endm

.macro end_method name
    close_frame
#if defined(CALL_PUSHES) && !SHIFT
    fetch_link T0
    goto_in T0
#else
    return
#endif
    end \name
.endm

caller main, first

function resume
    nop
.Lresume:
    add_to SP, (ARGUMENTS-SHIFT)
    load T0, SP, KEPT_SLOT
    goto_in T0
end resume

function adapter
#ifdef CALL_PUSHES
    fetch_link T1
    add_to SP, SHIFT
    plant T1
#else
    add_to SP, SHIFT
#endif
    goto_in T0
end adapter

/* A real call enters the method too, as the VM's entry stub would. */
function first
    open_frame
    invoke outer
    call_method outer
    invoke probe
    close_frame
    return
end first

method outer
    call_method inner
    call_method inner
    invoke probe
end_method outer

method inner
    invoke probe
end_method inner
