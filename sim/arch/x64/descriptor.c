#include "arch/ports.h"

#include <capstone/capstone.h>
#include <elf.h>

// clang-format off
#define G(name, dwarf) {#name, dwarf, 8, WK_CLASS_GENERAL}
#define R(n) {"r" #n, n, 8, WK_CLASS_GENERAL}
#define X(n) {"xmm" #n, 17 + (n), 16, WK_CLASS_VECTOR}
static const struct wk_register registers[] = {
    G(rax, 0), G(rdx, 1), G(rcx, 2), G(rbx, 3), G(rsi, 4), G(rdi, 5), G(rbp, 6), G(rsp, 7),
    WK_8_TO_15(R),
    {"rip", WK_REG_PC, 8, WK_CLASS_SPECIAL}, {"eflags", WK_REG_STATUS, 8, WK_CLASS_SPECIAL},
    {"fs.base", 58, 8, WK_CLASS_SPECIAL}, {"gs.base", 59, 8, WK_CLASS_SPECIAL},
    WK_0_TO_7(X), WK_8_TO_15(X),
};
// clang-format on

#define SAVED WK_SAVED(3, 6, 12, 13, 14, 15)

static const struct wk_convention convention = {
    SAVED,
    .arguments = {5, 4, 1, 2, 8, 9},
    .argument_count = 6,
    .floats = {17, 8, WK_FLOATS_COUNTED},
    .result = 0,
};

// clang-format off
static const struct wk_other_register xmm6_to_15[] = {
    {23, 16}, {24, 16}, {25, 16}, {26, 16}, {27, 16}, {28, 16}, {29, 16}, {30, 16}, {31, 16}, {32, 16},
};
// clang-format on

#define WINDOWS_SAVED WK_SAVED(3, 4, 5, 6, 12, 13, 14, 15), WK_OTHERS(xmm6_to_15)

static const struct wk_convention windows_convention = {
    WINDOWS_SAVED,
    .arguments = {2, 1, 8, 9},
    .argument_count = 4,
    .argument_offset = 32, /* past the home slots of those four */
    .floats = {17, 4, WK_FLOATS_BY_POSITION},
    .result = 0,
};

/* Whatever writes a vector register has the 0f escape, or a VEX, EVEX or XOP prefix. */
static struct wk_instruction classify_on_windows(const uint8_t *code, size_t available,
                                                 uint32_t size)
{
    static const uint8_t escapes[] = {0x0f, 0xc4, 0xc5, 0x62, 0x8f};
    struct wk_instruction instruction = wk_x64_classify(code, available, size);
    for (size_t i = 0; i < WK_MIN(available, size); i++)
        instruction.preserves_others &= !memchr(escapes, code[i], sizeof escapes);
    return instruction;
}

#define DESCRIPTOR(system, red_zone_size, calls, classifier, ...)                                  \
    {                                                                                              \
        .target =                                                                                  \
            {                                                                                      \
                .size = sizeof(struct wk_target),                                                  \
                .name = "x64",                                                                     \
                .word_size = 8,                                                                    \
                .elf_machine = EM_X86_64,                                                          \
                .sp = 7,                                                                           \
                .fp = 6,                                                                           \
                .link = WK_REG_NONE,                                                               \
                .code_mask = UINT64_MAX,                                                           \
                .red_zone = (red_zone_size),                                                       \
                .platform = (system),                                                              \
                __VA_ARGS__,                                                                       \
            },                                                                                     \
        .aliases = "x86_64,x86-64,amd64", .stack_alignment = 16, .instruction_alignment = 1,       \
        .return_column = 16, .registers = registers, .register_count = 18,                         \
        .register_total = WK_COUNT(registers), .convention = &(calls), .temporaries = {0, 10, 11}, \
        .scratch = WK_REG_NONE, .capstone_arch = CS_ARCH_X86, .capstone_mode = CS_MODE_64,         \
        .classify = (classifier), .samples = wk_x64_samples, .emit = wk_x64_emit,                  \
        .linux_abi = &wk_x64_linux,                                                                \
    }

const struct wk_arch wk_x64_arch =
    DESCRIPTOR(WK_PLATFORM_LINUX, 128, convention, wk_x64_classify, SAVED);
const struct wk_arch wk_x64_apple_arch =
    DESCRIPTOR(WK_PLATFORM_APPLE, 128, convention, wk_x64_classify, SAVED);
const struct wk_arch wk_x64_windows_arch =
    DESCRIPTOR(WK_PLATFORM_WINDOWS, 0, windows_convention, classify_on_windows, WINDOWS_SAVED);
