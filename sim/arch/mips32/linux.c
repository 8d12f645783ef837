/* The o32 convention. */
#include "arch/linux_abi.h"
#include "arch/ports.h"

enum {
    V0 = 2,
    A3 = 7,
    T9 = 25
};
enum {
    SET_THREAD_AREA = 4283
};

static const struct wk_linux_call calls[] = {
    {4001, "exit"},
    {4002, "fork"},
    {4003, "read"},
    {4004, "write"},
    {4005, "open"},
    {4006, "close"},
    {4011, "execve"},
    {4013, "time"},
    {4019, "lseek"},
    {4020, "getpid"},
    {4024, "getuid"},
    {4027, "alarm"},
    {4029, "pause"},
    {4033, "access"},
    {4037, "kill"},
    {4041, "dup"},
    {4045, "brk"},
    {4047, "getuid"},
    {4049, "getuid"},
    {4050, "getuid"},
    {4054, "ioctl"},
    {4055, "fcntl"},
    {4063, "dup2"},
    {4064, "getppid"},
    {4076, "getrlimit"},
    {4078, "gettimeofday"},
    {4085, "readlink"},
    {4091, "munmap"},
    {4102, "socket"},
    {4104, "setitimer"},
    {4116, "sysinfo"},
    {4119, "sigreturn"},
    {4120, "clone"},
    {4122, "uname"},
    {4125, "mprotect"},
    {4140, "_llseek"},
    {4145, "readv"},
    {4146, "writev"},
    {4147, "cacheflush"},
    {4162, "sched_yield"},
    {4166, "nanosleep"},
    {4183, "socket"},
    {4188, "poll"},
    {4193, "rt_sigreturn"},
    {4194, "rt_sigaction"},
    {4195, "rt_sigprocmask"},
    {4196, "rt_sigpending"},
    {4199, "rt_sigsuspend"},
    {4200, "pread64"},
    {4203, "getcwd"},
    {4206, "sigaltstack"},
    {4210, "mmap2"},
    {4213, "stat"},
    {4214, "stat"},
    {4215, "fstat"},
    {4218, "madvise"},
    {4220, "fcntl"},
    {4222, "getpid"},
    {4236, "tkill"},
    {4238, "futex"},
    {4240, "sched_getaffinity"},
    {4246, "exit_group"},
    {4252, "set_tid_address"},
    {4257, "timer_create"},
    {4263, "clock_gettime"},
    {4265, "clock_nanosleep"},
    {4266, "tgkill"},
    {4288, "openat"},
    {4293, "fstatat"},
    {4298, "readlinkat"},
    {4300, "faccessat"},
    {4327, "dup2"},
    {4338, "prlimit64"},
    {4353, "getrandom"},
    {4366, "statx"},
    {4403, "clock_gettime64"},
    {4407, "clock_nanosleep_time64"},
    {4422, "futex"},
    {4439, "faccessat"},
    {0, NULL},
};

static const uint8_t signals[32] = {
    0, 1,  2,  3,  4,  5,  6,  10, 8,  9,  16, 11, 17, 13, 14, 15,
    7, 18, 25, 23, 24, 26, 27, 21, 30, 31, 28, 29, 20, 22, 19, 12,
};

static const uint8_t errors[41] = {[ENAMETOOLONG] = 78, [ENOSYS] = 89, [ELOOP] = 90};

static const struct wk_linux_numbers numbers = {
    .signals = signals,
    .errors = errors,
    .map_anonymous = 0x800,
    .action_siginfo = 8,
    .first_mask_operation = 1,
    .action = {.flags = 0, .handler = 1, .mask = 2},
    .stack = {.size = 1, .flags = 2},
    .info_code = 4,
};

static const struct wk_linux_exception exceptions[] = {
    {17, WK_EXCEPTION_SYSTEM_CALL, 0, NULL},
    {12, SIGBUS, 0, NULL},
    {13, SIGBUS, 0, NULL},
    {18, SIGTRAP, 0, NULL},
    {19, SIGILL, 0, NULL},
    {20, SIGILL, 0, NULL},
    {21, SIGFPE, 0, NULL},
    {22, SIGTRAP, 0, NULL},
    {26, SIGSEGV, 0, NULL},
    {27, SIGSEGV, 0, NULL},
    {0},
};

static const int32_t frame_registers[] = {
    WK_REG_PC, WK_REG_NONE, 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
    16,        17,          18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
};

static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    const uint32_t pointer = (uint32_t)address;
    uc_reg_write(engine, UC_MIPS_REG_CP0_USERLOCAL, &pointer);
}

static int64_t other_call(uc_engine *engine, uint32_t number, const uint64_t *arguments)
{
    if (number != SET_THREAD_AREA)
        return -ENOSYS;
    set_thread_pointer(engine, arguments[0]);
    return 0;
}

static void finish_call(uc_engine *engine, int64_t result, uint64_t next_pc)
{
    (void)next_pc;
    wk_arch_set(&wk_mips32_arch, engine, A3, result < 0);
    wk_arch_set(&wk_mips32_arch, engine, V0, (uint64_t)(result < 0 ? -result : result));
}

static bool is_delay_slot(uc_engine *engine, const uint8_t *code, size_t before)
{
    (void)engine;
    return before >= 4 && wk_mips32_classify(code - 4, 4, 4).flags & WK_INSN_DELAY_SLOT;
}

/* Unicorn takes this reserved encoding for a call of a boot monitor, and prints on the host. */
static bool is_monitor_call(const uint8_t *code, size_t size, uint32_t word_size)
{
    (void)word_size;
    return size >= 4 && code[0] >> 2 == 0 && (code[3] & 0x3f) == 0x05;
}

const struct wk_linux_abi wk_mips32_linux = {
    .triple = "mips-linux-gnu",
    .linker_emulation = "elf32btsmip",
    .machine_name = "mips",
    .interpreter = "/lib/ld.so.1",
    .numbers = &numbers,
    .stat = {.bytes = 104, .inode = 16, .mode = 24, .size = 56},
    .stale_pc = true,
    .goes_wrong = is_monitor_call,
    .describes_got = true,
    .entry_register = T9,
    .calls = calls,
    .exceptions = exceptions,
    .call_size = 4,
    .call_number = V0,
    .call_arguments = {4, 5, 6, 7, WK_REG_NONE, WK_REG_NONE},
    .aligns_pairs = true,
    .info_frame = {.size = 784,
                   .info = 24,
                   .stack = 160,
                   .mask = 768,
                   .context = 152,
                   .registers = 184,
                   .trampoline_name = "__vdso_rt_sigreturn",
                   .trampoline = {0x24, 0x02, 0x10, 0x61, 0, 0, 0, 0x0c}, /* li v0; syscall */
                   .trampoline_size = 8},
    .plain_frame = {.size = 632,
                    .context = 24,
                    .registers = 32,
                    .trampoline_name = "__vdso_sigreturn",
                    .trampoline = {0x24, 0x02, 0x10, 0x17, 0, 0, 0, 0x0c},
                    .trampoline_size = 8},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 8,
    .frame_pc_column = 66,
    .other_call = other_call,
    .finish_call = finish_call,
    .cannot_resume_at = is_delay_slot,
    .set_thread_pointer = set_thread_pointer,
};
