/* wk_instruction.keeps, held against Unicorn on random encodings. */
#include "base/random.h"
#include "port/rig.h"
#include "port/soundness.h"

#define LONGEST_INSTRUCTION 15
#define MAX_GAPS 5

struct tester {
    const struct wk_arch *arch;
    struct wk_item *item;
    struct wk_rig *rig;
    struct wk_disassembler *disassembler;
    struct wk_random random;
    struct wk_state start;
};

/* Half of the time the bytes after the fourth are zero, and most registers point at data, so that
 * many memory operands are mapped. */
static void choose_bytes(struct tester *tester, uint8_t bytes[LONGEST_INSTRUCTION])
{
    const uint64_t drawn = 3 + wk_random_below(&tester->random, 2) * LONGEST_INSTRUCTION;
    for (size_t i = 0; i < LONGEST_INSTRUCTION; i++)
        bytes[i] = i <= drawn ? (uint8_t)wk_random_next(&tester->random) : 0;
}

static void choose_registers(struct tester *tester)
{
    for (uint32_t i = 0; i < tester->arch->register_count; i++) {
        const uint64_t bits = wk_random_next(&tester->random);
        const uint64_t pointer = WK_RIG_DATA + WK_RIG_DATA_SIZE / 4 + (bits & 0x7f8);
        wk_state_set(tester->arch, &tester->start, tester->arch->registers[i].dwarf,
                     bits >> 62 ? pointer : wk_random_next(&tester->random));
    }
}

static void compare(struct tester *tester, const struct wk_trace *trace, uint64_t keeps,
                    const char *text)
{
    const struct wk_arch *arch = tester->arch;
    tester->item->checked++;
    for (uint32_t i = 0; i < arch->register_count; i++) {
        const uint32_t number = (uint32_t)arch->registers[i].dwarf;
        if (number < 64 && (keeps >> number & 1) &&
            trace->steps[0].registers[i] != trace->end.registers[i])
            wk_add_gap(tester->item, "`%s` changes %s, which it is said to keep", text,
                       arch->registers[i].name);
    }
}

static void try_encoding(struct tester *tester)
{
    const struct wk_arch *arch = tester->arch;
    uint8_t bytes[LONGEST_INSTRUCTION];
    choose_bytes(tester, bytes);
    if (!arch->classify(bytes, sizeof bytes, sizeof bytes).keeps)
        return;
    char text[128];
    const uint32_t size =
        wk_disassemble(tester->disassembler, arch, bytes, sizeof bytes, 0, text, sizeof text);
    if (text[0] == '.' && arch->instruction_alignment == 1) /* its size is unknown */
        return;
    struct wk_code code = {.origin = wk_rig_next_origin(tester->rig)};
    wk_code_instruction(&code, bytes, size);
    choose_registers(tester);
    const struct wk_trace *trace = wk_rig_run(tester->rig, &code, &tester->start);
    /* A branch to nowhere has run all the same. */
    if (trace->count == 1 && (!trace->error || trace->trap.access == WK_PROT_EXEC))
        compare(tester, trace, arch->classify(bytes, size, size).keeps, text);
    wk_code_clear(&code);
}

void wk_check_encodings(const struct wk_arch *arch, uint64_t seed, uint32_t encodings,
                        struct wk_item *item)
{
    struct tester tester = {.arch = arch, .item = item, .random = {seed}};
    tester.rig = wk_rig_create(arch, item);
    if (!tester.rig)
        return;
    tester.disassembler = wk_disassembler_create();
    for (size_t i = 0; i < sizeof tester.start.memory; i++)
        tester.start.memory[i] = (uint8_t)wk_random_next(&tester.random);
    const size_t gaps_before = item->gaps.count;
    for (uint32_t i = 0; i < encodings && item->gaps.count < gaps_before + MAX_GAPS; i++)
        try_encoding(&tester);
    wk_disassembler_destroy(tester.disassembler);
    wk_rig_destroy(tester.rig);
}
