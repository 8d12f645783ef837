stp d9, d8, [sp, -48]!
stp x20, x19, [sp, 16]
stp x29, x30, [sp, 32]
add x29, sp, 32
.cfi_def_cfa x29, 16
.cfi_offset x30, -8
.cfi_offset x29, -16
.cfi_offset x19, -24
.cfi_offset x20, -32
.cfi_offset d8, -40
.cfi_offset d9, -48
mov x19, 1
mov x20, 2
fmov d8, x19
fmov d9, x20
bl leaf
ldp x29, x30, [sp, 32]
ldp x20, x19, [sp, 16]
ldp d9, d8, [sp], 48
ret
