#include "arch/linux_abi.h"
#include "arch/ports.h"

enum {
    EAX,
    ECX,
    EDX,
    EBX,
    ESP,
    EBP,
    ESI,
    EDI
};
enum {
    SET_THREAD_AREA = 243
};
enum {
    CODE_ENTRY = 1,
    DATA_ENTRY = 2,
    THREAD_ENTRY = 12,
    ENTRY_COUNT = 16
};
/* Present and already accessed, so that the processor never writes to the table. */
enum {
    KERNEL_CODE = 0x9b,
    KERNEL_DATA = 0x93,
    USER_DATA = 0xf3
};

static const struct wk_linux_call calls[] = {
    {13, "time"},
    {27, "alarm"},
    {102, "socket"},
    {126, "sigprocmask"},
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
    {219, "madvise"},
    {221, "fcntl"},
    {224, "getpid"},
    {238, "tkill"},
    {240, "futex"},
    {242, "sched_getaffinity"},
    {252, "exit_group"},
    {258, "set_tid_address"},
    {259, "timer_create"},
    {265, "clock_gettime"},
    {267, "clock_nanosleep"},
    {270, "tgkill"},
    {295, "openat"},
    {300, "fstatat"},
    {305, "readlinkat"},
    {307, "faccessat"},
    {330, "dup2"},
    {340, "prlimit64"},
    {355, "getrandom"},
    {359, "socket"},
    {383, "statx"},
    {403, "clock_gettime64"},
    {407, "clock_nanosleep_time64"},
    {422, "futex"},
    {439, "faccessat"},
    {0, NULL},
};

static const struct wk_linux_exception exceptions[] = {
    {0x80, WK_EXCEPTION_SYSTEM_CALL, 2, NULL},
    {0, SIGFPE, 0, NULL},
    {3, SIGTRAP, 1, NULL},
    {13, SIGSEGV, 0, NULL},
    {0},
};

static const int32_t frame_registers[] = {
    EDI, ESI,         EBP,         ESP,       EBX,         EDX,           ECX,
    EAX, WK_REG_NONE, WK_REG_NONE, WK_REG_PC, WK_REG_NONE, WK_REG_STATUS,
};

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

static void start(uc_engine *engine)
{
    wk_linux_x86_start(engine);
    describe_segment(engine, CODE_ENTRY, 0, KERNEL_CODE);
    describe_segment(engine, DATA_ENTRY, 0, KERNEL_DATA);
    const uc_x86_mmr table = {.base = WK_LINUX_KERNEL_PAGE, .limit = 8 * ENTRY_COUNT - 1};
    uc_reg_write(engine, UC_X86_REG_GDTR, &table);
    /* Loading any segment makes Unicorn look at these again, and its own stack segment is 16-bit.
     */
    load_segment(engine, UC_X86_REG_SS, 8 * DATA_ENTRY);
    load_segment(engine, UC_X86_REG_CS, 8 * CODE_ENTRY);
    load_segment(engine, UC_X86_REG_DS, 8 * DATA_ENTRY);
    load_segment(engine, UC_X86_REG_ES, 8 * DATA_ENTRY);
}

static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    describe_segment(engine, THREAD_ENTRY, address, USER_DATA);
    load_segment(engine, UC_X86_REG_GS, 8 * THREAD_ENTRY + 3);
}

static int64_t other_call(uc_engine *engine, uint32_t number, const uint64_t *arguments)
{
    if (number != SET_THREAD_AREA)
        return -ENOSYS;
    const struct wk_target *target = &wk_ia32_arch.target;
    uint8_t request[8]; /* entry number and base */
    if (uc_mem_read(engine, arguments[0], request, sizeof request) != UC_ERR_OK)
        return -EFAULT;
    wk_store_integer(target, request, 4, THREAD_ENTRY);
    uc_mem_write(engine, arguments[0], request, 4);
    set_thread_pointer(engine, wk_load_integer(target, request + 4, 4));
    return 0;
}

static void finish_frame(uc_engine *engine, uint8_t *frame, uint64_t address, bool with_info)
{
    (void)frame, (void)address, (void)with_info;
    wk_linux_x86_clear_direction(engine);
}

const struct wk_linux_abi wk_ia32_linux = {
    .triple = "i686-linux-gnu",
    .linker_emulation = "elf_i386",
    .machine_name = "i686",
    .interpreter = "/lib/ld-linux.so.2",
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 96, .inode = 88, .mode = 16, .size = 44},
    .uses_kernel_page = true,
    .announces_vdso = true,
    .entry_register = WK_REG_NONE,
    .calls = calls,
    .inherited_calls = wk_linux_i386_calls,
    .exceptions = exceptions,
    .call_size = 2,
    .call_number = EAX,
    .call_arguments = {EBX, ECX, EDX, ESI, EDI, EBP},
    .call_routine = {0xcd, 0x80, 0xc3}, /* int 0x80; ret */
    .call_routine_size = 3,
    .info_frame = {.size = 268,
                   .info = 16,
                   .stack = 152,
                   .mask = 252,
                   .context = 144,
                   .registers = 180,
                   .trampoline_name = "__kernel_rt_sigreturn",
                   .trampoline = {0xb8, 173, 0, 0, 0, 0xcd, 0x80}, /* mov eax; int 0x80 */
                   .trampoline_size = 7},
    .plain_frame = {.size = 732,
                    .context = 8,
                    .registers = 24,
                    .trampoline_name = "__kernel_sigreturn",
                    .trampoline = {0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80},
                    .trampoline_size = 8,
                    .trampoline_pops = true},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 4,
    .frame_pc_column = 8,
    .start = start,
    .other_call = other_call,
    .finish_frame = finish_frame,
    .goes_wrong = wk_linux_x86_is_avx,
    .set_thread_pointer = set_thread_pointer,
};
