sub sp, sp, 64
.cfi_def_cfa_offset 64
str x30, [sp, 40]
.cfi_offset x30, -24 /* late */
str x29, [sp, 32]
.cfi_offset x29, -32 /* late */
add x29, sp, 32
.cfi_def_cfa x29, 32 /* late */
sub sp, sp, 32
bl leaf
add sp, sp, 32
.cfi_def_cfa sp, 64 /* late */
ldp x29, x30, [sp, 32]
add sp, sp, 64
.cfi_def_cfa_offset 0
ret
