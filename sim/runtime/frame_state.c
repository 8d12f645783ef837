#include "runtime/frame_state.h"

static const struct wk_tracked unknown = {WK_TRACKED_UNKNOWN, 0, 0};

/* ARM's d0 to d15 have DWARF numbers from 256, and take the places that arm64's have. */
static int32_t tracked_number(int32_t dwarf)
{
    return dwarf >= 256 ? dwarf - 256 + 64 : dwarf;
}

static struct wk_tracked callers(int32_t column)
{
    return (struct wk_tracked){WK_TRACKED_CALLERS, (int16_t)column, 0};
}

static bool same(struct wk_tracked a, struct wk_tracked b)
{
    return a.kind == b.kind && a.id == b.id && a.offset == b.offset;
}

static bool is_anchored(struct wk_tracked content, int16_t anchor)
{
    return content.kind == WK_TRACKED_ADDRESS && content.id == anchor;
}

static struct wk_tracked content_of(const struct wk_frame_state *state, int32_t reg, int64_t offset)
{
    if (reg < 0 || reg >= WK_TRACKED_REGISTERS)
        return unknown;
    struct wk_tracked content = state->registers[reg];
    if (content.kind != WK_TRACKED_ADDRESS)
        return offset ? unknown : content;
    content.offset += (int32_t)offset;
    return content;
}

void wk_frame_state_enter(struct wk_frame_state *state, const struct wk_arch *arch, int32_t link,
                          int32_t fp)
{
    const struct wk_target *target = &arch->target;
    *state = (struct wk_frame_state){.arch = arch, .fp = fp};
    for (uint32_t i = 0; i < target->saved_count; i++)
        state->registers[target->saved[i]] = callers(target->saved[i]);
    for (uint32_t i = 0; i < arch->convention->other_count; i++) {
        const int32_t reg = tracked_number(arch->convention->others[i].number);
        if (reg < WK_TRACKED_REGISTERS)
            state->registers[reg] = callers(reg);
    }
    const int32_t pushed = link == WK_REG_NONE ? (int32_t)target->word_size : 0;
    const struct wk_tracked sp = {WK_TRACKED_ADDRESS, 0, -target->cfa_offset - pushed};
    state->registers[target->sp] = sp;
    if (link == WK_REG_NONE)
        state->slots[state->slot_count++] =
            (struct wk_frame_slot){sp, callers(arch->return_column)};
    else
        state->registers[link] = callers(arch->return_column);
}

static void forget_slot(struct wk_frame_state *state, size_t index)
{
    state->slot_count--;
    memmove(&state->slots[index], &state->slots[index + 1],
            (state->slot_count - index) * sizeof *state->slots);
}

static const struct wk_frame_slot *slot_holding(const struct wk_frame_state *state,
                                                struct wk_tracked content)
{
    for (size_t i = 0; i < state->slot_count; i++)
        if (same(state->slots[i].content, content))
            return &state->slots[i];
    return NULL;
}

static struct wk_tracked load(const struct wk_frame_state *state, struct wk_tracked address)
{
    for (size_t i = 0; i < state->slot_count; i++)
        if (same(state->slots[i].address, address))
            return state->slots[i].content;
    return unknown;
}

/* A slot matters if it is the first home of a caller's value, or leads back to the CFA. */
static void store(struct wk_frame_state *state, struct wk_tracked address,
                  struct wk_tracked content)
{
    if (address.kind != WK_TRACKED_ADDRESS)
        return;
    for (size_t i = state->slot_count; i-- > 0;)
        if (same(state->slots[i].address, address))
            forget_slot(state, i);
    const bool matters =
        content.kind == WK_TRACKED_CALLERS || (is_anchored(content, 0) && address.id != 0);
    if (matters && !slot_holding(state, content) && state->slot_count < WK_TRACKED_SLOTS)
        state->slots[state->slot_count++] = (struct wk_frame_slot){address, content};
}

