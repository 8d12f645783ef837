/* Ways in which a right walker's list of frames may differ from walkcheck's. */
#ifndef WK_JUDGE_CONVENTIONS_H
#define WK_JUDGE_CONVENTIONS_H

#include "judge/view.h"

/* In the order in which they are undone. Sets have a bit for each. */
enum wk_walk_convention {
    WK_NO_FRAME_0,
    WK_CALL_SITES,
    WK_NO_OUTERMOST,
};
#define WK_WALK_CONVENTIONS 3

extern const char *const wk_walk_convention_names[WK_WALK_CONVENTIONS];

/* Rewrites a walk, which has its `pcs`, as the same walker would give it without these. `sites` may
 * be NULL. */
void wk_undo_conventions(uint32_t set, const struct wk_sites *sites, const struct wk_frames *frames,
                         struct wk_walk *walk);

/* What a walker's faults have shown of conventions that were not declared. Each instruction counts
 * once, so that short cuts change nothing. */
struct wk_convention_signs {
    struct wk_map sites;
    uint64_t faults;
    uint64_t improved[WK_WALK_CONVENTIONS];
    size_t least_cured_depth; /* of the stacks at which undoing them made a walk right */
    size_t most_cured_depth;
};

void wk_look_for_conventions(struct wk_convention_signs *signs, struct wk_site *site,
                             const struct wk_frames *frames, const struct wk_walk *walk);
/* Adds a note for each convention, outside `declared`, that explains nearly all of those faults. */
void wk_note_conventions(const struct wk_convention_signs *signs, uint32_t declared,
                         struct wk_run *run);

#endif
