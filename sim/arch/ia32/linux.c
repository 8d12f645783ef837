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

static const int32_t frame_registers[] = {
    EDI, ESI,         EBP,         ESP,       EBX,         EDX,           ECX,
    EAX, WK_REG_NONE, WK_REG_NONE, WK_REG_PC, WK_REG_NONE, WK_REG_STATUS,
};

const struct wk_linux_abi wk_ia32_linux = {
    .triple = "i686-linux-gnu",
    .linker_emulation = "elf_i386",
    .machine_name = "i686",
    .interpreter = "/lib/ld-linux.so.2",
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 96,
             .inode = 88,
             .mode = 16,
             .size = 44,
             .links = 20,
             .owner = 24,
             .modified = 72},
    .open_folder = 0x10000,
    .packs_epoll_events = true,
    .uses_kernel_page = true,
    .entry_register = WK_REG_NONE,
    .numbering = WK_CALLS_I386,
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
    .handler_clears_status = 1 << 10, /* the direction flag */
};
