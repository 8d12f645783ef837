push %rbp
.seh_pushreg %rbp
push %rsi
.seh_pushreg %rsi
push %r12
.seh_pushreg %r12
sub $208, %rsp
.seh_stackalloc 208
lea 32(%rsp), %rbp
.seh_setframe %rbp, 32 /* late */
mov %rdi, 64(%rsp)
.seh_savereg %rdi, 64 /* late */
movaps %xmm6, 96(%rsp)
.seh_savexmm %xmm6, 96 /* late */
xorps %xmm6, %xmm6
.seh_endprologue
mov $1, %esi
mov $2, %edi
mov $3, %r12d
sub $48, %rsp
call leaf
movaps 64(%rbp), %xmm6
mov 32(%rbp), %rdi
lea 176(%rbp), %rsp
pop %r12
pop %rsi
pop %rbp
ret
