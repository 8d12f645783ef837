/* xsave and xrstor, in the standard format. Lazy binding uses them on any processor with AVX. */
#include "emulator/x86/x86.h"

#define AREA_SIZE 2688
#define ALIGNMENT 64
#define X87_REGISTERS 8
#define X87_EMPTY 3U

/* Offsets in the area. */
enum {
    CONTROL = 0,
    STATUS = 2,
    TAGS = 4,
    MXCSR = 24,
    MXCSR_MASK = 28,
    X87_STACK = 32,
    XMM = 160,
    HEADER = 512,
    HEADER_END = 576,
};

struct transfer {
    struct wk_emulator *emulator;
    bool is_saving;
    uint8_t area[AREA_SIZE];
};

static void move_register(struct transfer *transfer, int id, size_t offset, size_t size)
{
    uint64_t value[2] = {0};
    if (transfer->is_saving) {
        uc_reg_read(transfer->emulator->engine, id, value);
        memcpy(transfer->area + offset, value, size);
    } else {
        memcpy(value, transfer->area + offset, size);
        uc_reg_write(transfer->emulator->engine, id, value);
    }
}

/* The area has one bit for each register in use, where the processor has two for its contents. */
static void move_tags(struct transfer *transfer)
{
    uint64_t tags = 0;
    if (transfer->is_saving) {
        uc_reg_read(transfer->emulator->engine, UC_X86_REG_FPTAG, &tags);
        transfer->area[TAGS] = 0;
        for (uint32_t i = 0; i < X87_REGISTERS; i++)
            transfer->area[TAGS] |= (uint8_t)(((tags >> 2 * i & 3) != X87_EMPTY) << i);
    } else {
        for (uint32_t i = 0; i < X87_REGISTERS; i++)
            tags |= transfer->area[TAGS] >> i & 1 ? 0 : X87_EMPTY << 2 * i;
        uc_reg_write(transfer->emulator->engine, UC_X86_REG_FPTAG, &tags);
    }
}

static void move_x87(struct transfer *transfer)
{
    move_register(transfer, UC_X86_REG_FPCW, CONTROL, 2);
    move_register(transfer, UC_X86_REG_FPSW, STATUS, 2);
    move_tags(transfer);
    const int top = transfer->area[STATUS + 1] >> 3 & 7;
    for (int i = 0; i < X87_REGISTERS; i++)
        move_register(transfer, UC_X86_REG_FP0 + (top + i) % X87_REGISTERS,
                      X87_STACK + 16 * (size_t)i, 10);
}

static void move_bytes(struct transfer *transfer, void *state, size_t offset, size_t size)
{
    if (transfer->is_saving)
        memcpy(transfer->area + offset, state, size);
    else
        memcpy(state, transfer->area + offset, size);
}

static void move_component(struct transfer *transfer, enum wk_x86_component component)
{
    struct wk_x86_vectors *all = wk_x86_vectors(transfer->emulator);
    const struct wk_x86_span place = wk_x86_component_places[component];
    /* A component that holds 16 bytes of each vector has its second 16; one with 32, its second 32.
     */
    const size_t part = (place.end - place.start) / WK_UNICORN_VECTORS;
    if (component == WK_X86_X87_STATE)
        move_x87(transfer);
    if (component == WK_X86_MASK_STATE)
        move_bytes(transfer, all->masks, place.start, sizeof all->masks);
    for (size_t i = 0; i < (size_t)wk_x86_vector_count(transfer->emulator); i++) {
        if (component == WK_X86_SSE_STATE)
            move_register(transfer, UC_X86_REG_XMM0 + (int)i, XMM + i * WK_XMM_SIZE, WK_XMM_SIZE);
        if (component == WK_X86_YMM_STATE || component == WK_X86_ZMM_STATE)
            move_bytes(transfer, all->vectors[i] + part, place.start + i * part, part);
        if (component == WK_X86_HIGH_STATE)
            move_bytes(transfer, all->vectors[WK_UNICORN_VECTORS + i], place.start + i * part,
                       part);
    }
}

static void make_initial(uint8_t *area, enum wk_x86_component component)
{
    const struct wk_x86_span place = wk_x86_component_places[component];
    const uint16_t control = 0x37f;
    memset(area + place.start, 0, place.end - place.start);
    if (component == WK_X86_SSE_STATE)
        memset(area + XMM, 0, (size_t)WK_UNICORN_VECTORS * WK_XMM_SIZE);
    if (component == WK_X86_X87_STATE) {
        memset(area, 0, MXCSR);
        memset(area + X87_STACK, 0, XMM - X87_STACK);
        memcpy(area + CONTROL, &control, sizeof control);
    }
}

static bool move_state(struct wk_emulator *emulator, const struct wk_substitute *routine,
                       bool is_saving)
{
    const uint32_t xcr0 = wk_x86_xcr0(emulator->model);
    if (!xcr0)
        return wk_substitute_raises(emulator, routine, SIGILL, WK_X86_NO_XSAVE);
    const uint64_t address =
        wk_x86_resolve(emulator, routine, &((const struct wk_x86_routine *)routine)->address, 0);
    if (address % ALIGNMENT)
        return wk_substitute_raises(emulator, routine, SIGSEGV, WK_X86_MISALIGNED);
    const uint32_t wanted = (uint32_t)wk_x86_get(emulator, ZYDIS_REGISTER_EAX) & xcr0;
    const size_t size =
        WK_MAX((uint64_t)HEADER_END, wk_x86_component_places[31 - __builtin_clz(wanted | 1)].end);
    struct transfer transfer = {emulator, is_saving, {0}};
    if (!wk_guest_load(emulator, address, transfer.area, size))
        return false;
    uint64_t header[2];
    memcpy(header, transfer.area + HEADER, sizeof header);
    if (!is_saving && (header[0] & ~(uint64_t)xcr0 || header[1]))
        return wk_substitute_raises(emulator, routine, SIGSEGV, "a bad header");

    for (enum wk_x86_component component = 0; component < WK_X86_COMPONENTS; component++) {
        if (!(wanted >> component & 1))
            continue;
        if (!is_saving && !(header[0] >> component & 1))
            make_initial(transfer.area, component);
        move_component(&transfer, component);
    }
    if (wanted & (1 << WK_X86_SSE_STATE | 1 << WK_X86_YMM_STATE)) {
        move_register(&transfer, UC_X86_REG_MXCSR, MXCSR, 4);
        memcpy(transfer.area + MXCSR_MASK, &(uint32_t){0xffff}, sizeof(uint32_t));
    }
    transfer.area[HEADER] |= (uint8_t)wanted;
    return !is_saving || wk_guest_store(emulator, address, transfer.area, size);
}

bool wk_x86_save_state(struct wk_emulator *emulator, struct wk_substitute *routine)
{
    return move_state(emulator, routine, true);
}

bool wk_x86_restore_state(struct wk_emulator *emulator, struct wk_substitute *routine)
{
    return move_state(emulator, routine, false);
}
