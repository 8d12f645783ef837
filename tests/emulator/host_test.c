/* Every form of the x86 instructions past SSE3 runs twice, from the same bytes at the same address
 * on the same random state: in an emulator, and on this machine's processor. */
#include "base/random.h"
#include "emulator/x86/x86.h"
#include "support/test.h"

#include <sys/mman.h>

#ifdef __x86_64__

#define SEED 20
#define PAGE 0x1000
#define TRIAL_SIZE 32

/* The arena. Guards are mapped for neither. */
enum {
    STATE = 0,
    DATA = 2 * PAGE, /* one page between guards */
    STACK = 4 * PAGE,
    HARNESS = 5 * PAGE,
    TRIALS = 6 * PAGE,
    ARENA_SIZE = 4 << 20,
};

struct state {
    uint8_t vectors[32][64];
    uint64_t masks[8];    /* at 2048 */
    uint64_t general[16]; /* at 2112 */
    uint64_t flags;       /* at 2240 */
    uint64_t mxcsr;
    uint64_t trial;
    uint64_t has_zmm;
};

/* A function that loads the state, jumps to the trial, and stores the state when that comes back.
 */
__asm__(
    ".pushsection .rodata\n"
    ".set .Lstate, harness - 5 * 4096\n"
    ".macro move op, at, reg, out\n"
    ".if \\out\n \\op %\\reg, .Lstate+\\at(%rip)\n .else\n \\op .Lstate+\\at(%rip), %\\reg\n "
    ".endif\n"
    ".endm\n"
    ".macro vectors out\n"
    "cmpb $0, .Lstate+2264(%rip); je 1f\n"
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    "move vmovdqu64, 64*\\n, zmm\\n, \\out\n .endr\n"
    ".irp n,0,1,2,3,4,5,6,7\n move kmovq, 2048+8*\\n, k\\n, \\out\n .endr\n"
    "jmp 2f\n"
    "1:\n .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n move vmovdqu, 64*\\n, ymm\\n, \\out\n "
    ".endr\n"
    "2:\n .endm\n"
    ".macro general out\n .set .Lat, 2112\n"
    ".irp r,rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15\n"
    "move mov, .Lat, \\r, \\out\n .set .Lat, .Lat + 8\n .endr\n .endm\n"
    "harness:\n .irp r,rbx,rbp,r12,r13,r14,r15\n push %\\r\n .endr\n"
    "mov %rsp, .Lstate+4000(%rip)\n"
    "vectors 0\n"
    "ldmxcsr .Lstate+2248(%rip); push .Lstate+2240(%rip); popf\n"
    "general 0\n"
    "jmp *.Lstate+2256(%rip)\n"
    "harness_back: general 1\n"
    "mov .Lstate+4000(%rip), %rsp\n"
    "pushf; pop .Lstate+2240(%rip); stmxcsr .Lstate+2248(%rip)\n"
    "vectors 1\n"
    "vzeroupper; push $0x1f80; ldmxcsr (%rsp); pop %rax\n"
    ".irp r,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n .endr\n"
    "ret\n"
    "harness_exit: syscall\n"
    "harness_end:\n .popsection");
extern const uint8_t harness[], harness_back[], harness_exit[], harness_end[];

struct outcome {
    int signal;
    struct state state;
    uint8_t data[PAGE];
};

static struct {
    uint8_t *arena;
    struct wk_emulator *emulator;
    struct wk_random random;
    size_t used;
    struct wk_map seen;
    size_t forms, faults, mismatches;
    sigjmp_buf recovery;
} rig;

static uint64_t below(uint64_t bound)
{
    return wk_random_below(&rig.random, bound);
}

static void on_fault(int signal)
{
    siglongjmp(rig.recovery, signal);
}

static int run_on_host(void)
{
    const int signal = sigsetjmp(rig.recovery, 0);
    if (!signal)
        ((void (*)(void))(rig.arena + HARNESS))();
    return signal == SIGBUS ? SIGSEGV : signal;
}

static int run_in_emulator(void)
{
    uint64_t *top = (uint64_t *)(rig.arena + STACK + PAGE) - 1;
    *top = (uintptr_t)rig.arena + HARNESS + (uint64_t)(harness_exit - harness);
    wk_emulator_set(rig.emulator, wk_x64_arch.target.sp, (uintptr_t)top);
    const struct wk_trap trap = wk_emulator_run(rig.emulator, (uintptr_t)rig.arena + HARNESS, 0);
    if (trap.kind == WK_TRAP_SYSTEM_CALL)
        return 0;
    return trap.signal ? trap.signal : -1;
}

static void run(int (*runner)(void), const struct outcome *before, struct outcome *after)
{
    memcpy(rig.arena + STATE, &before->state, sizeof before->state);
    memcpy(rig.arena + DATA, before->data, PAGE);
    after->signal = runner();
    memcpy(&after->state, rig.arena + STATE, sizeof after->state);
    memcpy(after->data, rig.arena + DATA, PAGE);
}

