#include "runtime/native/frame.h"

static const struct wk_native_recipe recipes[] = {
    {"ia32", .style = &wk_record_style},
    {"x64", .style = &wk_record_style},
    /* gcc's ARM code points fp at the saved lr. */
    {"arm", &wk_record_style, .has_other_convention = true, .other_fp_place = 1},
    {"thumb", .style = &wk_record_style},
    {"cortex-m", .style = &wk_record_style},
    {"arm64", &wk_record_style, .pushes_pairs = true},
    /* The psABI points fp above the record; some JIT compilers point it at the record. */
    {"riscv32", &wk_record_style, .millicode_link = 5, .fp_place = 2, .has_other_convention = true},
    {"riscv64", &wk_record_style, .millicode_link = 5, .fp_place = 2, .has_other_convention = true},
    {"ppc32", &wk_back_chain_style, .reserved = 8, .return_slot = 4},
    /* The o32 ABI has no chain of frames, so this record is a model. */
    {"mips32", .style = &wk_record_style},
    {"s390x", &wk_back_chain_style, .reserved = 160, .return_slot = 112, .has_save_area = true},
};

const struct wk_native_recipe *wk_native_recipe_for(const struct wk_arch *arch)
{
    for (size_t i = 0; i < WK_COUNT(recipes); i++)
        if (strcmp(recipes[i].arch, arch->target.name) == 0)
            return &recipes[i];
    return NULL;
}
