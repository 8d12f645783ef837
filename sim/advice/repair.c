#include "advice/repair.h"

#include "advice/notation.h"
#include "tables/words.h"

enum {
    MAX_CHOICES = 3,
    MAX_SEARCHED_WORDS = 4096, /* at each end of a frame */
};

struct repair_search {
    struct wk_machine *machine;
    const struct wk_arch *arch;
    const struct wk_unwind_state *frame;
    const struct wk_rule *rule;
    const struct wk_frame *caller;
    uint64_t sp;
    uint64_t cfa; /* the true one */
    struct wk_repair repair;
};

/* One moment cannot tell a saved value from a chance copy, so there may be several answers. */
struct choices {
    struct wk_location items[MAX_CHOICES];
    uint32_t count;
};

static void offer(struct choices *choices, enum wk_location_kind kind, int32_t column, int32_t reg,
                  int64_t offset)
{
    if (choices->count < MAX_CHOICES)
        choices->items[choices->count++] =
            (struct wk_location){.kind = kind, .column = column, .reg = reg, .offset = offset};
}

/* Takes `name`. */
static void add_clause(struct repair_search *search, char *name, const struct wk_location *declared,
                       const struct choices *choices)
{
    if (declared) {
        wk_join(&search->repair.declared, ", ", wk_strdup(name));
        wk_join(&search->repair.declared, " = ", wk_location_text(search->arch, declared));
    }
    char **right = &search->repair.right;
    wk_join(right, ", ", name);
    wk_join(right, " = ",
            choices->count ? wk_location_text(search->arch, &choices->items[0])
                           : wk_strdup("undefined"));
    for (uint32_t i = 1; i < choices->count; i++)
        wk_join(right, i == 1 ? " (or " : " or ",
                wk_location_text(search->arch, &choices->items[i]));
    if (choices->count > 1)
        wk_join(right, "", wk_strdup(")"));
}

/* Whether this function has pointed the callee-saved register at its own frame. */
static bool anchors_frame(const struct repair_search *search, int32_t number, uint64_t *value)
{
    const int32_t index = wk_saved_index(&search->arch->target, number);
    return index >= 0 && wk_unwind_register(search->frame, number, value) && *value >= search->sp &&
           *value <= search->cfa && *value != search->caller->saved[index];
}

static void mend_cfa(struct repair_search *search)
{
    const struct wk_target *target = &search->arch->target;
    const struct wk_location *declared = search->rule ? &search->rule->cfa : NULL;
    const bool simple = declared && declared->kind == WK_LOCATION_REGISTER;
    struct choices choices = {0};
    uint64_t value;
    if (simple && anchors_frame(search, declared->reg, &value)) {
        offer(&choices, WK_LOCATION_REGISTER, WK_CFA_COLUMN, declared->reg,
              (int64_t)(search->cfa - value));
    } else {
        offer(&choices, WK_LOCATION_REGISTER, WK_CFA_COLUMN, target->sp,
              (int64_t)(search->cfa - search->sp));
        /* Where sp was realigned its offset is luck, and a missed change of register is the cause.
         */
        for (uint32_t i = 0; simple && i < target->saved_count; i++)
            if (anchors_frame(search, target->saved[i], &value) &&
                search->cfa - value == (uint64_t)declared->offset)
                offer(&choices, WK_LOCATION_REGISTER, WK_CFA_COLUMN, target->saved[i],
                      declared->offset);
    }
    add_clause(search, wk_strdup("CFA"), declared, &choices);
}

struct wanted {
    int32_t column;
    uint64_t value;
    uint64_t mask;
};

static bool in_register(const struct repair_search *search, int32_t number, struct wanted wanted)
{
    uint64_t value;
    return wk_unwind_register(search->frame, number, &value) &&
           (value & wanted.mask) == wanted.value;
}

/* Whether the rule rightly says that the slot, which holds `value`, is another register's. */
static bool holds_another_register(const struct repair_search *search, int64_t offset,
                                   uint64_t value, int32_t column)
{
    for (uint32_t i = 0; search->rule && i < search->rule->count; i++) {
        const struct wk_location *other = &search->rule->columns[i];
        const int32_t index = wk_saved_index(&search->arch->target, other->column);
        if (other->kind == WK_LOCATION_AT_CFA && other->offset == offset &&
            other->column != column && index >= 0 && search->caller->saved[index] == value)
            return true;
    }
    return false;
}

static void search_slots(const struct repair_search *search, uint64_t low, uint64_t high,
                         struct wanted wanted, struct choices *choices)
{
    const uint64_t word = search->arch->target.word_size;
    const uint64_t count = high > low ? (high - low) / word : 0;
    for (uint64_t i = 1; i <= count; i++) {
        if (i > MAX_SEARCHED_WORDS && count - i > MAX_SEARCHED_WORDS)
            i = count - MAX_SEARCHED_WORDS;
        const int64_t offset = (int64_t)(high - i * word - search->cfa);
        uint64_t value;
        if (wk_machine_read_word(search->machine, high - i * word, &value) &&
            (value & wanted.mask) == wanted.value &&
            !holds_another_register(search, offset, value, wanted.column))
            offer(choices, WK_LOCATION_AT_CFA, wanted.column, 0, offset);
    }
}

