/* Every state of a function's registers and stack that some path has had, as a tree of changes. */
#ifndef WK_AUDIT_HISTORY_H
#define WK_AUDIT_HISTORY_H

#include "base/alloc.h"

#include <stdint.h>

/* Its index names the state that it leads to. In state 0 everything is zero. */
struct wk_change {
    uint32_t parent;
    int32_t reg; /* a dense number, or WK_REG_NONE for the word of the stack at `address` */
    uint64_t address;
    uint64_t before[2];
    uint64_t after[2];
};

struct wk_history {
    WK_ARRAY(struct wk_change) changes;
    WK_ARRAY(uint32_t) route; /* scratch */
};

/* Puts `value`, which is the change's `before` or `after`, in its place. */
typedef void wk_restorer(void *context, const struct wk_change *change, const uint64_t value[2]);

/* Undoes and redoes what lies between two states. */
static inline void wk_history_travel(struct wk_history *history, uint32_t from, uint32_t to,
                                     wk_restorer *restore, void *context)
{
    const struct wk_change *changes = history->changes.items;
    while (from != to) {
        if (from > to) {
            restore(context, &changes[from], changes[from].before);
            from = changes[from].parent;
        } else {
            WK_APPEND(&history->route, to);
            to = changes[to].parent;
        }
    }
    while (history->route.count) {
        const struct wk_change *change = &changes[history->route.items[--history->route.count]];
        restore(context, change, change->after);
    }
}

#endif
