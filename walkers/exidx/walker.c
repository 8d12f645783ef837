/* `exidx`: ARM's exception-handling tables to the letter, with no fallback. */
#include "index.h"

#include <elf.h>

enum {
    SP = 13,
    LR = 14,
    PC = 15,
    MAX_FALLING_STEPS = 128, /* signals may move sp down, but not again and again */
};

struct frame_state {
    uint64_t registers[16];
    bool interrupted;
};

static bool pop(struct wk_snapshot *snapshot, uint64_t *registers, uint32_t mask)
{
    uint64_t slot = registers[SP];
    for (uint32_t i = 0; i <= PC; i++) {
        if (!(mask >> i & 1))
            continue;
        if (!wk_read_word(snapshot, slot, &registers[i]))
            return false;
        slot += 4;
    }
    if (!(mask >> SP & 1))
        registers[SP] = slot & UINT32_MAX;
    return true;
}

/* False if there is no caller, or it cannot be found. */
static bool step(struct wk_snapshot *snapshot, struct frame_state *state)
{
    uint64_t *registers = state->registers;
    struct wk_exidx_entry entry;
    if (!wk_exidx_entry_at(snapshot, registers[PC] - !state->interrupted, &entry))
        return false;
    uint32_t popped = 0;
    for (const struct wk_exidx_step *next = entry.steps; next < entry.steps + entry.count; next++) {
        if (next->kind == WK_EXIDX_ADD)
            registers[SP] = (registers[SP] + next->operand) & UINT32_MAX;
        else if (next->kind == WK_EXIDX_SET)
            registers[SP] = registers[next->operand];
        else if (pop(snapshot, registers, next->operand))
            popped |= next->operand;
        else
            return false;
    }
    const bool has_pc = popped >> PC & 1;
    const bool has_lr = popped >> LR & 1;
    if (!has_pc && !has_lr && !state->interrupted)
        return false;
    registers[PC] = registers[has_pc ? PC : LR] & snapshot->target->code_mask;
    /* The format has no mark for a signal frame, but nothing else holds both. */
    state->interrupted = has_pc && has_lr;
    return registers[PC] != 0;
}

static enum wk_walk_status walk_exidx(void *unused, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    (void)unused;
    const struct wk_target *target = snapshot->target;
    struct frame_state state = {.registers[PC] = snapshot->pc, .interrupted = true};
    for (int32_t i = 0; i < PC; i++)
        state.registers[i] = wk_reg(snapshot, i);

    for (uint32_t falling = 0; falling < MAX_FALLING_STEPS && !wk_walk_is_full(walk);) {
        struct wk_frame *frame = wk_add_frame(snapshot, walk, state.registers[PC]);
        wk_claim_sp(frame, state.registers[SP]);
        for (uint32_t i = 0; i < target->saved_count; i++)
            frame->saved[i] = state.registers[target->saved[i]];
        frame->known = (1U << target->saved_count) - 1;
        if (!step(snapshot, &state))
            break;
        falling += state.registers[SP] <= frame->sp;
    }
    return WK_WALK_DONE;
}

static enum wk_open_status open_exidx(struct wk_setup *setup, void **state)
{
    (void)state;
    if (setup->target->elf_machine != EM_ARM)
        setup->reason = "only 32-bit ARM has .ARM.exidx tables";
    else if (setup->program && !setup->program->exidx.bytes)
        setup->reason = "the program has no .ARM.exidx section";
    return setup->reason ? WK_OPEN_NOT_APPLICABLE : WK_OPEN_READY;
}

const struct wk_walker wk_exidx_walker = {
    .abi = WK_WALKER_ABI,
    .size = sizeof(struct wk_walker),
    .name = "exidx",
    .summary = "follows ARM's .ARM.exidx exception tables, with no fallback",
    .features = WK_READS_TABLES,
    .open = open_exidx,
    .walk = walk_exidx,
};
