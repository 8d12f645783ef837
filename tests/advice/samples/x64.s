.macro prologue
    sub $8, %rsp; .cfi_adjust_cfa_offset 8
.endm
.macro invoke function, argument
    sub $512, %rsp; .cfi_adjust_cfa_offset 512; mov $\argument, %edi; call \function
.endm
.macro quit
    mov $60, %eax; xor %edi, %edi; syscall
.endm
.type leaf, %function
leaf: .cfi_startproc; ret; .cfi_endproc

sample:
    push %rbp                   /* rsp=rsp-8 [rsp]=rbp */
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    push %rbx                   /* rsp=rsp-8 [rsp]=rbx */
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset rbx, 0
    xor %ebp, %ebp              /* rbp=? */
    mov %rsp, %rbp              /* rbp=rsp */
    .cfi_def_cfa_register rbp
    sub $40, %rsp               /* rsp=rsp-40 */
    mov %r12, %r8               /* r8=r12 */
    .cfi_register r12, r8
    xor %r12d, %r12d            /* r12=? */
    mov %r8, %r12               /* r12=r8 */
    .cfi_restore r12
    xor %r8d, %r8d              /* r8=? */
    mov $77, %ebx               /* rbx=? */
    call leaf                   /* call */
    test %edi, %edi
    jz 1f                       /* fork */
2:  mov %rbp, %rsp              /* rsp=rbp */
    .cfi_remember_state
    pop %rbx                    /* rbx=[rsp] rsp=rsp+8 */
    .cfi_restore rbx
    pop %rbp                    /* rbp=[rsp] rsp=rsp+8 */
    .cfi_def_cfa rsp, 8
    .cfi_same_value rbp
    ret                         /* end */
    .cfi_restore_state
1:  inc %ebx                    /* rbx=? */
    jmp 2b                      /* end */
