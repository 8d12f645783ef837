/* Effects as in OCaml 5. `run_task` calls `task` on a side stack. `switch_to_handler` cuts that stack
 * off and runs `handler` in the place of `run_task`, by a direct jump or an INDIRECT one. With RESUME,
 * the handler or else main hangs the side stack beneath a call of its own, and the task finishes. */
#include "program.inc"
#define IN_HANDLER 1
#define IN_MAIN 2
variables home, continuation
stack top

#if RESUME == IN_MAIN
caller main, run_task, probe, switch_to_task, probe
#else
caller main, run_task, probe
#endif

#if RESUME == IN_HANDLER
caller handler, probe, switch_to_task, probe
#else
caller handler, probe
#endif

caller task, perform, probe
#ifdef BUGGY
caller perform, probe, switch_to_handler, probe, buggy
#else
caller perform, probe, switch_to_handler, probe
#endif

/* KEPT leads from the side stack to the frame that it hangs beneath. */
function run_task
    open_frame
    save_kept
    put_sp home
    copy KEPT, SP
    .cfi_def_cfa_register KEPT
    address T1, top
    copy SP, T1
    invoke task
    copy SP, KEPT
    .cfi_def_cfa_register SP
    restore_kept
    close_frame
    return
end run_task

function switch_to_handler
    open_frame
    put_sp continuation
    get_sp home
    load_kept
    close_frame
#ifdef INDIRECT
    code_address T0, handler
    goto_in T0
#else
    goto handler
#endif
end switch_to_handler

function switch_to_task
    open_frame
    save_kept
    copy KEPT, SP
    get_sp continuation
    close_frame
    return
end switch_to_task
