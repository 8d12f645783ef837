/* Each instruction is screened by its bytes as it runs, so changed code needs no notice. */
#include "base/random.h"
#include "emulator/cpu.h"

/* Past this many, as under a JIT that never rests, all are forgotten. */
#define MAX_SUBSTITUTES (1 << 17)
#define CHUNK_SIZE 256

static const struct wk_pattern *pattern_of(struct wk_emulator *emulator, const uint8_t *code,
                                           uint32_t mode_bit, uint32_t *word)
{
    *word = (uint32_t)wk_load_integer(&emulator->arch->target, code, sizeof *word);
    if (mode_bit)
        *word = *word << 16 | *word >> 16;
    for (const struct wk_pattern *pattern = emulator->cpu->patterns; pattern->mask; pattern++)
        if ((*word & pattern->mask) == pattern->match && pattern->mode_bit == mode_bit)
            return pattern;
    return NULL;
}

static bool is_suspect(struct wk_emulator *emulator, const uint8_t *code)
{
    uint32_t word;
    if (emulator->cpu->decoder)
        return emulator->cpu->decoder->suspects(code);
    return pattern_of(emulator, code, 0, &word) || pattern_of(emulator, code, 1, &word);
}

static struct wk_substitute *decode(struct wk_emulator *emulator, const uint8_t *code,
                                    size_t available)
{
    if (emulator->cpu->decoder)
        return emulator->cpu->decoder->decode(emulator, code, available);
    uint32_t word;
    const struct wk_pattern *pattern =
        pattern_of(emulator, code, wk_emulator_mode(emulator)->mode_bit, &word);
    if (!pattern || available < sizeof word)
        return NULL;
    const struct wk_substitute found = {.size = sizeof word, .run = pattern->run, .word = word};
    return wk_copy(&found, sizeof found);
}

/* Copies the code at pc, padded with zeros, and returns how much of it there is. */
static size_t fetch_slowly(struct wk_emulator *emulator, uint64_t pc, uint8_t *code)
{
    struct wk_substitutes *all = emulator->substitutes;
    size_t count = 0;
    memset(code, 0, WK_LONGEST_INSTRUCTION);
    while (count < WK_LONGEST_INSTRUCTION) {
        const struct wk_mapping *mapping = wk_mapping_at(&emulator->mappings, pc + count);
        if (!mapping || !(mapping->permissions & WK_PROT_EXEC))
            break;
        if (!count) {
            all->code_start = mapping->start;
            all->code_span = mapping->end - mapping->start - WK_LONGEST_INSTRUCTION;
            all->code = mapping->host;
        }
        const size_t part = WK_MIN(WK_LONGEST_INSTRUCTION - count, mapping->end - (pc + count));
        memcpy(code + count, mapping->host + (pc + count - mapping->start), part);
        count += part;
    }
    return count;
}

static uint32_t *cleared_slot(struct wk_substitutes *all, const uint8_t *code, uint32_t *word)
{
    memcpy(word, code, sizeof *word);
    return &all->cleared[*word * 0x9e3779b1U >> (32 - WK_CLEARED_BITS)];
}

static struct wk_substitute *look_up(struct wk_emulator *emulator, uint64_t pc, const uint8_t *code,
                                     size_t available)
{
    struct wk_substitutes *all = emulator->substitutes;
    struct wk_substitute *found = wk_map_get(&all->by_address, pc);
    if (found && memcmp(found->code, code, sizeof found->code) == 0)
        return found;
    if (all->made == MAX_SUBSTITUTES)
        wk_substitutes_forget(emulator);
    all->made++;
    found = decode(emulator, code, available);
    found = found ? found : WK_NEW(struct wk_substitute);
    found->pc = pc;
    memcpy(found->code, code, sizeof found->code);
    free(wk_map_put(&all->by_address, pc, found));
    return found;
}

