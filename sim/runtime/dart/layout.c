#include "runtime/dart/layout.h"

#include <elf.h>

static const enum wk_dart_step push_in_turn[] = {
    WK_DART_PUSH_RECORD, WK_DART_SET_FP, WK_DART_PUSH_OBJECTS, WK_DART_LOWER_SP, WK_DART_DONE,
};
static const enum wk_dart_step push_at_once[] = {
    WK_DART_PUSH_OBJECTS_AND_RECORD,
    WK_DART_SET_FP,
    WK_DART_LOWER_SP,
    WK_DART_DONE,
};
static const enum wk_dart_step store[] = {
    WK_DART_LOWER_SP, WK_DART_STORE_RECORD, WK_DART_STORE_OBJECTS, WK_DART_SET_FP, WK_DART_DONE,
};

static const enum wk_dart_step pop[] = {WK_DART_POP_RECORD, WK_DART_DONE};
static const enum wk_dart_step load[] = {
    WK_DART_LOAD_FP,
    WK_DART_LOAD_LINK,
    WK_DART_RAISE_SP,
    WK_DART_DONE,
};

// clang-format off
static const struct wk_dart_layout layouts[] = {
    /* machine  word  sp  fp thread code  pool     record exit link */
    {EM_386,     4,    4,  5,   6,    7, WK_REG_NONE,  0,   -8, push_in_turn, pop},
    {EM_X86_64,  8,    7,  6,  14,   12, 15,           0,  -11, push_in_turn, pop},
    {EM_ARM,     4,   13, 11,  10,    6,  5,           0,  -28, push_at_once, pop},
    {EM_AARCH64, 8,   15, 29,  26,   24, 27,           0,  -23, push_in_turn, pop},
    {EM_RISCV,   4,    2,  8,   9,   10, 15,          -2,  -42, store,        load},
    {EM_RISCV,   8,    2,  8,   9,   10, 15,          -2,  -30, store,        load},
};
// clang-format on

const struct wk_dart_layout *wk_dart_layout_for(const struct wk_arch *arch)
{
    for (size_t i = 0; i < WK_COUNT(layouts); i++)
        if (layouts[i].elf_machine == arch->target.elf_machine &&
            layouts[i].word_size == arch->target.word_size)
            return &layouts[i];
    return NULL;
}
