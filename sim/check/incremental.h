/* Shows that the strict walker would be exact, without running it.
 *
 * It is exact if each rule leads from one true frame to the next. For an outer frame that stays so
 * until the guest stores to what the rule reads. For the interrupted one it stays so until then
 * too, or until the rule changes or an instruction writes a register that it reads. Whatever cannot
 * be shown in this way is left to the walker, so no fault is ever judged here. */
#ifndef WK_CHECK_INCREMENTAL_H
#define WK_CHECK_INCREMENTAL_H

#include "check/row.h"
#include "judge/mirror.h"
#include "tables/tables.h"

/* The step from the frame that makes a call to that frame's caller. */
struct wk_link {
    uint64_t serial; /* of the call */
    /* What it rests on. These do not overlap, and the newest is the lowest. */
    struct wk_range read;
};

struct wk_incremental {
    const struct wk_row *row; /* that was right at the last step; NULL if that no longer holds */
    struct wk_range read;     /* by that row */

    WK_ARRAY(struct wk_link) links; /* from the oldest call that is judged */
    const struct wk_stack *stack;   /* these say which calls those are */
    uint64_t layout;
    size_t first;
    bool is_open_ended;
    uint64_t refused; /* the serial of a call whose link was wrong */

    struct wk_tables *tables;
    uint64_t generation;
    struct wk_map rows; /* by a hash of the rule */
    WK_ARRAY(struct wk_site *) sites_with_rows;
};

/* NULL unless the walker is a format's own strict one. */
struct wk_incremental *wk_incremental_create(const struct wk_walker *walker,
                                             struct wk_emulator *emulator);
/* Takes NULL too. */
void wk_incremental_destroy(struct wk_incremental *incremental);

/* Any memory may have changed. Takes NULL too. */
void wk_incremental_forget(struct wk_incremental *incremental);

/* For the step that the mirror describes. False says nothing. */
bool wk_incremental_check(struct wk_incremental *incremental, struct wk_mirror *mirror);

/* Whether the last step's result stands, after a plain instruction that led to `to`. */
static inline bool wk_incremental_stands(const struct wk_incremental *incremental,
                                         const struct wk_site *from, const struct wk_site *to)
{
    return incremental->row && incremental->row == to->usage.row && from->usage.spares_row;
}

/* The guest has gone on in some other way. A link that was wrong is tried again. */
static inline void wk_incremental_interrupt(struct wk_incremental *incremental)
{
    incremental->row = NULL;
    incremental->refused = 0;
}

#endif
