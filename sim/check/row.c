#include "check/row.h"

#include "check/trial_step.h"
#include "tables/others.h"
#include "tables/unwind.h"

#include <elf.h>

#define EVERYTHING UINT64_MAX

enum {
    FARTHEST_SLOT = 1 << 30
};

static uint64_t register_read(const struct wk_arch *arch, int32_t number)
{
    const struct wk_register *known = wk_arch_register(arch, number);
    return known && known->kind == WK_CLASS_GENERAL && number != wk_pc_column(&arch->target)
               ? UINT64_C(1) << number
               : EVERYTHING;
}

static uint64_t reads_of(const struct wk_arch *arch, const struct wk_location *location)
{
    if (location->expression.size)
        return EVERYTHING;
    if (location->kind == WK_LOCATION_UNCHANGED)
        return register_read(arch, location->column);
    return location->kind == WK_LOCATION_REGISTER || location->kind == WK_LOCATION_AT_REGISTER
               ? register_read(arch, location->reg)
               : 0;
}

static bool add_slot(struct wk_row *row, const struct wk_location *location, uint32_t value)
{
    if (location->kind != WK_LOCATION_AT_CFA || location->offset <= -FARTHEST_SLOT ||
        location->offset >= FARTHEST_SLOT || row->slot_count == WK_COUNT(row->slots))
        return false;
    row->slots[row->slot_count++] = (struct wk_row_slot){(int32_t)location->offset, value};
    return true;
}

static bool flatten(struct wk_row *row, const struct wk_target *target, const struct wk_rule *rule)
{
    const struct wk_location *pc = &rule->return_address;
    if (rule->cfa.kind != WK_LOCATION_REGISTER || rule->is_signed || rule->signal_frame)
        return false;
    /* The walker forgets the return address's column, which a later rule may need. */
    if (pc->column == target->sp || wk_saved_index(target, pc->column) >= 0)
        return false;
    if (pc->kind == WK_LOCATION_UNCHANGED || (pc->kind == WK_LOCATION_REGISTER && !pc->offset))
        row->return_register = pc->kind == WK_LOCATION_UNCHANGED ? pc->column : pc->reg;
    else if (!add_slot(row, pc, WK_ROW_PC))
        return false;
    for (uint32_t i = 0; i < rule->count; i++) {
        const struct wk_location *location = &rule->columns[i];
        const int32_t index = wk_saved_index(target, location->column);
        const bool is_sp = location->column == target->sp;
        if ((index < 0 && !is_sp) || !add_slot(row, location, is_sp ? WK_ROW_SP : (uint32_t)index))
            return false;
        row->restores_sp |= is_sp;
    }
    int32_t low = row->slot_count ? row->slots[0].offset : 0;
    for (uint32_t i = 0; i < row->slot_count; i++)
        low = WK_MIN(low, row->slots[i].offset);
    for (uint32_t i = 0; i < row->slot_count; i++) {
        row->slots[i].offset -= low;
        row->span = WK_MAX(row->span, (uint64_t)row->slots[i].offset + target->word_size);
    }
    row->base = rule->cfa.reg;
    row->low = rule->cfa.offset + low;
    row->sp_offset = rule->cfa.offset - target->cfa_offset;
    /* On arm64 the bits that code_mask clears are a signature, which this rule says is not there.
     */
    row->pc_mask = target->elf_machine == EM_AARCH64 ? UINT64_MAX : target->code_mask;
    return true;
}

void wk_row_init(struct wk_row *row, const struct wk_arch *arch, const struct wk_rule *rule)
{
    const struct wk_target *target = &arch->target;
    *row = (struct wk_row){.return_register = WK_REG_NONE};
    if (!rule || rule->return_address.kind == WK_LOCATION_UNDEFINED)
        return;
    row->rule = rule;
    row->reads = reads_of(arch, &rule->cfa) | reads_of(arch, &rule->return_address);
    for (uint32_t i = 0; i < rule->count; i++) {
        const int32_t index = wk_saved_index(target, rule->columns[i].column);
        row->restored |= index < 0 ? 0 : 1U << index;
        row->reads |= reads_of(arch, &rule->columns[i]);
    }
    for (uint32_t i = 0; i < target->saved_count; i++)
        row->reads |= (uint64_t)(~row->restored >> i & 1) << target->saved[i];
    row->is_flat = flatten(row, target, rule);
}

