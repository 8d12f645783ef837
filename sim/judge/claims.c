#include "judge/claims.h"

void wk_claimed_start(struct wk_claimed *claimed, struct wk_registers *registers,
                      const struct wk_walk *walk, bool recovers)
{
    const struct wk_others *now = recovers ? wk_registers_others(registers) : NULL;
    claimed->registers = registers;
    claimed->next = walk->claims;
    claimed->end = walk->claims + WK_MIN(walk->claim_count, walk->claim_capacity);
    claimed->known = 0;
    for (uint32_t i = 0; now && i < registers->convention->other_count; i++) {
        claimed->values[i] = now->values[i];
        claimed->known |= UINT64_C(1) << i;
    }
}

void wk_claimed_advance(struct wk_claimed *claimed, size_t frame)
{
    claimed->renewed = 0;
    for (; claimed->next < claimed->end && claimed->next->frame <= frame; claimed->next++) {
        const struct wk_other_claim *claim = claimed->next;
        if (claim->index >= claimed->registers->convention->other_count)
            continue;
        const uint64_t bit = UINT64_C(1) << claim->index;
        if (!(claimed->known & bit) ||
            memcmp(claimed->values[claim->index], claim->value, sizeof claim->value) != 0)
            claimed->renewed |= bit;
        claimed->known = claim->known ? claimed->known | bit : claimed->known & ~bit;
        claimed->values[claim->index] = claim->value;
    }
}

uint64_t wk_claimed_wrong(const struct wk_claimed *claimed, const struct wk_others *truth)
{
    uint64_t wrong = 0;
    for (uint64_t left = truth ? claimed->known : 0; left; left &= left - 1) {
        const int i = __builtin_ctzll(left);
        const uint64_t *value = claimed->values[i];
        if (value[0] == WK_BAD_RULE || value[1] != truth->values[i][1] ||
            (value[0] & claimed->registers->promised_bits[i]) != truth->values[i][0])
            wrong |= UINT64_C(1) << i;
    }
    return wrong;
}
