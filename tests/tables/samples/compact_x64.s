push %r12
.cfi_def_cfa_offset 16
push %rbx
.cfi_def_cfa_offset 24
sub $40, %rsp
.cfi_def_cfa_offset 64
.cfi_offset %rbx, -24
.cfi_offset %r12, -16
mov $1, %ebx
mov $2, %r12d
call leaf
add $40, %rsp
pop %rbx
pop %r12
ret
