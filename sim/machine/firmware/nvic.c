/* Which exception is taken when. A lower number is a higher priority. */
#include "machine/firmware/core.h"

#define THREAD_PRIORITY 256

void wk_nvic_reset(struct wk_nvic *nvic)
{
    *nvic = (struct wk_nvic){.subpriority_bits = 1};
    nvic->enabled[0] =
        1U << WK_NMI | 1U << WK_HARD_FAULT | 1U << WK_SVCALL | 1U << WK_PENDSV | 1U << WK_SYSTICK;
}

void wk_nvic_put(struct wk_nvic *nvic, wk_exception_set set, uint32_t number, bool value)
{
    if (number >= WK_EXCEPTIONS)
        return;
    set[number / 32] = (set[number / 32] & ~(1U << number % 32)) | (uint32_t)value << number % 32;
    nvic->has_request = wk_nvic_request(nvic);
}

static int32_t priority_of(const struct wk_nvic *nvic, uint32_t number)
{
    return number == WK_NMI ? -2 : number == WK_HARD_FAULT ? -1 : nvic->priorities[number];
}

/* The part of a priority that decides on preemption. */
static int32_t group_of(const struct wk_nvic *nvic, int32_t priority)
{
    return priority < 0 ? priority : priority & -(1 << nvic->subpriority_bits);
}

static uint32_t most_urgent(const struct wk_nvic *nvic, const wk_exception_set set,
                            const wk_exception_set among)
{
    uint32_t best = 0;
    for (uint32_t word = 0; word < WK_EXCEPTIONS / 32; word++) {
        for (uint32_t left = set[word] & among[word]; left; left &= left - 1) {
            const uint32_t number = 32 * word + (uint32_t)__builtin_ctz(left);
            if (!best || priority_of(nvic, number) < priority_of(nvic, best))
                best = number;
        }
    }
    return best;
}

uint32_t wk_nvic_request(const struct wk_nvic *nvic)
{
    return most_urgent(nvic, nvic->pending, nvic->enabled);
}

bool wk_nvic_admits(const struct wk_machine *machine, uint32_t number)
{
    const struct wk_nvic *nvic = &machine->firmware->nvic;
    const int32_t group = group_of(nvic, priority_of(nvic, number));
    const uint32_t active = most_urgent(nvic, nvic->active, nvic->active);
    if (group >= (active ? group_of(nvic, priority_of(nvic, active)) : THREAD_PRIORITY))
        return false;
    const int32_t base = (int32_t)wk_machine_get(machine, WK_REG_BASEPRI);
    return !(base && group >= group_of(nvic, base)) &&
           !(group >= 0 && wk_machine_get(machine, WK_REG_PRIMASK)) &&
           !(group >= -1 && wk_machine_get(machine, WK_REG_FAULTMASK));
}
