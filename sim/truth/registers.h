/* The guest's registers, read from the emulator only when asked for. The cache is the one that
 * walker.h's inline functions read, so a register is fetched once for the truth and all walkers. */
#ifndef WK_TRUTH_REGISTERS_H
#define WK_TRUTH_REGISTERS_H

#include "emulator/emulator.h"

struct wk_registers {
    struct wk_snapshot *cache;
    struct wk_emulator *emulator;
    const struct wk_arch *arch;
    uint64_t existing;      /* bit n: the target has general register n */
    uint64_t saved;         /* bit n: it is sp, or callee-saved */
    uint32_t fp_index;      /* in wk_target.saved */
    uint32_t maybe_written; /* bit i: saved[i], if not fp, may have changed since the newest call */
    uint64_t sp_bit;
    uint64_t bases; /* sp and fp, as bits */
    struct wk_register_batch base_batch;
};

void wk_registers_init(struct wk_registers *registers, struct wk_snapshot *cache,
                       struct wk_emulator *emulator, const struct wk_arch *arch);

/* Brings those of `wanted` that are missing into the cache. */
void wk_registers_fetch(struct wk_registers *registers, uint64_t wanted);
/* Any register but pc. False if there is none. */
bool wk_registers_try(struct wk_registers *registers, int32_t number, uint64_t *value);
/* Fills in sp and the callee-saved registers. */
void wk_registers_capture(struct wk_registers *registers, struct wk_frame *frame);
/* Those of `among`, other than fp, that are not as they were at the newest call. */
uint32_t wk_registers_differing(struct wk_registers *registers, const struct wk_frame *newest_call,
                                uint32_t among);

static inline uint64_t wk_registers_get(struct wk_registers *registers, int32_t number)
{
    if ((uint32_t)number < WK_CACHED_REGISTERS && (registers->cache->loaded >> number & 1))
        return registers->cache->registers[number];
    uint64_t value = 0;
    wk_registers_try(registers, number, &value);
    return value;
}

/* wk_registers_fetch for sp, fp or both, which are most of what is read. */
static inline void wk_registers_fetch_bases(struct wk_registers *registers, uint64_t wanted)
{
    const size_t first = !(wanted & registers->sp_bit);
    registers->cache->loaded |= wanted;
    wk_batch_read(&registers->base_batch, first, 1 + (wanted == registers->bases));
}

/* The bits of `maybe_written` for the registers that an instruction's mask does not preserve. */
uint32_t wk_saved_written_by(const struct wk_target *target, uint64_t keeps);

static inline void wk_registers_forget(struct wk_registers *registers)
{
    registers->cache->loaded = 0;
    registers->maybe_written = wk_saved_written_by(&registers->arch->target, 0);
}

#endif