/* sp is about to be realigned, so the CFA must come from a copy of it. The newest copy was made for
 * that, on every path to here; an older one may exist on only one of them. */
static void keep_newest_copy_of_sp(struct wk_frame_state *state)
{
    const struct wk_target *target = &state->arch->target;
    int32_t newest = WK_REG_NONE;
    for (int32_t reg = 0; reg < WK_TRACKED_REGISTERS; reg++) {
        if (!is_anchored(state->registers[reg], 0) || reg == target->sp || reg == state->fp)
            continue;
        int32_t older = reg;
        if (reg != state->arch->scratch &&
            (newest == WK_REG_NONE || state->assigned_at[reg] > state->assigned_at[newest])) {
            older = newest;
            newest = reg;
        }
        if (older != WK_REG_NONE)
            state->registers[older] = unknown;
    }
}

static void assign(struct wk_frame_state *state, int32_t reg, struct wk_tracked content)
{
    const struct wk_arch *arch = state->arch;
    if (reg < 0 || reg >= WK_TRACKED_REGISTERS)
        return;
    if (reg == arch->target.sp && content.kind != WK_TRACKED_ADDRESS) {
        content = (struct wk_tracked){WK_TRACKED_ADDRESS, ++state->anchors, 0};
        keep_newest_copy_of_sp(state);
    }
    state->assigned_at[reg] = ++state->clock;
    /* Once a value is back in its own register, its copies are of no more interest. */
    if (same(content, callers(reg == arch->target.link ? arch->return_column : reg))) {
        const struct wk_frame_slot *slot = slot_holding(state, content);
        if (slot)
            forget_slot(state, (size_t)(slot - state->slots));
        for (size_t i = 0; i < WK_TRACKED_REGISTERS; i++)
            if (same(state->registers[i], content))
                state->registers[i] = unknown;
    }
    state->registers[reg] = content;
}

/* Most instructions touch neither a value of the caller's nor an address in the frame. */
static bool is_idle(const struct wk_frame_state *state, const struct wk_effect *effect)
{
    return effect->kind != WK_EFFECT_TOGGLE_SIGNATURE &&
           content_of(state, effect->reg, 0).kind == WK_TRACKED_UNKNOWN &&
           (effect->kind == WK_EFFECT_CLOBBER ||
            content_of(state, effect->base, effect->offset).kind == WK_TRACKED_UNKNOWN);
}

bool wk_frame_state_apply(struct wk_frame_state *state, const struct wk_effect *effects,
                          size_t count)
{
    bool changed = false;
    for (size_t i = 0; i < count; i++) {
        struct wk_effect renumbered = effects[i];
        renumbered.reg = tracked_number(renumbered.reg);
        const struct wk_effect *effect = &renumbered;
        if (is_idle(state, effect))
            continue;
        changed = true;
        const struct wk_tracked operand = content_of(state, effect->base, effect->offset);
        switch (effect->kind) {
        case WK_EFFECT_SET:
            assign(state, effect->reg, operand);
            break;
        case WK_EFFECT_STORE:
            store(state, operand, content_of(state, effect->reg, 0));
            break;
        case WK_EFFECT_LOAD:
            assign(state, effect->reg, load(state, operand));
            break;
        case WK_EFFECT_CLOBBER:
            assign(state, effect->reg, unknown);
            break;
        case WK_EFFECT_TOGGLE_SIGNATURE:
            state->is_signed = !state->is_signed;
            break;
        }
    }
    /* An interrupt may overwrite whatever is below sp. */
    const struct wk_tracked sp = state->registers[state->arch->target.sp];
    for (size_t i = state->slot_count; i-- > 0;)
        if (state->slots[i].address.id == sp.id && state->slots[i].address.offset < sp.offset)
            forget_slot(state, i);
    return changed;
}

