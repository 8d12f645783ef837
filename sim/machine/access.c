/* A machine's registers and memory, as values. */
#include "machine/state.h"

union word {
    uint64_t wide;
    uint32_t narrow;
};

uint64_t wk_machine_get_raw(const struct wk_machine *machine, int32_t unicorn)
{
    union word word = {0};
    uc_reg_read(machine->engine, unicorn, &word);
    return machine->arch->target.word_size == 8 ? word.wide : word.narrow;
}

void wk_machine_set_raw(struct wk_machine *machine, int32_t unicorn, uint64_t value)
{
    union word word = {value};
    if (machine->arch->target.word_size == 4)
        word.narrow = (uint32_t)value;
    uc_reg_write(machine->engine, unicorn, &word);
}

uint64_t wk_machine_get(const struct wk_machine *machine, int32_t number)
{
    return wk_machine_get_raw(machine, wk_arch_register(machine->arch, number)->unicorn);
}

void wk_machine_set(struct wk_machine *machine, int32_t number, uint64_t value)
{
    wk_machine_set_raw(machine, wk_arch_register(machine->arch, number)->unicorn, value);
}

const struct wk_arch *wk_machine_mode(const struct wk_machine *machine)
{
    return machine->arch->current ? machine->arch->current(machine->engine) : machine->arch;
}

uint64_t wk_decode(const struct wk_target *target, const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[target->big_endian ? i : size - 1 - i];
    return value;
}

void wk_encode(const struct wk_target *target, uint8_t *bytes, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        bytes[target->big_endian ? size - 1 - i : i] = (uint8_t)value;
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
    *value = wk_decode(target, bytes, target->word_size);
    return true;
}

bool wk_machine_write_word(struct wk_machine *machine, uint64_t address, uint64_t value)
{
    const struct wk_target *target = &machine->arch->target;
    uint8_t bytes[sizeof value];
    wk_encode(target, bytes, target->word_size, value);
    return wk_machine_region(machine, address) &&
           wk_memory_write(&machine->memory, address, bytes, target->word_size, 0);
}
