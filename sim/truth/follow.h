/* The common cases of follow.c, inline for the sake of the quick path. */
#ifndef WK_TRUTH_FOLLOW_H
#define WK_TRUTH_FOLLOW_H

#include "truth/stack.h"

/* pc alone would not do: in a recursion, a jump table can lead to the return address. */
static inline bool wk_returns_to_caller(struct wk_truth *truth, const struct wk_site *from,
                                        const struct wk_site *to)
{
    const struct wk_call *newest = wk_newest_call(truth->stack);
    if (!newest || newest->frame.pc != to->address || newest->interrupted)
        return false;
    struct wk_registers *registers = truth->registers;
    if (!(registers->cache->loaded & registers->sp_bit))
        wk_registers_fetch_bases(registers, registers->sp_bit);
    return registers->cache->registers[truth->target->sp] ==
           newest->frame.sp + from->instruction.popped;
}

/* wk_truth_follow, for an ordinary call or return outside a delay slot. False if it is neither. */
static inline bool wk_truth_follow_simply(struct wk_truth *truth, struct wk_site *from,
                                          const struct wk_site *to)
{
    if (from->simple_flow == WK_FLOW_CALL && to->address != from->after && to != from) {
        wk_stack_call(truth, from, to, from->after, wk_call_push_size(truth->target));
        return true;
    }
    if (from->simple_flow != WK_FLOW_RETURN || !wk_returns_to_caller(truth, from, to))
        return false;
    wk_stack_return(truth, 0);
    return true;
}

#endif
