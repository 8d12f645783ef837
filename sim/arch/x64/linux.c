#include "arch/linux_abi.h"
#include "arch/ports.h"

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R11 = 11
};
enum {
    ARCH_PRCTL = 158,
    ARCH_SET_GS = 0x1001,
    ARCH_SET_FS = 0x1002
};
enum {
    FPREGS_POINTER = 232,
    FPREGS = 456
};

static const struct wk_linux_call calls[] = {
    {0, "read"},
    {1, "write"},
    {2, "open"},
    {3, "close"},
    {4, "stat"},
    {5, "fstat"},
    {6, "stat"},
    {7, "poll"},
    {8, "lseek"},
    {9, "mmap"},
    {10, "mprotect"},
    {11, "munmap"},
    {12, "brk"},
    {13, "rt_sigaction"},
    {14, "rt_sigprocmask"},
    {15, "rt_sigreturn"},
    {16, "ioctl"},
    {17, "pread64"},
    {19, "readv"},
    {20, "writev"},
    {21, "access"},
    {24, "sched_yield"},
    {28, "madvise"},
    {32, "dup"},
    {33, "dup2"},
    {34, "pause"},
    {35, "nanosleep"},
    {37, "alarm"},
    {38, "setitimer"},
    {39, "getpid"},
    {41, "socket"},
    {56, "clone"},
    {57, "fork"},
    {58, "fork"},
    {59, "execve"},
    {60, "exit"},
    {62, "kill"},
    {63, "uname"},
    {72, "fcntl"},
    {79, "getcwd"},
    {89, "readlink"},
    {96, "gettimeofday"},
    {97, "getrlimit"},
    {99, "sysinfo"},
    {102, "getuid"},
    {104, "getuid"},
    {107, "getuid"},
    {108, "getuid"},
    {110, "getppid"},
    {127, "rt_sigpending"},
    {130, "rt_sigsuspend"},
    {131, "sigaltstack"},
    {186, "getpid"},
    {200, "tkill"},
    {201, "time"},
    {202, "futex"},
    {204, "sched_getaffinity"},
    {218, "set_tid_address"},
    {222, "timer_create"},
    {228, "clock_gettime"},
    {230, "clock_nanosleep"},
    {231, "exit_group"},
    {234, "tgkill"},
    {257, "openat"},
    {262, "fstatat"},
    {267, "readlinkat"},
    {269, "faccessat"},
    {292, "dup2"},
    {302, "prlimit64"},
    {318, "getrandom"},
    {332, "statx"},
    {439, "faccessat"},
    {0, NULL},
};

static const struct wk_linux_exception exceptions[] = {
    {0, SIGFPE, 0, NULL},
    {3, SIGTRAP, 1, NULL},
    {13, SIGSEGV, 0, NULL},
    {0},
};

static const int32_t frame_registers[] = {
    8, 9, 10, 11, 12, 13, 14, 15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP, WK_REG_PC, WK_REG_STATUS,
};

static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    uc_reg_write(engine, UC_X86_REG_FS_BASE, &address);
}

static int64_t other_call(uc_engine *engine, uint32_t number, const uint64_t *arguments)
{
    if (number != ARCH_PRCTL)
        return -ENOSYS;
    if (arguments[0] == ARCH_SET_FS)
        set_thread_pointer(engine, arguments[1]);
    else if (arguments[0] == ARCH_SET_GS)
        uc_reg_write(engine, UC_X86_REG_GS_BASE, &arguments[1]);
    else
        return -EINVAL;
    return 0;
}

static void finish_call(uc_engine *engine, int64_t result, uint64_t next_pc)
{
    wk_arch_set(&wk_x64_arch, engine, RAX, (uint64_t)result);
    wk_arch_set(&wk_x64_arch, engine, RCX, next_pc);
    wk_arch_set(&wk_x64_arch, engine, R11, wk_arch_get(&wk_x64_arch, engine, WK_REG_STATUS));
}

static void finish_frame(uc_engine *engine, uint8_t *frame, uint64_t address, bool with_info)
{
    (void)with_info;
    wk_store_integer(&wk_x64_arch.target, frame + FPREGS_POINTER, 8, address + FPREGS);
    wk_arch_set(&wk_x64_arch, engine, RAX, 0);
    wk_linux_x86_clear_direction(engine);
}

const struct wk_linux_abi wk_x64_linux = {
    .triple = "x86_64-linux-gnu",
    .linker_emulation = "elf_x86_64",
    .machine_name = "x86_64",
    .interpreter = "/lib64/ld-linux-x86-64.so.2",
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 144, .inode = 8, .mode = 24, .size = 48},
    .entry_register = WK_REG_NONE,
    .calls = calls,
    .exceptions = exceptions,
    .call_instruction = UC_X86_INS_SYSCALL,
    .call_size = 2,
    .call_number = RAX,
    .call_arguments = {RDI, RSI, RDX, 10, 8, 9},
    .info_frame = {.size = FPREGS + 512,
                   .info = 312,
                   .stack = 24,
                   .mask = 304,
                   .context = 8,
                   .registers = 48,
                   .trampoline_name = "__kernel_rt_sigreturn",
                   .trampoline = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}, /* mov rax; syscall */
                   .trampoline_size = 9},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 8,
    .frame_pc_column = 16,
    .start = wk_linux_x86_start,
    .other_call = other_call,
    .finish_call = finish_call,
    .finish_frame = finish_frame,
    .goes_wrong = wk_linux_x86_is_avx,
    .set_thread_pointer = set_thread_pointer,
};
