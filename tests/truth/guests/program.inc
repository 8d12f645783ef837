/* Functions and frames with right tables, and what every program has: `_start` calls `main`, `probe`
 * just returns, and `buggy` moves sp without saying so. */
#include "targets.inc"

/* Offsets from sp in a frame that `open_frame` has built. */
#define FRAME 32
#define KEPT_SLOT 8
#ifdef CALL_PUSHES
#define RA_SLOT FRAME
#else
#define RA_SLOT 24
#endif

.macro bare_function name
    .balign 4
    .type \name, %function
\name:
.endm

.macro function name
    bare_function \name
    .cfi_startproc
.endm

/* The gap keeps the findings of two functions apart in a stripped file. */
.macro bare_end name
    .size \name, . - \name
    nop
.endm

.macro end name
    .cfi_endproc
    bare_end \name
.endm

.macro code_address to, label
    address \to, \label
#ifdef __thumb__
    orr \to, \to, 1
#endif
.endm

.macro grow bytes
    add_to SP, -\bytes
    .cfi_adjust_cfa_offset \bytes
.endm

.macro shrink bytes
    add_to SP, \bytes
    .cfi_adjust_cfa_offset -\bytes
.endm

/* For code that is entered with the frame already built. */
.macro describe_frame
    .cfi_adjust_cfa_offset FRAME
    .cfi_rel_offset RA, RA_SLOT
.endm

.macro open_frame
    grow FRAME
#ifndef CALL_PUSHES
    store RA, SP, RA_SLOT
    .cfi_rel_offset RA, RA_SLOT
#endif
.endm

.macro close_frame
#ifndef CALL_PUSHES
    load RA, SP, RA_SLOT
    .cfi_restore RA
#endif
    shrink FRAME
.endm

/* A function that makes these calls and returns. */
.macro caller name, callees:vararg
    function \name
    open_frame
    .irp callee, \callees
    invoke \callee
    .endr
    close_frame
    return
    end \name
.endm

/* These work on KEPT, or with FLOAT on the floating-point register. */
#ifdef FLOAT
.macro set_kept value;  set_float \value;       .endm
.macro store_kept;      store_float KEPT_SLOT;  .endm
.macro load_kept;       load_float KEPT_SLOT;   .endm
#ifdef __mips__
.macro save_kept;       store_kept; .cfi_rel_offset 53, KEPT_SLOT; .cfi_rel_offset 52, KEPT_SLOT+4; .endm
.macro restore_kept;    load_kept; .cfi_restore 52; .cfi_restore 53;            .endm
#else
.macro save_kept;       store_kept; .cfi_rel_offset FLOAT_COLUMN, KEPT_SLOT;    .endm
.macro restore_kept;    load_kept; .cfi_restore FLOAT_COLUMN;                   .endm
#endif
#else
.macro set_kept value;  set KEPT, \value;                               .endm
.macro store_kept;      store KEPT, SP, KEPT_SLOT;                      .endm
.macro load_kept;       load KEPT, SP, KEPT_SLOT;                       .endm
.macro save_kept;       store_kept; .cfi_rel_offset KEPT, KEPT_SLOT;    .endm
.macro restore_kept;    load_kept; .cfi_restore KEPT;                   .endm
#endif

/* A variable of one word. These use T2. */
.macro put from, variable;  address T2, \variable; store \from, T2, 0;  .endm
.macro get to, variable;    address T2, \variable; load \to, T2, 0;     .endm
.macro put_sp variable;     copy T1, SP; put T1, \variable;             .endm
.macro get_sp variable;     get T1, \variable; copy SP, T1;             .endm

.macro variables names:vararg
    .pushsection .bss
    .irp name, \names
    .balign 8
\name: .space 8
    .endr
    .popsection
.endm

.macro stack top
    .pushsection .bss
    .balign 16
    .space 4096
\top: .space 256
    .popsection
.endm

    .section .note.GNU-stack, "", %progbits
    .text
    .globl _start
function _start
    .cfi_undefined RA
    add_to SP, -160
    invoke main
in_start:
    exit
end _start

function probe
    return
end probe

function buggy
    add_to SP, -FRAME
    nop
    add_to SP, FRAME
    return
end buggy
