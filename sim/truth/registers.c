#include "truth/registers.h"

void wk_registers_init(struct wk_registers *registers, struct wk_snapshot *cache, uc_engine *engine,
                       const struct wk_arch *arch)
{
    *registers = (struct wk_registers){.cache = cache, .engine = engine, .arch = arch};
    for (uint32_t i = 0; i < arch->register_count; i++) {
        const struct wk_register *known = &arch->registers[i];
        if ((uint32_t)known->dwarf < WK_CACHED_REGISTERS) {
            registers->existing |= (uint64_t)1 << known->dwarf;
            registers->unicorn[known->dwarf] = known->unicorn;
        }
    }
    registers->saved = (uint64_t)1 << arch->target.sp;
    for (uint32_t i = 0; i < arch->target.saved_count; i++) {
        registers->saved |= (uint64_t)1 << arch->target.saved[i];
        if (arch->target.saved[i] == arch->target.fp)
            registers->fp_index = i;
    }
    const int32_t bases[] = {arch->target.sp, arch->target.fp};
    registers->sp_bit = (uint64_t)1 << arch->target.sp;
    for (size_t i = 0; i < WK_COUNT(bases); i++) {
        registers->bases |= (uint64_t)1 << bases[i];
        registers->base_names[i] = registers->unicorn[bases[i]];
        registers->base_places[i] = &cache->registers[bases[i]];
    }
}

uint32_t wk_saved_written_by(const struct wk_target *target, uint64_t keeps)
{
    uint32_t maybe_writes = 0;
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (target->saved[i] != target->fp)
            maybe_writes |= (uint32_t)(~keeps >> target->saved[i] & 1) << i;
    return maybe_writes;
}

/* Unicorn writes only the low half of a 32-bit register's cache slot, so the high half stays 0. */
void wk_registers_fetch(struct wk_registers *registers, uint64_t wanted)
{
    struct wk_snapshot *cache = registers->cache;
    int names[WK_CACHED_REGISTERS];
    void *places[WK_CACHED_REGISTERS];
    int count = 0;
    wanted &= registers->existing & ~cache->loaded;
    cache->loaded |= wanted;
    for (; wanted; wanted &= wanted - 1) {
        const int number = __builtin_ctzll(wanted);
        names[count] = registers->unicorn[number];
        places[count++] = &cache->registers[number];
    }
    if (count)
        uc_reg_read_batch(registers->engine, names, places, count);
}

bool wk_registers_try(struct wk_registers *registers, int32_t number, uint64_t *value)
{
    struct wk_snapshot *cache = registers->cache;
    if ((uint32_t)number < WK_CACHED_REGISTERS && (registers->existing >> number & 1)) {
        if (!(cache->loaded >> number & 1)) {
            cache->loaded |= (uint64_t)1 << number;
            uc_reg_read(registers->engine, registers->unicorn[number], &cache->registers[number]);
        }
        *value = cache->registers[number];
        return true;
    }
    const struct wk_register *known = wk_arch_register(registers->arch, number);
    *value = 0;
    if (!known && registers->arch->read_unlisted)
        return registers->arch->read_unlisted(registers->engine, number, value);
    return known && uc_reg_read(registers->engine, known->unicorn, value) == UC_ERR_OK;
}

void wk_registers_capture(struct wk_registers *registers, struct wk_frame *frame)
{
    const struct wk_target *target = &registers->arch->target;
    const uint64_t *values = registers->cache->registers;
    const uint64_t missing = registers->saved & ~registers->cache->loaded;
    if (missing & ~registers->bases)
        wk_registers_fetch(registers, missing);
    else if (missing)
        wk_registers_fetch_bases(registers, missing);
    frame->flags = WK_FRAME_SP;
    frame->known = (1U << target->saved_count) - 1;
    frame->sp = values[target->sp];
    for (uint32_t i = 0; i < target->saved_count; i++)
        frame->saved[i] = values[target->saved[i]];
}

uint32_t wk_registers_differing(struct wk_registers *registers, const struct wk_frame *newest_call,
                                uint32_t among)
{
    const int32_t *numbers = registers->arch->target.saved;
    uint64_t wanted = 0;
    among &= registers->maybe_written;
    for (uint32_t left = among; left; left &= left - 1)
        wanted |= UINT64_C(1) << numbers[__builtin_ctz(left)];
    if (wanted & ~registers->cache->loaded)
        wk_registers_fetch(registers, wanted);
    for (uint32_t left = among; left; left &= left - 1) {
        const int i = __builtin_ctz(left);
        if (registers->cache->registers[numbers[i]] == newest_call->saved[i])
            registers->maybe_written &= ~(1U << i);
    }
    return among & registers->maybe_written;
}
