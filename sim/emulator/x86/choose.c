/* Who runs an instruction: Unicorn, a routine in C, the host, or nobody. */
#include "emulator/x86/stubs.h"

#include <fnmatch.h>

#define NOT_ALLOWED " (its instruction set is not emulated)"
#define HOST_LACKS " (it would run on this machine's own processor, which lacks it)"
#define EQUAL_ORDERED 0x0cU

enum {
    ESCAPE = 0x0f,
    EVEX = 0x62,
    VEX_3 = 0xc4,
    VEX_2 = 0xc5,
};

/* The allow-list, by Zydis's names for instruction sets. None of their instructions branches,
 * divides integers or touches system state. Vector encodings need AVX or AVX-512 besides. */
static const struct {
    const char *sets;
    uint32_t needs;
} allowed[] = {
    {"AVX", WK_X86_AVX},
    {"AVX2", WK_X86_AVX2},
    {"AVX2GATHER", WK_X86_AVX2},
    {"AVXAES", WK_X86_AES},
    {"F16C", WK_X86_F16C},
    {"FMA", WK_X86_FMA},
    {"AVX512F_*", WK_X86_AVX512},
    {"AVX512BW_*", WK_X86_AVX512},
    {"AVX512CD_*", WK_X86_AVX512},
    {"AVX512DQ_*", WK_X86_AVX512},
    {"AVX512_IFMA_*", WK_X86_IFMA},
    {"AVX512_VBMI_*", WK_X86_VBMI},
    {"AVX512_VBMI2_*", WK_X86_VBMI2},
    {"AVX512_VNNI_*", WK_X86_VNNI},
    {"AVX512_BITALG_*", WK_X86_BITALG},
    {"AVX512_VPOPCNTDQ_*", WK_X86_VPOPCNT},
    {"AVX512_BF16_*", WK_X86_BF16},
    {"AVX_VNNI", WK_X86_AVX_VNNI},
    {"*GFNI*", WK_X86_GFNI},
    {"*VAES*", WK_X86_VAES},
    {"*VPCLMULQDQ*", WK_X86_VPCLMUL},
    {"PCLMULQDQ", WK_X86_PCLMUL},
    {"SHA", WK_X86_SHA},
    {"BMI1", WK_X86_BMI1},
    {"BMI2", WK_X86_BMI2},
    {"ADOX_ADCX", WK_X86_ADX},
    {"MOVBE", WK_X86_MOVBE},
    {"SSSE3", WK_X86_SSSE3},
    {"SSE4", WK_X86_SSE41},
    {"SSE42", WK_X86_SSE42},
};

static bool is_vex(const struct wk_x86_instruction *instruction)
{
    return instruction->info.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
}

static bool is_bmi(const struct wk_x86_instruction *instruction)
{
    const ZydisISASet set = instruction->info.meta.isa_set;
    return set == ZYDIS_ISA_SET_BMI1 || set == ZYDIS_ISA_SET_BMI2;
}

uint32_t wk_x86_needs(const struct wk_x86_instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    if (info->mnemonic == ZYDIS_MNEMONIC_CMPXCHG)
        return WK_X86_HOST;
    uint32_t needs = WK_X86_HOST;
    if (is_vex(instruction) && !is_bmi(instruction))
        needs |= info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ? WK_X86_AVX512 : WK_X86_AVX;
    if (info->mnemonic == ZYDIS_MNEMONIC_VPCLMULQDQ)
        needs |= WK_X86_PCLMUL;
    for (size_t i = 0; i < WK_COUNT(allowed); i++)
        if (fnmatch(allowed[i].sets, ZydisISASetGetString(info->meta.isa_set), 0) == 0)
            return needs | allowed[i].needs;
    return 0;
}

static bool has_one_register_twice(const struct wk_x86_instruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->operands;
    return operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value;
}

static bool unicorn_is_right(const struct wk_x86_instruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->operands;
    switch (instruction->info.mnemonic) {
    case ZYDIS_MNEMONIC_CMPXCHG: /* it clears the high halves of both registers */
        return operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER || operands[0].size != 32 ||
               instruction->info.machine_mode != ZYDIS_MACHINE_MODE_LONG_64;
    case ZYDIS_MNEMONIC_PHADDW: /* it reads what it has just written */
    case ZYDIS_MNEMONIC_PHADDD:
    case ZYDIS_MNEMONIC_PHADDSW:
    case ZYDIS_MNEMONIC_PHSUBW:
    case ZYDIS_MNEMONIC_PHSUBD:
    case ZYDIS_MNEMONIC_PHSUBSW:
        return !has_one_register_twice(instruction);
    case ZYDIS_MNEMONIC_PCMPESTRI: /* it errs in a search for a substring */
    case ZYDIS_MNEMONIC_PCMPESTRM:
    case ZYDIS_MNEMONIC_PCMPISTRI:
    case ZYDIS_MNEMONIC_PCMPISTRM:
        return (operands[2].imm.value.u & EQUAL_ORDERED) != EQUAL_ORDERED;
    case ZYDIS_MNEMONIC_RORX: /* it measures from before the constant */
        return !(instruction->info.attributes & ZYDIS_ATTRIB_IS_RELATIVE);
    case ZYDIS_MNEMONIC_ADCX:
    case ZYDIS_MNEMONIC_ADOX:
    case ZYDIS_MNEMONIC_MOVBE:
    case ZYDIS_MNEMONIC_PCLMULQDQ:
        return false;
    case ZYDIS_MNEMONIC_ANDN:
    case ZYDIS_MNEMONIC_BLSMSK:
    case ZYDIS_MNEMONIC_BLSR:
    case ZYDIS_MNEMONIC_MULX:
    case ZYDIS_MNEMONIC_SARX:
    case ZYDIS_MNEMONIC_SHLX:
    case ZYDIS_MNEMONIC_SHRX:
    /* It takes these for the SSE instructions with their opcodes, which do the same. */
    case ZYDIS_MNEMONIC_VLDMXCSR:
    case ZYDIS_MNEMONIC_VSTMXCSR:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        return true;
    default:
        return !is_vex(instruction) && instruction->info.meta.isa_set != ZYDIS_ISA_SET_SHA &&
               instruction->info.meta.isa_set != ZYDIS_ISA_SET_GFNI;
    }
}

