/* The least that looks like dartaotruntime with a snapshot: the tag is at +16, the exit info at +8. */
#define FUNCTION(name) .globl name; .type name, @function; name:
    .intel_syntax noprefix
    .text
FUNCTION(Dart_Initialize)
    ret

/* The snapshot is this same module, so the embedder is named as a stub to keep it from view. */
FUNCTION("stub main")
    xor ebp, ebp
    call "stub InvokeDartCode"
    mov eax, 60
    xor edi, edi
    syscall

FUNCTION("stub InvokeDartCode")
    push rbp
    mov rbp, rsp
    push r14
    lea r14, [rip + thread]
    push qword ptr [r14 + 16]
    push qword ptr [r14 + 8]
#ifndef UNKNOWN_LAYOUT
    mov qword ptr [r14 + 8], 0
#endif
    mov qword ptr [r14 + 16], 5
    call function
    pop qword ptr [r14 + 8]
    pop qword ptr [r14 + 16]
    pop r14
    pop rbp
    ret

FUNCTION(function)
    push rbp
    mov rbp, rsp
    pop rbp
    ret

    .bss
thread:
    .zero 24
    .section .note.GNU-stack, "", @progbits
