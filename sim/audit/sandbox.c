#include "audit/sandbox.h"

/* Four bytes of an heirloom are this, plus 16 times their place among all. No byte is 0 or 1, so a
 * write to any part of a register shows. */
#define PATTERN 0xca5a5005U
#define PATTERN_MASK 0xfffff00fU
/* In scratch vectors: large enough, as any kind of number, to change an heirloom that it meets. */
#define VECTOR_FILL UINT64_C(0x4b3c2d1e4b3c2d1e)
#define QUARTERS 4

enum {
    /* As a size it moves sp a little, as a divisor it is not zero, and as a pointer it is aligned.
     */
    INVENTED = 0x140,
    CALLER_RECORD = 0x8000, /* above the caller's sp: an empty frame record, for its fp */
    SHADOW_STACK = 0xc000,  /* likewise */
    ARGUMENT_AREA = 0x200,
    ADDRESS_BITS = 47,
};

static bool is_on_stack(const struct wk_sandbox *sandbox, uint64_t address, uint32_t size)
{
    return address - sandbox->stack.start <= sandbox->stack.end - sandbox->stack.start - size;
}

static uint8_t *stack_byte(const struct wk_sandbox *sandbox, uint64_t address)
{
    return sandbox->stack_bytes + (address - sandbox->stack.start);
}

uint64_t wk_sandbox_load(const struct wk_sandbox *sandbox, uint64_t address)
{
    const struct wk_target *target = sandbox->target;
    return is_on_stack(sandbox, address, target->word_size)
               ? wk_word_from(stack_byte(sandbox, address), target->word_size, target->big_endian)
               : sandbox->invented;
}

static uint64_t on_load(void *context, uint64_t address, uint32_t size)
{
    const struct wk_sandbox *sandbox = context;
    const struct wk_target *target = sandbox->target;
    if (is_on_stack(sandbox, address, size))
        return wk_load_integer(target, stack_byte(sandbox, address), size);
    const uint64_t offset = address % target->word_size;
    const uint64_t shift = target->big_endian ? target->word_size - size - offset : offset;
    return shift < 2 ? sandbox->invented >> 8 * shift & (UINT64_MAX >> (64 - 8 * size)) : 0;
}

static void touch(struct wk_sandbox *sandbox, uint64_t address)
{
    address -= address % sandbox->target->word_size;
    WK_EACH (word, &sandbox->touched)
        if (word->address == address)
            return;
    const struct wk_touched_word word = {address, wk_sandbox_load(sandbox, address)};
    WK_APPEND(&sandbox->touched, word);
}

static void on_store(void *context, uint64_t address, uint32_t size, uint64_t value)
{
    struct wk_sandbox *sandbox = context;
    if (sandbox->is_frozen || !is_on_stack(sandbox, address, size))
        return;
    touch(sandbox, address);
    touch(sandbox, address + size - 1);
    wk_store_integer(sandbox->target, stack_byte(sandbox, address), size, value);
}

uint64_t wk_sandbox_read(struct wk_sandbox *sandbox, uint64_t address, uint32_t size)
{
    if (address >> ADDRESS_BITS)
        return sandbox->invented;
    WK_EACH (region, &sandbox->constants)
        if (address - region->start <= region->end - region->start - size)
            return wk_load_integer(sandbox->target, region->host + (address - region->start), size);
    return on_load(sandbox, address, size);
}

void wk_sandbox_write(struct wk_sandbox *sandbox, uint64_t address, uint32_t size, uint64_t value)
{
    sandbox->is_frozen = false;
    on_store(sandbox, address, size, value);
}

static int32_t dense_of_status(const struct wk_sandbox *sandbox)
{
    return wk_dense_number(sandbox->arch, WK_REG_STATUS);
}

