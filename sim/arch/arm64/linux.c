#include "arch/linux_abi.h"
#include "arch/ports.h"

enum {
    FP = 29,
    LR = 30,
    FRAME_RECORD = 4688
};

static const struct wk_linux_exception exceptions[] = {
    {2, WK_EXCEPTION_SYSTEM_CALL, 4, NULL},
    {1, SIGILL, 0, NULL},
    {3, SIGSEGV, 0, NULL},
    {4, SIGBUS, 0, NULL},
    {7, SIGTRAP, 0, NULL},
    {0},
};

static const int32_t frame_registers[] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,        16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, WK_REG_PC, WK_REG_STATUS,
};

static void set_thread_pointer(uc_engine *engine, uint64_t address)
{
    const uc_arm64_cp_reg tpidr = {.op0 = 3, .op1 = 3, .crn = 13, .op2 = 2, .val = address};
    uc_reg_write(engine, UC_ARM64_REG_CP_REG, &tpidr);
}

/* The kernel links a frame record into the chain, made of the interrupted fp and lr. */
static void finish_frame(uc_engine *engine, uint8_t *frame, uint64_t address, bool with_info)
{
    (void)with_info;
    const struct wk_arch *arch = &wk_arm64_arch;
    wk_store_integer(&arch->target, frame + FRAME_RECORD, 8, wk_arch_get(arch, engine, FP));
    wk_store_integer(&arch->target, frame + FRAME_RECORD + 8, 8, wk_arch_get(arch, engine, LR));
    wk_arch_set(arch, engine, FP, address + FRAME_RECORD);
}

const struct wk_linux_abi wk_arm64_linux = {
    .triple = "aarch64-linux-gnu",
    .linker_emulation = "aarch64linux",
    .machine_name = "aarch64",
    .interpreter = "/lib/ld-linux-aarch64.so.1",
    .hardware_capabilities = 0xc00001fb, /* FP, SIMD, cryptography, CRC, atomics, signed pointers */
    .numbers = &wk_linux_common_numbers,
    .stat = {.bytes = 128, .inode = 8, .mode = 16, .size = 48},
    .entry_register = WK_REG_NONE,
    .calls = wk_linux_generic_calls,
    .exceptions = exceptions,
    .call_size = 4,
    .call_number = 8,
    .call_arguments = {0, 1, 2, 3, 4, 5},
    .info_frame = {.size = FRAME_RECORD + 16,
                   .info = 0,
                   .stack = 144,
                   .mask = 168,
                   .context = 128,
                   .registers = 312,
                   .trampoline_name = "__kernel_rt_sigreturn",
                   .trampoline = {0x68, 0x11, 0x80, 0xd2, 1, 0, 0, 0xd4}, /* mov x8; svc */
                   .trampoline_size = 8},
    .frame_registers = frame_registers,
    .frame_register_count = WK_COUNT(frame_registers),
    .frame_slot_size = 8,
    .frame_pc_column = 32,
    .finish_frame = finish_frame,
    .set_thread_pointer = set_thread_pointer,
};
