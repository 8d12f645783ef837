.macro prologue
    mflr 0; stw 0, 4(1); .cfi_offset lr, 4
.endm
.macro invoke function, argument
    stwu 1, -512(1); .cfi_adjust_cfa_offset 512; li 3, \argument; bl \function
.endm
.macro quit
    li 0, 1; li 3, 0; sc
.endm
.type leaf, %function
leaf: .cfi_startproc; blr; .cfi_endproc

sample:
    stwu 1, -32(1)              /* [r1-32]=r1 r1=r1-32 */
    .cfi_def_cfa_offset 32
    mflr 0                      /* r0=lr */
    .cfi_register lr, r0
    bcl 20, 31, . + 4           /* lr=? */
    stw 0, 36(1)                /* [r1+36]=r0 */
    .cfi_offset lr, 4
    mfcr 12                     /* r12=cr2 */
    .cfi_register cr2, r12
    cmpwi 2, 3, 5               /* cr2=? */
    stw 12, 12(1)               /* [r1+12]=r12 */
    .cfi_offset cr2, -20
    stmw 30, 16(1)              /* [r1+16]=r30 [r1+20]=r31 */
    .cfi_rel_offset r30, 16
    .cfi_offset r31, -12
    stfd 31, 24(1)              /* [r1+24]=f31 */
    .cfi_offset f31, -8
    li 31, 0                    /* r31=? */
    stwu 1, -16(1)              /* [r1-16]=r1 r1=r1-16 */
    .cfi_adjust_cfa_offset 16
    mr 31, 1                    /* r31=r1 */
    .cfi_def_cfa_register r31
    stwu 1, -32(1)              /* [r1-32]=r1 r1=r1-32 */
    li 0, 0                     /* r0=? */
    li 12, 0                    /* r12=? */
    li 30, 77                   /* r30=? */
    fmr 31, 0                   /* f31=? */
    bl leaf                     /* lr=? call */
    cmpwi 3, 0
    beq 1f                      /* fork */
2:  mr 1, 31                    /* r1=r31 */
    .cfi_remember_state
    .cfi_def_cfa r1, 48
    lfd 31, 40(1)               /* f31=[r1+40] */
    .cfi_restore f31
    lmw 30, 32(1)               /* r30=[r1+32] r31=[r1+36] */
    .cfi_restore r30
    .cfi_same_value r31
    lwz 12, 28(1)               /* r12=[r1+28] */
    mtcrf 0x20, 12              /* cr2=r12 */
    .cfi_restore cr2
    lwz 0, 52(1)                /* r0=[r1+52] */
    mtlr 0                      /* lr=r0 */
    .cfi_restore lr
    li 12, 0                    /* r12=? */
    addi 1, 1, 48               /* r1=r1+48 */
    .cfi_def_cfa_offset 0
    blr                         /* end */
    .cfi_restore_state
1:  addi 30, 30, 1              /* r30=? */
    b 2b                        /* end */
