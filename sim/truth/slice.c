#include "truth/slice.h"

/* It only bounds the work. A source that is not found by then is judged by the value of sp, or
 * counts as elsewhere, so that the future is asked. */
enum {
    LONGEST_SLICE = 64
};

static uint32_t frame_registers(const struct wk_site *site)
{
    return 1U << site->arch->target.sp | 1U << site->arch->target.fp;
}

static uint32_t saved_registers(const struct wk_site *site)
{
    uint32_t registers = 0;
    for (uint32_t i = 0; i < site->arch->target.saved_count; i++)
        registers |= 1U << site->arch->target.saved[i];
    return registers;
}

enum wk_sp_source wk_sp_source_of(const struct wk_site *site)
{
    const struct wk_instruction *instruction = &site->instruction;
    if (!(instruction->flags & WK_INSN_LOADS_SP))
        return WK_SP_FROM_ELSEWHERE;
    if (instruction->operands.loads)
        return WK_SP_FETCHED;
    if (instruction->flow != WK_FLOW_PLAIN)
        return WK_SP_FROM_ELSEWHERE;
    bool is_reloaded = false;
    bool is_traced = instruction->operands.registers;
    uint32_t wanted = instruction->operands.registers;
    const struct wk_site *at = site->predecessor;
    for (uint32_t i = 0; wanted && at && at->instruction.flow == WK_FLOW_PLAIN && i < LONGEST_SLICE;
         i++, at = at->predecessor) {
        if (!(wanted & ~at->instruction.preserved))
            continue;
        const struct wk_operands operands = at->instruction.operands;
        const bool uses_frame = operands.registers & frame_registers(at);
        if (uses_frame && !operands.loads)
            return WK_SP_COMPUTED;
        is_reloaded |= uses_frame;
        is_traced &= operands.registers != 0;
        wanted = (wanted & (uint32_t)at->instruction.preserved) |
                 (operands.loads ? 0 : operands.registers);
    }
    if (is_reloaded)
        return WK_SP_RELOADED;
    if (!wanted)
        return is_traced ? WK_SP_FETCHED : WK_SP_FROM_ELSEWHERE;
    return wanted & ~saved_registers(site) ? WK_SP_FROM_ELSEWHERE : WK_SP_KEPT;
}
