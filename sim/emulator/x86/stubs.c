/* A stub is a function of the host's ABI. With the frame in rdi, it loads each slot, runs the
 * instruction and stores the slots that were written. It uses only caller-saved registers. */
#include "emulator/x86/stubs.h"

#include <sys/mman.h>
#include <unistd.h>

#define CHUNK_SIZE ((size_t)1 << 20)
#define LONGEST_STUB 256
#define OWN_REGISTERS 3 /* rax, rcx and rdx stay themselves, since instructions may imply them */
#define FIRST_SPARE 8   /* the others become r8 to r11 */
#define SPARES 4

/* Chunks of host memory, never writable and executable at once. */
struct wk_x86_stubs {
    WK_ARRAY(uint8_t *) chunks;
    size_t used; /* of the last */
};

struct draft {
    uint8_t code[LONGEST_STUB];
    size_t size;
    bool failed;
};

static bool describe(ZydisRegister reg, struct wk_x86_slot *slot)
{
    *slot = (struct wk_x86_slot){.number = (uint8_t)ZydisRegisterGetId(reg)};
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        slot->kind = WK_X86_GENERAL;
        return true;
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        slot->kind = WK_X86_VECTOR;
        return true;
    case ZYDIS_REGCLASS_MASK:
        slot->kind = WK_X86_MASK;
        return true;
    default:
        return false;
    }
}

uint32_t wk_x86_slot_of(const struct wk_x86_stub *stub, ZydisRegister reg)
{
    struct wk_x86_slot wanted;
    describe(reg, &wanted);
    uint32_t index = 0;
    while (index < stub->slot_count &&
           (stub->slots[index].kind != wanted.kind || stub->slots[index].number != wanted.number))
        index++;
    return index;
}

static bool add_register(const struct wk_emulator *emulator, struct wk_x86_stub *stub,
                         const ZydisDecodedOperand *operand)
{
    const ZydisRegister reg = operand->reg.value;
    struct wk_x86_slot slot;
    const bool is_no_mask =
        operand->encoding == ZYDIS_OPERAND_ENCODING_MASK && reg == ZYDIS_REGISTER_K0;
    if (is_no_mask || ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_FLAGS ||
        reg == ZYDIS_REGISTER_MXCSR)
        return true;
    const uint32_t index = wk_x86_slot_of(stub, reg);
    if (!describe(reg, &slot) || index == WK_X86_SLOTS)
        return false;
    if (slot.kind == WK_X86_GENERAL) {
        const bool is_implied = operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT;
        if (slot.number >= OWN_REGISTERS && (is_implied || index >= SPARES))
            return false;
        slot.id = wk_x86_general_id(emulator, reg);
    } else if (slot.kind == WK_X86_VECTOR && slot.number < WK_UNICORN_VECTORS) {
        slot.id = UC_X86_REG_XMM0 + slot.number;
    }
    if (index == stub->slot_count)
        stub->slots[stub->slot_count++] = slot;
    stub->slots[index].is_written |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    return true;
}

static bool is_frame_memory(const ZydisDecodedOperand *operand)
{
    return operand->mem.type == ZYDIS_MEMOP_TYPE_MEM &&
           operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM && operand->size &&
           operand->size <= 8 * WK_ZMM_SIZE;
}

static bool may_use_mxcsr(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *operand)
{
    const ZydisInstructionCategory category = info->meta.category;
    return category == ZYDIS_CATEGORY_CONVERT ||
           (operand->element_type >= ZYDIS_ELEMENT_TYPE_FLOAT16 &&
            operand->element_type <= ZYDIS_ELEMENT_TYPE_FLOAT64 &&
            category != ZYDIS_CATEGORY_DATAXFER && category != ZYDIS_CATEGORY_LOGICAL_FP &&
            category != ZYDIS_CATEGORY_BROADCAST);
}

