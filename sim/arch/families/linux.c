/* What several architectures' Linux ports share. */
#include "arch/linux_abi.h"

const struct wk_linux_numbers wk_linux_common_numbers = {
    .map_anonymous = 0x20,
    .action_siginfo = 4,
    .action = {.handler = 0, .flags = 1, .restorer = 2, .mask = 3},
    .stack = {.flags = 1, .size = 2},
    .info_code = 8,
};

/* The numbers that ARM, PowerPC and s390x took over from i386 unchanged. */
const struct wk_linux_call wk_linux_i386_calls[] = {
    {1, "exit"},     {2, "fork"},          {3, "read"},          {4, "write"},
    {5, "open"},     {6, "close"},         {11, "execve"},       {19, "lseek"},
    {20, "getpid"},  {29, "pause"},        {33, "access"},       {37, "kill"},
    {41, "dup"},     {45, "brk"},          {54, "ioctl"},        {55, "fcntl"},
    {63, "dup2"},    {64, "getppid"},      {78, "gettimeofday"}, {85, "readlink"},
    {91, "munmap"},  {104, "setitimer"},   {116, "sysinfo"},     {119, "sigreturn"},
    {120, "clone"},  {122, "uname"},       {125, "mprotect"},    {145, "readv"},
    {146, "writev"}, {158, "sched_yield"}, {162, "nanosleep"},   {0, NULL},
};

/* The numbering of arm64 and every later port. */
const struct wk_linux_call wk_linux_generic_calls[] = {
    {17, "getcwd"},
    {23, "dup"},
    {24, "dup2"},
    {25, "fcntl"},
    {29, "ioctl"},
    {48, "faccessat"},
    {56, "openat"},
    {57, "close"},
    {62, "lseek"},
    {63, "read"},
    {64, "write"},
    {65, "readv"},
    {66, "writev"},
    {67, "pread64"},
    {73, "ppoll"},
    {78, "readlinkat"},
    {79, "fstatat"},
    {80, "fstat"},
    {93, "exit"},
    {94, "exit_group"},
    {96, "set_tid_address"},
    {98, "futex"},
    {101, "nanosleep"},
    {103, "setitimer"},
    {107, "timer_create"},
    {113, "clock_gettime"},
    {115, "clock_nanosleep"},
    {123, "sched_getaffinity"},
    {124, "sched_yield"},
    {129, "kill"},
    {130, "tkill"},
    {131, "tgkill"},
    {132, "sigaltstack"},
    {133, "rt_sigsuspend"},
    {134, "rt_sigaction"},
    {135, "rt_sigprocmask"},
    {136, "rt_sigpending"},
    {139, "rt_sigreturn"},
    {160, "uname"},
    {163, "getrlimit"},
    {169, "gettimeofday"},
    {172, "getpid"},
    {173, "getppid"},
    {174, "getuid"},
    {175, "getuid"},
    {176, "getuid"},
    {177, "getuid"},
    {178, "getpid"},
    {179, "sysinfo"},
    {198, "socket"},
    {214, "brk"},
    {215, "munmap"},
    {220, "clone"},
    {221, "execve"},
    {222, "mmap"},
    {226, "mprotect"},
    {233, "madvise"},
    {261, "prlimit64"},
    {278, "getrandom"},
    {291, "statx"},
    {439, "faccessat"},
    {0, NULL},
};

const struct wk_linux_numbers wk_linux_riscv_numbers = {
    .map_anonymous = 0x20,
    .action_siginfo = 4,
    .action = {.handler = 0, .flags = 1, .mask = 2},
    .stack = {.flags = 1, .size = 2},
    .info_code = 8,
};

const struct wk_linux_exception wk_linux_riscv_exceptions[] = {
    {8, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {11, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {2, SIGILL, 4, NULL},
    {3, SIGTRAP, 4, NULL},
    {4, SIGBUS, 4, NULL},
    {6, SIGBUS, 4, NULL},
    {0},
};

const int32_t wk_linux_riscv_frame_registers[32] = {
    WK_REG_PC, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
    16,        17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
};

void wk_linux_riscv_set_thread_pointer(uc_engine *engine, uint64_t address)
{
    uc_reg_write(engine, UC_RISCV_REG_TP, &address);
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

void wk_linux_x86_start(uc_engine *engine)
{
    uc_hook hook;
    uc_hook_add(engine, &hook, UC_HOOK_INSN, answer_cpuid, NULL, 1, 0, UC_X86_INS_CPUID);
}

void wk_linux_x86_clear_direction(uc_engine *engine)
{
    enum {
        DIRECTION_FLAG = 1 << 10
    };
    uint64_t flags = 0;
    uc_reg_read(engine, UC_X86_REG_EFLAGS, &flags);
    flags &= ~(uint64_t)DIRECTION_FLAG;
    uc_reg_write(engine, UC_X86_REG_EFLAGS, &flags);
}

/* Unicorn runs 128-bit AVX as the two-operand SSE instruction with the same opcode. */
bool wk_linux_x86_is_avx(const uint8_t *code, size_t size, uint32_t word_size)
{
    enum {
        VEX_3 = 0xc4,
        VEX_2 = 0xc5,
        VEX_BYTES = 4,
        FIRST_BMI_OPCODE = 0xf0
    };
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x67};
    for (; size > VEX_BYTES && memchr(prefixes, *code, sizeof prefixes); size--)
        code++;
    /* In 32-bit code these bytes are also les and lds, whose operand is never a register. */
    if ((code[0] != VEX_3 && code[0] != VEX_2) || (word_size == 4 && code[1] >> 6 != 3))
        return false;
    return code[0] == VEX_2 || (code[1] & 0x1f) == 1 || code[3] < FIRST_BMI_OPCODE;
}
