/* Registers, singly, in batches and as a whole. */
#include "emulator/cpu.h"

/* Unicorn copies only as many bytes as a register has, which suits a little-endian host. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the host must be little-endian");

struct wk_checkpoint {
    const struct wk_emulator *source;
    uc_context *context;
    void *extra;
};

/* What precedes the registers in a context depends on the version, so a marker finds them. */
static void find_unnamed(struct wk_emulator *emulator)
{
    const int anchor = emulator->ids[emulator->cpu->unnamed.anchor];
    const uint64_t marker = 0x5ca1ab1e;
    uint64_t before = 0;
    uc_reg_read(emulator->engine, anchor, &before);
    uc_reg_write(emulator->engine, anchor, &marker);
    emulator->copy = wk_emulator_save(emulator);
    uc_reg_write(emulator->engine, anchor, &before);
    uint8_t *found = memmem(emulator->copy->context, uc_context_size(emulator->engine), &marker, 4);
    if (!found)
        abort();
    emulator->unnamed = found + emulator->cpu->unnamed.offset;
}

static void copy_state(struct wk_emulator *emulator)
{
    if (!emulator->copy)
        find_unnamed(emulator);
    uc_context_save(emulator->engine, emulator->copy->context);
    emulator->copy_is_of_this_run = true;
}

static uint8_t *place_in_copy(const struct wk_emulator *emulator, int32_t number)
{
    const size_t index = (size_t)(number - emulator->first_unnamed);
    const size_t half = emulator->unnamed_are_paired ? index % 2 : 0;
    return emulator->unnamed + (index - half) * emulator->cpu->unnamed.stride + half * 4;
}

void wk_emulator_get_wide(struct wk_emulator *emulator, int32_t number, uint64_t value[2])
{
    value[0] = value[1] = 0;
    if (number == WK_REG_NONE)
        return;
    if (emulator->ids[number]) {
        uc_reg_read(emulator->engine, emulator->ids[number], value);
    } else {
        copy_state(emulator);
        memcpy(value, place_in_copy(emulator, number), emulator->arch->registers[number].size);
    }
    if (emulator->arch->registers[number].size == 4)
        value[0] = (uint32_t)value[0];
}

void wk_emulator_set_wide(struct wk_emulator *emulator, int32_t number, const uint64_t value[2])
{
    if (number == WK_REG_NONE)
        return;
    emulator->pc_was_set |= number == emulator->pc_number;
    if (emulator->ids[number]) {
        uc_reg_write(emulator->engine, emulator->ids[number], value);
        return;
    }
    copy_state(emulator);
    memcpy(place_in_copy(emulator, number), value, emulator->arch->registers[number].size);
    wk_emulator_restore(emulator, emulator->copy);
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

void wk_emulator_set_mode(struct wk_emulator *emulator, uint32_t status, uint32_t control)
{
    emulator->cpu->set_mode(emulator->engine, status, control);
}

void wk_emulator_set_thread_pointer(struct wk_emulator *emulator, uint64_t address)
{
    /* It may take code of our own, which is no step of the guest's. */
    wk_instruction_hook *hook = emulator->on_instruction;
    emulator->on_instruction = NULL;
    if (emulator->cpu->set_thread_pointer)
        emulator->cpu->set_thread_pointer(emulator->engine, address);
    else
        uc_reg_write(emulator->engine, emulator->cpu->thread_pointer, &address);
    emulator->on_instruction = hook;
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

static void plan_others(struct wk_emulator *emulator, const struct wk_convention *convention)
{
    struct wk_others_plan *plan = &emulator->others;
    *plan = (struct wk_others_plan){.convention = convention};
    for (uint32_t i = 0; i < convention->other_count; i++) {
        plan->numbers[i] = wk_dense_number(emulator->arch, convention->others[i].number);
        plan->ids[i] = emulator->ids[plan->numbers[i]];
        plan->named_count += plan->ids[i] != 0;
        plan->promised[i] = wk_promised_bits(convention, i);
    }
}

void wk_emulator_get_others(struct wk_emulator *emulator, const struct wk_convention *convention,
                            uint64_t values[][2])
{
    struct wk_others_plan *plan = &emulator->others;
    if (plan->convention != convention)
        plan_others(emulator, convention);
    const bool copy_is_good = emulator->cpu->unnamed.is_slow && !emulator->unnamed_in_use &&
                              emulator->copy_is_of_this_run;
    if (plan->named_count < convention->other_count && !copy_is_good)
        copy_state(emulator);
    void *places[WK_MAX_OTHERS];
    for (uint32_t i = 0; i < plan->named_count; i++) {
        values[i][0] = 0;
        places[i] = values[i];
    }
    if (plan->named_count)
        uc_reg_read_batch(emulator->engine, plan->ids, places, (int)plan->named_count);
    for (uint32_t i = 0; i < convention->other_count; i++) {
        if (i >= plan->named_count)
            memcpy(values[i], place_in_copy(emulator, plan->numbers[i]), sizeof values[i]);
        values[i][0] &= plan->promised[i];
        if (convention->others[i].size < sizeof values[i])
            values[i][1] = 0;
    }
}

/* The keys are the same in every emulator, and only an instruction can apply one. */
bool wk_emulator_authenticates(struct wk_emulator *emulator, uint64_t pointer, uint64_t modifier,
                               enum wk_signing_key key)
{
    struct wk_error ignored;
    if (emulator->cpu->sign && !emulator->spare)
        emulator->spare = wk_emulator_open(emulator->arch, &ignored);
    const uint64_t address = pointer & emulator->arch->target.code_mask;
    return emulator->spare &&
           emulator->cpu->sign(emulator->spare, address, modifier, key) == pointer;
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
    if (emulator->extra)
        checkpoint->extra = wk_copy(emulator->extra, emulator->cpu->extra_size);
    return checkpoint;
}

void wk_emulator_restore(struct wk_emulator *emulator, const struct wk_checkpoint *checkpoint)
{
    if (checkpoint->source != emulator && !emulator->own_state)
        emulator->own_state = wk_emulator_save(emulator);
    uc_context_restore(emulator->engine, checkpoint->context);
    emulator->copy_is_of_this_run = false;
    emulator->pc_was_set = true;
    free(emulator->extra);
    emulator->extra =
        checkpoint->extra ? wk_copy(checkpoint->extra, emulator->cpu->extra_size) : NULL;
}

void wk_checkpoint_destroy(struct wk_checkpoint *checkpoint)
{
    if (!checkpoint)
        return;
    uc_context_free(checkpoint->context);
    free(checkpoint->extra);
    free(checkpoint);
}

void wk_emulator_undo_fault(struct wk_emulator *emulator)
{
    if (emulator->at_fault)
        wk_emulator_restore(emulator, emulator->at_fault);
}
