/* Where the caller's values are, followed through the effects of one instruction after another. */
#ifndef WK_RUNTIME_FRAME_STATE_H
#define WK_RUNTIME_FRAME_STATE_H

#include "image/eh_frame_writer.h"

#define WK_TRACKED_REGISTERS 80
#define WK_MAX_COLUMNS (WK_MAX_SAVED + WK_MAX_OTHERS)
#define WK_TRACKED_SLOTS (WK_MAX_COLUMNS + 4)

enum wk_tracked_kind {
    WK_TRACKED_UNKNOWN,
    WK_TRACKED_CALLERS, /* the caller's value of column `id` */
    /* `offset` from anchor `id`. Anchor 0 is the CFA; a realigned or switched sp is a new one. */
    WK_TRACKED_ADDRESS,
};

struct wk_tracked {
    int16_t kind;
    int16_t id;
    int32_t offset;
};

struct wk_frame_state {
    const struct wk_arch *arch;
    int32_t fp; /* the runtime's, if the table counts from it; otherwise WK_REG_NONE */
    bool is_signed;
    int16_t anchors;
    struct wk_tracked registers[WK_TRACKED_REGISTERS];
    uint32_t clock;
    uint32_t assigned_at[WK_TRACKED_REGISTERS];
    size_t slot_count;
    struct wk_frame_slot {
        struct wk_tracked address;
        struct wk_tracked content;
    } slots[WK_TRACKED_SLOTS];
};

/* At a function's first instruction, with the return address in `link` or else pushed. */
void wk_frame_state_enter(struct wk_frame_state *state, const struct wk_arch *arch, int32_t link,
                          int32_t fp);
/* The effects of one instruction. False if the row is sure to be the same. */
bool wk_frame_state_apply(struct wk_frame_state *state, const struct wk_effect *effects,
                          size_t count);
/* False if the CFA, the return address or a callee-saved register is nowhere to be found.
 * The row borrows `columns`, which has room for WK_MAX_COLUMNS. */
bool wk_frame_state_row(const struct wk_frame_state *state, struct wk_rule *row,
                        struct wk_location *columns);

#endif
