/* Registers, singly, in batches and as a whole. */
#include "emulator/cpu.h"

/* Unicorn copies only as many bytes as a register has, which suits a little-endian host. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");

struct wk_checkpoint {
    const struct wk_emulator *source;
    uc_context *context;
};

/* What precedes the registers in a context depends on the version, so a marker finds them. */
static void find_unnamed(struct wk_emulator *emulator)
{
    const uint32_t marker = 0x5ca1ab1e;
    const uint64_t before = wk_emulator_get(emulator, 1);
    wk_emulator_set(emulator, 1, marker);
    emulator->scratch = wk_emulator_save(emulator);
    wk_emulator_set(emulator, 1, before);
    uint8_t *found = memmem(emulator->scratch->context, uc_context_size(emulator->engine), &marker,
                            sizeof marker);
    if (!found)
        abort();
    emulator->unnamed = found - emulator->arch->target.word_size + emulator->cpu->unnamed.offset;
}

/* The register's bytes in a fresh copy of the processor's state. */
static uint8_t *copy_of_unnamed(struct wk_emulator *emulator, int32_t number)
{
    if (!emulator->scratch)
        find_unnamed(emulator);
    uc_context_save(emulator->engine, emulator->scratch->context);
    const size_t index = (size_t)number - emulator->arch->register_count;
    return emulator->unnamed + index * emulator->cpu->unnamed.stride;
}

void wk_emulator_get_wide(struct wk_emulator *emulator, int32_t number, uint64_t value[2])
{
    value[0] = value[1] = 0;
    if (number == WK_REG_NONE)
        return;
    if (emulator->ids[number])
        uc_reg_read(emulator->engine, emulator->ids[number], value);
    else
        memcpy(value, copy_of_unnamed(emulator, number), emulator->arch->registers[number].size);
    if (emulator->arch->registers[number].size == 4)
        value[0] = (uint32_t)value[0];
}

void wk_emulator_set_wide(struct wk_emulator *emulator, int32_t number, const uint64_t value[2])
{
    if (number == WK_REG_NONE)
        return;
    if (emulator->ids[number]) {
        uc_reg_write(emulator->engine, emulator->ids[number], value);
        return;
    }
    memcpy(copy_of_unnamed(emulator, number), value, emulator->arch->registers[number].size);
    wk_emulator_restore(emulator, emulator->scratch);
}

uint64_t wk_emulator_get(struct wk_emulator *emulator, int32_t number)
{
    uint64_t value[2];
    wk_emulator_get_wide(emulator, number, value);
    return value[0];
}

void wk_emulator_set(struct wk_emulator *emulator, int32_t number, uint64_t value)
{
    wk_emulator_set_wide(emulator, number, (const uint64_t[]){value, 0});
}

const struct wk_arch *wk_emulator_mode(struct wk_emulator *emulator)
{
    const struct wk_cpu *cpu = emulator->cpu;
    return cpu->current_mode ? cpu->current_mode(emulator->engine) : emulator->arch;
}

void wk_emulator_set_thread_pointer(struct wk_emulator *emulator, uint64_t address)
{
    if (emulator->cpu->set_thread_pointer)
        emulator->cpu->set_thread_pointer(emulator->engine, address);
    else
        uc_reg_write(emulator->engine, emulator->cpu->thread_pointer, &address);
}

void wk_emulator_get_general(struct wk_emulator *emulator, uint64_t mask, uint64_t *values)
{
    int ids[64];
    void *places[64];
    int count = 0;
    for (; mask; mask &= mask - 1) {
        const int number = __builtin_ctzll(mask);
        ids[count] = emulator->ids[number];
        places[count++] = &values[number];
    }
    if (count)
        uc_reg_read_batch(emulator->engine, ids, places, count);
}

void wk_emulator_prepare_batch(struct wk_emulator *emulator, struct wk_register_batch *batch,
                               const int32_t *numbers, size_t count, uint64_t *values)
{
    batch->read = (__typeof__(batch->read))(void (*)(void))uc_reg_read_batch;
    batch->engine = (struct wk_engine *)emulator->engine;
    for (size_t i = 0; i < count; i++) {
        batch->ids[i] = emulator->ids[numbers[i]];
        batch->places[i] = &values[numbers[i]];
    }
}

struct wk_checkpoint *wk_emulator_save(struct wk_emulator *emulator)
{
    struct wk_checkpoint *checkpoint = WK_NEW(struct wk_checkpoint);
    checkpoint->source = emulator;
    if (uc_context_alloc(emulator->engine, &checkpoint->context) != UC_ERR_OK)
        abort();
    uc_context_save(emulator->engine, checkpoint->context);
    return checkpoint;
}

void wk_emulator_restore(struct wk_emulator *emulator, const struct wk_checkpoint *checkpoint)
{
    if (checkpoint->source != emulator && !emulator->own_state)
        emulator->own_state = wk_emulator_save(emulator);
    uc_context_restore(emulator->engine, checkpoint->context);
}

void wk_checkpoint_destroy(struct wk_checkpoint *checkpoint)
{
    if (checkpoint)
        uc_context_free(checkpoint->context);
    free(checkpoint);
}

void wk_emulator_undo_fault(struct wk_emulator *emulator)
{
    if (emulator->at_fault)
        wk_emulator_restore(emulator, emulator->at_fault);
}