/* Uniform bits alone would rarely be a shift count, an equal element or an ordinary number. */
static uint64_t random_word(void)
{
    const uint64_t bits = wk_random_next(&rig.random);
    switch (below(8)) {
    case 0:
        return bits % 70;
    case 1:
        return bits & 1 ? 0 : UINT64_MAX;
    case 2:
        return bits & 0x0303030303030303U;
    case 3:
        return (bits & 0x81ffffff81ffffffU) | 0x4000000040000000U;
    default:
        return bits;
    }
}

static void fill(void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        memcpy((uint8_t *)bytes + at, &(uint64_t){random_word()}, sizeof(uint64_t));
}

static uint64_t *general(struct state *state, ZydisRegister reg)
{
    return &state->general[ZydisRegisterGetId(reg)];
}

/* Makes the operand's address `target`, or near it. False for the few forms that cannot be aimed.
 */
static bool aim(const struct wk_x86_instruction *instruction, const ZydisDecodedOperandMem *memory,
                uint8_t *code, struct state *state, uint64_t target)
{
    if (memory->base == ZYDIS_REGISTER_RIP) {
        const uint32_t distance = (uint32_t)(target - (uintptr_t)code - instruction->info.length);
        memcpy(code + instruction->info.raw.disp.offset, &distance, sizeof distance);
        return true;
    }
    if (!memory->base || memory->base == memory->index)
        return false;
    if (memory->type == ZYDIS_MEMOP_TYPE_VSIB) {
        int64_t *indices = (int64_t *)state->vectors[ZydisRegisterGetId(memory->index)];
        for (size_t i = 0; i < 8; i++)
            indices[i] = (int64_t)below(16) - 8;
    } else if (memory->index) {
        target -= *general(state, memory->index) * memory->scale;
    }
    *general(state, memory->base) = target - (uint64_t)memory->disp.value;
    return true;
}

/* What Unicorn runs itself keeps no exception flags, and does not mind a misaligned operand.
 * Makers of processors differ on whether SHA does. */
static bool is_exact(const struct wk_x86_instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    return info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
           info->meta.isa_set == ZYDIS_ISA_SET_GFNI;
}

/* Half of the operands run into a guard, with a mask that may stop short of it. */
static bool prepare(const struct wk_x86_instruction *instruction, uint8_t *code,
                    struct outcome *before, bool at_edge)
{
    struct state *state = &before->state;
    fill(state, offsetof(struct state, flags));
    fill(before->data, 256);
    fill(before->data + PAGE - 128, 128);
    state->flags = (wk_random_next(&rig.random) & WK_X86_ARITHMETIC_FLAGS) | 0x202;
    state->mxcsr = 0x1f80;
    if (is_exact(instruction))
        state->mxcsr ^= below(4) << 13 | (below(4) ? 0 : 0x8040) | (below(8) ? 0 : 0x0280);
    state->trial = (uintptr_t)code;
    for (size_t i = 1; at_edge && i < WK_COUNT(state->masks); i++)
        state->masks[i] &= UINT64_MAX >> (64 - (1 << below(7)));
    for (size_t i = 0; i < instruction->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        const uint64_t inside = 128 + (is_exact(instruction) && !below(4) ? below(64) : 0);
        const uint64_t offset = at_edge ? PAGE - 1 - below(operand->size / 8) : inside;
        return aim(instruction, &operand->mem, code, state, (uintptr_t)rig.arena + DATA + offset);
    }
    return true;
}

static const char *difference(const struct wk_x86_instruction *instruction, struct outcome *host,
                              struct outcome *ours)
{
    if (host->signal != ours->signal)
        return text_of("signal %d, not %d", ours->signal, host->signal);
    if (host->signal)
        return NULL;
    const ZydisAccessedFlags *flags = instruction->info.cpu_flags;
    if ((host->state.flags ^ ours->state.flags) & WK_X86_ARITHMETIC_FLAGS & ~flags->undefined)
        return "flags";
    if (is_exact(instruction) && host->state.mxcsr != ours->state.mxcsr)
        return "mxcsr";
    if (memcmp(&host->state, &ours->state, offsetof(struct state, flags)) != 0)
        return "registers";
    return memcmp(host->data, ours->data, PAGE) ? "memory" : NULL;
}