static bool lay_out(const struct wk_emulator *emulator,
                    const struct wk_x86_instruction *instruction, struct wk_x86_stub *stub)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    *stub = (struct wk_x86_stub){.vector_size = WK_XMM_SIZE};
    if (info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
        stub->vector_size = info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? WK_ZMM_SIZE : 32;
    if (info->cpu_flags) {
        const ZydisAccessedFlags *flags = info->cpu_flags;
        stub->tested_flags = flags->tested;
        stub->written_flags = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    }
    /* Zydis 4.0 leaves out the flags that these clear. */
    if (info->mnemonic == ZYDIS_MNEMONIC_VPTEST || info->mnemonic == ZYDIS_MNEMONIC_VTESTPS ||
        info->mnemonic == ZYDIS_MNEMONIC_VTESTPD)
        stub->written_flags = WK_X86_ARITHMETIC_FLAGS;
    for (const ZydisDecodedOperand *operand = instruction->operands;
         operand < instruction->operands + info->operand_count; operand++) {
        stub->uses_mxcsr |= may_use_mxcsr(info, operand);
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? !add_register(emulator, stub, operand)
            : operand->type == ZYDIS_OPERAND_TYPE_MEMORY
                ? !is_frame_memory(operand)
                : operand->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || operand->imm.is_relative)
            return false;
    }
    return !((stub->tested_flags | stub->written_flags) & ~WK_X86_ARITHMETIC_FLAGS);
}

static void put_request(struct draft *draft, const ZydisEncoderRequest *request)
{
    ZyanUSize size = sizeof draft->code - draft->size;
    if (ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(request, draft->code + draft->size, &size)))
        draft->size += size;
    else
        draft->failed = true;
}

static ZydisEncoderOperand in_frame(size_t offset, uint32_t size)
{
    return (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_MEMORY,
                                 .mem = {.base = ZYDIS_REGISTER_RDI,
                                         .displacement = (int64_t)offset,
                                         .size = (uint16_t)size}};
}

static ZydisEncoderOperand in_register(ZydisRegisterClass class, uint32_t number)
{
    return (ZydisEncoderOperand){.type = ZYDIS_OPERAND_TYPE_REGISTER,
                                 .reg.value = ZydisRegisterEncode(class, (uint8_t)number)};
}

static void put(struct draft *draft, ZydisMnemonic mnemonic, const ZydisEncoderOperand *operands,
                uint8_t count)
{
    ZydisEncoderRequest request = {
        .machine_mode = ZYDIS_MACHINE_MODE_LONG_64, .mnemonic = mnemonic, .operand_count = count};
    for (size_t i = 0; i < count; i++)
        request.operands[i] = operands[i];
    put_request(draft, &request);
}

static void put_on_member(struct draft *draft, ZydisMnemonic mnemonic, size_t offset, uint32_t size)
{
    const ZydisEncoderOperand member = in_frame(offset, size);
    put(draft, mnemonic, &member, 1);
}

#define PUT_ON(draft, mnemonic, member)                                                            \
    put_on_member(draft, ZYDIS_MNEMONIC_##mnemonic, offsetof(struct wk_x86_frame, member),         \
                  sizeof((struct wk_x86_frame *)0)->member)

static uint32_t host_number(const struct wk_x86_stub *stub, uint32_t index)
{
    const struct wk_x86_slot *slot = &stub->slots[index];
    return slot->kind == WK_X86_GENERAL && slot->number >= OWN_REGISTERS ? FIRST_SPARE + index
                                                                         : slot->number;
}

static void put_move(struct draft *draft, const struct wk_x86_stub *stub, uint32_t index,
                     bool storing)
{
    static const struct move {
        ZydisMnemonic mnemonic;
        ZydisRegisterClass class;
        uint32_t size;
    } general = {ZYDIS_MNEMONIC_MOV, ZYDIS_REGCLASS_GPR64, 8},
      mask = {ZYDIS_MNEMONIC_KMOVQ, ZYDIS_REGCLASS_MASK, 8},
      vectors[] = {
          {ZYDIS_MNEMONIC_MOVDQU, ZYDIS_REGCLASS_XMM, 16},
          {ZYDIS_MNEMONIC_VMOVDQU, ZYDIS_REGCLASS_YMM, 32},
          {ZYDIS_MNEMONIC_VMOVDQU64, ZYDIS_REGCLASS_ZMM, 64},
      };
    const enum wk_x86_slot_kind kind = stub->slots[index].kind;
    const struct move *move = kind == WK_X86_VECTOR ? &vectors[stub->vector_size / 32]
                              : kind == WK_X86_MASK ? &mask
                                                    : &general;
    const ZydisEncoderOperand reg = in_register(move->class, host_number(stub, index));
    const ZydisEncoderOperand slot =
        in_frame(offsetof(struct wk_x86_frame, slots) + (size_t)index * WK_ZMM_SIZE, move->size);
    /* An EVEX instruction has its mask as a second operand. */
    const uint8_t count = move->size == WK_ZMM_SIZE ? 3 : 2;
    ZydisEncoderOperand operands[3] = {storing ? slot : reg, in_register(ZYDIS_REGCLASS_MASK, 0)};
    operands[count - 1] = storing ? reg : slot;
    put(draft, move->mnemonic, operands, count);
}

