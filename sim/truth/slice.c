#include "truth/slice.h"

/* It only bounds the work: past it, sp counts as loaded and the future is asked. */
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
    if (!(instruction->flags & WK_INSN_LOADS_SP) || instruction->flow != WK_FLOW_PLAIN ||
        instruction->operands.loads)
        return WK_SP_FROM_ELSEWHERE;
    enum wk_sp_source source = WK_SP_FROM_ELSEWHERE;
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
        if (uses_frame)
            source = WK_SP_RELOADED;
        wanted = (wanted & (uint32_t)at->instruction.preserved) |
                 (operands.loads ? 0 : operands.registers);
    }
    const bool is_kept = wanted && !(wanted & ~saved_registers(site));
    return source == WK_SP_FROM_ELSEWHERE && is_kept ? WK_SP_KEPT : source;
}
