#include "tables/others.h"

#include <elf.h>

enum {
    ARM_S0 = 64, /* gcc's numbers; the ABI and clang count doubles from ARM_D0 */
    ARM_D0 = 256,
    PPC_DEBUG_CR = 64,
    PPC_CR2 = 70,
    PPC_V0 = 77,
    PPC_DEBUG_V0 = 1124,
};

static struct wk_other_part whole(const struct wk_target *target, int32_t number)
{
    const int32_t index = wk_other_index(target, number);
    return (struct wk_other_part){index, index < 0 ? 0 : target->others[index].size, 0, UINT64_MAX};
}

/* A slot for any field of the condition register holds all of it. Compilers give cr2's column
 * alone, for all three callee-saved fields. */
static struct wk_other_part ppc_part(const struct wk_target *target, int32_t column)
{
    if (column == PPC_CR2 + 1 || column == PPC_CR2 + 2) {
        struct wk_other_part field = whole(target, PPC_CR2);
        field.bits = UINT64_C(0xf00000) >> 4 * (column - PPC_CR2);
        return field;
    }
    if (column >= PPC_DEBUG_V0 && column < PPC_DEBUG_V0 + 32)
        return whole(target, column - PPC_DEBUG_V0 + PPC_V0);
    return whole(target, column == PPC_DEBUG_CR ? PPC_CR2 : column);
}

struct wk_other_part wk_other_part_of(const struct wk_target *target, int32_t column)
{
    if (target->elf_machine == EM_PPC)
        return ppc_part(target, column);
    if (target->elf_machine != EM_ARM || column < ARM_S0 || column >= ARM_S0 + 32)
        return whole(target, column);
    const uint32_t shift = column % 2 ? 32 : 0;
    return (struct wk_other_part){wk_other_index(target, ARM_D0 + (column - ARM_S0) / 2), 4, shift,
                                  (uint64_t)UINT32_MAX << shift};
}
