/* An effect that passes an inner handler, as in OCaml 5. Each `runner` calls its task on a side stack.
 * The effect cuts off one stack and then the other, and the outer handler resumes both at once. */
#include "program.inc"
variables outer_home, inner_home, continuation
stack outer_top
stack inner_top

caller main, outer_runner, probe
caller outer_task, inner_runner
caller inner_task, switch_to_inner_handler, probe

.macro runner level
function \level\()_runner
    open_frame
    save_kept
    put_sp \level\()_home
    copy KEPT, SP
    .cfi_def_cfa_register KEPT
    address T1, \level\()_top
    copy SP, T1
    invoke \level\()_task
    copy SP, KEPT
    .cfi_def_cfa_register SP
    restore_kept
    close_frame
    return
end \level\()_runner
.endm

/* A handler takes its runner's place, with the same frame, so the runner's table stays right. */
.macro handler level, next
function switch_to_\level\()_handler
    open_frame
    save_kept
    .ifc \level, inner
    put_sp continuation
    .endif
    get_sp \level\()_home
    load_kept
    close_frame
    goto \level\()_handler
end switch_to_\level\()_handler

function \level\()_handler
    open_frame
    save_kept
    invoke \next
end \level\()_handler
.endm

runner outer
runner inner
handler inner, switch_to_outer_handler
handler outer, switch_to_task

function switch_to_task
    open_frame
    get_sp continuation
    load_kept
    close_frame
    return
end switch_to_task
