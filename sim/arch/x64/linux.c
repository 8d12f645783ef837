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
    RSP
};

#define FLOAT_STATE 456

static const int32_t frame_registers[] = {
    8, 9, 10, 11, 12, 13, 14, 15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP, WK_REG_PC, WK_REG_STATUS,
};

const struct wk_linux_abi wk_x64_linux = {
    .triple = "x86_64-linux-gnu",
    .linker_emulation = "elf_x86_64",
    .machine_name = "x86_64",
    .interpreter = "/lib64/ld-linux-x86-64.so.2",
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 144,
             .inode = 8,
             .mode = 24,
             .size = 48,
             .links = 16,
             .owner = 28,
             .modified = 88},
    .open_folder = 0x10000,
    .clone_ends_with_tls = true,
    .packs_epoll_events = true,
    .entry_register = WK_REG_NONE,
    .numbering = WK_CALLS_X64,
    .call_size = 2,
    .call_number = RAX,
    .call_arguments = {RDI, RSI, RDX, 10, 8, 9},
    .info_frame = {.size = FLOAT_STATE + 512,
                   .info = 312,
                   .stack = 24,
                   .mask = 304,
                   .context = 8,
                   .registers = 48,
                   .pointer = {232, FLOAT_STATE},
                   .trampoline_name = "__kernel_rt_sigreturn",
                   .trampoline = {0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05}, /* mov rax; syscall */
                   .trampoline_size = 9},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 8,
    .frame_pc_column = 16,
    .call_saves_state = true,
    .saved_pc = RCX,
    .saved_status = 11,
    .handler_clears_result = true,
    .handler_clears_status = 1 << 10, /* the direction flag */
};
