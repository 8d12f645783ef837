#include "emulator/x86/access.h"

static bool must_be_aligned(const ZydisDecodedInstruction *info, uint32_t size)
{
    switch (info->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_AVX1:
    case ZYDIS_EXCEPTION_CLASS_E1:
    case ZYDIS_EXCEPTION_CLASS_E1NF:
        return true;
    default: /* AMD's SHA instructions take any address, as the string comparisons do */
        return info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && size == WK_XMM_SIZE &&
               info->meta.isa_set != ZYDIS_ISA_SET_SSE42 && info->meta.isa_set != ZYDIS_ISA_SET_SHA;
    }
}

/* Intel's classes that end in NF have "no fault suppression". */
static bool faults_on_all(const ZydisDecodedInstruction *info)
{
    switch (info->meta.exception_class) {
    case ZYDIS_EXCEPTION_CLASS_E1NF:
    case ZYDIS_EXCEPTION_CLASS_E2NF:
    case ZYDIS_EXCEPTION_CLASS_E3NF:
    case ZYDIS_EXCEPTION_CLASS_E4NF:
    case ZYDIS_EXCEPTION_CLASS_E5NF:
    case ZYDIS_EXCEPTION_CLASS_E6NF:
    case ZYDIS_EXCEPTION_CLASS_E9NF:
    case ZYDIS_EXCEPTION_CLASS_E10NF:
    case ZYDIS_EXCEPTION_CLASS_E11NF:
        return true;
    default: /* Zydis 4.0 has these in the wrong class */
        return info->mnemonic == ZYDIS_MNEMONIC_VDBPSADBW ||
               info->mnemonic == ZYDIS_MNEMONIC_VGF2P8AFFINEQB ||
               info->mnemonic == ZYDIS_MNEMONIC_VGF2P8AFFINEINVQB ||
               info->mnemonic == ZYDIS_MNEMONIC_VCVTNE2PS2BF16;
    }
}

static uint32_t broadcast_copies(ZydisBroadcastMode mode)
{
    static const uint8_t copies[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
        [ZYDIS_BROADCAST_MODE_INVALID] = 1,  [ZYDIS_BROADCAST_MODE_1_TO_2] = 2,
        [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,   [ZYDIS_BROADCAST_MODE_1_TO_8] = 8,
        [ZYDIS_BROADCAST_MODE_1_TO_16] = 16, [ZYDIS_BROADCAST_MODE_1_TO_32] = 32,
        [ZYDIS_BROADCAST_MODE_1_TO_64] = 64, [ZYDIS_BROADCAST_MODE_2_TO_4] = 2,
        [ZYDIS_BROADCAST_MODE_2_TO_8] = 4,   [ZYDIS_BROADCAST_MODE_2_TO_16] = 8,
        [ZYDIS_BROADCAST_MODE_4_TO_8] = 2,   [ZYDIS_BROADCAST_MODE_4_TO_16] = 4,
        [ZYDIS_BROADCAST_MODE_8_TO_16] = 2,
    };
    return copies[mode];
}

static void mask_by_register(const struct wk_x86_instruction *instruction,
                             const ZydisDecodedOperand *memory, struct wk_x86_access *access)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    const ZydisDecodedOperand *result = &instruction->operands[0];
    /* A bit stands for an element of the result, which may be made of several in memory. */
    uint32_t elements = memory->element_count;
    if (result != memory && ZydisRegisterGetClass(result->reg.value) != ZYDIS_REGCLASS_MASK)
        elements =
            WK_MIN(elements, result->element_count / broadcast_copies(info->avx.broadcast.mode));
    elements = WK_MAX(elements, 1U);
    access->element_size = access->size / elements;
    access->mask_bits = WK_MIN(elements * broadcast_copies(info->avx.broadcast.mode), 64U);
    const bool packs = info->meta.category == ZYDIS_CATEGORY_COMPRESS ||
                       info->meta.category == ZYDIS_CATEGORY_EXPAND;
    access->masking = packs ? WK_X86_BY_COUNT : WK_X86_BY_BITS;
    access->faults_on_all = faults_on_all(info);
    if (access->faults_on_all && !access->is_store)
        access->masking = WK_X86_UNMASKED;
}

