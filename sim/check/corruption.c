/* --corrupt: damages the snapshot for the walks of one step, and then repairs it. */
#include "base/random.h"
#include "check/session.h"

enum {
    NEARBY_WORDS = 24,
    MAX_CHANGES = 4,
};

struct damage {
    struct wk_session *session;
    struct wk_random random;
    int32_t sp;
    uint64_t word;
    size_t count;
    struct {
        uint64_t address;
        uint64_t original;
    } words[MAX_CHANGES];
};

static uint64_t roll(struct damage *damage, uint64_t bound)
{
    return wk_random_below(&damage->random, bound);
}

/* Near the top of the stack, near fp, or near sp in some caller: where walkers read. */
static uint64_t stack_address(struct damage *damage)
{
    struct wk_session *session = damage->session;
    const struct wk_stack *stack = session->thread->truth.stack;
    const uint64_t choice = roll(damage, stack->calls.count ? 3 : 2);
    if (choice == 0)
        return wk_registers_get(&session->thread->registers, damage->sp) +
               damage->word * roll(damage, NEARBY_WORDS);
    const uint64_t base =
        choice == 1
            ? wk_registers_get(&session->thread->registers, session->thread->snapshot.target->fp)
            : stack->calls.items[roll(damage, stack->calls.count)].frame.sp;
    return base + damage->word * roll(damage, 6) - 3 * damage->word;
}

static uint64_t hostile_value(struct damage *damage, uint64_t original, uint64_t own_address)
{
    const struct wk_sites *sites = &damage->session->sites;
    switch (roll(damage, 8)) {
    case 0:
        return 0;
    case 1:
        return own_address;
    case 2:
        return stack_address(damage);
    case 3:
        return sites->all.items[roll(damage, sites->all.count)]->after;
    case 4:
        return original ^ (uint64_t)1 << roll(damage, 8 * damage->word);
    case 5:
        return UINT64_MAX - roll(damage, 32);
    case 6:
        return roll(damage, 4096);
    default:
        return wk_random_next(&damage->random);
    }
}

static void damage_register(struct damage *damage)
{
    struct wk_snapshot *snapshot = &damage->session->thread->snapshot;
    const struct wk_target *target = snapshot->target;
    const int32_t choices[] = {target->fp, target->fp,
                               damage->sp, target->link,
                               WK_REG_PC,  target->saved[roll(damage, target->saved_count)]};
    const int32_t number = choices[roll(damage, WK_COUNT(choices))];
    const uint64_t original = wk_reg(snapshot, number);
    const uint64_t value =
        hostile_value(damage, original, stack_address(damage)) & snapshot->word_mask;
    if (number == WK_REG_PC)
        snapshot->pc = value;
    else if ((uint32_t)number < WK_CACHED_REGISTERS)
        snapshot->registers[number] = value;
}

static void damage_word(struct damage *damage)
{
    struct wk_machine *machine = damage->session->machine;
    const uint64_t address = stack_address(damage) & -damage->word;
    const struct wk_region *region = wk_machine_region(machine, address);
    uint64_t original;
    if (!region || !(region->permissions & WK_PROT_WRITE) ||
        !wk_machine_read_word(machine, address, &original))
        return;
    damage->words[damage->count].address = address;
    damage->words[damage->count++].original = original;
    wk_machine_write_word(machine, address, hostile_value(damage, original, address));
}

static void corrupt(void *state, struct wk_session *session)
{
    struct damage *damage = state;
    *damage = (struct damage){
        .session = session,
        .random = {wk_hash(session->job->settings.corruption, session->step)},
        .sp = session->thread->truth.stack_register,
        .word = session->thread->snapshot.target->word_size,
    };
    for (uint64_t changes = 1 + roll(damage, MAX_CHANGES); changes; changes--) {
        if (roll(damage, 3) == 0)
            damage_register(damage);
        else
            damage_word(damage);
    }
}

static void repair(void *state, struct wk_session *session)
{
    const struct damage *damage = state;
    for (size_t i = damage->count; i-- > 0;)
        wk_machine_write_word(session->machine, damage->words[i].address,
                              damage->words[i].original);
    wk_registers_forget(&session->thread->registers);
    session->thread->snapshot.pc = session->thread->truth.site->address;
}

void wk_add_corruption_hook(struct wk_session *session)
{
    if (session->job->settings.corruption)
        WK_APPEND(&session->hooks,
                  (struct wk_step_hook){WK_NEW(struct damage), .before_walks = corrupt,
                                        .after_walks = repair});
}