uint32_t wk_sandbox_flags(struct wk_sandbox *sandbox)
{
    if (sandbox->flags_place != WK_FLAGS_IN_EMULATOR)
        return sandbox->flags;
    const uint64_t status = wk_emulator_get(sandbox->emulator, dense_of_status(sandbox));
    sandbox->flags_place = WK_FLAGS_IN_BOTH;
    sandbox->flags = 0;
    for (uint32_t i = 0; i < WK_COUNT(sandbox->flag_layout.bits); i++)
        sandbox->flags |= (uint32_t)(status >> sandbox->flag_layout.bits[i] & 1) << i;
    return sandbox->flags;
}

void wk_sandbox_hand_over(struct wk_sandbox *sandbox, uint64_t vectors)
{
    for (; sandbox->unsent; sandbox->unsent &= sandbox->unsent - 1) {
        const int32_t number = __builtin_ctzll(sandbox->unsent);
        wk_emulator_set_wide(sandbox->emulator, number, sandbox->values[number]);
    }
    if (sandbox->flags_place == WK_FLAGS_IN_SANDBOX) {
        uint64_t status = 0;
        for (uint32_t i = 0; i < WK_COUNT(sandbox->flag_layout.bits); i++)
            status |= (uint64_t)(sandbox->flags >> i & 1) << sandbox->flag_layout.bits[i];
        wk_emulator_set(sandbox->emulator, dense_of_status(sandbox), status);
    }
    sandbox->flags_place = WK_FLAGS_IN_EMULATOR;
    sandbox->emulated_vectors |= vectors;
}

static void send_register(struct wk_sandbox *sandbox, int32_t dense, const uint64_t value[2])
{
    if (wk_is_general(sandbox, dense))
        sandbox->unsent |= UINT64_C(1) << dense;
    else
        wk_emulator_set_wide(sandbox->emulator, dense, value);
}

static bool is_return_address(const struct wk_sandbox *sandbox, uint64_t word)
{
    return !((word ^ sandbox->entrance.return_address) & sandbox->target->code_mask);
}

/* Any part of one, or -1. */
static int part_of_heirloom(const struct wk_sandbox *sandbox, uint64_t word)
{
    const int fp = sandbox->heirloom_in[sandbox->target->fp];
    if (is_return_address(sandbox, word))
        return WK_RETURN_ADDRESS_BIT;
    if (word == sandbox->heirlooms[fp][0])
        return fp;
    const bool has_pattern = (word & PATTERN_MASK) == PATTERN &&
                             (sandbox->target->word_size == 4 || word >> 32 == (uint32_t)word + 16);
    const int bit = (int)(word >> 4 & 0xff) / QUARTERS;
    if (has_pattern && bit != WK_RETURN_ADDRESS_BIT && (sandbox->all_heirlooms >> bit & 1))
        return bit;
    /* PowerPC's condition register is saved whole, though only some of its bits are promised. */
    const uint64_t promised = sandbox->convention->partly_saved.bits;
    return promised && (word & promised) == (~PATTERN & promised) ? sandbox->partly_saved : -1;
}

int wk_heirloom_of(const struct wk_sandbox *sandbox, uint64_t word)
{
    const int bit = part_of_heirloom(sandbox, word);
    if (bit < WK_MAX_SAVED || bit == WK_RETURN_ADDRESS_BIT || bit == sandbox->partly_saved)
        return bit;
    const uint32_t size = sandbox->convention->others[bit - WK_MAX_SAVED].size;
    const uint64_t quarter = sandbox->target->big_endian && size > sandbox->target->word_size
                                 ? (size - sandbox->target->word_size) / 4
                                 : 0;
    return (word >> 4) % QUARTERS == quarter ? bit : -1;
}

bool wk_points_into_frame(const struct wk_sandbox *sandbox, uint64_t value)
{
    return value >= sandbox->stack.start && value <= sandbox->entrance.caller_sp + ARGUMENT_AREA;
}

static void count_copy(struct wk_sandbox *sandbox, uint64_t address, uint64_t word, int change)
{
    const int bit = part_of_heirloom(sandbox, word);
    if (bit < 0)
        return;
    sandbox->copies[bit] += (uint32_t)change;
    sandbox->in_slots &= ~(UINT64_C(1) << bit);
    sandbox->in_slots |= (uint64_t)(sandbox->copies[bit] != 0) << bit;
    sandbox->slots_hash ^= wk_hash(wk_hash(0, address), (uint64_t)bit);
}

