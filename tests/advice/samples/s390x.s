.macro prologue
    stg %r14, 112(%r15); .cfi_offset 14, -48
.endm
.macro invoke function, argument
    aghi %r15, -512; .cfi_adjust_cfa_offset 512; lghi %r2, \argument; brasl %r14, \function
.endm
.macro quit
    lghi %r2, 0; svc 1
.endm
.type leaf, %function
leaf: .cfi_startproc; br %r14; .cfi_endproc

/* 16 is %f0, and 24 is %f8. As gcc does, this keeps an integer register in a floating-point one. */
sample:
    stmg %r11, %r15, 88(%r15)   /* [15+88]=11 [15+96]=12 [15+104]=13 [15+112]=14 [15+120]=15 */
    .cfi_offset 11, -72
    .cfi_rel_offset 12, 96
    .cfi_offset 14, -48
    .cfi_offset 15, -40
    aghi %r15, -16              /* 15=15-16 */
    .cfi_def_cfa_offset 176
    std %f8, 8(%r15)            /* [15+8]=24 */
    .cfi_offset 24, -168
    aghi %r15, -160             /* 15=15-160 */
    .cfi_adjust_cfa_offset 160
    lghi %r11, 0                /* 11=? */
    lgr %r11, %r15              /* 11=15 */
    .cfi_def_cfa_register 11
    aghi %r15, -32              /* 15=15-32 */
    ldgr %f0, %r6               /* 16=6 */
    .cfi_register 6, 16
    lghi %r6, 0                 /* 6=? */
    lgdr %r6, %f0               /* 6=16 */
    .cfi_restore 6
    lzdr %f0                    /* 16=? */
    lghi %r12, 77               /* 12=? */
    lzdr %f8                    /* 24=? */
    brasl %r14, leaf            /* 14=? call */
    cgije %r2, 0, 1f            /* fork */
2:  ld %f8, 168(%r11)           /* 24=[11+168] */
    .cfi_remember_state
    .cfi_restore 24
    lmg %r11, %r15, 264(%r11)   /* 15=[11+296] 14=[11+288] 13=[11+280] 12=[11+272] 11=[11+264] */
    .cfi_def_cfa 15, 160
    .cfi_same_value 11
    .cfi_restore 12
    .cfi_restore 14
    .cfi_restore 15
    br %r14                     /* end */
    .cfi_restore_state
1:  aghi %r12, 1                /* 12=? */
    j 2b                        /* end */