/* NULL if the instruction at pc is Unicorn's to run. */
static struct wk_substitute *substitute_at(struct wk_emulator *emulator, uint64_t pc)
{
    struct wk_substitutes *all = emulator->substitutes;
    uint8_t copy[WK_LONGEST_INSTRUCTION];
    const bool is_at_hand = pc - all->code_start < all->code_span;
    const uint8_t *code = is_at_hand ? all->code + (pc - all->code_start) : copy;
    const size_t available = is_at_hand ? sizeof copy : fetch_slowly(emulator, pc, copy);
    uint32_t word;
    uint32_t *slot = cleared_slot(all, code, &word);
    if (*slot == word || !is_suspect(emulator, code)) {
        *slot = word;
        return NULL;
    }
    struct wk_substitute *found = look_up(emulator, pc, code, available);
    return found->run || found->refusal ? found : NULL;
}

static void call_hook(struct wk_emulator *emulator, uint64_t pc, uint32_t size)
{
    if (emulator->on_instruction)
        emulator->on_instruction((struct wk_engine *)emulator->engine, pc, size,
                                 emulator->instruction_context);
}

/* Unicorn could not go on from the middle of an IT block, or after a delay slot. */
static bool can_skip(struct wk_emulator *emulator, uint64_t pc)
{
    const struct wk_substitutes *all = emulator->substitutes;
    const uint64_t before = pc - all->code_start;
    return !emulator->cpu->cannot_resume_at ||
           wk_emulator_can_resume_at(emulator, all->code + before, before);
}

static bool carry_out(struct wk_emulator *emulator, struct wk_substitute *substitute)
{
    const char *refusal = substitute->refusal;
    if (!can_skip(emulator, substitute->pc))
        refusal = " (in a delay slot or an IT block it is not emulated)";
    return refusal ? wk_substitute_refuses(emulator, substitute, refusal)
                   : substitute->run(emulator, substitute);
}

/* Leaving a translation is what costs most, so this goes on through any substitutes that follow.
 * Writing pc makes Unicorn forget a request to stop. It then comes back to the instruction that was
 * stopped at, where the request is made again. */
static __attribute__((noinline)) void screen_slowly(struct wk_emulator *emulator, uint64_t pc,
                                                    uint32_t size)
{
    struct wk_substitute *substitute = substitute_at(emulator, pc);
    if (!substitute) {
        call_hook(emulator, pc, size);
        return;
    }
    const int32_t pc_number = emulator->pc_number;
    while (emulator->trap.kind == WK_TRAP_NONE) {
        emulator->pc_was_set = false;
        emulator->last_pc = pc;
        call_hook(emulator, pc, substitute->size);
        if (emulator->trap.kind != WK_TRAP_NONE)
            break;
        if (emulator->pc_was_set && wk_emulator_get(emulator, pc_number) != pc)
            return;
        if (!carry_out(emulator, substitute))
            break;
        pc += substitute->size;
        const uint64_t onward = pc | wk_emulator_mode(emulator)->mode_bit;
        uc_reg_write(emulator->engine, emulator->ids[pc_number], &onward);
        substitute = pc == emulator->until ? NULL : substitute_at(emulator, pc);
        if (!substitute)
            return;
    }
    uc_emu_stop(emulator->engine);
}

void wk_screen_instruction(struct wk_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    struct wk_emulator *emulator = context;
    struct wk_substitutes *all = emulator->substitutes;
    const uint64_t offset = pc - all->code_start;
    uint32_t word;
    if (offset >= all->code_span) {
        screen_slowly(emulator, pc, size);
        return;
    }
    const uint32_t *slot = cleared_slot(all, all->code + offset, &word);
    if (*slot != word || !emulator->on_instruction)
        screen_slowly(emulator, pc, size);
    else
        emulator->on_instruction(engine, pc, size, emulator->instruction_context);
}

