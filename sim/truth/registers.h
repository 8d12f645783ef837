/* The guest's registers, read from the emulator only when asked for. The cache is the one that
 * walker.h's inline functions read, so a register is fetched once for the truth and all walkers. */
#ifndef WK_TRUTH_REGISTERS_H
#define WK_TRUTH_REGISTERS_H

#include "emulator/emulator.h"
#include "truth/others.h"

/* In `maybe_written`, bit i says that saved[i], if it is not fp, may have changed since the newest
 * call. Two more bits ride along, since one OR for each instruction then serves for all. */
#define WK_SAVED_BITS ((1U << WK_MAX_SAVED) - 1)
#define WK_LOADED_SP (1U << 30)    /* see WK_INSN_LOADS_SP; until the next call or indirect jump */
#define WK_OTHERS_STALE (1U << 31) /* `others` must be read again */

struct wk_registers {
    struct wk_snapshot *cache;
    struct wk_emulator *emulator;
    const struct wk_arch *arch;
    uint64_t existing; /* bit n: the target has general register n */
    uint64_t saved;    /* bit n: it is sp, or callee-saved */
    uint32_t fp_index; /* in wk_target.saved */
    int32_t dense_link;
    uint32_t maybe_written;
    uint32_t all_written;
    uint64_t sp_bit;
    uint64_t bases; /* sp and fp, as bits */
    struct wk_register_batch base_batch;

    const struct wk_convention *convention;
    struct wk_others *others;
    uint64_t others_version; /* rises whenever their values change */
    uint64_t promised_bits[WK_MAX_OTHERS];
};

void wk_registers_init(struct wk_registers *registers, struct wk_snapshot *cache,
                       struct wk_emulator *emulator, const struct wk_arch *arch,
                       const struct wk_convention *convention);
void wk_registers_clear(struct wk_registers *registers);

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

/* The slow part of wk_registers_others. */
void wk_registers_read_others(struct wk_registers *registers);

/* NULL if the convention has none. It lasts until the guest goes on, unless it is kept. */
static inline struct wk_others *wk_registers_others(struct wk_registers *registers)
{
    if (registers->maybe_written & WK_OTHERS_STALE)
        wk_registers_read_others(registers);
    return registers->others;
}

/* `equal` has the present values, and stands for them from now on. */
void wk_registers_share_others(struct wk_registers *registers, struct wk_others *equal);
/* As a mask by index in wk_target.others. */
uint64_t wk_others_differing(const struct wk_registers *registers, const struct wk_others *one,
                             const struct wk_others *other);

/* What an instruction adds to `maybe_written`. */
uint32_t wk_maybe_written_by(const struct wk_target *target,
                             const struct wk_instruction *instruction);

static inline void wk_registers_forget(struct wk_registers *registers)
{
    registers->cache->loaded = 0;
    registers->maybe_written |= registers->all_written;
}

#endif
