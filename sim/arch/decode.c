#include "arch/decode.h"

#include <elf.h>

enum {
    ARM64_X18 = 18,
    ARM64_VG = 46, /* counts doublewords */
    RISCV_VLENB = 4096 + 0xc22,
};

wk_decoder *wk_decoder_of(const struct wk_arch *arch)
{
#define DECODER(name) wk_##name##_decode,
    static wk_decoder *const decoders[] = {WK_PORTS(DECODER)};
    size_t index = 0;
    while (strcmp(wk_arch_at(index)->target.name, arch->target.name) != 0)
        index++;
    return decoders[index];
}

uint64_t wk_vector_length_column(const struct wk_target *target, int32_t column)
{
    if (target->elf_machine == EM_AARCH64 && column == ARM64_VG)
        return WK_VECTOR_LENGTH / 8;
    return target->elf_machine == EM_RISCV && column == RISCV_VLENB ? WK_VECTOR_LENGTH : 0;
}

int32_t wk_shadow_stack_register(const struct wk_target *target)
{
    return target->elf_machine == EM_AARCH64 ? ARM64_X18 : WK_REG_NONE;
}

struct wk_flag_layout wk_flag_layout_of(const struct wk_target *target)
{
    return target->elf_machine == EM_AARCH64 ? (struct wk_flag_layout){{28, 29, 30, 31}, false}
                                             : (struct wk_flag_layout){{11, 0, 6, 7}, true};
}
