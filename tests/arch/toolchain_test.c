/* Samples against clang's assembler, and emitted code against objdump. */
#include "support/test.h"

#include "base/file.h"
#include "port/op_case.h"
#include "port/soundness.h"

struct toolchain {
    const char *arch;
    const char *clang;
    const char *preamble;
    const char *objdump;
    /* objdump's words for the operations of emit_frame(). */
    const char *frame;
};

static const struct toolchain toolchains[] = {
    {"ia32", "i686-linux-gnu", "", "i386",
     "push %ebp; mov %esp,%ebp; sub $0x20,%esp; mov %ebp,%esp; pop %ebp; ret"},
    {"x64", "x86_64-linux-gnu", "", "i386:x86-64",
     "push %rbp; mov %rsp,%rbp; sub $0x20,%rsp; mov %rbp,%rsp; pop %rbp; ret"},
    {"arm", "armv7a-linux-gnueabihf -mcpu=cortex-a15", "", "arm",
     "push {fp, lr}; mov fp, sp; sub sp, sp, #32; mov sp, fp; pop {fp, lr}; bx lr"},
    {"thumb", "armv7a-linux-gnueabihf -mcpu=cortex-a15", ".thumb", "arm -M force-thumb",
     "push {r7, lr}; mov r7, sp; sub sp, #32; mov sp, r7; ldmia.w sp!, {r7, lr}; bx lr"},
    {"cortex-m", "thumbv7em-none-eabihf -mcpu=cortex-m7", ".thumb", "arm -M force-thumb",
     "push {r7, lr}; mov r7, sp; sub sp, #32; mov sp, r7; ldmia.w sp!, {r7, lr}; bx lr"},
    {"arm64", "aarch64-linux-gnu -march=armv8.3-a", "", "aarch64",
     "stp x29, x30, [sp, #-16]!; mov x29, sp; sub sp, sp, #0x20; mov sp, x29; "
     "ldp x29, x30, [sp], #16; ret"},
    {"riscv32", "riscv32-linux-gnu -march=rv32gc -mno-relax", "", "riscv:rv32 -M no-aliases",
     "c.addi sp,-8; c.swsp ra,4(sp); c.swsp s0,0(sp); c.mv s0,sp; c.addi sp,-32; c.mv sp,s0; "
     "c.lwsp ra,4(sp); c.lwsp s0,0(sp); c.addi sp,8; c.jr ra"},
    {"riscv64", "riscv64-linux-gnu -march=rv64gc -mno-relax", "", "riscv:rv64 -M no-aliases",
     "c.addi sp,-16; c.sdsp ra,8(sp); c.sdsp s0,0(sp); c.mv s0,sp; c.addi sp,-32; c.mv sp,s0; "
     "c.ldsp ra,8(sp); c.ldsp s0,0(sp); c.addi sp,16; c.jr ra"},
    {"ppc32", "powerpc-linux-gnu", "", "powerpc:common -EB",
     "stwu r31,-8(r1); mflr r0; stw r0,4(r1); mr r31,r1; addi r1,r1,-32; mr r1,r31; "
     "lwz r31,0(r1); lwz r0,4(r1); mtlr r0; addi r1,r1,8; blr"},
    {"mips32", "mips-linux-gnu -fno-pic", ".set noreorder", "mips:isa32r2 -EB",
     "addiu sp,sp,-8; sw ra,4(sp); sw s8,0(sp); move s8,sp; addiu sp,sp,-32; move sp,s8; "
     "lw ra,4(sp); lw s8,0(sp); addiu sp,sp,8; jr ra; nop"},
    {"s390x", "s390x-linux-gnu -march=z14", "", "s390:64-bit -EB",
     "aghi %r15,-16; stg %r11,0(%r15); stg %r14,8(%r15); lgr %r11,%r15; aghi %r15,-32; "
     "lgr %r15,%r11; lg %r11,0(%r15); lg %r14,8(%r15); aghi %r15,16; br %r14"},
};

static const struct toolchain *toolchain_for(const struct wk_arch *arch)
{
    for (size_t i = 0; i < WK_COUNT(toolchains); i++) {
        if (strcmp(toolchains[i].arch, arch->target.name) == 0)
            return &toolchains[i];
    }
    fail_msg("%s has no row in toolchains[]", arch->target.name);
    abort();
}

static uint8_t *assemble_samples(const struct wk_arch *arch, size_t *size)
{
    const char *source = toolchain_for(arch)->preamble;
    for (const struct wk_sample *sample = arch->samples; sample->assembly; sample++)
        source = text_of("%s\n%s\n", source, sample->assembly);
    const char *path = scratch_file("samples.s", source);
    must_run("clang --target=%s -c %s -o %s.o && objcopy -O binary -j .text %s.o %s.bin",
             toolchain_for(arch)->clang, path, path, path, path);
    struct wk_error error;
    uint8_t *bytes = wk_read_file(text_of("%s.bin", path), 1 << 20, size, &error);
    assert_non_null(bytes);
    return bytes;
}

