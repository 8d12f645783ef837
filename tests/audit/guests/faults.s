/* The functions whose names start with `wrong` have a wrong rule. The rest have none. */
.macro function name
    .globl \name; .type \name, @function
\name: .cfi_startproc
.endm
.macro end name
    .cfi_endproc; .size \name, . - \name
.endm

function wrong_on_a_rare_way
    cmpq $123456789, 8(%rsi)
    je 1f
    ret
1:  push %rcx
    pop %rcx
    ret
end wrong_on_a_rare_way

function wrong_in_a_case
    push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16
    jmp *(%rsi,%rdi,8)
    pop %rbx; .cfi_remember_state; .cfi_adjust_cfa_offset -8; .cfi_restore rbx
    ret
    .cfi_restore_state
    push %r12; .cfi_adjust_cfa_offset 8
    xor %r12d, %r12d
    pop %r12; .cfi_adjust_cfa_offset -8
    pop %rbx; .cfi_adjust_cfa_offset -8; .cfi_restore rbx
    ret
end wrong_in_a_case

/* The rule at the nop is right on the way that saves rbx, and on no other. */
function wrong_on_the_second_way_in
    test %rdi, %rdi
    jz 1f
    mov %rbx, -8(%rsp)
1:  .cfi_offset rbx, -16
    nop
    ret
end wrong_on_the_second_way_in

function wrong_in_the_second_round
    lea -16384(%rsp), %rax
1:  sub $4096, %rsp; .cfi_adjust_cfa_offset 4096
    cmp %rax, %rsp
    jne 1b
    .cfi_def_cfa_offset 16392
    add $16384, %rsp; .cfi_def_cfa_offset 8
    ret
end wrong_in_the_second_round

/* Only the instruction that is not run changes rbx. */
function wrong_after_vector_code
    mov %rbx, %rax
    vpmovmskb %ymm1, %ebx
    vpternlogd $0xff, %zmm0, %zmm0, %zmm0
    mov %rax, %rbx
    ret
end wrong_after_vector_code

function right_though_it_switches_stacks
    mov 8(%rdi), %rbx
    mov (%rdi), %rsp
    .cfi_def_cfa rdi, 0
    jmp *16(%rdi)
end right_though_it_switches_stacks

function right_with_dead_code
    ret
    push %rax
    ud2
end right_with_dead_code

/* As a compiler leaves __builtin_unreachable(). */
function sound_before_an_empty_block
    push %rbx; .cfi_adjust_cfa_offset 8
    test %edi, %edi
    js 1f
    pop %rbx; .cfi_adjust_cfa_offset -8
    ret
1:
end sound_before_an_empty_block

function sound_after_an_empty_block
    ud2
end sound_after_an_empty_block

/* The call does not return, a case follows it, and rbp only happens to point into the frame. */
function sound_with_a_case_after_a_call
    push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset rbp, -16
    lea -8(%rsp), %rbp
    test %edi, %edi
    jz 2f
    js 1f
    jmp *%rsi
1:  push %rax; .cfi_adjust_cfa_offset 8
    push %rax; .cfi_adjust_cfa_offset 8
    call *%rdx
    .cfi_adjust_cfa_offset -16
    inc %eax
2:  pop %rbp; .cfi_adjust_cfa_offset -8; .cfi_restore rbp
    ret
end sound_with_a_case_after_a_call

/* An invented length carries the saved rbx over the return address. */
function sound_though_it_shifts_an_array
    push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16
    and $1, %edi
    mov (%rsp,%rdi,8), %rbx
    mov %rbx, 8(%rsp,%rdi,8)
    ud2
end sound_though_it_shifts_an_array

/* Only the emulator follows a value through vector registers. */
function sound_with_rbx_in_a_vector
    movq %rbx, %xmm1; .cfi_register rbx, xmm1
    xor %ebx, %ebx
    movdqa %xmm1, %xmm2
    movq %xmm2, -8(%rsp)
    movq -8(%rsp), %xmm3
    movq %xmm3, %rbx; .cfi_restore rbx
    ret
end sound_with_rbx_in_a_vector

/* Once stripped, nothing says that this is a fragment but its table. */
sound_fragment:
    .cfi_startproc; .cfi_def_cfa_offset 32
    jmp *%rax
    .cfi_endproc

.section .note.GNU-stack, "", @progbits
