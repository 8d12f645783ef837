#include "arch/linux_abi.h"
#include "arch/ports.h"

enum {
    SP = 15,
    PLAIN_REGISTERS_POINTER = 168,
    PLAIN_REGISTERS = 176
};

static const struct wk_linux_call calls[] = {
    {27, "alarm"},
    {90, "old_mmap"},
    {102, "socket"},
    {106, "stat"},
    {107, "stat"},
    {108, "fstat"},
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
    {199, "getuid"},
    {200, "getuid"},
    {201, "getuid"},
    {202, "getuid"},
    {219, "madvise"},
    {236, "getpid"},
    {237, "tkill"},
    {238, "futex"},
    {240, "sched_getaffinity"},
    {241, "tgkill"},
    {248, "exit_group"},
    {252, "set_tid_address"},
    {254, "timer_create"},
    {260, "clock_gettime"},
    {262, "clock_nanosleep"},
    {288, "openat"},
    {293, "fstatat"},
    {298, "readlinkat"},
    {300, "faccessat"},
    {326, "dup2"},
    {334, "prlimit64"},
    {349, "getrandom"},
    {359, "socket"},
    {379, "statx"},
    {439, "faccessat"},
    {0, NULL},
};

static const struct wk_linux_exception exceptions[] = {
    {2, WK_EXCEPTION_SYSTEM_CALL, 0, NULL},
    {3, SIGSEGV, 0, "a bad address, a trap or an unsupported instruction"},
    {0},
};

static const int32_t frame_registers[] = {
    WK_REG_STATUS, WK_REG_PC, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
};

static void finish_frame(uc_engine *engine, uint8_t *frame, uint64_t address, bool with_info)
{
    (void)engine;
    if (!with_info)
        wk_store_integer(&wk_s390x_arch.target, frame + PLAIN_REGISTERS_POINTER, 8,
                         address + PLAIN_REGISTERS);
}

/* Unicorn 2.0 cannot write the access registers, so the guest has to do it. */
static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    /* sar %a1,%r0; srlg %r0,%r0,32; sar %a0,%r0 */
    static const uint8_t program[] = {0xb2, 0x4e, 0,    0x10, 0xeb, 0, 0,
                                      0x20, 0,    0x0c, 0xb2, 0x4e, 0, 0};
    const uint64_t page = 0x3000;
    const uint64_t page_size = 0x1000;
    if (uc_mem_map(engine, page, page_size, UC_PROT_ALL) != UC_ERR_OK)
        return;
    uc_mem_write(engine, page, program, sizeof program);
    uc_reg_write(engine, UC_S390X_REG_R0, &address);
    uc_emu_start(engine, page, page + sizeof program, 0, 0);
    uc_ctl_remove_cache(engine, page, page + page_size);
    uc_mem_unmap(engine, page, page_size);
}

const struct wk_linux_abi wk_s390x_linux = {
    .triple = "s390x-linux-gnu",
    .linker_emulation = "elf64_s390",
    .machine_name = "s390x",
    .interpreter = "/lib/ld64.so.1",
    .hardware_capabilities = 0x33, /* z/Architecture, long displacements, extended immediates */
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 144, .inode = 8, .mode = 24, .size = 48},
    .stale_pc = true,
    .loses_flags = true,
    .hides_unmapped = true,
    .hides_stores = true,
    .wide_hash_table = true,
    .clone_flags_argument = 1,
    .entry_register = WK_REG_NONE,
    .calls = calls,
    .inherited_calls = wk_linux_i386_calls,
    .exceptions = exceptions,
    .call_size = 2,
    .call_number = 1,
    .number_in_instruction = true,
    .call_arguments = {2, 3, 4, 5, 6, 7},
    .info_frame = {.size = 808,
                   .info = 168,
                   .stack = 312,
                   .mask = 680,
                   .context = 296,
                   .registers = 336,
                   .trampoline_name = "__kernel_rt_sigreturn",
                   .trampoline = {0x0a, 173}, /* svc */
                   .trampoline_size = 2},
    .plain_frame = {.size = 536,
                    .context = 160,
                    .registers = PLAIN_REGISTERS,
                    .trampoline_name = "__kernel_sigreturn",
                    .trampoline = {0x0a, 119},
                    .trampoline_size = 2},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 8,
    .frame_pc_column = 65,
    .finish_frame = finish_frame,
    .set_thread_pointer = set_thread_pointer,
};
