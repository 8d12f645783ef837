/* A few operations, spelled for each target, so that one source serves all.
 *
 * T0, T1 and T2 are scratch registers, KEPT is callee-saved, and RA is the return address's column.
 * `fetch_link` and `plant` read and write the place where a function finds its return address on
 * entry. The `_float` operations work on the first callee-saved floating-point register. */

#if defined(__x86_64__) || defined(__i386__)
#define CALL_PUSHES 1
#ifdef __x86_64__
#define WORD 8
#define SP %rsp
#define T0 %rax
#define T1 %rcx
#define T2 %rdx
#define KEPT %rbx
#define RA %rip
.macro address to, label;       lea \label(%rip), \to;                                  .endm
.macro exit;                    mov $60, %eax; xor %edi, %edi; syscall;                 .endm
#else
#define WORD 4
#define SP %esp
#define T0 %eax
#define T1 %ecx
#define T2 %edx
#define KEPT %ebx
#define RA %eip
.macro address to, label;       lea \label, \to;                                        .endm
.macro exit;                    mov $1, %eax; xor %ebx, %ebx; int $0x80;                .endm
#endif
.macro set to, value;           mov $\value, \to;                                       .endm
.macro copy to, from;           mov \from, \to;                                         .endm
.macro add_to to, value;        add $\value, \to;                                       .endm
.macro load to, base, at;       mov \at(\base), \to;                                    .endm
.macro store from, base, at;    mov \from, \at(\base);                                  .endm
.macro invoke label;            call \label;                                            .endm
.macro goto label;              jmp \label;                                             .endm
.macro goto_in register;        jmp *\register;                                         .endm
.macro return;                  ret;                                                    .endm
.macro fetch_link to;           pop \to; .cfi_adjust_cfa_offset -WORD;                  .endm
.macro plant from;              push \from; .cfi_adjust_cfa_offset WORD;                .endm

#elif defined(__arm__)
#define WORD 4
#define SP sp
#define T0 r1
#define T1 r2
#define T2 r3
#define KEPT r4
#define RA lr
.syntax unified
#ifdef __thumb__
.thumb
#endif
.macro address to, label;       movw \to, :lower16:\label; movt \to, :upper16:\label;   .endm
.macro exit;                    .cfi_undefined r7; mov r7, 1; mov r0, 0; svc 0;         .endm
.macro set to, value;           mov \to, \value;                                        .endm
.macro copy to, from;           mov \to, \from;                                         .endm
.macro add_to to, value;        add \to, \to, \value;                                   .endm
.macro load to, base, at;       ldr \to, [\base, \at];                                  .endm
.macro store from, base, at;    str \from, [\base, \at];                                .endm
.macro invoke label;            bl \label;                                              .endm
.macro goto label;              b \label;                                               .endm
.macro goto_in register;        bx \register;                                           .endm
.macro return;                  bx lr;                                                  .endm
.macro set_float value;         mov T0, \value; vmov d8, T0, T0;                        .endm
.macro store_float at;          vstr d8, [sp, \at];                                     .endm
.macro load_float at;           vldr d8, [sp, \at];                                     .endm
#define FLOAT_COLUMN 264

#elif defined(__aarch64__)
#define WORD 8
#define SP sp
#define T0 x9
#define T1 x10
#define T2 x11
#define KEPT x19
#define RA x30
.macro address to, label;       adr \to, \label;                                        .endm
.macro exit;                    mov x8, 93; mov x0, 0; svc 0;                           .endm
.macro set to, value;           mov \to, \value;                                        .endm
.macro copy to, from;           mov \to, \from;                                         .endm
.macro add_to to, value;        add \to, \to, \value;                                   .endm
.macro load to, base, at;       ldr \to, [\base, \at];                                  .endm
.macro store from, base, at;    str \from, [\base, \at];                                .endm
.macro invoke label;            bl \label;                                              .endm
.macro goto label;              b \label;                                               .endm
.macro goto_in register;        br \register;                                           .endm
.macro return;                  ret;                                                    .endm
.macro set_float value;         mov T0, \value; fmov d8, T0;                            .endm
.macro store_float at;          str d8, [sp, \at];                                      .endm
.macro load_float at;           ldr d8, [sp, \at];                                      .endm
#define FLOAT_COLUMN 72

