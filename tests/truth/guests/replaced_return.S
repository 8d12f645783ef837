/* `patch` replaces the return address of `victim`, two calls further out, as lazy deoptimisation does.
 * With UNDONE it then puts the old one back, and with TWICE a third. */
#include "program.inc"
variables victim_sp

function main
    open_frame
    invoke victim
original:
    nop
replacement:
    nop
second_replacement:
    invoke probe
    close_frame
    return
end main

function victim
    open_frame
    put_sp victim_sp
    invoke between
    close_frame
    return
end victim

caller between, patch, probe

function patch
    open_frame
    get T1, victim_sp
    code_address T0, replacement
    store T0, T1, RA_SLOT
    invoke probe
#if defined(UNDONE)
    code_address T0, original
#elif defined(TWICE)
    code_address T0, second_replacement
#endif
    store T0, T1, RA_SLOT
    close_frame
    return
end patch
