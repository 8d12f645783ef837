.syntax unified; .thumb
.macro prologue
    push {r3, lr}; .cfi_adjust_cfa_offset 8; .cfi_offset lr, -4
.endm
.macro invoke function, argument
    sub sp, #512; .cfi_adjust_cfa_offset 512; mov r0, #\argument; bl \function
.endm
.macro quit
    mov r1, r7; .cfi_register r7, r1; mov r7, #1; mov r0, #0; svc 0
.endm
.type leaf, %function
leaf: .cfi_startproc; bx lr; .cfi_endproc

/* A double is two columns here, as gcc writes it: 80 and 81 are s16 and s17, the halves of d8. */
sample:
    push {r4, r6, r7, lr}       /* sp=sp-16 [sp]=r4 [sp+4]=r6 [sp+8]=r7 [sp+12]=lr */
    .cfi_def_cfa_offset 16
    .cfi_offset r4, -16
    .cfi_offset r7, -8
    .cfi_offset lr, -4
    vpush {d8}                  /* sp=sp-8 [sp]=80 [sp+4]=81 */
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset 80, 0
    .cfi_rel_offset 81, 4
    mov r7, #0                  /* r7=? */
    mov r7, sp                  /* r7=sp */
    .cfi_def_cfa_register r7
    sub sp, #32                 /* sp=sp-32 */
    mov r2, r5                  /* r2=r5 */
    .cfi_register r5, r2
    mov r5, #0                  /* r5=? */
    mov r5, r2                  /* r5=r2 */
    .cfi_restore r5
    mov r2, #0                  /* r2=? */
    mov r4, #77                 /* r4=? */
    vmov s16, r2                /* 80=? */
    vmov s17, r2                /* 81=? */
    bl leaf                     /* lr=? call */
    cmp r0, #0
    beq 1f                      /* fork */
2:  mov sp, r7                  /* sp=r7 */
    .cfi_remember_state
    vpop {d8}                   /* 80=[sp] 81=[sp+4] sp=sp+8 */
    .cfi_restore 80
    .cfi_restore 81
    pop {r4, r6, r7, lr}        /* r4=[sp] r6=[sp+4] r7=[sp+8] lr=[sp+12] sp=sp+16 */
    .cfi_def_cfa sp, 0
    .cfi_restore r4
    .cfi_same_value r7
    .cfi_restore lr
    bx lr                       /* end */
    .cfi_restore_state
1:  add r4, #1                  /* r4=? */
    b 2b                        /* end */
