/* From Zydis's operands to the guest's registers and addresses. */
#include "emulator/x86/x86.h"

int wk_x86_general_id(const struct wk_emulator *emulator, ZydisRegister reg)
{
    static const int ids[][2] = {
        {UC_X86_REG_EAX, UC_X86_REG_RAX}, {UC_X86_REG_ECX, UC_X86_REG_RCX},
        {UC_X86_REG_EDX, UC_X86_REG_RDX}, {UC_X86_REG_EBX, UC_X86_REG_RBX},
        {UC_X86_REG_ESP, UC_X86_REG_RSP}, {UC_X86_REG_EBP, UC_X86_REG_RBP},
        {UC_X86_REG_ESI, UC_X86_REG_RSI}, {UC_X86_REG_EDI, UC_X86_REG_RDI},
    };
    const int number =
        (int)ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) - ZYDIS_REGISTER_RAX;
    return number < 8 ? ids[number][wk_x86_is_64_bit(emulator)] : UC_X86_REG_R8 + number - 8;
}

static uint64_t read_id(struct wk_emulator *emulator, int id)
{
    uint64_t value = 0;
    if (id)
        uc_reg_read(emulator->engine, id, &value);
    return value;
}

uint64_t wk_x86_get(struct wk_emulator *emulator, ZydisRegister reg)
{
    return read_id(emulator, wk_x86_general_id(emulator, reg));
}

void wk_x86_set(struct wk_emulator *emulator, ZydisRegister reg, uint64_t value)
{
    if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_GPR32)
        value = (uint32_t)value;
    if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_GPR16)
        value = (uint16_t)value | wk_x86_get(emulator, reg) >> 16 << 16;
    uc_reg_write(emulator->engine, wk_x86_general_id(emulator, reg), &value);
}

uint8_t *wk_x86_vector(struct wk_emulator *emulator, int32_t number)
{
    uint8_t *bytes = wk_x86_vectors(emulator)->vectors[number];
    if (number < WK_UNICORN_VECTORS)
        uc_reg_read(emulator->engine, UC_X86_REG_XMM0 + number, bytes);
    return bytes;
}

void wk_x86_vector_changed(struct wk_emulator *emulator, int32_t number)
{
    if (number < WK_UNICORN_VECTORS)
        uc_reg_write(emulator->engine, UC_X86_REG_XMM0 + number,
                     wk_x86_vectors(emulator)->vectors[number]);
}

void wk_x86_set_flags(struct wk_emulator *emulator, uint32_t changed, uint32_t values)
{
    const uint64_t flags = (read_id(emulator, UC_X86_REG_EFLAGS) & ~changed) | (values & changed);
    uc_reg_write(emulator->engine, UC_X86_REG_EFLAGS, &flags);
}

struct wk_x86_address wk_x86_address_of(const struct wk_emulator *emulator,
                                        const struct wk_x86_instruction *instruction,
                                        const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    struct wk_x86_address address = {
        .scale = memory->scale ? memory->scale : 1,
        .is_relative = memory->base == ZYDIS_REGISTER_RIP || memory->base == ZYDIS_REGISTER_EIP,
        .displacement = (uint64_t)memory->disp.value,
        .mask = UINT64_MAX >> (64 - instruction->info.address_width),
    };
    if (memory->base && !address.is_relative)
        address.base = wk_x86_general_id(emulator, memory->base);
    if (memory->index && memory->type != ZYDIS_MEMOP_TYPE_VSIB)
        address.index = wk_x86_general_id(emulator, memory->index);
    if (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS)
        address.segment =
            memory->segment == ZYDIS_REGISTER_FS ? UC_X86_REG_FS_BASE : UC_X86_REG_GS_BASE;
    return address;
}

/* In 32-bit mode Unicorn does not give a segment's base, so it is read from the descriptor. */
static uint64_t base_of_32_bit_segment(struct wk_emulator *emulator, int id)
{
    const uint64_t selector =
        read_id(emulator, id == UC_X86_REG_FS_BASE ? UC_X86_REG_FS : UC_X86_REG_GS);
    uint64_t descriptor = 0;
    wk_emulator_read(emulator, WK_LINUX_KERNEL_PAGE + (selector & 0xfff8), &descriptor,
                     sizeof descriptor);
    return (descriptor >> 16 & 0xffffff) | descriptor >> 56 << 24;
}

uint64_t wk_x86_resolve(struct wk_emulator *emulator, const struct wk_substitute *substitute,
                        const struct wk_x86_address *address, uint64_t index)
{
    const uint64_t base =
        address->is_relative ? substitute->pc + substitute->size : read_id(emulator, address->base);
    index += read_id(emulator, address->index);
    const uint64_t offset = (base + index * address->scale + address->displacement) & address->mask;
    if (!address->segment)
        return offset;
    return wk_x86_is_64_bit(emulator)
               ? offset + read_id(emulator, address->segment)
               : (uint32_t)(offset + base_of_32_bit_segment(emulator, address->segment));
}