static void put_word(struct wk_sandbox *sandbox, uint64_t address, uint64_t before, uint64_t after)
{
    count_copy(sandbox, address, before, -1);
    count_copy(sandbox, address, after, 1);
    wk_store_integer(sandbox->target, stack_byte(sandbox, address), sandbox->target->word_size,
                     after);
}

static void note_register(struct wk_sandbox *sandbox, int32_t dense, const uint64_t value[2])
{
    memcpy(sandbox->values[dense], value, sizeof sandbox->values[dense]);
    sandbox->known_registers[dense / 64] |= UINT64_C(1) << dense % 64;
    const int bit = sandbox->heirloom_in[dense];
    if (bit < 0)
        return;
    const bool is_there = bit == WK_RETURN_ADDRESS_BIT
                              ? is_return_address(sandbox, value[0])
                              : !memcmp(value, sandbox->heirlooms[bit], sizeof(uint64_t[2]));
    sandbox->in_place = (sandbox->in_place & ~(UINT64_C(1) << bit)) | (uint64_t)is_there << bit;
}

static void restore(void *context, const struct wk_change *change, const uint64_t value[2])
{
    struct wk_sandbox *sandbox = context;
    if (change->reg == WK_REG_NONE) {
        put_word(sandbox, change->address, wk_sandbox_load(sandbox, change->address), value[0]);
    } else {
        note_register(sandbox, change->reg, value);
        send_register(sandbox, change->reg, value);
    }
}

void wk_sandbox_go_to(struct wk_sandbox *sandbox, uint32_t state)
{
    wk_history_travel(&sandbox->history, sandbox->state, state, restore, sandbox);
    sandbox->state = state;
}

static void record(struct wk_sandbox *sandbox, struct wk_change change)
{
    change.parent = sandbox->state;
    sandbox->state = (uint32_t)sandbox->history.changes.count;
    WK_APPEND(&sandbox->history.changes, change);
}

static void record_register(struct wk_sandbox *sandbox, int32_t dense, const uint64_t value[2])
{
    const uint64_t *before = sandbox->values[dense];
    if (before[0] == value[0] && before[1] == value[1])
        return;
    record(sandbox, (struct wk_change){.reg = dense,
                                       .before = {before[0], before[1]},
                                       .after = {value[0], value[1]}});
    note_register(sandbox, dense, value);
}

static void set_wide(struct wk_sandbox *sandbox, int32_t dense, const uint64_t value[2])
{
    record_register(sandbox, dense, value);
    send_register(sandbox, dense, value);
}

static void record_word(struct wk_sandbox *sandbox, uint64_t address, uint64_t before,
                        uint64_t after)
{
    record(sandbox,
           (struct wk_change){
               .reg = WK_REG_NONE, .address = address, .before = {before}, .after = {after}});
    put_word(sandbox, address, before, after);
}

uint64_t wk_sandbox_get(const struct wk_sandbox *sandbox, int32_t number)
{
    return wk_is_general(sandbox, number)
               ? sandbox->values[number][0]
               : wk_emulator_get(sandbox->emulator, wk_dense_number(sandbox->arch, number));
}

void wk_sandbox_set(struct wk_sandbox *sandbox, int32_t number, uint64_t value)
{
    set_wide(sandbox,
             wk_is_general(sandbox, number) ? number : wk_dense_number(sandbox->arch, number),
             (const uint64_t[2]){value & wk_word_mask(sandbox->target)});
}

static int rank_of(const struct wk_sandbox *sandbox, uint64_t word)
{
    return part_of_heirloom(sandbox, word) >= 0 ? 2 : wk_points_into_frame(sandbox, word);
}

bool wk_could_matter(const struct wk_sandbox *sandbox, uint64_t word)
{
    return rank_of(sandbox, word);
}

