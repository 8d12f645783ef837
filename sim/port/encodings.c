/* What `classify` says of random encodings, held against what they do when run. */
#include "base/random.h"
#include "port/rig.h"
#include "port/soundness.h"

#define LONGEST_INSTRUCTION 15
#define MAX_GAPS 5
#define FRAME_TRIALS 48
#define ENOUGH_TRIALS 10
#define JUMP_TRIALS 8

struct encoding {
    struct wk_code code;
    struct wk_instruction said;
    char text[128];
};

struct tester {
    const struct wk_arch *arch;
    struct wk_item *item;
    struct wk_rig *rig;
    struct wk_disassembler *disassembler;
    struct wk_random random;
    struct wk_state start;
    size_t sample_count;

    /* The newest encoding that is said to jump, which is run again after others. */
    struct encoding jump;
    bool jump_fell_through;
    uint32_t jump_trials;
};

static uint64_t below(struct tester *tester, uint64_t bound)
{
    return wk_random_below(&tester->random, bound);
}

/* A third are samples with a few bits changed, since few random bytes name sp or make a branch. Of
 * the rest, half are zero after the fourth byte, so that displacements are small. */
static void choose_bytes(struct tester *tester, uint8_t bytes[WK_MAX_SAMPLE_BYTES])
{
    if (tester->sample_count && below(tester, 3) == 0) {
        const struct wk_sample *sample =
            &tester->arch->samples[below(tester, tester->sample_count)];
        wk_sample_bytes(sample, bytes);
        for (uint64_t flips = below(tester, 5); flips > 0; flips--)
            bytes[below(tester, sample->expected.size)] ^= (uint8_t)(1 << below(tester, 8));
        return;
    }
    const size_t drawn = below(tester, 2) ? 4 : LONGEST_INSTRUCTION;
    for (size_t i = 0; i < drawn; i++)
        bytes[i] = (uint8_t)wk_random_next(&tester->random);
}

/* Most values point into the data page, so that memory operands are mapped. None points at code. */
static uint64_t choose_value(struct tester *tester)
{
    return below(tester, 4) ? WK_RIG_DATA + WK_RIG_DATA_SIZE / 4 + 8 * below(tester, 256)
                            : wk_random_next(&tester->random) | 2 * (uint64_t)WK_RIG_DATA;
}

/* Small and odd numbers bring out what a long shift or an aligned `lwl` would hide. */
static void set_uneven(struct tester *tester, int32_t number)
{
    wk_state_set(tester->arch, &tester->start, number,
                 (below(tester, 2) ? choose_value(tester) : 0) + below(tester, 8));
}

static bool is_in_data(uint64_t address)
{
    return address >= WK_RIG_DATA && address < WK_RIG_DATA + WK_RIG_DATA_SIZE;
}

/* NULL unless it ran, and nothing else did but a delay slot. A branch to nowhere has run. */
static const struct wk_trace *run(struct tester *tester, const struct encoding *encoding)
{
    const struct wk_trace *trace = wk_rig_run(tester->rig, &encoding->code, &tester->start);
    /* Only the flags should carry over. A jump to an odd address may change the instruction set. */
    const struct wk_instruction *said = &encoding->said;
    if (trace->error || !said->preserved || !said->preserves_others || said->flow != WK_FLOW_PLAIN)
        wk_rig_reset(tester->rig);
    const bool ended = !trace->error || trace->trap.access == WK_PROT_EXEC;
    const bool was_delayed = trace->count == 2 && encoding->said.flags & WK_INSN_DELAY_SLOT;
    return ended && (trace->count == 1 || was_delayed) ? trace : NULL;
}

static bool fell_through(const struct encoding *encoding, const struct wk_trace *trace)
{
    return trace->end.pc == wk_code_here(&encoding->code);
}

