sub $32, %rsp
.cfi_def_cfa_offset 40
mov %rbp, 16(%rsp)
.cfi_offset %rbp, -24 /* late */
lea 8(%rsp), %rbp
.cfi_def_cfa %rbp, 32 /* late */
sub $24, %rsp
call leaf
add $24, %rsp
.cfi_def_cfa %rsp, 40 /* late */
mov 16(%rsp), %rbp
add $32, %rsp
.cfi_def_cfa_offset 8
ret