/* A loop that shifts an array may also carry one saved value over another. */
static bool would_destroy(const struct wk_sandbox *sandbox, uint64_t before, uint64_t after)
{
    const int old = part_of_heirloom(sandbox, before);
    const int new = part_of_heirloom(sandbox, after);
    if (old >= 0 && old == new)
        return before != after; /* in the bits of a return address that may hold a signature */
    if (old >= 0 && new >= 0)
        return !(sandbox->in_place >> old & 1) && (sandbox->in_slots >> new & 1);
    return rank_of(sandbox, after) < rank_of(sandbox, before);
}

void wk_sandbox_settle(struct wk_sandbox *sandbox, bool is_at_sp)
{
    WK_EACH (word, &sandbox->touched) {
        const uint64_t after = wk_sandbox_load(sandbox, word->address);
        if (!is_at_sp && would_destroy(sandbox, word->before, after))
            wk_store_integer(sandbox->target, stack_byte(sandbox, word->address),
                             sandbox->target->word_size, word->before);
        else if (after != word->before)
            record_word(sandbox, word->address, word->before, after);
    }
    sandbox->touched.count = 0;
}

void wk_sandbox_store(struct wk_sandbox *sandbox, uint64_t address, uint64_t value)
{
    wk_sandbox_write(sandbox, address, sandbox->target->word_size, value);
    wk_sandbox_settle(sandbox, true);
}

static void read_register(struct wk_sandbox *sandbox, int32_t dense)
{
    uint64_t value[2];
    wk_emulator_get_wide(sandbox->emulator, dense, value);
    record_register(sandbox, dense, value);
}

static int32_t dense_of_other(const struct wk_sandbox *sandbox, uint32_t index)
{
    return wk_dense_number(sandbox->arch, sandbox->convention->others[index].number);
}

static void read_others(struct wk_sandbox *sandbox)
{
    uint64_t values[WK_MAX_OTHERS][2];
    wk_emulator_get_others(sandbox->emulator, sandbox->convention, values);
    for (uint32_t i = 0; i < sandbox->convention->other_count; i++) {
        const bool is_in_place = sandbox->in_place & WK_BIT_OTHER(i);
        if (!is_in_place ||
            memcmp(values[i], sandbox->heirlooms[WK_MAX_SAVED + i], sizeof *values) != 0)
            record_register(sandbox, dense_of_other(sandbox, i), values[i]);
    }
}

/* A scratch register is followed for as long as it holds what a rule could want. */
static void look_for_copy(struct wk_sandbox *sandbox, int32_t number)
{
    const int32_t dense = wk_dense_number(sandbox->arch, number);
    if (dense == WK_REG_NONE || sandbox->heirloom_in[dense] >= 0)
        return;
    uint64_t value[2];
    wk_emulator_get_wide(sandbox->emulator, dense, value);
    if (!rank_of(sandbox, value[0]))
        return;
    record_register(sandbox, dense, value);
    WK_EACH (known, &sandbox->float_copies)
        if (*known == dense)
            return;
    WK_APPEND(&sandbox->float_copies, dense);
}

static void read_float_copies(struct wk_sandbox *sandbox, int32_t float_copy,
                              const struct wk_stand_in *stand_in)
{
    WK_EACH (known, &sandbox->float_copies)
        if (rank_of(sandbox, sandbox->values[*known][0]))
            read_register(sandbox, *known);
    if (float_copy != WK_REG_NONE)
        look_for_copy(sandbox, float_copy);
    for (uint64_t left = stand_in->micro.vectors; left; left &= left - 1)
        look_for_copy(sandbox, stand_in->first_wide + __builtin_ctzll(left));
}

