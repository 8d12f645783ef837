.macro prologue
    sub $12, %esp; .cfi_adjust_cfa_offset 12
.endm
.macro invoke function, argument
    sub $512, %esp; .cfi_adjust_cfa_offset 512; movl $\argument, (%esp); call \function
.endm
.macro quit
    mov $1, %eax; mov %ebx, %ecx; .cfi_register ebx, ecx; xor %ebx, %ebx; int $0x80
.endm
.type leaf, %function
leaf: .cfi_startproc; ret; .cfi_endproc

sample:
    push %ebp                   /* esp=esp-4 [esp]=ebp */
    .cfi_def_cfa_offset 8
    .cfi_offset ebp, -8
    push %ebx                   /* esp=esp-4 [esp]=ebx */
    .cfi_adjust_cfa_offset 4
    .cfi_rel_offset ebx, 0
    xor %ebp, %ebp              /* ebp=? */
    mov %esp, %ebp              /* ebp=esp */
    .cfi_def_cfa_register ebp
    sub $36, %esp               /* esp=esp-36 */
    mov %esi, %ecx              /* ecx=esi */
    .cfi_register esi, ecx
    xor %esi, %esi              /* esi=? */
    mov %ecx, %esi              /* esi=ecx */
    .cfi_restore esi
    xor %ecx, %ecx              /* ecx=? */
    mov $77, %ebx               /* ebx=? */
    call leaf                   /* call */
    cmpl $0, 12(%ebp)
    jz 1f                       /* fork */
2:  mov %ebp, %esp              /* esp=ebp */
    .cfi_remember_state
    pop %ebx                    /* ebx=[esp] esp=esp+4 */
    .cfi_restore ebx
    pop %ebp                    /* ebp=[esp] esp=esp+4 */
    .cfi_def_cfa esp, 4
    .cfi_same_value ebp
    ret                         /* end */
    .cfi_restore_state
1:  inc %ebx                    /* ebx=? */
    jmp 2b                      /* end */
