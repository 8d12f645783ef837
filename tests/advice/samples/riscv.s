/* For both widths, so every slot has 8 bytes. */
.option norelax
.macro store register, place
#if __riscv_xlen == 64
    sd \register, \place
#else
    sw \register, \place
#endif
.endm
.macro load register, place
#if __riscv_xlen == 64
    ld \register, \place
#else
    lw \register, \place
#endif
.endm
.macro prologue
    addi sp, sp, -16; .cfi_adjust_cfa_offset 16; store ra, 0(sp); .cfi_offset ra, -16
.endm
.macro invoke function, argument
    addi sp, sp, -512; .cfi_adjust_cfa_offset 512; li a0, \argument; jal \function
.endm
.macro quit
    li a7, 93; li a0, 0; ecall
.endm
.type leaf, %function
leaf: .cfi_startproc; ret; .cfi_endproc

sample:
    addi sp, sp, -32            /* sp=sp-32 */
    .cfi_def_cfa_offset 32
    store ra, 24(sp)            /* [sp+24]=ra */
    .cfi_offset ra, -8
    store s0, 16(sp)            /* [sp+16]=s0 */
    .cfi_offset s0, -16
    store s1, 8(sp)             /* [sp+8]=s1 */
    .cfi_rel_offset s1, 8
    addi sp, sp, -16            /* sp=sp-16 */
    .cfi_adjust_cfa_offset 16
    fsd fs0, 8(sp)              /* [sp+8]=fs0 */
    .cfi_offset fs0, -40
    li s0, 0                    /* s0=? */
    mv s0, sp                   /* s0=sp */
    .cfi_def_cfa_register s0
    addi sp, sp, -32            /* sp=sp-32 */
    mv t1, s2                   /* t1=s2 */
    .cfi_register s2, t1
    li s2, 0                    /* s2=? */
    mv s2, t1                   /* s2=t1 */
    .cfi_restore s2
    li t1, 0                    /* t1=? */
    li s1, 77                   /* s1=? */
    fcvt.d.w fs0, zero          /* fs0=? */
    jal leaf                    /* ra=? call */
    beqz a0, 1f                 /* fork */
2:  mv sp, s0                   /* sp=s0 */
    .cfi_remember_state
    .cfi_def_cfa sp, 48
    fld fs0, 8(sp)              /* fs0=[sp+8] */
    .cfi_restore fs0
    load s1, 24(sp)             /* s1=[sp+24] */
    .cfi_restore s1
    load s0, 32(sp)             /* s0=[sp+32] */
    .cfi_same_value s0
    load ra, 40(sp)             /* ra=[sp+40] */
    .cfi_restore ra
    addi sp, sp, 48             /* sp=sp+48 */
    .cfi_def_cfa_offset 0
    ret                         /* end */
    .cfi_restore_state
1:  addi s1, s1, 1              /* s1=? */
    j 2b                        /* end */
