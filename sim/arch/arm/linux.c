/* Thumb programs use this too. */
#include "arch/linux_abi.h"
#include "arch/ports.h"

static const int32_t frame_registers[] = {
    0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, WK_REG_PC, WK_REG_STATUS,
};

const struct wk_linux_abi wk_arm_linux = {
    .triple = "arm-linux-gnueabihf",
    .linker_emulation = "armelf_linux_eabi",
    .machine_name = "armv7l",
    .interpreter = "/lib/ld-linux-armhf.so.3",
    .hardware_capabilities = 0xfb0d6, /* a Cortex-A15: Thumb, VFPv4, NEON, TLS, division */
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 104,
             .inode = 96,
             .mode = 16,
             .size = 48,
             .links = 20,
             .owner = 24,
             .modified = 80},
    .open_folder = 0x4000,
    .entry_register = WK_REG_NONE,
    .numbering = WK_CALLS_ARM,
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
                    .magic = 0x5ac3c35a,
                    .trampoline_name = "__kernel_sigreturn",
                    .trampoline = {119, 0x70, 0xa0, 0xe3, 119, 0, 0x90, 0xef},
                    .trampoline_size = 8,
                    .exception_table = {0x810107b1, 0x0f8fffb0}},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 4,
    .frame_pc_column = 15,
    .handler_clears_status = 0x0600fc00, /* the state of an IT block */
};
