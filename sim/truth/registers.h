/* The guest's registers, read from Unicorn only when asked for. The cache is the one that
 * walker.h's inline functions read, so a register is fetched once for the truth and all walkers. */
#ifndef WK_TRUTH_REGISTERS_H
#define WK_TRUTH_REGISTERS_H

#include "arch/arch.h"

struct wk_registers {
    struct wk_snapshot *cache;
    uc_engine *engine;
    const struct wk_arch *arch;
    uint64_t existing; /* bit n: the target has register n */
    uint64_t saved;    /* bit n: it is sp, or callee-saved */
    int unicorn[WK_CACHED_REGISTERS];
};

void wk_registers_init(struct wk_registers *registers, struct wk_snapshot *cache, uc_engine *engine,
                       const struct wk_arch *arch);

/* Brings those of `wanted` that are missing into the cache. */
void wk_registers_fetch(struct wk_registers *registers, uint64_t wanted);
/* Any register but pc. False if there is none. */
bool wk_registers_try(struct wk_registers *registers, int32_t number, uint64_t *value);
/* Fills in sp and the callee-saved registers. */
void wk_registers_capture(struct wk_registers *registers, struct wk_frame *frame);

static inline uint64_t wk_registers_get(struct wk_registers *registers, int32_t number)
{
    if ((uint32_t)number < WK_CACHED_REGISTERS && (registers->cache->loaded >> number & 1))
        return registers->cache->registers[number];
    uint64_t value = 0;
    wk_registers_try(registers, number, &value);
    return value;
}

/* An instruction has run that leaves the registers in `unchanged` alone. */
static inline void wk_registers_keep(struct wk_registers *registers, uint64_t unchanged)
{
    registers->cache->loaded &= unchanged;
}

static inline void wk_registers_forget(struct wk_registers *registers)
{
    registers->cache->loaded = 0;
}

#endif