static bool try_once(const struct wk_x86_instruction *instruction, const uint8_t *bytes,
                     bool at_edge)
{
    static struct outcome before, host, ours;
    uint8_t *code = rig.arena + TRIALS + rig.used;
    assert_true(TRIALS + rig.used + TRIAL_SIZE <= ARENA_SIZE);
    const uint8_t size = instruction->info.length;
    memcpy(code, bytes, size);
    const uint32_t back =
        (uint32_t)(rig.arena + HARNESS + (harness_back - harness) - (code + size + 5));
    code[size] = 0xe9;
    memcpy(code + size + 1, &back, sizeof back);
    before.state.has_zmm = wk_x86_host_features() & WK_X86_AVX512 ? 1 : 0;
    if (!prepare(instruction, code, &before, at_edge))
        return false;
    rig.used += TRIAL_SIZE;
    run(run_on_host, &before, &host);
    run(run_in_emulator, &before, &ours);
    rig.faults += host.signal != 0;
    const char *what = difference(instruction, &host, &ours);
    if (what && rig.mismatches++ < 100) {
        ZydisFormatter formatter;
        char text[160];
        ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
        ZydisFormatterFormatInstruction(&formatter, &instruction->info, instruction->operands,
                                        instruction->info.operand_count_visible, text, sizeof text,
                                        0, NULL);
        print_error("%s: wrong %s\n", text, what);
    }
    return true;
}

static bool is_tried(const struct wk_x86_instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    /* The harness has no room for MMX registers, nor for a random MXCSR. */
    if (info->attributes & ZYDIS_ATTRIB_FPU_STATE_CW || info->mnemonic == ZYDIS_MNEMONIC_VLDMXCSR)
        return false;
    for (size_t i = 0; i < info->operand_count; i++)
        if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            ZydisRegisterGetClass(instruction->operands[i].reg.value) == ZYDIS_REGCLASS_MMX)
            return false;
    const ZydisISASet set = info->meta.isa_set;
    const uint32_t needs = set == ZYDIS_ISA_SET_POPCNT  ? WK_X86_POPCNT
                           : set == ZYDIS_ISA_SET_LZCNT ? WK_X86_LZCNT
                           : set == ZYDIS_ISA_SET_AES   ? WK_X86_AES
                                                        : wk_x86_needs(instruction);
    return needs && !(needs & ~wk_x86_host_features());
}