/* An address as fp or sp plus an offset. */
static bool locate(const struct wk_frame_state *state, struct wk_tracked address,
                   enum wk_location_kind kind, struct wk_location *location)
{
    const struct wk_target *target = &state->arch->target;
    const bool from_fp = is_anchored(content_of(state, state->fp, 0), address.id);
    const int32_t base = from_fp ? state->fp : target->sp;
    *location = (struct wk_location){
        .kind = kind, .reg = base, .offset = address.offset - state->registers[base].offset};
    return is_anchored(state->registers[base], address.id);
}

static bool find_cfa(const struct wk_frame_state *state, struct wk_location *location)
{
    const struct wk_tracked cfa = {WK_TRACKED_ADDRESS, 0, 0};
    if (locate(state, cfa, WK_LOCATION_REGISTER, location))
        return true;
    const struct wk_frame_slot *slot = slot_holding(state, cfa);
    if (slot && locate(state, slot->address, WK_LOCATION_AT_REGISTER, location))
        return true;
    for (int16_t reg = 0; reg < WK_TRACKED_REGISTERS; reg++) {
        *location = (struct wk_location){
            .kind = WK_LOCATION_REGISTER, .reg = reg, .offset = -state->registers[reg].offset};
        if (is_anchored(state->registers[reg], 0))
            return true;
    }
    return false;
}

static bool in_register(const struct wk_frame_state *state, int32_t reg, struct wk_tracked content,
                        struct wk_location *location)
{
    *location = (struct wk_location){.kind = WK_LOCATION_REGISTER, .reg = reg};
    return same(content_of(state, reg, 0), content);
}

/* The place that lasts longest wins, so that a rule holds on every path through a body, and during
 * its calls. */
static bool find_value(const struct wk_frame_state *state, int32_t column, int32_t home,
                       struct wk_location *location)
{
    const struct wk_target *target = &state->arch->target;
    const struct wk_tracked content = callers(column);
    const struct wk_frame_slot *slot = slot_holding(state, content);
    if (slot && slot->address.id == 0) {
        *location =
            (struct wk_location){.kind = WK_LOCATION_AT_CFA, .offset = slot->address.offset};
        return true;
    }
    if (slot && locate(state, slot->address, WK_LOCATION_AT_REGISTER, location))
        return true;
    if (column == state->arch->return_column)
        for (uint32_t i = 0; i < target->saved_count; i++)
            if (target->saved[i] != home && in_register(state, target->saved[i], content, location))
                return true;
    if (in_register(state, home, content, location)) {
        *location = (struct wk_location){.kind = WK_LOCATION_UNCHANGED};
        return true;
    }
    for (int32_t reg = 0; reg < WK_TRACKED_REGISTERS; reg++)
        if (in_register(state, reg, content, location))
            return true;
    return false;
}

/* No operation touches a register that is not tracked, such as a vector register. */
static bool add_column(const struct wk_frame_state *state, int32_t dwarf, struct wk_rule *row,
                       struct wk_location *columns)
{
    const int32_t reg = tracked_number(dwarf);
    if (reg >= WK_TRACKED_REGISTERS)
        return true;
    struct wk_location *location = &columns[row->count];
    if (!find_value(state, reg, reg, location))
        return false;
    location->column = dwarf;
    row->count += location->kind != WK_LOCATION_UNCHANGED;
    return true;
}

bool wk_frame_state_row(const struct wk_frame_state *state, struct wk_rule *row,
                        struct wk_location *columns)
{
    const struct wk_target *target = &state->arch->target;
    const struct wk_convention *convention = state->arch->convention;
    *row = (struct wk_rule){.columns = columns, .is_signed = state->is_signed};
    for (uint32_t i = 0; i < target->saved_count; i++)
        if (!add_column(state, target->saved[i], row, columns))
            return false;
    for (uint32_t i = 0; i < convention->other_count; i++)
        if (!add_column(state, convention->others[i].number, row, columns))
            return false;
    return find_cfa(state, &row->cfa) &&
           find_value(state, state->arch->return_column, target->link, &row->return_address);
}
