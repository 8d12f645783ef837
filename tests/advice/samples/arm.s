.syntax unified; .arm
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

/* Doubles have their own columns here, as clang writes them. */
sample:
    push {r4, r6, r11, lr}      /* sp=sp-16 [sp]=r4 [sp+4]=r6 [sp+8]=r11 [sp+12]=lr */
    .cfi_def_cfa_offset 16
    .cfi_offset r4, -16
    .cfi_offset r11, -8
    .cfi_offset lr, -4
    vpush {d8, d9}              /* sp=sp-16 [sp]=d8 [sp+8]=d9 */
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset d8, 0
    .cfi_rel_offset d9, 8
    mov r11, #0                 /* r11=? */
    mov r11, sp                 /* r11=sp */
    .cfi_def_cfa_register r11
    sub sp, #32                 /* sp=sp-32 */
    mov r2, r5                  /* r2=r5 */
    .cfi_register r5, r2
    mov r5, #0                  /* r5=? */
    mov r5, r2                  /* r5=r2 */
    .cfi_restore r5
    mov r2, #0                  /* r2=? */
    mov r4, #77                 /* r4=? */
    vmov d8, r2, r2             /* d8=? */
    vmov s19, r2                /* d9=? */
    bl leaf                     /* lr=? call */
    cmp r0, #0
    beq 1f                      /* fork */
2:  mov sp, r11                 /* sp=r11 */
    .cfi_remember_state
    vpop {d8, d9}               /* d8=[sp] d9=[sp+8] sp=sp+16 */
    .cfi_restore d8
    .cfi_restore d9
    pop {r4, r6, r11, lr}       /* r4=[sp] r6=[sp+4] r11=[sp+8] lr=[sp+12] sp=sp+16 */
    .cfi_def_cfa sp, 0
    .cfi_restore r4
    .cfi_same_value r11
    .cfi_restore lr
    bx lr                       /* end */
    .cfi_restore_state
1:  add r4, #1                  /* r4=? */
    b 2b                        /* end */
