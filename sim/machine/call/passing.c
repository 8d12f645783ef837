/* Puts arguments where the guest's calling convention has them. */
#include "machine/call/stubs.h"
#include "machine/linux/process.h"

#include <elf.h>

/* What has been used so far. */
struct passing {
    struct wk_machine *machine;
    const struct wk_convention *convention;
    struct wk_float_arguments floats;
    uint32_t words;      /* in integer registers */
    uint32_t offset;     /* in bytes on the stack */
    uint32_t float_mask; /* a bit for each floating-point register */
    uint32_t float_count;
    bool had_integer;
};

static void push(struct passing *passing, uint64_t bits, uint32_t size)
{
    struct wk_machine *machine = passing->machine;
    const struct wk_target *target = &machine->arch->target;
    uint8_t bytes[sizeof bits];
    size = WK_MAX(size, target->word_size);
    if (!(passing->floats.rules & WK_FLOATS_PACKED))
        passing->offset += passing->offset % size;
    wk_store_integer(target, bytes, size, bits);
    wk_memory_write(&machine->memory,
                    wk_machine_get(machine, target->sp) + passing->convention->argument_offset +
                        passing->offset,
                    bytes, size, 0);
    passing->offset += size;
}

static void pass_word(struct passing *passing, uint64_t word)
{
    if (passing->words < passing->convention->argument_count)
        wk_machine_set(passing->machine, passing->convention->arguments[passing->words++], word);
    else
        push(passing, word, 0);
}

static void pass_as_integers(struct passing *passing, uint64_t bits, uint32_t size)
{
    const struct wk_target *target = &passing->machine->arch->target;
    if (size <= target->word_size) {
        pass_word(passing, bits);
        return;
    }
    if (passing->floats.rules & WK_FLOATS_IN_EVEN_PAIRS)
        passing->words += passing->words % 2;
    if (passing->words == passing->convention->argument_count) {
        push(passing, bits, size);
        return;
    }
    pass_word(passing, target->big_endian ? bits >> 32 : (uint32_t)bits);
    pass_word(passing, target->big_endian ? (uint32_t)bits : bits >> 32);
}

/* The index of the first of `needed` free registers; `floats.count` or more if there is none. */
static uint32_t choose_register(struct passing *passing, uint32_t needed)
{
    if (passing->floats.rules & WK_FLOATS_BY_POSITION)
        return passing->words;
    if (passing->floats.rules & WK_FLOATS_LEADING)
        return passing->had_integer ? passing->floats.count : 2 * passing->float_count;
    const uint32_t bits = (1U << needed) - 1;
    uint32_t index = 0;
    while (index < passing->floats.count && passing->float_mask & bits << index)
        index += needed;
    /* Once one has gone to the stack, no gap is filled. */
    passing->float_mask |= index < passing->floats.count ? bits << index : UINT32_MAX;
    return index;
}

static uint64_t single_in_register(uint32_t rules, uint64_t bits)
{
    if (rules & WK_FLOATS_WIDENED) {
        float single;
        memcpy(&single, &bits, sizeof single);
        memcpy(&bits, &(double){single}, sizeof bits);
        return bits;
    }
    /* RISC-V takes a single for a NaN unless the rest of its register is ones. */
    return rules & WK_FLOATS_HIGH ? bits << 32 : bits | (uint64_t)UINT32_MAX << 32;
}

static bool pass_in_register(struct passing *passing, uint64_t bits, uint32_t size)
{
    struct wk_machine *machine = passing->machine;
    const struct wk_float_arguments *floats = &passing->floats;
    if (!floats->count || (size == sizeof(double) && floats->rules & WK_FLOATS_ONLY_SINGLE))
        return false;
    const bool takes_two =
        size > machine->arch->registers[wk_dense_number(machine->arch, floats->first)].size;
    const uint32_t index = choose_register(passing, 1 + takes_two);
    if (index >= floats->count)
        return false;
    const int32_t number = floats->first + (int32_t)index;
    wk_machine_set(machine, number,
                   size == sizeof(float) ? single_in_register(floats->rules, bits) : bits);
    if (takes_two)
        wk_machine_set(machine, number + 1, bits >> 32);
    passing->float_count++;
    return true;
}

static void pass_float(struct passing *passing, uint64_t bits, uint32_t size)
{
    const uint32_t rules = passing->floats.rules;
    const bool is_passed = pass_in_register(passing, bits, size);
    if (rules & (WK_FLOATS_BY_POSITION | WK_FLOATS_LEADING) ||
        (!is_passed && rules & WK_FLOATS_AS_INTEGERS))
        pass_as_integers(passing, bits, size);
    else if (!is_passed)
        push(passing, bits, size);
}

void wk_call_pass(struct wk_machine *machine, const struct wk_call_arguments *arguments)
{
    const struct wk_convention *convention = wk_machine_convention(machine);
    struct passing passing = {machine, convention, convention->floats, 0, 0, 0, 0, false};
    const struct wk_target *target = &machine->arch->target;
    if (target->elf_machine == EM_ARM &&
        wk_image_layout(machine->launch->image)->elf_flags & EF_ARM_ABI_FLOAT_SOFT)
        passing.floats =
            (struct wk_float_arguments){.rules = WK_FLOATS_AS_INTEGERS | WK_FLOATS_IN_EVEN_PAIRS};
    for (size_t i = 0; i < arguments->count; i++) {
        const struct wk_call_argument *argument = &arguments->items[i];
        passing.had_integer |= !argument->float_size;
        if (argument->float_size)
            pass_float(&passing, argument->bits, argument->float_size);
        else
            pass_word(&passing, argument->bits);
    }
    if (passing.floats.rules & WK_FLOATS_COUNTED && passing.float_count)
        wk_machine_set(machine, convention->result, passing.float_count);
}