static void samples_are_what_an_assembler_makes(void **state)
{
    need_program("clang");
    need_program("objcopy");
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        size_t size;
        uint8_t *assembled = assemble_samples(arch, &size);
        size_t at = 0;
        for (const struct wk_sample *sample = arch->samples; sample->assembly; sample++) {
            uint8_t bytes[WK_MAX_SAMPLE_BYTES];
            const size_t count = wk_sample_bytes(sample, bytes);
            if (at + count > size || memcmp(assembled + at, bytes, count) != 0)
                fail_msg("%s: `%s` is not %s", arch->target.name, sample->assembly, sample->hex);
            at += count;
        }
        assert_int_equal(at, size);
        free(assembled);
    }
}

/* One line for each instruction: its offset, a colon, a space and its text. */
static char *objdump(const struct wk_arch *arch, const struct wk_code *code)
{
    struct wk_error error;
    const char *path = scratch_path("code.bin");
    assert_true(wk_write_file(path, code->bytes.items, code->bytes.count, 0600, &error));
    return must_run("objdump -D -z --no-show-raw-insn -b binary -m %s %s | "
                    "sed -nE 's/[ \t]+/ /g; s/ $//; s/^ ?([0-9a-f]+: )/\\1/p'",
                    toolchain_for(arch)->objdump, path);
}

static void emit_frame(const struct wk_arch *arch, struct wk_code *code)
{
    const int32_t sp = arch->target.sp, fp = arch->target.fp, link = arch->target.link;
    const uint32_t count = link == WK_REG_NONE ? 1 : 2;
    const struct wk_op ops[] = {
        {.kind = WK_OP_PUSH, .base = sp, .count = count, .list = {fp, link}},
        {.kind = WK_OP_MOVE, .to = fp, .from = sp},
        {.kind = WK_OP_ADD, .to = sp, .from = sp, .amount = -32},
        {.kind = WK_OP_MOVE, .to = sp, .from = fp},
        {.kind = WK_OP_POP, .base = sp, .count = count, .list = {fp, link}},
        {.kind = WK_OP_RETURN},
    };
    for (size_t i = 0; i < WK_COUNT(ops); i++)
        assert_true(arch->emit(code, &ops[i]));
}

/* Walkers read prologues, so the choice of instruction matters as well as its effect. */
static void a_frame_is_made_of_the_usual_instructions(void **state)
{
    need_program("objdump");
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct wk_code code = {0};
        emit_frame(wk_arch_at(i), &code);
        const char *joined = NULL;
        char *rest = objdump(wk_arch_at(i), &code);
        for (char *line; (line = strtok_r(rest, "\n", &rest));) {
            const char *text = strchr(line, ' ') + 1;
            joined = joined ? text_of("%s; %s", joined, text) : text;
        }
        assert_string_equal(joined, toolchain_for(wk_arch_at(i))->frame);
        wk_code_clear(&code);
    }
}

static void emit_many(const struct wk_arch *arch, struct wk_code *code)
{
    struct wk_random random = {7};
    for (uint32_t i = 0; i < 60 * WK_OP_KIND_COUNT; i++) {
        struct wk_op_case trial = {
            .arch = arch, .op.kind = i % WK_OP_KIND_COUNT, .landing = wk_code_here(code)};
        wk_op_case_choose(&trial, &random);
        arch->emit(code, &trial.op);
    }
}

static void objdump_finds_the_instructions_that_were_emitted(void **state)
{
    static const char *const complaints[] = {"(bad)", "UNDEF", "UNPRED", "undefined", "illegal"};
    need_program("objdump");
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct wk_code code = {0};
        emit_many(wk_arch_at(i), &code);
        size_t count = 0;
        char *rest = objdump(wk_arch_at(i), &code);
        for (char *line; (line = strtok_r(rest, "\n", &rest)); count++) {
            bool bad = strstr(line, ": .") || count == code.instructions.count ||
                       strtoull(line, NULL, 16) != code.instructions.items[count];
            for (size_t j = 0; j < WK_COUNT(complaints); j++)
                bad |= strcasestr(line, complaints[j]) != NULL;
            if (bad)
                fail_msg("%s: %s", wk_arch_at(i)->target.name, line);
        }
        assert_int_equal(count, code.instructions.count);
        wk_code_clear(&code);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_what_an_assembler_makes),
        cmocka_unit_test(a_frame_is_made_of_the_usual_instructions),
        cmocka_unit_test(objdump_finds_the_instructions_that_were_emitted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