void wk_sandbox_read_back(struct wk_sandbox *sandbox, const struct wk_instruction *instruction,
                          int32_t float_copy, const struct wk_stand_in *stand_in)
{
    const uint64_t written = sandbox->general & ~instruction->preserved;
    uint64_t values[64];
    for (uint64_t left = written; left; left &= left - 1)
        values[__builtin_ctzll(left)] = 0;
    wk_emulator_get_general(sandbox->emulator, written, values);
    for (uint64_t left = written; left; left &= left - 1) {
        const int number = __builtin_ctzll(left);
        record_register(sandbox, number, (const uint64_t[2]){values[number]});
    }
    if (sandbox->link != WK_REG_NONE && !wk_is_general(sandbox, sandbox->link))
        read_register(sandbox, sandbox->link);
    if (sandbox->convention->other_count && !instruction->preserves_others)
        read_others(sandbox);
    read_float_copies(sandbox, float_copy, stand_in);
}

static bool is_known(const struct wk_sandbox *sandbox, int32_t dense)
{
    return sandbox->known_registers[dense / 64] >> dense % 64 & 1;
}

void wk_sandbox_recover(struct wk_sandbox *sandbox)
{
    WK_EACH (word, &sandbox->touched)
        wk_store_integer(sandbox->target, stack_byte(sandbox, word->address),
                         sandbox->target->word_size, word->before);
    sandbox->touched.count = 0;
    wk_emulator_restore(sandbox->emulator, sandbox->blank);
    for (int32_t dense = 0; dense < WK_MAX_REGISTERS; dense++) {
        const int bit = sandbox->heirloom_in[dense];
        const bool is_as_blank =
            bit >= 0 && bit != WK_RETURN_ADDRESS_BIT && (sandbox->in_place >> bit & 1);
        if (is_known(sandbox, dense) && !is_as_blank)
            wk_emulator_set_wide(sandbox->emulator, dense, sandbox->values[dense]);
    }
}

/* Of a callee-saved vector register, on a little-endian target. */
static void move_other(struct wk_sandbox *sandbox, const struct wk_effect *effect, uint64_t address)
{
    const int32_t dense = wk_dense_number(sandbox->arch, effect->reg);
    if (dense == WK_REG_NONE || sandbox->heirloom_in[dense] < 0)
        return;
    uint64_t value[2] = {0};
    for (uint64_t half = 0; 8 * half < sandbox->arch->registers[dense].size; half++) {
        if (effect->kind == WK_EFFECT_STORE)
            wk_sandbox_store(sandbox, address + 8 * half, sandbox->values[dense][half]);
        else
            value[half] = wk_sandbox_load(sandbox, address + 8 * half);
    }
    if (effect->kind == WK_EFFECT_LOAD)
        set_wide(sandbox, dense, value);
}

void wk_sandbox_stand_in(struct wk_sandbox *sandbox, const struct wk_stand_in *stand_in)
{
    const struct wk_effect *effect = &stand_in->effect;
    const uint64_t sum =
        stand_in->has_effect ? wk_sandbox_get(sandbox, effect->base) + (uint64_t)effect->offset : 0;
    for (uint64_t left = stand_in->clobbered & sandbox->general; left; left &= left - 1)
        wk_sandbox_set(sandbox, __builtin_ctzll(left), sandbox->invented);
    for (uint32_t i = 0; stand_in->clobbered_wide && i < sandbox->convention->other_count; i++) {
        const int32_t index = sandbox->convention->others[i].number - stand_in->first_wide;
        if (index >= 0 && index < 64 && (stand_in->clobbered_wide >> index & 1))
            set_wide(sandbox, dense_of_other(sandbox, i), (const uint64_t[2]){sandbox->invented});
    }
    if (stand_in->has_effect && effect->kind == WK_EFFECT_SET)
        wk_sandbox_set(sandbox, effect->reg, sum);
    else if (stand_in->has_effect)
        move_other(sandbox, effect, sum);
}

void wk_sandbox_displace(struct wk_sandbox *sandbox, int32_t number)
{
    const int32_t dense = wk_dense_number(sandbox->arch, number);
    const int bit = dense == WK_REG_NONE ? -1 : sandbox->heirloom_in[dense];
    if (bit >= 0 && bit != WK_RETURN_ADDRESS_BIT && (sandbox->in_place >> bit & 1))
        wk_sandbox_set(sandbox, number, sandbox->invented);
}

