.macro prologue
    str x30, [sp, -16]!; .cfi_adjust_cfa_offset 16; .cfi_offset x30, -16
.endm
.macro invoke function, argument
    sub sp, sp, 512; .cfi_adjust_cfa_offset 512; mov x0, \argument; bl \function
.endm
.macro quit
    mov x8, 93; mov x0, 0; svc 0
.endm
.type leaf, %function
leaf: .cfi_startproc; ret; .cfi_endproc

sample:
    paciasp                     /* sign */
    .cfi_negate_ra_state
    stp x29, x30, [sp, -32]!    /* sp=sp-32 [sp]=x29 [sp+8]=x30 */
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    str x19, [sp, 16]           /* [sp+16]=x19 */
    .cfi_rel_offset x19, 16
    stp d8, d9, [sp, -16]!      /* sp=sp-16 [sp]=d8 [sp+8]=d9 */
    .cfi_adjust_cfa_offset 16
    .cfi_offset d8, -48
    .cfi_rel_offset d9, 8
    mov x29, 0                  /* x29=? */
    mov x29, sp                 /* x29=sp */
    .cfi_def_cfa_register x29
    sub sp, sp, 32              /* sp=sp-32 */
    mov x9, x20                 /* x9=x20 */
    .cfi_register x20, x9
    mov x20, 0                  /* x20=? */
    mov x20, x9                 /* x20=x9 */
    .cfi_restore x20
    mov x9, 0                   /* x9=? */
    mov x19, 77                 /* x19=? */
    fmov d8, xzr                /* d8=? */
    fmov d9, x19                /* d9=? */
    bl leaf                     /* x30=? call */
    cbz x0, 1f                  /* fork */
2:  mov sp, x29                 /* sp=x29 */
    .cfi_remember_state
    ldp d8, d9, [sp], 16        /* d8=[sp] d9=[sp+8] sp=sp+16 */
    .cfi_restore d8
    .cfi_restore d9
    ldr x19, [sp, 16]           /* x19=[sp+16] */
    .cfi_restore x19
    ldp x29, x30, [sp], 32      /* x29=[sp] x30=[sp+8] sp=sp+32 */
    .cfi_def_cfa sp, 0
    .cfi_same_value x29
    .cfi_restore x30
    autiasp                     /* sign */
    .cfi_negate_ra_state
    ret                         /* end */
    .cfi_restore_state
1:  add x19, x19, 1             /* x19=? */
    b 2b                        /* end */