/* None of the guest's bytes is copied, so no prefix or odd encoding can mean more than it seemed.
 */
static void put_instruction(struct draft *draft, const struct wk_x86_instruction *instruction,
                            const struct wk_x86_stub *stub)
{
    ZydisEncoderRequest request;
    if (ZYAN_FAILED(ZydisEncoderDecodedInstructionToEncoderRequest(
            &instruction->info, instruction->operands, instruction->info.operand_count_visible,
            &request))) {
        draft->failed = true;
        return;
    }
    request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
    request.prefixes = 0;
    request.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_NONE;
    for (ZydisEncoderOperand *operand = request.operands;
         operand < request.operands + request.operand_count; operand++) {
        struct wk_x86_slot slot;
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            *operand = in_frame(offsetof(struct wk_x86_frame, memory), operand->mem.size);
        else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                 describe(operand->reg.value, &slot) && slot.kind == WK_X86_GENERAL)
            *operand = in_register(ZydisRegisterGetClass(operand->reg.value),
                                   host_number(stub, wk_x86_slot_of(stub, operand->reg.value)));
    }
    put_request(draft, &request);
}

static void write_stub(struct draft *draft, const struct wk_x86_instruction *instruction,
                       const struct wk_x86_stub *stub)
{
    bool has_wide_vectors = false;
    for (uint32_t i = 0; i < stub->slot_count; i++) {
        put_move(draft, stub, i, false);
        has_wide_vectors |= stub->slots[i].kind == WK_X86_VECTOR && stub->vector_size > WK_XMM_SIZE;
    }
    if (stub->uses_mxcsr) {
        PUT_ON(draft, STMXCSR, host_mxcsr);
        PUT_ON(draft, LDMXCSR, mxcsr);
    }
    if (stub->tested_flags) {
        PUT_ON(draft, PUSH, flags);
        put(draft, ZYDIS_MNEMONIC_POPFQ, NULL, 0);
    }
    put_instruction(draft, instruction, stub);
    if (stub->written_flags) {
        put(draft, ZYDIS_MNEMONIC_PUSHFQ, NULL, 0);
        PUT_ON(draft, POP, flags);
    }
    if (stub->uses_mxcsr) {
        PUT_ON(draft, STMXCSR, mxcsr);
        PUT_ON(draft, LDMXCSR, host_mxcsr);
    }
    for (uint32_t i = 0; i < stub->slot_count; i++)
        if (stub->slots[i].is_written)
            put_move(draft, stub, i, true);
    if (has_wide_vectors)
        put(draft, ZYDIS_MNEMONIC_VZEROUPPER, NULL, 0);
    put(draft, ZYDIS_MNEMONIC_RET, NULL, 0);
}

/* NULL if the host will not run generated code. */
static void *install(struct wk_x86_stubs *stubs, const struct draft *draft)
{
    if (!stubs->chunks.count || stubs->used + draft->size > CHUNK_SIZE) {
        void *chunk = mmap(NULL, CHUNK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (chunk == MAP_FAILED)
            return NULL;
        WK_APPEND(&stubs->chunks, chunk);
        stubs->used = 0;
    }
    uint8_t *code = stubs->chunks.items[stubs->chunks.count - 1] + stubs->used;
    const size_t before = stubs->used % (size_t)getpagesize();
    if (mprotect(code - before, before + draft->size, PROT_READ | PROT_WRITE) != 0)
        return NULL;
    memcpy(code, draft->code, draft->size);
    stubs->used += draft->size;
    return mprotect(code - before, before + draft->size, PROT_READ | PROT_EXEC) == 0 ? code : NULL;
}

bool wk_x86_make_stub(struct wk_emulator *emulator, const struct wk_x86_instruction *instruction,
                      struct wk_x86_stub *stub)
{
    struct draft draft = {0};
    if (!lay_out(emulator, instruction, stub))
        return false;
    write_stub(&draft, instruction, stub);
    if (draft.failed)
        return false;
    if (!emulator->stubs)
        emulator->stubs = WK_NEW(struct wk_x86_stubs);
    stub->call = (__typeof__(stub->call))install(emulator->stubs, &draft);
    return stub->call;
}

void wk_x86_forget_stubs(struct wk_emulator *emulator)
{
    if (!emulator->stubs)
        return;
    WK_EACH (chunk, &emulator->stubs->chunks)
        munmap(*chunk, CHUNK_SIZE);
    free(emulator->stubs->chunks.items);
    free(emulator->stubs);
    emulator->stubs = NULL;
}
