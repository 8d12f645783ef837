/* `culprit` hands back a changed KEPT, a FLOAT register, or with MOVES_SP sp. All tables are right.
 * If it is EXPORTED, `middle` trusts it, and so hands the register on changed. */
#include "program.inc"
    .globl outer, middle
#ifdef EXPORTED
    .globl culprit
#endif

caller main, outer
caller outer, middle

#if defined(EXPORTED) && !defined(MOVES_SP)
caller middle, culprit
#else
function middle
    open_frame
    save_kept
#ifdef MOVES_SP
    copy KEPT, SP
    .cfi_def_cfa_register KEPT
#endif
    invoke culprit
#ifdef MOVES_SP
    copy SP, KEPT
    .cfi_def_cfa_register SP
#endif
    restore_kept
    close_frame
    return
end middle
#endif

function culprit
#ifdef MOVES_SP
    fetch_link T0
    .cfi_register RA, T0
    grow 16
    plant T0
#else
    set_kept 77
#endif
    return
end culprit