/* Of the instruction at pc, or less where taking a part of it for another does no harm. */
static uint32_t stride_at(struct wk_emulator *emulator, uint64_t pc)
{
    struct wk_substitutes *all = emulator->substitutes;
    if (!emulator->cpu->decoder)
        return wk_emulator_mode(emulator)->instruction_alignment;
    if (!all->disassembler)
        all->disassembler = wk_disassembler_create();
    uint8_t code[WK_LONGEST_INSTRUCTION];
    char text[8];
    fetch_slowly(emulator, pc, code);
    return wk_disassemble(all->disassembler, emulator->arch, code, sizeof code, pc, text,
                          sizeof text);
}

/* Only code around a substitute gets the hook that sees each instruction. A block ends at its first
 * substitute, so no later one matters. True if the block has to be translated again. */
static __attribute__((noinline)) bool hook_substitute(struct wk_emulator *emulator, uint64_t start,
                                                      uint32_t size)
{
    uint64_t pc = start;
    if (wk_map_put(&emulator->substitutes->all_screened, start, emulator))
        return false;
    while (!substitute_at(emulator, pc)) {
        pc += stride_at(emulator, pc);
        if (pc >= start + size)
            return false;
    }
    const uint64_t chunk = pc - pc % CHUNK_SIZE;
    if (wk_map_put(&emulator->substitutes->hooked_chunks, chunk, emulator))
        return false;
    uc_hook hook;
    uc_hook_add(emulator->engine, &hook, UC_HOOK_CODE, wk_screen_instruction, emulator, chunk,
                chunk + CHUNK_SIZE - 1);
    uc_ctl_remove_cache(emulator->engine, chunk, chunk + CHUNK_SIZE);
    const uint64_t again = start | wk_emulator_mode(emulator)->mode_bit;
    uc_reg_write(emulator->engine, emulator->ids[emulator->pc_number], &again);
    return true;
}

void wk_screen_block(struct wk_engine *engine, uint64_t pc, uint32_t size, void *context)
{
    struct wk_emulator *emulator = context;
    uint64_t *slot =
        &emulator->substitutes->screened[(uint32_t)pc * 0x9e3779b1U >> (32 - WK_CLEARED_BITS)];
    if (*slot != pc && hook_substitute(emulator, pc, size))
        return;
    *slot = pc;
    if (emulator->on_instruction)
        emulator->on_instruction(engine, pc, size, emulator->instruction_context);
}

void wk_substitutes_forget(struct wk_emulator *emulator)
{
    wk_map_clear(&emulator->substitutes->by_address, free);
    emulator->substitutes->made = 0;
    wk_disassembler_destroy(emulator->substitutes->disassembler);
    emulator->substitutes->disassembler = NULL;
    if (emulator->cpu->decoder)
        emulator->cpu->decoder->forget(emulator);
}

bool wk_substitute_raises(struct wk_emulator *emulator, const struct wk_substitute *substitute,
                          int32_t signal, const char *cause)
{
    emulator->trap = (struct wk_trap){
        .kind = WK_TRAP_EXCEPTION, .pc = substitute->pc, .signal = signal, .cause = cause};
    return false;
}

bool wk_substitute_refuses(struct wk_emulator *emulator, const struct wk_substitute *substitute,
                           const char *words)
{
    emulator->trap =
        (struct wk_trap){.kind = WK_TRAP_INSTRUCTION, .pc = substitute->pc, .cause = words};
    return false;
}

void wk_emulator_set_clock(struct wk_emulator *emulator, uint64_t (*now)(void *context),
                           void *context)
{
    emulator->now = now;
    emulator->clock_context = context;
}

uint64_t wk_read_counter(struct wk_emulator *emulator)
{
    return ++emulator->readings + (emulator->now ? emulator->now(emulator->clock_context) : 0);
}

uint64_t wk_read_random(struct wk_emulator *emulator)
{
    return wk_random_next(&(struct wk_random){wk_hash(0, ++emulator->readings)});
}