static inline bool value_in(struct wk_registers *registers, const struct wk_call *callee,
                            int32_t number, uint64_t *value)
{
    const struct wk_target *target = &registers->arch->target;
    if (!callee) {
        const bool is_base = number == target->sp || number == target->fp;
        if (!is_base)
            return wk_registers_try(registers, number, value);
        if (!(registers->cache->loaded >> number & 1))
            wk_registers_fetch_bases(registers, UINT64_C(1) << number);
        *value = registers->cache->registers[number];
        return true;
    }
    const int32_t index = number == target->sp ? -1 : wk_saved_index(target, number);
    *value = index < 0 ? callee->frame.sp : callee->frame.saved[index];
    return index >= 0 || number == target->sp;
}

static inline bool slots_hold(const struct wk_row *row, const uint8_t *slots,
                              const struct wk_frame *caller, uint32_t word_size, bool big_endian)
{
    uint64_t different = 0;
    for (uint32_t i = 0; i < row->slot_count; i++) {
        const struct wk_row_slot slot = row->slots[i];
        const uint64_t word = wk_word_from(slots + slot.offset, word_size, big_endian);
        different |= slot.value < WK_ROW_PC    ? word ^ caller->saved[slot.value]
                     : slot.value == WK_ROW_PC ? (word & row->pc_mask) ^ caller->pc
                                               : word ^ caller->sp;
    }
    return !different;
}

/* Whether the callee-saved registers that the rule does not restore are as the caller had them. */
static inline bool rest_is_kept(const struct wk_row *row, struct wk_registers *registers,
                                const struct wk_call *callee, const struct wk_call *caller)
{
    const uint32_t fp = registers->fp_index;
    uint64_t value = 0;
    if (!(row->restored >> fp & 1) &&
        (!value_in(registers, callee, registers->arch->target.fp, &value) ||
         value != caller->frame.saved[fp]))
        return false;
    const struct wk_others *others = callee ? callee->others : wk_registers_others(registers);
    if (others != caller->others && wk_others_differing(registers, others, caller->others))
        return false;
    uint32_t left = (callee ? callee->maybe_written : registers->maybe_written) & WK_SAVED_BITS &
                    ~row->restored;
    if (!callee)
        return !left || !wk_registers_differing(registers, &caller->frame, left);
    while (left &&
           callee->frame.saved[__builtin_ctz(left)] == caller->frame.saved[__builtin_ctz(left)])
        left &= left - 1;
    return !left;
}

bool wk_row_leads_to(const struct wk_row *row, struct wk_registers *registers,
                     const struct wk_call *callee, const struct wk_call *caller,
                     struct wk_range *read)
{
    if (!row->is_flat)
        return row->rule && wk_step_leads_to(row->rule, registers, callee, caller, read);
    const struct wk_target *target = &registers->arch->target;
    uint64_t base = 0;
    uint64_t pc = 0;
    if (!value_in(registers, callee, row->base, &base) ||
        (!row->restores_sp && base + (uint64_t)row->sp_offset != caller->frame.sp))
        return false;
    if (row->return_register != WK_REG_NONE &&
        (!value_in(registers, callee, row->return_register, &pc) ||
         (pc & row->pc_mask) != caller->frame.pc))
        return false;
    const uint64_t low = base + (uint64_t)row->low;
    *read = (struct wk_range){low, low + row->span};
    if (row->span) {
        const struct wk_section stack = wk_view_memory(registers->cache, low);
        const uint64_t offset = low - stack.address;
        if (offset >= stack.size || row->span > stack.size - offset)
            return false;
        const uint8_t *slots = stack.bytes + offset;
        const bool is_usual = target->word_size == 8 && !target->big_endian;
        if (is_usual
                ? !slots_hold(row, slots, &caller->frame, 8, false)
                : !slots_hold(row, slots, &caller->frame, target->word_size, target->big_endian))
            return false;
    }
    return rest_is_kept(row, registers, callee, caller);
}
