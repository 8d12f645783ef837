/* main and two tasks pass control round a ring, twice. The tasks' stacks are SIZE bytes each and lie
 * side by side. With SCHEDULER each switch makes a call on a third stack, always from the same sp. */
#include "program.inc"
variables main_sp, first_sp, second_sp
stack scheduler_top
    .pushsection .bss
    .balign 16
    .space SIZE
first_top: .space SIZE
second_top: .space SIZE
    .popsection

.macro enter_function name
    code_address T0, \name
    address T1, \name\()_top
    copy SP, T1
    goto_in T0
.endm

.macro resume saved
    get_sp \saved
    close_frame
    return
.endm

/* Saves sp in `own`, and does the rest, which does not come back. */
.macro switch name, own, rest:vararg
    function \name
    open_frame
    put_sp \own
#ifdef SCHEDULER
    address T1, scheduler_top
    copy SP, T1
    invoke \name\()_scheduled
    nop
    end \name
    function \name\()_scheduled
    \rest
    end \name\()_scheduled
#else
    \rest
    end \name
#endif
.endm

.macro task name, callees:vararg
    function \name
    .cfi_undefined RA
    add_to SP, -FRAME
    .irp callee, \callees
    invoke \callee
    .endr
    nop
    end \name
.endm

caller main, switch_to_new_first, probe, switch_to_first, probe
task first, first_body
task second, second_body
caller first_body, probe, switch_to_new_second, probe, switch_to_second
caller second_body, probe, switch_to_main, probe, buggy, switch_to_main

switch switch_to_new_first, main_sp, enter_function first
switch switch_to_new_second, first_sp, enter_function second
switch switch_to_first, main_sp, resume first_sp
switch switch_to_second, first_sp, resume second_sp
switch switch_to_main, second_sp, resume main_sp
