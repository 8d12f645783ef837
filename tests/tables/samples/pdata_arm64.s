stp x19, x20, [sp, -96]!
.seh_save_regp_x x19, 96
str x21, [sp, 16]
.seh_save_reg x21, 16
stp d8, d9, [sp, 32]
.seh_save_fregp d8, 32
stp x29, x30, [sp, 64]
.seh_save_fplr 64
sub sp, sp, 48
.seh_stackalloc 48
.seh_endprologue
mov x19, 1
mov x20, 2
mov x21, 3
mov x29, 4
fmov d8, x19
fmov d9, x20
bl leaf
.seh_startepilogue
add sp, sp, 48
.seh_stackalloc 48
ldp x29, x30, [sp, 64]
.seh_save_fplr 64
ldp d8, d9, [sp, 32]
.seh_save_fregp d8, 32
ldr x21, [sp, 16]
.seh_save_reg x21, 16
ldp x19, x20, [sp], 96
.seh_save_regp_x x19, 96
.seh_endepilogue
ret
