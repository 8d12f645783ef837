/* ia32 and x64. */
#include "emulator/cpu.h"

#define NO_AVX " (AVX is not emulated)"

enum {
    CR4_OSFXSR = 1 << 9,
    CR4_OSXMMEXCPT = 1 << 10,
    /* In ia32's descriptor table. */
    CODE_ENTRY = 1,
    DATA_ENTRY = 2,
    ENTRY_COUNT = 16,
    /* Present and already accessed, so that the processor never writes to the table. */
    KERNEL_CODE = 0x9b,
    KERNEL_DATA = 0x93,
    USER_DATA = 0xf3,
};

static const struct wk_id_run ia32_ids[] = {
    {UC_X86_REG_EAX, 1}, {UC_X86_REG_ECX, 1},    {UC_X86_REG_EDX, 1},  {UC_X86_REG_EBX, 1},
    {UC_X86_REG_ESP, 1}, {UC_X86_REG_EBP, 1},    {UC_X86_REG_ESI, 1},  {UC_X86_REG_EDI, 1},
    {UC_X86_REG_EIP, 1}, {UC_X86_REG_EFLAGS, 1}, {UC_X86_REG_XMM0, 8}, {0},
};

static const struct wk_id_run x64_ids[] = {
    {UC_X86_REG_RAX, 1},     {UC_X86_REG_RDX, 1},    {UC_X86_REG_RCX, 1},
    {UC_X86_REG_RBX, 1},     {UC_X86_REG_RSI, 1},    {UC_X86_REG_RDI, 1},
    {UC_X86_REG_RBP, 1},     {UC_X86_REG_RSP, 1},    {UC_X86_REG_R8, 8},
    {UC_X86_REG_RIP, 1},     {UC_X86_REG_EFLAGS, 1}, {UC_X86_REG_FS_BASE, 1},
    {UC_X86_REG_GS_BASE, 1}, {UC_X86_REG_XMM0, 16},  {0},
};

static const struct wk_exception exceptions[] = {
    {0x80, WK_EXCEPTION_SYSTEM_CALL, 2, NULL},
    {0, SIGFPE, 0, NULL},
    {3, SIGTRAP, 1, NULL},
    {13, SIGSEGV, 0, NULL},
    {0},
};

static uc_err prepare(uc_engine *engine)
{
    /* Unicorn 2.1's default CPU has nothing past SSE3. */
    const uc_err status = uc_ctl_set_cpu_model(engine, UC_CPU_X86_HASWELL);
    if (status)
        return status;

    /* Without these bits fxsave skips the XMM registers, and lazy binding loses arguments. */
    uint64_t cr4 = 0;
    uc_reg_read(engine, UC_X86_REG_CR4, &cr4);
    cr4 |= CR4_OSFXSR | CR4_OSXMMEXCPT;

    /* The floating-point state that a process starts in: all masked, an empty x87 stack. */
    const uint64_t control = 0x37f;
    const uint64_t tags = 0xffff;
    const uint64_t mxcsr = 0x1f80;
    uc_reg_write(engine, UC_X86_REG_FPCW, &control);
    uc_reg_write(engine, UC_X86_REG_FPTAG, &tags);
    uc_reg_write(engine, UC_X86_REG_MXCSR, &mxcsr);
    return uc_reg_write(engine, UC_X86_REG_CR4, &cr4);
}

struct cpuid_leaf {
    uint32_t leaf;
    uint32_t values[4]; /* eax, ebx, ecx, edx */
};

/* The same under every version of Unicorn: up to SSE4.2, but no popcnt, which 2.0 lacks. */
static const struct cpuid_leaf cpuid_leaves[] = {
    {0, {1, 0x68747541, 0x444d4163, 0x69746e65}}, /* "AuthenticAMD" */
    {1, {0x00100f00, 0x00010800, 0x02182201, 0x0788a179}},
    {0x80000000, {0x80000006, 0, 0, 0}},
    {0x80000001, {0, 0, 0x00000001, 0x20100800}},
    {0x80000005, {0, 0, 0x40020140, 0x40020140}}, /* 64 KiB first-level caches */
    {0x80000006, {0, 0, 0x02008140, 0x00808140}}, /* 512 KiB and 16 MiB */
};

static int answer_cpuid(uc_engine *engine, void *context)
{
    (void)context;
    static const int outputs[] = {UC_X86_REG_EAX, UC_X86_REG_EBX, UC_X86_REG_ECX, UC_X86_REG_EDX};
    uint32_t leaf = 0;
    uc_reg_read(engine, UC_X86_REG_EAX, &leaf);
    struct cpuid_leaf answer = {0};
    for (size_t i = 0; i < WK_COUNT(cpuid_leaves); i++)
        if (cpuid_leaves[i].leaf == leaf)
            answer = cpuid_leaves[i];
    for (size_t i = 0; i < WK_COUNT(outputs); i++)
        uc_reg_write(engine, outputs[i], &answer.values[i]);
    return true;
}

