/* A hand-written stack switch: save the callee-saved registers, swap sp, restore, return. */
#include <stdint.h>
#include <stdio.h>

/* A suspended fiber's stack holds SAVED_WORDS words, with the return address at RETURN_WORD. */
#if defined(__x86_64__)
#define SAVED_WORDS 8
#define RETURN_WORD 6
#define SWITCH                                                                                     \
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"                           \
    "mov %rsp, (%rdi); mov %rsi, %rsp\n"                                                           \
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
#elif defined(__i386__)
#define SAVED_WORDS 6
#define RETURN_WORD 4
#define SWITCH                                                                                     \
    "mov 4(%esp), %eax; mov 8(%esp), %edx; push %ebp; push %ebx; push %esi; push %edi\n"           \
    "mov %esp, (%eax); mov %edx, %esp\n"                                                           \
    "pop %edi; pop %esi; pop %ebx; pop %ebp; ret\n"
#elif defined(__arm__)
#define SAVED_WORDS 10
#define RETURN_WORD 9
#define SWITCH "push {r4-r12, lr}; mov r2, sp; str r2, [r0]; mov sp, r1; pop {r4-r12, pc}\n"
#elif defined(__aarch64__)
#define SAVED_WORDS 12
#define RETURN_WORD 1
#define SWITCH                                                                                     \
    "stp x29, x30, [sp, #-96]!; stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]\n"                \
    "stp x23, x24, [sp, #48]; stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]\n"                  \
    "mov x2, sp; str x2, [x0]; mov sp, x1\n"                                                       \
    "ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]\n"                  \
    "ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]; ldp x29, x30, [sp], #96; ret\n"
#elif defined(__riscv) && __riscv_xlen == 64
#define SAVED_WORDS 14
#define RETURN_WORD 12
#define EACH_SAVED(op)                                                                             \
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11\n" op " s\\n, 8*\\n(sp)\n.endr\n" op " ra, 96(sp)\n"
#define SWITCH                                                                                     \
    "addi sp, sp, -112\n" EACH_SAVED("sd") "sd sp, (a0); mv sp, a1\n" EACH_SAVED(                  \
        "ld") "addi sp, sp, 112; ret\n"
#else
#error "no stack switch is written for this target"
#endif

void switch_stack(void **save, void *resume);
__asm__(".pushsection .text\n.balign 4\n.type switch_stack, %function\nswitch_stack:\n" SWITCH
        ".size switch_stack, . - switch_stack\n.popsection");

static void *main_sp, *fiber_sp;
static _Alignas(16) uintptr_t stack[4096];

__attribute__((noinline)) static void produce(int value)
{
    printf("fiber %d\n", value);
    switch_stack(&fiber_sp, main_sp);
    __asm__ volatile("");
}

static void fiber(void)
{
    for (int value = 0;; value++)
        produce(value);
}

int main(void)
{
    uintptr_t *frame = stack + 4096 - SAVED_WORDS;
    frame[RETURN_WORD] = (uintptr_t)fiber;
    fiber_sp = frame;
    for (int turn = 0; turn < 3; turn++)
        switch_stack(&main_sp, fiber_sp);
    puts("finished");
    return 0;
}
