/* A machine's registers and memory, as values. */
#include "machine/state.h"

uint64_t wk_machine_get(const struct wk_machine *machine, int32_t dwarf)
{
    return wk_emulator_get(machine->emulator, wk_dense_number(machine->arch, dwarf));
}

void wk_machine_set(struct wk_machine *machine, int32_t dwarf, uint64_t value)
{
    wk_emulator_set(machine->emulator, wk_dense_number(machine->arch, dwarf), value);
}

void wk_machine_jump(struct wk_machine *machine, uint64_t address)
{
    machine->resume = address;
    wk_machine_set(machine, WK_REG_PC, address);
}

const struct wk_arch *wk_machine_mode(const struct wk_machine *machine)
{
    return wk_emulator_mode(machine->emulator);
}

const struct wk_region *wk_machine_region_number(const struct wk_machine *machine, size_t index)
{
    return index < machine->memory.regions.count ? machine->memory.regions.items[index] : NULL;
}

const struct wk_region *wk_machine_region(struct wk_machine *machine, uint64_t address)
{
    const struct wk_region *region = wk_memory_find(&machine->memory, address);
    if (!region && wk_machine_extend_stack(machine, address))
        region = wk_memory_find(&machine->memory, address);
    return region && region->permissions ? region : NULL;
}

bool wk_machine_read(struct wk_machine *machine, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const struct wk_region *region = wk_machine_region(machine, address + done);
        if (!region)
            return false;
        const size_t part = WK_MIN(size - done, region->end - (address + done));
        memcpy((uint8_t *)bytes + done, region->host + (address + done - region->start), part);
        done += part;
    }
    return true;
}

bool wk_machine_read_word(struct wk_machine *machine, uint64_t address, uint64_t *value)
{
    const struct wk_target *target = &machine->arch->target;
    uint8_t bytes[sizeof *value];
    if (!wk_machine_read(machine, address, bytes, target->word_size))
        return false;
    *value = wk_load_integer(target, bytes, target->word_size);
    return true;
}

bool wk_machine_write_word(struct wk_machine *machine, uint64_t address, uint64_t value)
{
    const struct wk_target *target = &machine->arch->target;
    uint8_t bytes[sizeof value];
    wk_store_integer(target, bytes, target->word_size, value);
    return wk_machine_region(machine, address) &&
           wk_memory_write(&machine->memory, address, bytes, target->word_size, 0);
}

bool wk_machine_quicken_stores(struct wk_machine *machine, uint64_t address)
{
    const struct wk_region *region = wk_memory_find(&machine->memory, address);
    return region && region->permissions == WK_READ_WRITE &&
           wk_emulator_quicken_stores(machine->emulator, address);
}
