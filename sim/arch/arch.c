#include "arch/ports.h"

#include "base/names.h"

#include <strings.h>

#define DESCRIPTOR(name) &wk_##name##_arch,
static const struct wk_arch *const registry[] = {WK_PORTS(DESCRIPTOR)};

size_t wk_arch_count(void)
{
    return WK_COUNT(registry);
}

const struct wk_arch *wk_arch_at(size_t index)
{
    return index < WK_COUNT(registry) ? registry[index] : NULL;
}

const struct wk_arch *wk_arch_named(const char *name)
{
    for (size_t i = 0; i < WK_COUNT(registry); i++) {
        const struct wk_arch *arch = registry[i];
        if (strcasecmp(arch->target.name, name) == 0 || wk_list_has(arch->aliases, name))
            return arch;
    }
    return NULL;
}

const struct wk_arch *wk_arch_for_elf(uint32_t machine, uint32_t word_size, bool big_endian,
                                      uint64_t entry)
{
    const struct wk_arch *found = NULL;
    for (size_t i = 0; i < WK_COUNT(registry); i++) {
        const struct wk_arch *arch = registry[i];
        if (arch->target.elf_machine != machine || arch->target.word_size != word_size ||
            (arch->target.big_endian != 0) != big_endian || arch->runs_firmware)
            continue;
        if (entry & arch->mode_bit)
            return arch;
        if (!arch->mode_bit)
            found = arch;
    }
    return found;
}

const struct wk_arch *wk_arch_in_mode(const struct wk_arch *arch, uint64_t mode_bit)
{
    const struct wk_target *target = &arch->target;
    if (target->platform != WK_PLATFORM_LINUX)
        return arch;
    if (arch->runs_firmware)
        return arch;
    return wk_arch_for_elf(target->elf_machine, target->word_size, target->big_endian, mode_bit);
}

const struct wk_arch *wk_arch_on(uint32_t elf_machine, enum wk_platform platform)
{
    static const struct wk_arch *const descriptors[] = {
        &wk_x64_windows_arch, &wk_x64_apple_arch, &wk_arm64_windows_arch, &wk_arm64_apple_arch};
    for (size_t i = 0; i < WK_COUNT(descriptors); i++)
        if (descriptors[i]->target.elf_machine == elf_machine &&
            descriptors[i]->target.platform == platform)
            return descriptors[i];
    return NULL;
}

const struct wk_convention *wk_arch_convention(const struct wk_arch *arch, uint32_t variants)
{
    const struct wk_convention *convention = arch->convention->alternative;
    while (convention && !(convention->variant & variants))
        convention = convention->alternative;
    return convention ? convention : arch->convention;
}

uint64_t wk_promised_bits(const struct wk_convention *convention, uint32_t index)
{
    const struct wk_other_register *other = &convention->others[index];
    if (convention->partly_saved.bits && other->number == convention->partly_saved.dwarf)
        return convention->partly_saved.bits;
    return other->size == 4 ? UINT32_MAX : UINT64_MAX;
}

int32_t wk_dense_number(const struct wk_arch *arch, int32_t dwarf)
{
    if ((uint32_t)dwarf < arch->register_count && arch->registers[dwarf].dwarf == dwarf)
        return dwarf;
    for (uint32_t i = 0; dwarf != WK_REG_NONE && i < arch->register_total; i++)
        if (arch->registers[i].dwarf == dwarf)
            return (int32_t)i;
    return WK_REG_NONE;
}

const struct wk_register *wk_arch_register(const struct wk_arch *arch, int32_t dwarf)
{
    const int32_t number = wk_dense_number(arch, dwarf);
    return number >= 0 && number < (int32_t)arch->register_count ? &arch->registers[number] : NULL;
}