static void check_kept(struct tester *tester, const struct encoding *encoding,
                       const struct wk_trace *trace)
{
    const struct wk_arch *arch = tester->arch;
    for (uint32_t i = 0; i < arch->register_count; i++) {
        const uint32_t number = (uint32_t)arch->registers[i].dwarf;
        const bool is_kept = number < 64 && (encoding->said.preserved >> number & 1);
        if (is_kept && trace->steps[0].registers[i] != trace->end.registers[i])
            wk_add_gap(tester->item, "`%s` changes %s, which it is said to keep", encoding->text,
                       arch->registers[i].name);
    }
    for (uint32_t i = 0; encoding->said.preserves_others && i < arch->convention->other_count;
         i++) {
        if (memcmp(trace->steps[0].others[i], trace->end.others[i], sizeof *trace->end.others) != 0)
            wk_add_gap(tester->item, "`%s` changes %s, which it is said to keep", encoding->text,
                       wk_register_name(arch, arch->convention->others[i].number));
    }
}

/* Only a register or memory leads to the data page: a direct branch has to be told its address. */
static void check_flow(struct tester *tester, const struct encoding *encoding,
                       const struct wk_trace *trace)
{
    if (encoding->said.flow == WK_FLOW_PLAIN && trace->error && is_in_data(trace->trap.address))
        wk_add_gap(tester->item, "`%s` jumps through a pointer, but is taken for %s",
                   encoding->text, wk_flow_name(WK_FLOW_PLAIN));
}

enum sp_origin {
    SP_NOT_WRITTEN,
    SP_FROM_ELSEWHERE,
    SP_FROM_FRAME,
    SP_UNCLEAR, /* the frame decides whether the instruction faults, or writes sp at all */
};

/* Runs it twice, with other values in sp and the frame pointers only. */
static enum sp_origin try_two_frames(struct tester *tester, const struct encoding *encoding)
{
    const struct wk_arch *arch = tester->arch;
    const int32_t sp = arch->target.sp;
    for (uint32_t i = 0; i < arch->register_count; i++)
        set_uneven(tester, arch->registers[i].dwarf);
    uint64_t results[2];
    bool written[2];
    for (size_t i = 0; i < 2; i++) {
        set_uneven(tester, sp);
        set_uneven(tester, wk_arch_in_mode(arch, 0)->target.fp);
        set_uneven(tester, wk_arch_in_mode(arch, 1)->target.fp);
        wk_rig_reset(tester->rig);
        const struct wk_trace *trace = run(tester, encoding);
        results[i] = trace ? wk_state_get(arch, &trace->end, sp) : 0;
        written[i] = trace && results[i] != wk_state_get(arch, &tester->start, sp);
    }
    if (!written[0] || !written[1])
        return written[0] == written[1] ? SP_NOT_WRITTEN : SP_UNCLEAR;
    return results[0] == results[1] ? SP_FROM_ELSEWHERE : SP_FROM_FRAME;
}

/* An instruction that lacks the flag is tried only if it gave a usable stack: `xor sp, sp` does not
 * depend on sp either. */
static void check_sp(struct tester *tester, const struct encoding *encoding, uint64_t new_sp)
{
    const bool is_said = encoding->said.flags & WK_INSN_LOADS_SP;
    if (!is_said && !is_in_data(new_sp))
        return;
    uint32_t counts[SP_UNCLEAR + 1] = {0};
    for (uint32_t i = 0;
         i < FRAME_TRIALS && !counts[SP_FROM_FRAME] && (is_said || !counts[SP_UNCLEAR]) &&
         counts[SP_FROM_ELSEWHERE] < ENOUGH_TRIALS;
         i++)
        counts[try_two_frames(tester, encoding)]++;
    if (is_said && counts[SP_FROM_FRAME])
        wk_add_gap(tester->item, "`%s` takes sp from the frame, but is said to load it",
                   encoding->text);
    if (!is_said && counts[SP_FROM_ELSEWHERE] == ENOUGH_TRIALS)
        wk_add_gap(tester->item, "`%s` loads sp, but is not said to", encoding->text);
}