static void hook_cpuid(uc_engine *engine)
{
    uc_hook hook;
    uc_hook_add(engine, &hook, UC_HOOK_INSN, answer_cpuid, NULL, 1, 0, UC_X86_INS_CPUID);
}

/* A 32-bit segment of 4 GiB. */
static void describe_segment(uc_engine *engine, uint32_t entry, uint64_t base, uint64_t access)
{
    uint8_t descriptor[8];
    wk_store_integer(&wk_ia32_arch.target, descriptor, sizeof descriptor,
                     0x00cf00000000ffffU | (base & 0xffffff) << 16 | access << 40 |
                         base >> 24 << 56);
    uc_mem_write(engine, WK_LINUX_KERNEL_PAGE + 8 * entry, descriptor, sizeof descriptor);
}

static void load_segment(uc_engine *engine, int segment, uint32_t selector)
{
    uc_reg_write(engine, segment, &selector);
}

static void enter_32_bit_linux(uc_engine *engine)
{
    hook_cpuid(engine);
    describe_segment(engine, CODE_ENTRY, 0, KERNEL_CODE);
    describe_segment(engine, DATA_ENTRY, 0, KERNEL_DATA);
    const uc_x86_mmr table = {.base = WK_LINUX_KERNEL_PAGE, .limit = 8 * ENTRY_COUNT - 1};
    uc_reg_write(engine, UC_X86_REG_GDTR, &table);
    /* Unicorn's own stack segment is 16-bit, and takes effect once any segment is loaded. */
    load_segment(engine, UC_X86_REG_SS, 8 * DATA_ENTRY);
    load_segment(engine, UC_X86_REG_CS, 8 * CODE_ENTRY);
    load_segment(engine, UC_X86_REG_DS, 8 * DATA_ENTRY);
    load_segment(engine, UC_X86_REG_ES, 8 * DATA_ENTRY);
}

static void load_thread_segment(uc_engine *engine, uint64_t address)
{
    describe_segment(engine, WK_LINUX_THREAD_ENTRY, address, USER_DATA);
    load_segment(engine, UC_X86_REG_GS, 8 * WK_LINUX_THREAD_ENTRY + 3);
}

/* Unicorn runs 128-bit AVX as the two-operand SSE instruction with the same opcode. */
static bool is_avx(const struct wk_emulator *emulator, const uint8_t *code)
{
    enum {
        VEX_3 = 0xc4,
        VEX_2 = 0xc5,
        VEX_BYTES = 4,
        FIRST_BMI_OPCODE = 0xf0
    };
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x67};
    for (size_t size = WK_LONGEST_INSTRUCTION;
         size > VEX_BYTES && memchr(prefixes, *code, sizeof prefixes); size--)
        code++;
    /* In 32-bit code these bytes are also les and lds, whose operand is never a register. */
    if ((code[0] != VEX_3 && code[0] != VEX_2) ||
        (emulator->cpu->mode == UC_MODE_32 && code[1] >> 6 != 3))
        return false;
    return code[0] == VEX_2 || (code[1] & 0x1f) == 1 || code[3] < FIRST_BMI_OPCODE;
}

static const char *vet(struct wk_emulator *emulator, const uint8_t *code, uint32_t variants)
{
    (void)variants;
    return is_avx(emulator, code) ? NO_AVX : NULL;
}

static const char *excuse(const char *instruction)
{
    return instruction[0] == 'v' ? NO_AVX : "";
}

const struct wk_cpu wk_ia32_cpu = {
    .arch = UC_ARCH_X86,
    .mode = UC_MODE_32,
    .qemu_name = "x86_64",
    .ids = ia32_ids,
    .exceptions = exceptions,
    .prepare = prepare,
    .enter_linux = enter_32_bit_linux,
    .set_thread_pointer = load_thread_segment,
    .vet = vet,
    .excuse = excuse,
};

const struct wk_cpu wk_x64_cpu = {
    .arch = UC_ARCH_X86,
    .mode = UC_MODE_64,
    .qemu_name = "x86_64",
    .ids = x64_ids,
    .exceptions = exceptions + 1, /* without `int 0x80` */
    .call_instruction = UC_X86_INS_SYSCALL,
    .thread_pointer = UC_X86_REG_FS_BASE,
    .prepare = prepare,
    .enter_linux = hook_cpuid,
    .vet = vet,
    .excuse = excuse,
};