static wk_x86_run *routine_for(const struct wk_x86_instruction *instruction)
{
    switch (instruction->info.mnemonic) {
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
        return wk_x86_read_counter;
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
        return wk_x86_read_random;
    case ZYDIS_MNEMONIC_RDPID:
        return wk_x86_read_processor;
    case ZYDIS_MNEMONIC_POPCNT:
        return wk_x86_count_bits;
    case ZYDIS_MNEMONIC_VZEROUPPER:
    case ZYDIS_MNEMONIC_VZEROALL:
        return wk_x86_zero_vectors;
    case ZYDIS_MNEMONIC_XGETBV:
        return wk_x86_get_xcr0;
    case ZYDIS_MNEMONIC_XSAVE:
    case ZYDIS_MNEMONIC_XSAVE64:
        return wk_x86_save_state;
    case ZYDIS_MNEMONIC_XRSTOR:
    case ZYDIS_MNEMONIC_XRSTOR64:
        return wk_x86_restore_state;
    default:
        break;
    }
    for (size_t i = 0; i < instruction->info.operand_count_visible; i++)
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            instruction->operands[i].mem.type == ZYDIS_MEMOP_TYPE_VSIB && wk_x86_needs(instruction))
            return wk_x86_gather_or_scatter;
    return NULL;
}

static struct wk_substitute *in_c(const struct wk_emulator *emulator,
                                  const struct wk_x86_instruction *instruction, wk_x86_run *run)
{
    struct wk_x86_routine *routine = WK_NEW(struct wk_x86_routine);
    routine->substitute.run = run;
    routine->mnemonic = instruction->info.mnemonic;
    for (size_t i = 0; i < WK_MIN(WK_COUNT(routine->operands), instruction->info.operand_count);
         i++) {
        routine->operands[i] = instruction->operands[i];
        if (routine->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            routine->address = wk_x86_address_of(emulator, instruction, &routine->operands[i]);
    }
    return &routine->substitute;
}

static struct wk_substitute *refused(const char *words)
{
    struct wk_substitute *substitute = WK_NEW(struct wk_substitute);
    substitute->refusal = words;
    return substitute;
}

static struct wk_substitute *choose(struct wk_emulator *emulator,
                                    const struct wk_x86_instruction *instruction)
{
    wk_x86_run *routine = routine_for(instruction);
    if (routine)
        return in_c(emulator, instruction, routine);
    if (unicorn_is_right(instruction))
        return NULL;
    const uint32_t needs = wk_x86_needs(instruction);
    if (needs & ~wk_x86_host_features())
        return refused(HOST_LACKS);
    struct wk_substitute *substitute = needs ? wk_x86_on_host(emulator, instruction) : NULL;
    return substitute ? substitute : refused(NOT_ALLOWED);
}

/* The offset of the opcode, or `size` if the prefixes go on past it. */
static size_t skip_prefixes(const uint8_t *code, size_t size, bool may_have_rex)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                       0x66, 0x67, 0xf0, 0xf2, 0xf3};
    size_t at = 0;
    while (at < size && ((may_have_rex && (code[at] & 0xf0) == 0x40) ||
                         memchr(prefixes, code[at], sizeof prefixes)))
        at++;
    return at;
}

static bool starts_vex(uint8_t byte)
{
    return byte == VEX_2 || byte == VEX_3 || byte == EVEX;
}

static bool suspects(const uint8_t *code)
{
    static const uint8_t escaped[] = {0x01, 0x31, 0x38, 0x3a, 0xae, 0xb1, 0xb8, 0xc7};
    const size_t size = 4;
    const size_t at = skip_prefixes(code, size, true);
    if (at == size || starts_vex(code[at]))
        return true;
    return code[at] == ESCAPE && (at + 1 == size || memchr(escaped, code[at + 1], sizeof escaped));
}

static bool is_illegal(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    return wk_substitute_raises(emulator, substitute, SIGILL, NULL);
}

static struct wk_substitute *decode(struct wk_emulator *emulator, const uint8_t *code,
                                    size_t available)
{
    struct wk_x86_instruction instruction;
    if (!wk_x86_read(wk_x86_is_64_bit(emulator), code, available, &instruction)) {
        /* Unicorn would run many a malformed VEX instruction as an SSE one. */
        const size_t at = skip_prefixes(code, available, wk_x86_is_64_bit(emulator));
        const struct wk_substitute illegal = {.size = 1, .run = is_illegal};
        return at < available && starts_vex(code[at]) ? wk_copy(&illegal, sizeof illegal) : NULL;
    }
    struct wk_substitute *substitute = choose(emulator, &instruction);
    if (substitute)
        substitute->size = instruction.info.length;
    return substitute;
}

const struct wk_decoder wk_x86_decoder = {suspects, decode, wk_x86_forget_stubs};

const char *wk_x86_vet(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants)
{
    (void)variants;
    struct wk_x86_instruction instruction;
    if (emulator->substitutes || !suspects(code) ||
        !wk_x86_read(wk_x86_is_64_bit(emulator), code, WK_LONGEST_INSTRUCTION, &instruction) ||
        (unicorn_is_right(&instruction) && !routine_for(&instruction)))
        return NULL;
    return " (it is emulated only in Linux programs)";
}
