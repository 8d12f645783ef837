/* `switch_to_copy` copies the side stack GAP bytes up while two calls on it are live, and returns in
 * the copy, as the runtimes of Go and OCaml do when a stack grows. */
#include "program.inc"
#define USED 160
    .pushsection .bss
    .balign 16
    .space 1024
top: .space GAP
new_top: .space 256
    .popsection

caller main, on_side_stack, probe
caller outer, inner, probe, buggy
caller inner, probe, switch_to_copy, probe

function on_side_stack
    open_frame
    save_kept
    copy KEPT, SP
    .cfi_def_cfa_register KEPT
    address T1, top
    copy SP, T1
    invoke outer
    copy SP, KEPT
    .cfi_def_cfa_register SP
    restore_kept
    close_frame
    return
end on_side_stack

function switch_to_copy
    open_frame
    address T2, new_top
    address T1, top
    add_to T1, -USED
    add_to T2, -USED
    .rept USED / WORD
    load T0, T1, 0
    store T0, T2, 0
    add_to T1, WORD
    add_to T2, WORD
    .endr
    /* Three functions each have a frame here. */
#ifdef CALL_PUSHES
    add_to T2, -3*(FRAME+WORD)
#else
    add_to T2, -3*FRAME
#endif
    copy SP, T2
    close_frame
    return
end switch_to_copy