/* A jump goes the same way whatever is in the registers, and whatever flags the last encoding has
 * left. That way may be to the next instruction. */
static void retry_jump(struct tester *tester)
{
    if (!tester->jump_trials)
        return;
    tester->jump_trials--;
    const struct wk_trace *trace = run(tester, &tester->jump);
    if (trace && fell_through(&tester->jump, trace) != tester->jump_fell_through) {
        wk_add_gap(tester->item, "`%s` has a condition, but is said to jump always",
                   tester->jump.text);
        tester->jump_trials = 0;
    }
}

/* False for what is better not run. System calls and privileged instructions are said to keep
 * nothing, and they and some unassigned floating-point encodings bring the emulator down. */
static bool choose_encoding(struct tester *tester, struct encoding *encoding)
{
    const struct wk_arch *arch = tester->arch;
    uint8_t bytes[WK_MAX_SAMPLE_BYTES] = {0};
    choose_bytes(tester, bytes);
    const uint32_t size = wk_disassemble(tester->disassembler, arch, bytes, sizeof bytes, 0,
                                         encoding->text, sizeof encoding->text);
    const bool is_known = encoding->text[0] != '.' || wk_disassembler_note(arch);
    if (!is_known && arch->instruction_alignment == 1) /* nor is its size */
        return false;
    encoding->said = arch->classify(bytes, size, size);
    if (!encoding->said.preserved && !(encoding->said.preserves_others && is_known))
        return false;
    encoding->code.origin = wk_rig_next_origin(tester->rig);
    wk_code_instruction(&encoding->code, bytes, size);
    if (encoding->said.flags & WK_INSN_DELAY_SLOT)
        arch->emit(&encoding->code, &(struct wk_op){.kind = WK_OP_NOP});
    return true;
}

static void try_encoding(struct tester *tester)
{
    const struct wk_arch *arch = tester->arch;
    for (uint32_t i = 0; i < arch->register_count; i++)
        wk_state_set(arch, &tester->start, arch->registers[i].dwarf, choose_value(tester));
    struct encoding encoding = {0};
    const struct wk_trace *trace =
        choose_encoding(tester, &encoding) ? run(tester, &encoding) : NULL;
    if (!trace) {
        wk_code_clear(&encoding.code);
        return;
    }
    tester->item->checked++;
    check_kept(tester, &encoding, trace);
    check_flow(tester, &encoding, trace);
    const bool fell = fell_through(&encoding, trace);
    const uint64_t sp = wk_state_get(arch, &trace->end, arch->target.sp);
    const bool moved_sp = sp != wk_state_get(arch, &trace->steps[0], arch->target.sp);
    retry_jump(tester);
    if (moved_sp)
        check_sp(tester, &encoding, sp);
    if (encoding.said.flags & WK_INSN_JUMPS) {
        wk_code_clear(&tester->jump.code);
        tester->jump = encoding;
        tester->jump_fell_through = fell;
        tester->jump_trials = JUMP_TRIALS;
    } else {
        wk_code_clear(&encoding.code);
    }
}

void wk_check_encodings(const struct wk_arch *arch, uint64_t seed, uint32_t encodings,
                        struct wk_item *item)
{
    struct tester tester = {.arch = arch, .item = item, .random = {seed}};
    tester.rig = wk_rig_create(arch, item);
    if (!tester.rig)
        return;
    tester.disassembler = wk_disassembler_create();
    while (arch->samples && arch->samples[tester.sample_count].assembly)
        tester.sample_count++;
    for (uint64_t at = WK_RIG_DATA; is_in_data(at); at += arch->target.word_size)
        wk_state_store(arch, &tester.start, at, choose_value(&tester));
    const size_t gaps_before = item->gaps.count;
    for (uint32_t i = 0; i < encodings && item->gaps.count < gaps_before + MAX_GAPS; i++)
        try_encoding(&tester);
    wk_code_clear(&tester.jump.code);
    wk_disassembler_destroy(tester.disassembler);
    wk_rig_destroy(tester.rig);
}
