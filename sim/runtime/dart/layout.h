/* How the Dart VM uses each architecture that it has been ported to. */
#ifndef WK_RUNTIME_DART_LAYOUT_H
#define WK_RUNTIME_DART_LAYOUT_H

#include "arch/arch.h"

/* The "record" is the saved FP and, where calls do not push it, the return address. */
enum wk_dart_step {
    WK_DART_DONE,
    /* In prologues. The steps for the code object and pool do nothing in AOT code. */
    WK_DART_PUSH_RECORD,
    WK_DART_PUSH_OBJECTS,
    WK_DART_PUSH_OBJECTS_AND_RECORD,
    WK_DART_STORE_RECORD,
    WK_DART_STORE_OBJECTS,
    WK_DART_SET_FP,
    WK_DART_LOWER_SP,
    /* In epilogues, which start with SP at the record. */
    WK_DART_POP_RECORD,
    WK_DART_LOAD_FP,
    WK_DART_LOAD_LINK,
    WK_DART_RAISE_SP,
};

struct wk_dart_layout {
    uint32_t elf_machine;
    uint32_t word_size;
    int32_t sp;
    int32_t fp;
    int32_t thread;
    int32_t code;
    int32_t pool; /* or WK_REG_NONE */
    /* In words from FP. */
    int32_t record;
    int32_t exit_link;
    const enum wk_dart_step *prologue;
    const enum wk_dart_step *epilogue;
};

/* NULL if there is no port. */
const struct wk_dart_layout *wk_dart_layout_for(const struct wk_arch *arch);

#endif
