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
            (arch->target.big_endian != 0) != big_endian)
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
    return wk_arch_for_elf(target->elf_machine, target->word_size, target->big_endian, mode_bit);
}

const struct wk_register *wk_arch_register(const struct wk_arch *arch, int32_t dwarf)
{
    /* Tables start in DWARF order, so most numbers are their own index. */
    if ((uint32_t)dwarf < arch->register_count && arch->registers[dwarf].dwarf == dwarf)
        return &arch->registers[dwarf];
    for (uint32_t i = arch->register_count; i-- > 0;) {
        if (arch->registers[i].dwarf == dwarf)
            return &arch->registers[i];
    }
    return NULL;
}

/* Unicorn copies only as many bytes as the register has, which suits a little-endian host. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");

uint64_t wk_arch_get(const struct wk_arch *arch, uc_engine *engine, int32_t dwarf)
{
    const struct wk_register *reg = wk_arch_register(arch, dwarf);
    uint64_t value = 0;
    if (reg)
        uc_reg_read(engine, reg->unicorn, &value);
    return arch->target.word_size == 4 ? (uint32_t)value : value;
}

void wk_arch_set(const struct wk_arch *arch, uc_engine *engine, int32_t dwarf, uint64_t value)
{
    const struct wk_register *reg = wk_arch_register(arch, dwarf);
    if (reg)
        uc_reg_write(engine, reg->unicorn, &value);
}

uc_err wk_arch_open(const struct wk_arch *arch, uc_engine **engine)
{
    *engine = NULL;
    uc_err status = uc_open(arch->unicorn_arch, arch->unicorn_mode, engine);
    if (status != UC_ERR_OK)
        return status;
    status = arch->prepare(*engine);
    if (status != UC_ERR_OK) {
        uc_close(*engine);
        *engine = NULL;
    }
    return status;
}