uint64_t wk_lost_heirlooms(const struct wk_sandbox *sandbox)
{
    uint64_t lost = sandbox->all_heirlooms & ~sandbox->in_place & ~sandbox->in_slots;
    for (int32_t dense = 0; lost && dense < WK_MAX_REGISTERS; dense++) {
        const int bit = part_of_heirloom(sandbox, sandbox->values[dense][0]);
        if (bit >= 0)
            lost &= ~(UINT64_C(1) << bit);
    }
    return lost;
}

static bool fill_gap(struct wk_sandbox *sandbox, uint64_t start, uint64_t end)
{
    if (start >= end)
        return true;
    struct wk_device *device = WK_NEW(struct wk_device);
    *device = (struct wk_device){start, end - start, sandbox, on_load, on_store};
    WK_APPEND(&sandbox->devices, device);
    return wk_emulator_map_device(sandbox->emulator, device);
}

static bool map_memory(struct wk_sandbox *sandbox, struct wk_machine *machine)
{
    uint64_t mapped_to = 0;
    const struct wk_region *region;
    for (size_t i = 0; (region = wk_machine_region_number(machine, i)); i++) {
        if (!(region->permissions & WK_PROT_EXEC) && region->permissions != WK_PROT_READ)
            continue;
        if (!fill_gap(sandbox, mapped_to, region->start) ||
            !wk_emulator_map(sandbox->emulator, region->start, region->end - region->start,
                             (region->permissions | WK_PROT_READ) & ~WK_PROT_WRITE, region->host))
            return false;
        WK_APPEND(&sandbox->constants, *region);
        mapped_to = region->end;
    }
    return fill_gap(sandbox, mapped_to,
                    UINT64_C(1) << (sandbox->target->word_size == 8 ? ADDRESS_BITS : 32));
}

static void bequeath(struct wk_sandbox *sandbox, int bit, int32_t number)
{
    const int32_t dense = wk_dense_number(sandbox->arch, number);
    const uint32_t size = bit < WK_MAX_SAVED ? sandbox->target->word_size
                                             : sandbox->convention->others[bit - WK_MAX_SAVED].size;
    uint64_t *value = sandbox->heirlooms[bit];
    for (uint32_t quarter = 0; quarter < size / 4; quarter++)
        value[quarter / 2] |= (uint64_t)(PATTERN + 16 * (QUARTERS * (uint32_t)bit + quarter))
                              << 32 * (quarter % 2);
    if (sandbox->convention->partly_saved.bits &&
        number == sandbox->convention->partly_saved.dwarf) {
        value[0] = ~PATTERN & sandbox->convention->partly_saved.bits;
        sandbox->partly_saved = bit;
    }
    if (number == sandbox->target->fp)
        value[0] = sandbox->entrance.caller_sp + CALLER_RECORD;
    sandbox->heirloom_in[dense] = bit;
    sandbox->all_heirlooms |= UINT64_C(1) << bit;
    set_wide(sandbox, dense, value);
}

