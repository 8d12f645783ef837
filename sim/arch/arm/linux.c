/* Thumb programs use this too. */
#include "arch/linux_abi.h"
#include "arch/ports.h"

enum {
    CACHE_FLUSH = 0xf0002,
    SET_TLS = 0xf0005
};
enum {
    CPSR_IT_BITS = 0x0600fc00,
    PLAIN_FRAME_MAGIC = 0x5ac3c35a
};

static const struct wk_linux_call calls[] = {
    {140, "_llseek"},
    {168, "poll"},
    {173, "rt_sigreturn"},
    {174, "rt_sigaction"},
    {175, "rt_sigprocmask"},
    {176, "rt_sigpending"},
    {179, "rt_sigsuspend"},
    {180, "pread64"},
    {183, "getcwd"},
    {186, "sigaltstack"},
    {190, "fork"},
    {191, "getrlimit"},
    {192, "mmap2"},
    {195, "stat"},
    {196, "stat"},
    {197, "fstat"},
    {199, "getuid"},
    {200, "getuid"},
    {201, "getuid"},
    {202, "getuid"},
    {220, "madvise"},
    {221, "fcntl"},
    {224, "getpid"},
    {238, "tkill"},
    {240, "futex"},
    {242, "sched_getaffinity"},
    {248, "exit_group"},
    {256, "set_tid_address"},
    {257, "timer_create"},
    {263, "clock_gettime"},
    {265, "clock_nanosleep"},
    {268, "tgkill"},
    {281, "socket"},
    {322, "openat"},
    {327, "fstatat"},
    {332, "readlinkat"},
    {334, "faccessat"},
    {358, "dup2"},
    {369, "prlimit64"},
    {384, "getrandom"},
    {397, "statx"},
    {403, "clock_gettime64"},
    {407, "clock_nanosleep_time64"},
    {422, "futex"},
    {439, "faccessat"},
    {0, NULL},
};

static const struct wk_linux_exception exceptions[] = {
    {2, WK_EXCEPTION_SYSTEM_CALL, WK_ONE_INSTRUCTION, NULL},
    {1, SIGILL, 0, NULL},
    {4, SIGBUS, 0, NULL},
    {7, SIGTRAP, 0, NULL},
    {0},
};

static const int32_t frame_registers[] = {
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, WK_REG_PC, WK_REG_STATUS,
};

static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    const uc_arm_cp_reg tpidruro = {.cp = 15, .crn = 13, .opc2 = 3, .val = address};
    uc_reg_write(engine, UC_ARM_REG_CP_REG, &tpidruro);
}

static int64_t other_call(uc_engine *engine, uint32_t number, const uint64_t *arguments)
{
    if (number == SET_TLS)
        set_thread_pointer(engine, arguments[0]);
    return number == SET_TLS || number == CACHE_FLUSH ? 0 : -ENOSYS;
}

static void finish_frame(uc_engine *engine, uint8_t *frame, uint64_t address, bool with_info)
{
    (void)address;
    if (!with_info)
        wk_store_integer(&wk_arm_arch.target, frame, 4, PLAIN_FRAME_MAGIC);
    const uint64_t cpsr = wk_arch_get(&wk_arm_arch, engine, WK_REG_STATUS);
    wk_arch_set(&wk_arm_arch, engine, WK_REG_STATUS, cpsr & ~(uint64_t)CPSR_IT_BITS);
}

/* Unicorn keeps no IT state that could be saved, so the code behind pc is searched for an IT. */
static bool is_in_it_block(uc_engine *engine, const uint8_t *code, size_t before)
{
    enum {
        LONGEST_REACH = 14,
        IT_OPCODE = 0xbf,
        FIRST_WIDE_OPCODE = 0xe8
    };
    if (!wk_arm_arch.current(engine)->mode_bit)
        return false;
    for (size_t back = 2; back <= WK_MIN(before, (size_t)LONGEST_REACH); back += 2) {
        const uint8_t *it = code - back;
        if (it[1] != IT_OPCODE || !(it[0] & 0xf))
            continue;
        const uint8_t *next = it + 2;
        for (int left = 3 - __builtin_ctz(it[0]); left > 0 && next < code; left--)
            next += next[1] >= FIRST_WIDE_OPCODE ? 4 : 2;
        if (next == code)
            return true;
    }
    return false;
}

const struct wk_linux_abi wk_arm_linux = {
    .triple = "arm-linux-gnueabihf",
    .linker_emulation = "armelf_linux_eabi",
    .machine_name = "armv7l",
    .interpreter = "/lib/ld-linux-armhf.so.3",
    .hardware_capabilities = 0xfb0d6, /* a Cortex-A15: Thumb, VFPv4, NEON, TLS, division */
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 104, .inode = 96, .mode = 16, .size = 48},
    .announces_vdso = true,
    .entry_register = WK_REG_NONE,
    .calls = calls,
    .inherited_calls = wk_linux_i386_calls,
    .exceptions = exceptions,
    .call_number = 7,
    .call_arguments = {0, 1, 2, 3, 4, 5},
    .aligns_pairs = true,
    .info_frame = {.size = 888,
                   .info = 0,
                   .stack = 136,
                   .mask = 232,
                   .context = 128,
                   .registers = 160,
                   .trampoline_name = "__kernel_rt_sigreturn",
                   .trampoline = {173, 0x70, 0xa0, 0xe3, 173, 0, 0x90, 0xef}, /* mov r7; svc */
                   .trampoline_size = 8,
                   /* Skip to the registers, and pop all sixteen. */
                   .exception_table = {0x810127b1, 0x0f8fffb0}},
    .plain_frame = {.size = 760,
                    .context = 20,
                    .registers = 32,
                    .trampoline_name = "__kernel_sigreturn",
                    .trampoline = {119, 0x70, 0xa0, 0xe3, 119, 0, 0x90, 0xef},
                    .trampoline_size = 8,
                    .exception_table = {0x810107b1, 0x0f8fffb0}},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 4,
    .frame_pc_column = 15,
    .other_call = other_call,
    .finish_frame = finish_frame,
    .cannot_resume_at = is_in_it_block,
    .set_thread_pointer = set_thread_pointer,
};
