/* As in OCaml, `catcher` runs foreign code on another stack, and comes back. It then catches two
 * throws: one from its own stack, and one from the foreign stack, by way of the frame that left for it. */
#include "program.inc"
variables catcher_sp, exit_sp, handler
stack foreign_top

caller main, catcher, probe
caller thrower, switch_to_handler
caller foreign, probe, switch_from_foreign

.macro call_foreign callee
    copy KEPT, SP
    .cfi_def_cfa_register KEPT
    address T1, foreign_top
    copy SP, T1
    invoke \callee
    copy SP, KEPT
    .cfi_def_cfa_register SP
.endm

/* The 16 bytes stand for the record of the handler, which a throw pops. */
.macro try callee
    code_address T0, .Lcaught_\callee
    put T0, handler
    grow 16
    invoke \callee
    shrink 16
.Lcaught_\callee:
    invoke probe
.endm

function catcher
    open_frame
    save_kept
    put_sp catcher_sp
    call_foreign probe
    try thrower
    try gate
    restore_kept
    close_frame
    return
end catcher

function gate
    open_frame
    save_kept
    put_sp exit_sp
    call_foreign foreign
end gate

function switch_from_foreign
    get_sp exit_sp
    goto .Lthrow
end switch_from_foreign

function switch_to_handler
    open_frame
.Lthrow:
    get_sp catcher_sp
    get T0, handler
    goto_in T0
end switch_to_handler
