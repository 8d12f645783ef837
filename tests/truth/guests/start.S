/* The start of a C program that has no library. */
#include "program.inc"
    .globl probe

#ifdef __arm__
/* The compiler's exception index refers to these. Nothing throws. */
    .globl __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1
    .set __aeabi_unwind_cpp_pr0, 0
    .set __aeabi_unwind_cpp_pr1, 0
#endif
