#include "chain.h"

#include <elf.h>

static const struct wk_chain_layout layouts[] = {
    {EM_386, 4, .next_offset = 0, .return_offset = 4},
    {EM_X86_64, 8, .next_offset = 0, .return_offset = 8},
    {EM_ARM, 4, .next_offset = 0, .return_offset = 4},
    {EM_AARCH64, 8, .next_offset = 0, .return_offset = 8},
    {EM_RISCV, 4, .next_offset = -8, .return_offset = -4},
    {EM_RISCV, 8, .next_offset = -16, .return_offset = -8},
    /* o32 has no chain of its own. This is the record that JIT compilers keep. */
    {EM_MIPS, 4, .next_offset = 0, .return_offset = 4},
    {EM_PPC, 4, .next_offset = 0, .return_offset = 4, .back_chain = true},
    {EM_S390, 8, .next_offset = 0, .return_offset = 112, .back_chain = true},
};

const struct wk_chain_layout *wk_chain_layout_for(struct wk_setup *setup)
{
    for (size_t i = 0; i < sizeof layouts / sizeof layouts[0]; i++)
        if (layouts[i].elf_machine == setup->target->elf_machine &&
            layouts[i].word_size == setup->target->word_size)
            return &layouts[i];
    setup->reason = "this architecture's ABI has no chain of frame records";
    return NULL;
}
