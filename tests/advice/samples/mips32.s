.set noreorder
.macro prologue
    addiu $29, $29, -8; .cfi_adjust_cfa_offset 8; sw $31, 4($29); .cfi_offset 31, -4
.endm
.macro invoke function, argument
    addiu $29, $29, -512; .cfi_adjust_cfa_offset 512; bal \function; li $4, \argument
.endm
.macro quit
    li $2, 4001; li $4, 0; syscall
.endm
.type leaf, %function
leaf: .cfi_startproc; jr $31; nop; .cfi_endproc

/* 52 and 53 are the low and the high half of the double in $f20. */
sample:
    addiu $29, $29, -16         /* 29=29-16 */
    .cfi_def_cfa_offset 16
    sw $31, 12($29)             /* [29+12]=31 */
    .cfi_offset 31, -4
    sw $30, 8($29)              /* [29+8]=30 */
    .cfi_offset 30, -8
    sw $16, 4($29)              /* [29+4]=16 */
    .cfi_rel_offset 16, 4
    addiu $29, $29, -8          /* 29=29-8 */
    .cfi_adjust_cfa_offset 8
    sdc1 $f20, 0($29)           /* [29]=53 [29+4]=52 */
    .cfi_offset 52, -20
    .cfi_offset 53, -24
    move $30, $0                /* 30=? */
    move $30, $29               /* 30=29 */
    .cfi_def_cfa_register 30
    addiu $29, $29, -32         /* 29=29-32 */
    move $8, $17                /* 8=17 */
    .cfi_register 17, 8
    move $17, $0                /* 17=? */
    move $17, $8                /* 17=8 */
    .cfi_restore 17
    move $8, $0                 /* 8=? */
    mov.d $f20, $f0             /* 52=? 53=? */
    bal leaf                    /* 31=? */
    li $16, 77                  /* 16=? call */
    beqz $4, 1f
    nop                         /* fork */
2:  move $29, $30               /* 29=30 */
    .cfi_remember_state
    .cfi_def_cfa 29, 24
    ldc1 $f20, 0($29)           /* 53=[29] 52=[29+4] */
    .cfi_restore 52
    .cfi_restore 53
    lw $16, 12($29)             /* 16=[29+12] */
    .cfi_restore 16
    lw $30, 16($29)             /* 30=[29+16] */
    .cfi_same_value 30
    lw $31, 20($29)             /* 31=[29+20] */
    .cfi_restore 31
    addiu $29, $29, 16          /* 29=29+16 */
    .cfi_def_cfa_offset 8
    jr $31
    addiu $29, $29, 8           /* 29=29+8 end */
    .cfi_restore_state
1:  b 2b
    addiu $16, $16, 1           /* 16=? end */
