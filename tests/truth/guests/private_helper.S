/* `helper` is given a register that holds BEFORE, and uses it with no rule. It leaves AFTER there; or,
 * if that is not defined, it restores the old value. */
#include "program.inc"

function main
    open_frame
    save_kept
    set_kept BEFORE
    invoke helper
    restore_kept
    close_frame
    return
end main

function helper
    open_frame
#ifndef AFTER
    store_kept
#endif
    set_kept 99
    invoke probe
#ifdef AFTER
    set_kept AFTER
#else
    load_kept
#endif
    close_frame
    return
end helper
