#include "truth/registers.h"

void wk_registers_init(struct wk_registers *registers, struct wk_snapshot *cache,
                       struct wk_emulator *emulator, const struct wk_arch *arch,
                       const struct wk_convention *convention)
{
    *registers = (struct wk_registers){
        .cache = cache, .emulator = emulator, .arch = arch, .convention = convention};
    registers->dense_link = wk_dense_number(arch, arch->target.link);
    registers->all_written = wk_maybe_written_by(&arch->target, &(struct wk_instruction){0});
    for (uint32_t i = 0; i < convention->other_count; i++)
        registers->promised_bits[i] = wk_promised_bits(convention, i);
    for (uint32_t i = 0; i < arch->register_count && arch->registers[i].kind == WK_CLASS_GENERAL;
         i++)
        registers->existing |= (uint64_t)1 << i;
    registers->saved = (uint64_t)1 << arch->target.sp;
    for (uint32_t i = 0; i < arch->target.saved_count; i++) {
        registers->saved |= (uint64_t)1 << arch->target.saved[i];
        if (arch->target.saved[i] == arch->target.fp)
            registers->fp_index = i;
    }
    const int32_t bases[] = {arch->target.sp, arch->target.fp};
    registers->sp_bit = (uint64_t)1 << arch->target.sp;
    registers->bases = registers->sp_bit | (uint64_t)1 << arch->target.fp;
    wk_emulator_prepare_batch(emulator, &registers->base_batch, bases, WK_COUNT(bases),
                              cache->registers);
}

void wk_registers_clear(struct wk_registers *registers)
{
    wk_others_release(registers->others);
}

uint32_t wk_maybe_written_by(const struct wk_target *target,
                             const struct wk_instruction *instruction)
{
    uint32_t written = instruction->flags & WK_INSN_LOADS_SP ? WK_LOADED_SP : 0;
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (target->saved[i] != target->fp)
            written |= (uint32_t)(~instruction->preserved >> target->saved[i] & 1) << i;
    return written | (target->other_count && !instruction->preserves_others ? WK_OTHERS_STALE : 0);
}

void wk_registers_read_others(struct wk_registers *registers)
{
    uint64_t values[WK_MAX_OTHERS][2];
    const size_t size = registers->convention->other_count * sizeof values[0];
    registers->maybe_written &= ~WK_OTHERS_STALE;
    if (!size)
        return;
    wk_emulator_get_others(registers->emulator, registers->convention, values);
    if (registers->others && memcmp(registers->others->values, values, size) == 0)
        return;
    if (!registers->others || registers->others->references > 1) {
        wk_others_release(registers->others);
        registers->others = wk_resize(NULL, 1, sizeof *registers->others + size);
        registers->others->references = 1;
    }
    memcpy(registers->others->values, values, size);
    registers->others_version++;
}

void wk_registers_share_others(struct wk_registers *registers, struct wk_others *equal)
{
    wk_others_release(registers->others);
    registers->others = wk_others_keep(equal);
}

uint64_t wk_others_differing(const struct wk_registers *registers, const struct wk_others *one,
                             const struct wk_others *other)
{
    uint64_t differing = 0;
    for (uint32_t i = 0; i < registers->convention->other_count; i++)
        differing |=
            (uint64_t)(memcmp(one->values[i], other->values[i], sizeof one->values[i]) != 0) << i;
    return differing;
}

void wk_registers_fetch(struct wk_registers *registers, uint64_t wanted)
{
    struct wk_snapshot *cache = registers->cache;
    wanted &= registers->existing & ~cache->loaded;
    cache->loaded |= wanted;
    if (wanted)
        wk_emulator_get_general(registers->emulator, wanted, cache->registers);
}

bool wk_registers_try(struct wk_registers *registers, int32_t number, uint64_t *value)
{
    if ((uint32_t)number < WK_CACHED_REGISTERS && (registers->existing >> number & 1)) {
        wk_registers_fetch(registers, (uint64_t)1 << number);
        *value = registers->cache->registers[number];
        return true;
    }
    const int32_t dense = number == registers->arch->target.link
                              ? registers->dense_link
                              : wk_dense_number(registers->arch, number);
    *value = wk_emulator_get(registers->emulator, dense);
    return dense != WK_REG_NONE;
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
    among &= registers->maybe_written & WK_SAVED_BITS;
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
