#include "fuzz/values.h"

enum {
    SMALL_SPREAD = 4,
    NEARBY_WORDS = 12,
};

int64_t wk_draw_number(struct wk_draw *draw, int64_t least, int64_t most)
{
    const uint64_t range = (uint64_t)(most - least);
    if (range < SMALL_SPREAD || !wk_draw_one_in(draw, 4))
        return least + wk_draw_below(draw, WK_MIN((uint64_t)SMALL_SPREAD, range + 1));
    /* Each width in bits is as likely as any other. */
    const uint32_t widths = (uint32_t)(62 - __builtin_clzll(range));
    const uint64_t start = (uint64_t)SMALL_SPREAD << wk_draw_below(draw, widths);
    return least + (int64_t)start + wk_draw_below(draw, WK_MIN(start, range - start + 1));
}

int32_t wk_draw_code(struct wk_draw *draw, const struct wk_scenario *scenario)
{
    const size_t stubs = wk_stub_count(scenario->vocabulary);
    if (!stubs || !wk_draw_one_in(draw, 2))
        return (int32_t)wk_draw_below(draw, scenario->functions.count);
    /* The first stub is the way in, which is what guards look for. */
    return WK_STUB(wk_draw_one_in(draw, 2) ? (int32_t)wk_draw_below(draw, stubs) : 0);
}

struct wk_value wk_draw_hostile(struct wk_draw *draw, const struct wk_scenario *scenario)
{
    static const int64_t numbers[] = {0, 1, 2, 8, 42, 4095, -1, -8, 0x7ffffffe, 0x5eadbeef};
    switch (wk_draw_below(draw, 8)) {
    case 0:
    case 1:
        return (struct wk_value){.number = numbers[wk_draw_below(draw, WK_COUNT(numbers))]};
    case 2:
        return (struct wk_value){.kind = WK_VALUE_ENTRY, .function = wk_draw_code(draw, scenario)};
    case 3:
    case 4:
        return (struct wk_value){.kind = WK_VALUE_STACK,
                                 .number = (int64_t)wk_draw_below(draw, NEARBY_WORDS) - 2};
    default:
        return (struct wk_value){.kind = WK_VALUE_INSIDE, .function = wk_draw_code(draw, scenario)};
    }
}