/* Equal for instructions that differ only in which registers and constants they name. */
static uint64_t form_of(const struct wk_x86_instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    const ZydisDecodedOperand *operands = instruction->operands;
    uint64_t form =
        wk_hash(wk_hash(0, info->mnemonic), (uint64_t)info->encoding << 8 | info->opcode);
    form = wk_hash(form,
                   info->avx.mask.mode << 16 | info->avx.broadcast.mode << 8 | info->avx.has_sae);
    for (size_t i = 0; i < info->operand_count_visible; i++)
        form = wk_hash(form, (uint64_t)operands[i].type << 16 | operands[i].size);
    if (info->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        return form;
    /* Unicorn has gone wrong on just these. */
    form = wk_hash(form, info->attributes & ZYDIS_ATTRIB_IS_RELATIVE);
    return wk_hash(form, operands[0].type == operands[1].type &&
                             operands[0].reg.value == operands[1].reg.value);
}

static void try_bytes(const uint8_t *bytes, size_t repeats)
{
    struct wk_x86_instruction instruction;
    if (!wk_x86_read(true, bytes, 16, &instruction))
        return;
    const uint64_t form = form_of(&instruction);
    if (wk_map_get(&rig.seen, form))
        return;
    if (is_tried(&instruction)) {
        for (size_t i = 0; i < repeats; i++)
            if (!try_once(&instruction, bytes, false))
                return;
        if (is_exact(&instruction) && instruction.info.raw.modrm.mod != 3)
            try_once(&instruction, bytes, true);
        rig.forms++;
    }
    wk_map_put(&rig.seen, form, &rig);
}

/* After `size` bytes of prefixes: every opcode, with each kind of operand. A few opcodes go on in
 * the ModRM byte. */
static void try_opcodes(uint8_t *bytes, size_t size, size_t repeats)
{
    for (uint32_t opcode = 0; opcode < 256; opcode++) {
        const bool is_group =
            (opcode >= 0x71 && opcode <= 0x73) || opcode == 0xae || opcode == 0xf3;
        for (uint32_t i = 0; i < (is_group ? 8 : 1); i++) {
            const uint32_t reg = is_group ? i : (uint32_t)below(8);
            const uint32_t operands[] = {0xc0 | reg, 0xc0 | (reg + 1 + below(7)) % 8, 5,
                                         (uint32_t)below(3) << 6 | 4};
            for (size_t k = 0; k < WK_COUNT(operands); k++) {
                const uint64_t rest = wk_random_next(&rig.random);
                bytes[size] = (uint8_t)opcode;
                bytes[size + 1] = (uint8_t)(operands[(k + opcode) % 4] | reg << 3);
                memcpy(bytes + size + 2, &rest, sizeof rest);
                try_bytes(bytes, repeats);
            }
        }
    }
}

static void try_legacy(void)
{
    static const uint8_t prefixes[] = {0x3e, 0x66, 0xf2, 0xf3};
    static const uint8_t rexes[] = {0x40, 0x45, 0x48, 0x4f};
    for (uint32_t i = 0; i < 4 * 4 * 3; i++) {
        uint8_t bytes[32] = {prefixes[i % 4], rexes[i / 4 % 4], 0x0f, i / 16 == 1 ? 0x38 : 0x3a};
        try_opcodes(bytes, i / 16 ? 4 : 3, 16);
    }
}

/* The first pass names a register in vvvv, and the second leaves it unused. */
static void try_vex(void)
{
    for (uint32_t i = 0; i < 2 * 2 * 3 * 16; i++) {
        const uint32_t vvvv = i / 96 ? 15 : (uint32_t)below(15);
        const uint32_t extensions = i / 48 % 2 ? 7 : (uint32_t)below(8);
        uint8_t bytes[32] = {0xc4, (uint8_t)(extensions << 5 | (i / 16 % 3 + 1)),
                             (uint8_t)((i & 8) << 4 | vvvv << 3 | (i & 7))};
        try_opcodes(bytes, 3, 3);
    }
}

static void try_evex(void)
{
    for (uint32_t i = 0; i < 2 * 3 * 3 * 3 * 16; i++) {
        const uint32_t map = i / 16 % 3 + 1, length = i / 48 % 3, masking = i / 144 % 3;
        const uint32_t vvvvv = i / 432 ? 31 : (uint32_t)below(31);
        const uint32_t mask = masking ? 1 + (uint32_t)below(7) : 0;
        /* Where the result is a mask or a general register, nothing may extend its number. */
        const uint32_t extensions = i / 432 ? (uint32_t)below(16) | 9 : (uint32_t)below(16);
        uint8_t bytes[32] = {
            0x62, (uint8_t)(extensions << 4 | map),
            (uint8_t)((i & 8) << 4 | (vvvvv & 15) << 3 | 4 | (i & 3)),
            (uint8_t)((masking == 2) << 7 | length << 5 | (i & 4) << 2 | (vvvvv >> 4) << 3 | mask)};
        try_opcodes(bytes, 4, 1);
        if (i / 432 || map != 3) {
            bytes[1] |= 0x90;
            try_opcodes(bytes, 4, 1);
        }
    }
}

static void open_rig(void)
{
    struct wk_error error;
    rig.arena = mmap(NULL, ARENA_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    rig.emulator = wk_emulator_open(&wk_x64_arch, &error);
    const uint32_t parts[][2] = {
        {STATE, PAGE}, {DATA, PAGE}, {STACK, PAGE}, {HARNESS, ARENA_SIZE - HARNESS}};
    for (size_t i = 0; i < WK_COUNT(parts); i++) {
        uint8_t *start = rig.arena + parts[i][0];
        const bool is_code = parts[i][0] == HARNESS;
        assert_int_equal(
            mprotect(start, parts[i][1], PROT_READ | PROT_WRITE | (is_code ? PROT_EXEC : 0)), 0);
        assert_true(wk_emulator_map(rig.emulator, (uintptr_t)start, parts[i][1],
                                    WK_PROT_READ | (is_code ? WK_PROT_EXEC : WK_PROT_WRITE),
                                    start));
    }
    memcpy(rig.arena + HARNESS, harness, (size_t)(harness_end - harness));
    wk_emulator_enter_linux(rig.emulator);
    rig.random.state = getenv("SEED") ? strtoull(getenv("SEED"), NULL, 0) : SEED;

    static uint8_t stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < WK_COUNT(signals); i++)
        sigaction(signals[i],
                  &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK | SA_NODEFER},
                  NULL);
}

static void every_form_agrees_with_the_processor(void **state)
{
    if (!(wk_x86_host_features() & WK_X86_AVX2)) {
        print_message("skipped: this processor lacks AVX2\n");
        skip();
    }
    open_rig();
    try_legacy();
    try_vex();
    const bool has_evex = wk_x86_host_features() & WK_X86_AVX512;
    if (has_evex)
        try_evex();
    print_message("%zu forms, %zu trials, of which %zu fault%s\n", rig.forms, rig.used / TRIAL_SIZE,
                  rig.faults, has_evex ? "" : "; none of AVX-512, which this processor lacks");
    wk_emulator_close(rig.emulator);
    wk_map_clear(&rig.seen, NULL);
    assert_int_equal(rig.mismatches, 0);
    assert_true(rig.forms > (has_evex ? 12000 : 2000) && rig.faults > 500);
}

#else

static void every_form_agrees_with_the_processor(void **state)
{
    print_message("skipped: this processor is not x86-64\n");
    skip();
}

#endif

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_agrees_with_the_processor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
