/* Harm done on purpose: what an interrupt overwrites, and corrupt snapshots. */
#include "base/random.h"
#include "check/session.h"

#include <string.h>

enum {
    CLOBBERED_BYTES = 256,
    CLOBBER_BYTE = 0xde,
    NEARBY_WORDS = 24,
};

void wk_clobber_below_sp(struct wk_moment *session)
{
    const struct wk_target *target = session->snapshot.target;
    const uint64_t sp = wk_truth_stack_top(&session->truth);
    const struct wk_range stack = wk_machine_stack(session->machine, sp);
    if (stack.start >= stack.end || sp < stack.start + target->red_zone)
        return;
    const uint64_t end = (sp - target->red_zone) & -(uint64_t)target->word_size;
    const struct wk_range range = {end - WK_MIN(end - stack.start, (uint64_t)CLOBBERED_BYTES), end};
    for (uint64_t at = range.start; at < range.end;) {
        const struct wk_region *region = wk_machine_region(session->machine, at);
        if (!region || !(region->permissions & UC_PROT_WRITE))
            return;
        const uint64_t size = WK_MIN(range.end, region->end) - at;
        memset(region->host + (at - region->start), CLOBBER_BYTE, size);
        at += size;
    }
    if (session->provenance)
        wk_provenance_overwritten(session->provenance, range);
}

struct vandal {
    struct wk_moment *session;
    struct wk_random random;
    int32_t sp;
    uint64_t word;
};

static uint64_t roll(struct vandal *vandal, uint64_t bound)
{
    return wk_random_below(&vandal->random, bound);
}

/* Near the top of the stack, near fp, or near sp in some caller: where walkers read. */
static uint64_t stack_address(struct vandal *vandal)
{
    struct wk_moment *session = vandal->session;
    const struct wk_stack *stack = session->truth.stack;
    const uint64_t choice = roll(vandal, stack->calls.count ? 3 : 2);
    if (choice == 0)
        return wk_registers_get(&session->registers, vandal->sp) +
               vandal->word * roll(vandal, NEARBY_WORDS);
    const uint64_t base = choice == 1
                              ? wk_registers_get(&session->registers, session->snapshot.target->fp)
                              : stack->calls.items[roll(vandal, stack->calls.count)].frame.sp;
    return base + vandal->word * roll(vandal, 6) - 3 * vandal->word;
}

static uint64_t hostile_value(struct vandal *vandal, uint64_t original, uint64_t own_address)
{
    const struct wk_sites *sites = &vandal->session->sites;
    switch (roll(vandal, 8)) {
    case 0:
        return 0;
    case 1:
        return own_address;
    case 2:
        return stack_address(vandal);
    case 3:
        return sites->all.items[roll(vandal, sites->all.count)]->after;
    case 4:
        return original ^ (uint64_t)1 << roll(vandal, 8 * vandal->word);
    case 5:
        return UINT64_MAX - roll(vandal, 32);
    case 6:
        return roll(vandal, 4096);
    default:
        return wk_random_next(&vandal->random);
    }
}

static void damage_register(struct vandal *vandal)
{
    struct wk_snapshot *snapshot = &vandal->session->snapshot;
    const struct wk_target *target = snapshot->target;
    const int32_t choices[] = {target->fp, target->fp,
                               vandal->sp, target->link,
                               WK_REG_PC,  target->saved[roll(vandal, target->saved_count)]};
    const int32_t number = choices[roll(vandal, WK_COUNT(choices))];
    const uint64_t original = wk_reg(snapshot, number);
    const uint64_t value =
        hostile_value(vandal, original, stack_address(vandal)) & snapshot->word_mask;
    if (number == WK_REG_PC)
        snapshot->pc = value;
    else if ((uint32_t)number < WK_CACHED_REGISTERS)
        snapshot->registers[number] = value;
}

static void damage_word(struct vandal *vandal, struct wk_damage *damage)
{
    struct wk_machine *machine = vandal->session->machine;
    const uint64_t address = stack_address(vandal) & -vandal->word;
    const struct wk_region *region = wk_machine_region(machine, address);
    uint64_t original;
    if (!region || !(region->permissions & UC_PROT_WRITE) ||
        !wk_machine_read_word(machine, address, &original))
        return;
    damage->words[damage->count].address = address;
    damage->words[damage->count++].original = original;
    wk_machine_write_word(machine, address, hostile_value(vandal, original, address));
}

void wk_damage_snapshot(struct wk_moment *session, struct wk_damage *damage)
{
    const struct wk_target *target = session->snapshot.target;
    struct vandal vandal = {
        .session = session,
        .random = {wk_hash(session->job->settings.corruption, session->step)},
        .sp = session->truth.stack_register,
        .word = target->word_size,
    };
    damage->count = 0;
    for (uint64_t blows = 1 + roll(&vandal, WK_COUNT(damage->words) / 2); blows; blows--) {
        if (roll(&vandal, 3) == 0)
            damage_register(&vandal);
        else
            damage_word(&vandal, damage);
    }
}

void wk_repair_snapshot(struct wk_moment *session, const struct wk_damage *damage)
{
    for (size_t i = damage->count; i-- > 0;)
        wk_machine_write_word(session->machine, damage->words[i].address,
                              damage->words[i].original);
    wk_registers_forget(&session->registers);
    session->snapshot.pc = session->truth.site->address;
}
