/* Changes to the shadow stack, for the files that decide on them. */
#ifndef WK_TRUTH_STACK_H
#define WK_TRUTH_STACK_H

#include "truth/truth.h"

/* `pushed` is how far the call itself has lowered sp. NULL past the depth limit. */
struct wk_call *wk_stack_call(struct wk_truth *truth, struct wk_site *from, uint64_t return_address,
                              uint32_t pushed);
/* `changed` is what the caller gets back different, besides callee-saved registers. */
void wk_stack_return(struct wk_truth *truth, uint32_t changed);
void wk_stack_land(struct wk_truth *truth, struct wk_landing landing, uint64_t pc);
void wk_stack_start_new(struct wk_truth *truth, bool open, uint64_t pc);

void wk_truth_lose(struct wk_truth *truth, const struct wk_site *from, const struct wk_site *to);
void wk_truth_too_deep(struct wk_truth *truth, const struct wk_site *at);

/* How far a call lowers sp. */
static inline uint32_t wk_call_push_size(const struct wk_target *target)
{
    return target->link == WK_REG_NONE ? target->word_size : 0;
}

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
        wk_stack_call(truth, from, from->after, wk_call_push_size(truth->target));
        return true;
    }
    if (from->simple_flow != WK_FLOW_RETURN || !wk_returns_to_caller(truth, from, to))
        return false;
    wk_stack_return(truth, 0);
    return true;
}

#endif
