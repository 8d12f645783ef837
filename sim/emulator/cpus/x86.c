/* ia32 and x64. */
#include "emulator/x86/x86.h"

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

static void enter_32_bit_linux(struct wk_emulator *emulator)
{
    uc_engine *engine = emulator->engine;
    wk_x86_hook_cpuid(emulator);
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

const struct wk_cpu wk_ia32_cpu = {
    .arch = UC_ARCH_X86,
    .mode = UC_MODE_32,
    .qemu_name = "x86_64",
    .ids = ia32_ids,
    .exceptions = exceptions,
    .prepare = prepare,
    .enter_linux = enter_32_bit_linux,
    .set_thread_pointer = load_thread_segment,
    .decoder = &wk_x86_decoder,
    .extra_size = sizeof(struct wk_x86_vectors),
    .can_be = wk_x86_can_be,
    .vet = wk_x86_vet,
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
    .enter_linux = wk_x86_hook_cpuid,
    .decoder = &wk_x86_decoder,
    .extra_size = sizeof(struct wk_x86_vectors),
    .can_be = wk_x86_can_be,
    .vet = wk_x86_vet,
};
