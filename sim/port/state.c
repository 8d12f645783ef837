#include "port/rig.h"

#include <inttypes.h>

/* A register that the table lacks gets the last place, which nothing else uses. */
static size_t place_of(const struct wk_arch *arch, int32_t number)
{
    const struct wk_register *reg = wk_arch_register(arch, number);
    return reg ? (size_t)(reg - arch->registers) : WK_RIG_REGISTERS - 1;
}

static uint64_t to_word(const struct wk_arch *arch, uint64_t value)
{
    return arch->target.word_size == 4 ? (uint32_t)value : value;
}

uint64_t wk_state_get(const struct wk_arch *arch, const struct wk_state *state, int32_t number)
{
    return state->registers[place_of(arch, number)];
}

void wk_state_set(const struct wk_arch *arch, struct wk_state *state, int32_t number,
                  uint64_t value)
{
    state->registers[place_of(arch, number)] = to_word(arch, value);
    state->unknown &= ~(UINT64_C(1) << place_of(arch, number));
}

void wk_state_forget(const struct wk_arch *arch, struct wk_state *state, int32_t number)
{
    state->unknown |= UINT64_C(1) << place_of(arch, number);
}

uint64_t wk_state_load(const struct wk_arch *arch, const struct wk_state *state, uint64_t address)
{
    const uint64_t offset = to_word(arch, address) - WK_RIG_DATA;
    if (offset > WK_RIG_DATA_SIZE - arch->target.word_size)
        return 0;
    return wk_load_integer(&arch->target, state->memory + offset, arch->target.word_size);
}

void wk_state_store(const struct wk_arch *arch, struct wk_state *state, uint64_t address,
                    uint64_t value)
{
    const uint64_t offset = to_word(arch, address) - WK_RIG_DATA;
    if (offset <= WK_RIG_DATA_SIZE - arch->target.word_size)
        wk_store_integer(&arch->target, state->memory + offset, arch->target.word_size, value);
}

bool wk_state_access_other(const struct wk_arch *arch, struct wk_state *state, bool load,
                           int32_t number, uint64_t address)
{
    const int32_t index = wk_other_index(&arch->target, number);
    if (index < 0)
        return false;
    const uint32_t size = WK_MIN(arch->target.others[index].size, 8U);
    const uint64_t offset = to_word(arch, address) - WK_RIG_DATA;
    if (offset > WK_RIG_DATA_SIZE - size)
        return true;
    if (load)
        state->others[index][0] = wk_load_integer(&arch->target, state->memory + offset, size);
    else
        wk_store_integer(&arch->target, state->memory + offset, size, state->others[index][0]);
    return true;
}

void wk_state_access_float(const struct wk_arch *arch, struct wk_state *state, bool load,
                           int32_t number, uint64_t address)
{
    const int32_t index = wk_other_index(&arch->target, number);
    if (index < 0 || arch->target.others[index].size != 4) {
        wk_state_access_other(arch, state, load, number, address);
        return;
    }
    /* The first register of a pair has the low word. */
    const uint64_t low = arch->target.big_endian ? 4 : 0;
    wk_state_access_other(arch, state, load, number, address + low);
    wk_state_access_other(arch, state, load, number + 1, address + 4 - low);
}

char *wk_state_difference(const struct wk_arch *arch, const struct wk_state *predicted,
                          const struct wk_state *actual)
{
    for (uint32_t i = 0; i < arch->register_count; i++) {
        if (!(predicted->unknown >> i & 1) && predicted->registers[i] != actual->registers[i])
            return wk_format("%s is 0x%" PRIx64 ", not 0x%" PRIx64, arch->registers[i].name,
                             actual->registers[i], predicted->registers[i]);
    }
    for (uint32_t i = 0; i < arch->convention->other_count; i++) {
        if (memcmp(predicted->others[i], actual->others[i], sizeof actual->others[i]) != 0)
            return wk_format("%s is 0x%" PRIx64 ", not 0x%" PRIx64,
                             wk_register_name(arch, arch->convention->others[i].number),
                             actual->others[i][0], predicted->others[i][0]);
    }
    if (memcmp(predicted->memory, actual->memory, sizeof actual->memory) == 0)
        return NULL;
    uint64_t address = WK_RIG_DATA;
    while (wk_state_load(arch, predicted, address) == wk_state_load(arch, actual, address))
        address += arch->target.word_size;
    return wk_format("the word at 0x%" PRIx64 " is 0x%" PRIx64 ", not 0x%" PRIx64, address,
                     wk_state_load(arch, actual, address), wk_state_load(arch, predicted, address));
}

bool wk_is_listed(const struct wk_register_list *list, int32_t number)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->numbers[i] == number)
            return true;
    }
    return false;
}

static void add_to_list(struct wk_register_list *list, const int32_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!wk_is_listed(list, numbers[i]))
            list->numbers[list->count++] = numbers[i];
    }
}

struct wk_register_list wk_general_registers(const struct wk_arch *arch)
{
    struct wk_register_list list = {0};
    add_to_list(&list, &arch->convention->result, 1);
    add_to_list(&list, arch->convention->arguments, arch->convention->argument_count);
    add_to_list(&list, arch->temporaries, WK_COUNT(arch->temporaries));
    add_to_list(&list, arch->target.saved, arch->target.saved_count);
    return list;
}

struct wk_register_list wk_float_registers(const struct wk_arch *arch)
{
    struct wk_register_list list = {0};
    const struct wk_other_register *others = arch->convention->others;
    for (uint32_t i = 0; i < arch->convention->other_count; i++) {
        const int32_t dense = wk_dense_number(arch, others[i].number);
        if (dense != WK_REG_NONE && arch->registers[dense].kind == WK_CLASS_FLOAT) {
            list.numbers[list.count++] = others[i].number;
            i += others[i].size == 4;
        }
    }
    return list;
}

bool wk_is_callee_saved(const struct wk_arch *arch, int32_t number)
{
    struct wk_register_list list = {0};
    add_to_list(&list, arch->target.saved, arch->target.saved_count);
    return wk_is_listed(&list, number);
}

const char *wk_register_name(const struct wk_arch *arch, int32_t number)
{
    const int32_t dense = wk_dense_number(arch, number);
    return dense != WK_REG_NONE ? arch->registers[dense].name : "an unknown register";
}