/* A callee-saved register that still has its own value is no one else's copy. */
static void search_registers(const struct repair_search *search, struct wanted wanted,
                             struct choices *choices)
{
    for (int32_t number = 0; number < WK_INTEGER_COLUMNS; number++) {
        const int32_t index = wk_saved_index(&search->arch->target, number);
        if (in_register(search, number, wanted) &&
            (index < 0 || search->caller->saved[index] != wanted.value))
            offer(choices, WK_LOCATION_REGISTER, wanted.column, number, 0);
    }
}

/* Looks in the value's own register, in the frame, in the other registers, and last just outside
 * the frame: PowerPC saves into its caller's, and a leaf may use the red zone. */
static struct choices locate(const struct repair_search *search, struct wanted wanted,
                             const struct wk_location *declared)
{
    const struct wk_target *target = &search->arch->target;
    struct choices choices = {0};
    /* If the table names a slot, the register is about to be used, and another slot will last. */
    const bool was_saved = declared && declared->kind == WK_LOCATION_AT_CFA;
    if (was_saved)
        search_slots(search, search->sp, search->cfa, wanted, &choices);
    if (in_register(search, wanted.column, wanted)) {
        choices.count = WK_MIN(choices.count, MAX_CHOICES - 1U);
        offer(&choices, WK_LOCATION_UNCHANGED, wanted.column, 0, 0);
    }
    if (!was_saved)
        search_slots(search, search->sp, search->cfa, wanted, &choices);
    if (!choices.count)
        search_registers(search, wanted, &choices);
    if (!choices.count)
        search_slots(search, search->sp - target->red_zone, search->sp, wanted, &choices);
    if (!choices.count && wanted.value != 0)
        search_slots(search, search->cfa, search->cfa + 2 * target->word_size, wanted, &choices);
    return choices;
}

/* Rules that count from the CFA are judged with the true one, so that one slip is one clause. */
static bool gives(const struct repair_search *search, const struct wk_location *location,
                  uint64_t cfa, struct wanted wanted)
{
    uint64_t value;
    return wk_unwind_value(search->frame, search->rule, location, cfa, &value) &&
           (value & wanted.mask) == wanted.value;
}

static void check_return_address(struct repair_search *search)
{
    const struct wk_target *target = &search->arch->target;
    const struct wanted wanted = {target->link, search->caller->pc, target->code_mask};
    const struct wk_location *declared = search->rule ? &search->rule->return_address : NULL;
    if (declared && gives(search, declared, search->cfa, wanted))
        return;
    const struct choices choices = locate(search, wanted, declared);
    add_clause(search, wk_strdup("ra"), declared, &choices);
}

static void check_register(struct repair_search *search, uint32_t index)
{
    const int32_t number = search->arch->target.saved[index];
    const struct wanted wanted = {number, search->caller->saved[index], UINT64_MAX};
    const struct wk_location same = {.kind = WK_LOCATION_UNCHANGED, .column = number};
    const struct wk_location *declared =
        search->rule ? wk_rule_location(search->rule, number) : NULL;
    declared = declared ? declared : &same;
    if (declared->kind == WK_LOCATION_UNDEFINED || gives(search, declared, search->cfa, wanted))
        return;
    /* A value that is nowhere may be one that the function returns changed on purpose. */
    const struct choices choices = locate(search, wanted, declared);
    if (choices.count || !search->repair.right)
        add_clause(search, wk_register_text(search->arch, number), search->rule ? declared : NULL,
                   &choices);
}

/* A rule may give sp a clause of its own. Its CFA can then be anything that makes sp right. */
static bool has_right_cfa(struct repair_search *search)
{
    const struct wk_target *target = &search->arch->target;
    uint64_t cfa;
    if (!search->rule || !wk_unwind_cfa(search->frame, search->rule, &cfa))
        return false;
    const struct wk_location *sp = wk_rule_location(search->rule, target->sp);
    if (sp && gives(search, sp, cfa, (struct wanted){target->sp, search->caller->sp, UINT64_MAX}))
        search->cfa = cfa;
    return cfa == search->cfa;
}

struct wk_repair wk_repair_rule(struct wk_moment *moment, const struct wk_unwind_state *frame,
                                const struct wk_rule *rule, const struct wk_frame *caller)
{
    struct repair_search search = {.machine = wk_moment_machine(moment),
                                   .arch = wk_moment_arch(moment),
                                   .frame = frame,
                                   .rule = rule,
                                   .caller = caller};
    const struct wk_target *target = &search.arch->target;
    if (!caller) {
        add_clause(&search, wk_strdup("ra"), rule ? &rule->return_address : NULL,
                   &(struct choices){0});
    } else if ((caller->flags & WK_FRAME_SP) && wk_unwind_register(frame, target->sp, &search.sp)) {
        search.cfa = caller->sp + (uint64_t)target->cfa_offset;
        const struct wk_range stack = wk_machine_stack(search.machine, search.sp);
        const bool right = has_right_cfa(&search);
        if (!right && (caller->sp < stack.start || caller->sp > stack.end))
            return (struct wk_repair){
                .right = wk_strdup("one for the frame being switched to: sp is on another stack")};
        if (!right)
            mend_cfa(&search);
        check_return_address(&search);
        for (uint32_t i = 0; i < target->saved_count; i++)
            if (caller->known >> i & 1)
                check_register(&search, i);
    }
    return search.repair;
}