struct wk_x86_access wk_x86_access_of(const struct wk_emulator *emulator,
                                      const struct wk_x86_instruction *instruction,
                                      const struct wk_x86_stub *stub)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    const ZydisDecodedOperand *memory = NULL;
    for (size_t i = 0; i < info->operand_count; i++)
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            memory = &instruction->operands[i];
    if (!memory)
        return (struct wk_x86_access){0};
    struct wk_x86_access access = {
        .address = wk_x86_address_of(emulator, instruction, memory),
        .size = memory->size / 8U,
        .is_store = memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
        .is_aligned = must_be_aligned(info, memory->size / 8U),
    };
    const ZydisMnemonic mnemonic = info->mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_VMASKMOVPS || mnemonic == ZYDIS_MNEMONIC_VPMASKMOVD)
        access.element_size = 4;
    if (mnemonic == ZYDIS_MNEMONIC_VMASKMOVPD || mnemonic == ZYDIS_MNEMONIC_VPMASKMOVQ)
        access.element_size = 8;
    if (access.element_size) {
        access.masking = WK_X86_BY_SIGNS;
        access.mask_slot = wk_x86_slot_of(stub, instruction->operands[1].reg.value);
    } else if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
               info->avx.mask.reg > ZYDIS_REGISTER_K0) {
        access.mask_slot = wk_x86_slot_of(stub, info->avx.mask.reg);
        mask_by_register(instruction, memory, &access);
    }
    return access;
}

static uint64_t low_bits(uint32_t count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* A bit for each element in memory. */
static uint64_t touched(const struct wk_x86_access *access, const struct wk_x86_frame *frame)
{
    const uint32_t count = access->size / access->element_size;
    const uint8_t *mask = frame->slots[access->mask_slot];
    if (access->masking == WK_X86_BY_SIGNS)
        return wk_x86_sign_bits(mask, access->element_size, count);
    uint64_t bits;
    memcpy(&bits, mask, sizeof bits);
    bits &= low_bits(access->mask_bits);
    if (access->masking == WK_X86_BY_COUNT)
        return low_bits((uint32_t)__builtin_popcountll(bits));
    uint64_t elements = 0;
    for (uint32_t first = 0; first < access->mask_bits; first += count)
        elements |= bits >> first & low_bits(count);
    return elements;
}

/* Takes the lowest run of neighbours from `elements`, and gives its bytes. */
static struct wk_x86_span take_run(const struct wk_x86_access *access, uint64_t *elements)
{
    const uint64_t first = (uint64_t)__builtin_ctzll(*elements);
    const uint64_t rest = *elements & (*elements + (UINT64_C(1) << first));
    const uint64_t count = (uint64_t)__builtin_popcountll(*elements ^ rest);
    *elements = rest;
    return (struct wk_x86_span){first * access->element_size,
                                (first + count) * access->element_size};
}

bool wk_x86_begin_access(struct wk_emulator *emulator, const struct wk_substitute *substitute,
                         const struct wk_x86_access *access, uint64_t address,
                         struct wk_x86_frame *frame)
{
    uint64_t elements = access->masking ? touched(access, frame) : 1;
    if (access->is_aligned && address & (access->size - 1) && elements)
        return wk_substitute_raises(emulator, substitute, SIGSEGV, WK_X86_MISALIGNED);
    if (!access->masking || access->faults_on_all)
        return access->is_store ? wk_guest_may(emulator, WK_PROT_WRITE, address, access->size)
                                : wk_guest_load(emulator, address, frame->memory, access->size);
    while (elements) {
        const struct wk_x86_span run = take_run(access, &elements);
        const size_t size = run.end - run.start;
        if (access->is_store
                ? !wk_guest_may(emulator, WK_PROT_WRITE, address + run.start, size)
                : !wk_guest_load(emulator, address + run.start, frame->memory + run.start, size))
            return false;
    }
    return true;
}

void wk_x86_finish_store(struct wk_emulator *emulator, const struct wk_x86_access *access,
                         uint64_t address, struct wk_x86_frame *frame)
{
    if (!access->masking)
        wk_guest_store(emulator, address, frame->memory, access->size);
    for (uint64_t elements = access->masking ? touched(access, frame) : 0; elements;) {
        const struct wk_x86_span run = take_run(access, &elements);
        wk_guest_store(emulator, address + run.start, frame->memory + run.start,
                       run.end - run.start);
    }
}
