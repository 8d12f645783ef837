/* Small x64 programs whose assembly has known slips in its directives. */
#ifndef WK_TESTS_SLIPS_H
#define WK_TESTS_SLIPS_H

#include "support/command.h"

/* Bodies of functions. */
#define SOUND                                                                                      \
    "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16; mov $77, %ebx;"                      \
    "pop %rbx; .cfi_def_cfa_offset 8; ret"
#define LOSES_RBX                                                                                  \
    "push %rbx; .cfi_def_cfa_offset 16; mov $77, %ebx; pop %rbx; .cfi_def_cfa_offset 8; ret"
#define STALE_CFA "push $0; pop %rax; ret"

/* Assembly for a function with an unwind entry. `binding` is ".globl" or ".local". */
char *function_text(const char *binding, const char *name, const char *body);

/* Runs gcc for x64 in the scratch folder, and gives the path of its output. */
char *gcc_x64(const char *output, const char *arguments);

/* Writes an assembly file into the scratch folder, and gives its name. */
const char *assembly_file(const char *name, const char *text);

#endif