#elif defined(__riscv)
#define SP sp
#ifndef T0
#define T0 a3
#endif
#define T1 a4
#define T2 a5
#define KEPT s1
#define RA ra
.option norelax
#if __riscv_xlen == 64
#define WORD 8
.macro load to, base, at;       ld \to, \at(\base);                                     .endm
.macro store from, base, at;    sd \from, \at(\base);                                   .endm
#else
#define WORD 4
.macro load to, base, at;       lw \to, \at(\base);                                     .endm
.macro store from, base, at;    sw \from, \at(\base);                                   .endm
#endif
.macro address to, label;       lla \to, \label;                                        .endm
.macro exit;                    li a7, 93; li a0, 0; ecall;                             .endm
.macro set to, value;           li \to, \value;                                         .endm
.macro copy to, from;           mv \to, \from;                                          .endm
.macro add_to to, value;        addi \to, \to, \value;                                  .endm
.macro invoke label;            jal \label;                                             .endm
.macro goto label;              j \label;                                               .endm
.macro goto_in register;        jr \register;                                           .endm
.macro return;                  ret;                                                    .endm
.macro set_float value;         li T0, \value; fcvt.d.w fs0, T0;                        .endm
.macro store_float at;          fsd fs0, \at(sp);                                       .endm
.macro load_float at;           fld fs0, \at(sp);                                       .endm
#define FLOAT_COLUMN 40

#elif defined(__powerpc__)
#define WORD 4
#define SP 1
#define T0 9
#define T1 10
#define T2 11
#define KEPT 31
#define RA 65
.macro address to, label;       lis \to, \label@ha; addi \to, \to, \label@l;            .endm
.macro exit;                    li 0, 1; li 3, 0; sc;                                   .endm
.macro set to, value;           li \to, \value;                                         .endm
.macro copy to, from;           mr \to, \from;                                          .endm
.macro add_to to, value;        addi \to, \to, \value;                                  .endm
.macro load to, base, at
    .if \to == RA;              lwz 0, \at(\base); mtlr 0
    .else;                      lwz \to, \at(\base)
    .endif
.endm
.macro store from, base, at
    .if \from == RA;            mflr 0; stw 0, \at(\base)
    .else;                      stw \from, \at(\base)
    .endif
.endm
.macro invoke label;            bl \label;                                              .endm
.macro goto label;              b \label;                                               .endm
.macro goto_in register;        mtctr \register; bctr;                                  .endm
.macro return;                  blr;                                                    .endm
.macro fetch_link to;           mflr \to;                                               .endm
.macro plant from;              mtlr \from;                                             .endm
.macro set_float value;         li T0, \value; stw T0, -8(1); stw T0, -4(1); lfd 14, -8(1); .endm
.macro store_float at;          stfd 14, \at(1);                                        .endm
.macro load_float at;           lfd 14, \at(1);                                         .endm
#define FLOAT_COLUMN 46

#elif defined(__mips__)
#define WORD 4
#define SP $29
#define T0 $8
#define T1 $9
#define T2 $10
#define KEPT $16
#define RA $31
.set noreorder
.macro address to, label;       lui \to, %hi(\label); addiu \to, \to, %lo(\label);      .endm
.macro exit;                    li $2, 4001; li $4, 0; syscall;                         .endm
.macro set to, value;           li \to, \value;                                         .endm
.macro copy to, from;           move \to, \from;                                        .endm
.macro add_to to, value;        addiu \to, \to, \value;                                 .endm
.macro load to, base, at;       lw \to, \at(\base);                                     .endm
.macro store from, base, at;    sw \from, \at(\base);                                   .endm
.macro invoke label;            bal \label; nop;                                        .endm
.macro goto label;              b \label; nop;                                          .endm
.macro goto_in register;        jr \register; nop;                                      .endm
.macro return;                  jr $31; nop;                                            .endm
.macro set_float value;         li T0, \value; mtc1 T0, $f20;                           .endm
.macro store_float at;          sdc1 $f20, \at($29);                                    .endm
.macro load_float at;           ldc1 $f20, \at($29);                                    .endm

#elif defined(__s390x__)
#define WORD 8
#define SP %r15
#define T0 %r1
#define T1 %r3
#define T2 %r4
#ifndef KEPT
#define KEPT %r12
#endif
#define RA %r14
.macro address to, label;       larl \to, \label;                                       .endm
.macro exit;                    lghi %r2, 0; svc 1;                                     .endm
.macro set to, value;           lghi \to, \value;                                       .endm
.macro copy to, from;           lgr \to, \from;                                         .endm
.macro add_to to, value;        aghi \to, \value;                                       .endm
.macro load to, base, at;       lg \to, \at(\base);                                     .endm
.macro store from, base, at;    stg \from, \at(\base);                                  .endm
.macro invoke label;            brasl %r14, \label;                                     .endm
.macro goto label;              j \label;                                               .endm
.macro goto_in register;        br \register;                                           .endm
.macro return;                  br %r14;                                                .endm
.macro set_float value;         lghi T0, \value; ldgr %f8, T0;                          .endm
.macro store_float at;          std %f8, \at(%r15);                                     .endm
.macro load_float at;           ld %f8, \at(%r15);                                      .endm
#define FLOAT_COLUMN 24
#endif

#if !defined(CALL_PUSHES) && !defined(__powerpc__)
.macro fetch_link to;           copy \to, RA;                                           .endm
.macro plant from;              copy RA, \from;                                         .endm
#endif
