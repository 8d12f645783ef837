/* Instructions that are carried out in C, on any host. */
#include "emulator/x86/x86.h"

#define CARRY_FLAG 0x01U
#define ZERO_FLAG 0x40U

static const struct wk_x86_routine *routine_of(const struct wk_substitute *substitute)
{
    return (const struct wk_x86_routine *)substitute;
}

static bool give_in_halves(struct wk_emulator *emulator, uint64_t value)
{
    wk_x86_set(emulator, ZYDIS_REGISTER_EAX, value);
    wk_x86_set(emulator, ZYDIS_REGISTER_EDX, value >> 32);
    return true;
}

bool wk_x86_read_counter(struct wk_emulator *emulator, struct wk_substitute *routine)
{
    if (routine_of(routine)->mnemonic == ZYDIS_MNEMONIC_RDTSCP)
        wk_x86_set(emulator, ZYDIS_REGISTER_ECX, 0);
    return give_in_halves(emulator, wk_read_counter(emulator));
}

bool wk_x86_read_random(struct wk_emulator *emulator, struct wk_substitute *routine)
{
    wk_x86_set(emulator, routine_of(routine)->operands[0].reg.value, wk_read_random(emulator));
    wk_x86_set_flags(emulator, WK_X86_ARITHMETIC_FLAGS, CARRY_FLAG);
    return true;
}

bool wk_x86_read_processor(struct wk_emulator *emulator, struct wk_substitute *routine)
{
    wk_x86_set(emulator, routine_of(routine)->operands[0].reg.value, 0);
    return true;
}

bool wk_x86_get_xcr0(struct wk_emulator *emulator, struct wk_substitute *routine)
{
    const uint32_t xcr0 = wk_x86_xcr0(emulator->model);
    if (!xcr0)
        return wk_substitute_raises(emulator, routine, SIGILL, WK_X86_NO_XSAVE);
    if ((uint32_t)wk_x86_get(emulator, ZYDIS_REGISTER_ECX))
        return wk_substitute_raises(emulator, routine, SIGSEGV, NULL);
    return give_in_halves(emulator, xcr0);
}

bool wk_x86_count_bits(struct wk_emulator *emulator, struct wk_substitute *routine)
{
    const ZydisDecodedOperand *operands = routine_of(routine)->operands;
    uint64_t value = 0;
    if (operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
        value = wk_x86_get(emulator, operands[1].reg.value) << (64 - operands[1].size);
    else if (!wk_guest_load(emulator,
                            wk_x86_resolve(emulator, routine, &routine_of(routine)->address, 0),
                            &value, operands[1].size / 8))
        return false;
    wk_x86_set(emulator, operands[0].reg.value, (uint64_t)__builtin_popcountll(value));
    wk_x86_set_flags(emulator, WK_X86_ARITHMETIC_FLAGS, value ? 0 : ZERO_FLAG);
    return true;
}

bool wk_x86_zero_vectors(struct wk_emulator *emulator, struct wk_substitute *routine)
{
    struct wk_x86_vectors *all = wk_x86_vectors(emulator);
    for (int32_t i = 0; i < wk_x86_vector_count(emulator); i++) {
        memset(all->vectors[i], 0, WK_ZMM_SIZE);
        if (routine_of(routine)->mnemonic == ZYDIS_MNEMONIC_VZEROALL)
            wk_x86_vector_changed(emulator, i);
    }
    return true;
}

static size_t size_of(ZydisRegister reg)
{
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8U;
}

/* A gather or scatter, as its operands stand. */
struct spread {
    uint8_t *data;
    const uint8_t *indices;
    size_t element_size, index_size, count;
    uint64_t chosen; /* a bit for each element */
};

/* The letter after "gather" or "scatter" gives the size of an index. */
static size_t index_size(ZydisMnemonic mnemonic)
{
    return strstr(ZydisMnemonicGetString(mnemonic), "erq") ? 8 : 4;
}

static uint64_t element_address(struct wk_emulator *emulator, const struct wk_substitute *routine,
                                const struct spread *spread, size_t element)
{
    uint64_t index = 0;
    memcpy(&index, spread->indices + element * spread->index_size, spread->index_size);
    return wk_x86_resolve(emulator, routine, &routine_of(routine)->address,
                          spread->index_size == 4 ? (uint64_t)(int32_t)index : index);
}

static uint64_t chosen_elements(struct wk_emulator *emulator, ZydisRegister mask,
                                const struct spread *spread)
{
    const int32_t number = (uint8_t)ZydisRegisterGetId(mask);
    if (ZydisRegisterGetClass(mask) == ZYDIS_REGCLASS_MASK)
        return wk_x86_vectors(emulator)->masks[number];
    return wk_x86_sign_bits(wk_x86_vector(emulator, number), spread->element_size, spread->count);
}

static void clear_mask(struct wk_emulator *emulator, ZydisRegister mask)
{
    const int32_t number = (uint8_t)ZydisRegisterGetId(mask);
    if (ZydisRegisterGetClass(mask) == ZYDIS_REGCLASS_MASK) {
        wk_x86_vectors(emulator)->masks[number] = 0;
    } else {
        memset(wk_x86_vectors(emulator)->vectors[number], 0, WK_ZMM_SIZE);
        wk_x86_vector_changed(emulator, number);
    }
}

/* The operands are (data, memory, vector mask), (data, k, memory) or (memory, k, data). Nothing is
 * moved before a fault, so the instruction can start again. */
bool wk_x86_gather_or_scatter(struct wk_emulator *emulator, struct wk_substitute *routine)
{
    const ZydisDecodedOperand *operands = routine_of(routine)->operands;
    const bool scatters = operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY;
    const bool is_vex = operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY;
    const ZydisDecodedOperand *memory = &operands[scatters ? 0 : 2 - is_vex];
    const ZydisRegister data = operands[scatters ? 2 : 0].reg.value;
    const ZydisRegister mask = operands[1 + is_vex].reg.value;
    struct spread spread = {
        .data = wk_x86_vector(emulator, ZydisRegisterGetId(data)),
        .indices = wk_x86_vector(emulator, ZydisRegisterGetId(memory->mem.index)),
        .element_size = memory->size / 8,
        .index_size = index_size(routine_of(routine)->mnemonic),
    };
    const size_t size = spread.element_size;
    spread.count = WK_MIN(size_of(data) / size, size_of(memory->mem.index) / spread.index_size);
    spread.chosen = chosen_elements(emulator, mask, &spread);

    uint64_t addresses[WK_ZMM_SIZE / 4] = {0};
    for (size_t i = 0; i < spread.count; i++) {
        addresses[i] = element_address(emulator, routine, &spread, i);
        if (spread.chosen >> i & 1 &&
            !wk_guest_may(emulator, scatters ? WK_PROT_WRITE : WK_PROT_READ, addresses[i], size))
            return false;
    }
    for (size_t i = 0; i < spread.count; i++) {
        if (spread.chosen >> i & 1 && scatters)
            wk_guest_store(emulator, addresses[i], spread.data + i * size, size);
        else if (spread.chosen >> i & 1)
            wk_guest_load(emulator, addresses[i], spread.data + i * size, size);
    }
    if (!scatters) {
        memset(spread.data + spread.count * size, 0, WK_ZMM_SIZE - spread.count * size);
        wk_x86_vector_changed(emulator, ZydisRegisterGetId(data));
    }
    clear_mask(emulator, mask);
    return true;
}