static void make_call(struct wk_sandbox *sandbox)
{
    const struct wk_arch *arch = sandbox->arch;
    const struct wk_convention *convention = sandbox->convention;
    const uint64_t return_address = sandbox->entrance.return_address;
    memset(sandbox->heirloom_in, -1, sizeof sandbox->heirloom_in);
    WK_APPEND(&sandbox->history.changes, (struct wk_change){0});
    for (int32_t number = 0; arch->registers[number].kind == WK_CLASS_GENERAL; number++) {
        if (strcmp(arch->registers[number].name, "zero") == 0)
            continue;
        sandbox->general |= UINT64_C(1) << number;
        wk_sandbox_set(sandbox, number, sandbox->invented);
    }
    for (int32_t dense = 0; dense < (int32_t)arch->register_total; dense++)
        if (arch->registers[dense].kind == WK_CLASS_FLOAT ||
            arch->registers[dense].kind == WK_CLASS_VECTOR)
            send_register(sandbox, dense, (const uint64_t[2]){VECTOR_FILL, VECTOR_FILL});
    const int32_t shadow = wk_shadow_stack_register(&arch->target);
    if (shadow != WK_REG_NONE)
        wk_sandbox_set(sandbox, shadow, sandbox->entrance.caller_sp + SHADOW_STACK);
    for (uint32_t i = 0; i < convention->saved_count; i++)
        bequeath(sandbox, (int)i, convention->saved[i]);
    for (uint32_t i = 0; i < convention->other_count; i++)
        bequeath(sandbox, WK_MAX_SAVED + (int)i, convention->others[i].number);
    sandbox->all_heirlooms |= WK_BIT_PC;
    sandbox->heirlooms[WK_RETURN_ADDRESS_BIT][0] = return_address;
    sandbox->link = WK_REG_NONE;
    sandbox->entry_sp = sandbox->entrance.caller_sp;
    if (arch->target.link == WK_REG_NONE) {
        sandbox->entry_sp -= arch->target.word_size;
        wk_sandbox_store(sandbox, sandbox->entry_sp, return_address);
    } else {
        sandbox->link = wk_dense_number(arch, arch->target.link);
        sandbox->heirloom_in[sandbox->link] = WK_RETURN_ADDRESS_BIT;
        wk_sandbox_set(sandbox, arch->target.link, return_address);
    }
    wk_sandbox_set(sandbox, arch->target.sp, sandbox->entry_sp);
    sandbox->entry_state = sandbox->state;
    wk_sandbox_hand_over(sandbox, 0);
    sandbox->blank = wk_emulator_save(sandbox->emulator);
}

struct wk_sandbox *wk_sandbox_create(struct wk_machine *machine, const struct wk_arch *arch,
                                     struct wk_entrance entrance, struct wk_error *error)
{
    struct wk_emulator *emulator = wk_emulator_open(arch, error);
    if (!emulator)
        return NULL;
    wk_emulator_adapt(emulator, wk_machine_module(machine, 0)->variants);
    struct wk_sandbox *sandbox = WK_NEW(struct wk_sandbox);
    *sandbox = (struct wk_sandbox){.emulator = emulator,
                                   .arch = arch,
                                   .target = &arch->target,
                                   .convention = wk_machine_convention(machine),
                                   .entrance = entrance,
                                   .flag_layout = wk_flag_layout_of(&arch->target),
                                   .variants = wk_machine_module(machine, 0)->variants,
                                   .invented = INVENTED * (1 + (uint64_t)entrance.variation),
                                   .stack = wk_machine_stack(machine, entrance.caller_sp)};
    sandbox->stack_bytes = wk_zalloc(sandbox->stack.end - sandbox->stack.start, 1);
    if (!map_memory(sandbox, machine)) {
        wk_fail(error, "the emulator refused the memory for an audit");
        wk_sandbox_destroy(sandbox);
        return NULL;
    }
    make_call(sandbox);
    return sandbox;
}

void wk_sandbox_reset(struct wk_sandbox *sandbox)
{
    wk_sandbox_go_to(sandbox, sandbox->entry_state);
    sandbox->history.changes.count = sandbox->entry_state + 1;
    sandbox->float_copies.count = sandbox->emulated_vectors = sandbox->unsent = 0;
    sandbox->flags_place = WK_FLAGS_IN_EMULATOR;
    wk_emulator_restore(sandbox->emulator, sandbox->blank);
}

void wk_sandbox_destroy(struct wk_sandbox *sandbox)
{
    if (!sandbox)
        return;
    wk_checkpoint_destroy(sandbox->blank);
    wk_emulator_close(sandbox->emulator);
    WK_EACH (device, &sandbox->devices)
        free(*device);
    free(sandbox->devices.items);
    free(sandbox->constants.items);
    free(sandbox->history.changes.items);
    free(sandbox->history.route.items);
    free(sandbox->touched.items);
    free(sandbox->float_copies.items);
    free(sandbox->stack_bytes);
    free(sandbox);
}
