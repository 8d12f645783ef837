#include "arch/linux_abi.h"
#include "arch/ports.h"

enum {
    SP = 1,
    THREAD = 2,
    RESULT = 3,
    LR = 65,
    CTR = 66
};
enum {
    SUMMARY_OVERFLOW = 1 << 28
};

static const struct wk_linux_call calls[] = {
    {13, "time"},
    {24, "getuid"},
    {27, "alarm"},
    {47, "getuid"},
    {49, "getuid"},
    {50, "getuid"},
    {102, "socket"},
    {140, "_llseek"},
    {167, "poll"},
    {172, "rt_sigreturn"},
    {173, "rt_sigaction"},
    {174, "rt_sigprocmask"},
    {175, "rt_sigpending"},
    {178, "rt_sigsuspend"},
    {179, "pread64"},
    {182, "getcwd"},
    {185, "sigaltstack"},
    {189, "fork"},
    {190, "getrlimit"},
    {192, "mmap2"},
    {195, "stat"},
    {196, "stat"},
    {197, "fstat"},
    {204, "fcntl"},
    {205, "madvise"},
    {207, "getpid"},
    {208, "tkill"},
    {221, "futex"},
    {223, "sched_getaffinity"},
    {232, "set_tid_address"},
    {234, "exit_group"},
    {240, "timer_create"},
    {246, "clock_gettime"},
    {248, "clock_nanosleep"},
    {249, "swapcontext"},
    {250, "tgkill"},
    {286, "openat"},
    {291, "fstatat"},
    {296, "readlinkat"},
    {298, "faccessat"},
    {316, "dup2"},
    {325, "prlimit64"},
    {326, "socket"},
    {359, "getrandom"},
    {383, "statx"},
    {403, "clock_gettime64"},
    {407, "clock_nanosleep_time64"},
    {422, "futex"},
    {439, "faccessat"},
    {0, NULL},
};

static const struct wk_linux_exception exceptions[] = {
    {8, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {5, SIGBUS, 4, NULL},
    {6, SIGILL, 4, NULL},
    {96, SIGILL, 4, NULL},
    {0},
};

static const int32_t frame_registers[] = {
    0,           1,           2,
    3,           4,           5,
    6,           7,           8,
    9,           10,          11,
    12,          13,          14,
    15,          16,          17,
    18,          19,          20,
    21,          22,          23,
    24,          25,          26,
    27,          28,          29,
    30,          31,          WK_REG_PC,
    WK_REG_NONE, WK_REG_NONE, CTR,
    LR,          WK_REG_NONE, WK_REG_STATUS,
};

static void finish_call(uc_engine *engine, int64_t result, uint64_t next_pc)
{
    (void)next_pc;
    const struct wk_arch *arch = &wk_ppc32_arch;
    const uint64_t cr = wk_arch_get(arch, engine, WK_REG_STATUS) & ~(uint64_t)SUMMARY_OVERFLOW;
    wk_arch_set(arch, engine, WK_REG_STATUS, result < 0 ? cr | SUMMARY_OVERFLOW : cr);
    wk_arch_set(arch, engine, RESULT, (uint64_t)(result < 0 ? -result : result));
}

/* The back chain, and the context's pointer to the registers. */
static void finish_frame(uc_engine *engine, uint8_t *frame, uint64_t address, bool with_info)
{
    const struct wk_arch *arch = &wk_ppc32_arch;
    const struct wk_signal_layout *layout =
        with_info ? &wk_ppc32_linux.info_frame : &wk_ppc32_linux.plain_frame;
    wk_store_integer(&arch->target, frame, 4, wk_arch_get(arch, engine, SP));
    wk_store_integer(&arch->target, frame + layout->context + (with_info ? 48 : 28), 4,
                     address + layout->registers);
}

static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    wk_arch_set(&wk_ppc32_arch, engine, THREAD, address);
}

const struct wk_linux_abi wk_ppc32_linux = {
    .triple = "powerpc-linux-gnu",
    .linker_emulation = "elf32ppclinux",
    .machine_name = "ppc",
    .interpreter = "/lib/ld.so.1",
    .hardware_capabilities = 0x8c000000, /* 32-bit, with a floating-point unit and an MMU */
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 104, .inode = 8, .mode = 16, .size = 48},
    .hides_stores = true,
    .announces_vdso = true,
    .entry_register = WK_REG_NONE,
    .calls = calls,
    .inherited_calls = wk_linux_i386_calls,
    .exceptions = exceptions,
    .call_size = 4,
    .call_number = 0,
    .call_arguments = {3, 4, 5, 6, 7, 8},
    .aligns_pairs = true,
    .info_frame = {.size = 1616,
                   .info = 80,
                   .stack = 216,
                   .mask = 260,
                   .context = 208,
                   .registers = 400,
                   .trampoline_name = "__kernel_sigtramp_rt32",
                   .trampoline = {0x38, 0, 0, 172, 0x44, 0, 0, 2}, /* li r0; sc */
                   .trampoline_size = 8},
    .plain_frame = {.size = 1312,
                    .context = 64,
                    .registers = 96,
                    .trampoline_name = "__kernel_sigtramp32",
                    .trampoline = {0x38, 0, 0, 119, 0x44, 0, 0, 2},
                    .trampoline_size = 8},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 4,
    .frame_pc_column = 67,
    .finish_call = finish_call,
    .finish_frame = finish_frame,
    .set_thread_pointer = set_thread_pointer,
};
