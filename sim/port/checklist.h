/* The result of validating a port: items, each with the gaps that it found. */
#ifndef WK_PORT_CHECKLIST_H
#define WK_PORT_CHECKLIST_H

#include "base/alloc.h"

#include <walkcheck/walkcheck.h>

struct wk_gap {
    char *text;
    uint64_t repeats; /* further places with the same gap */
    char *command;    /* shows it; or NULL */
    char *scenario;   /* the text of a generated program that has it; or NULL */
};

struct wk_item {
    char *title;
    const char *unit; /* what `checked` counts */
    uint64_t checked;
    uint64_t partly_judged; /* walks in its runs of which only the inner frames were judged */
    bool lacks_toolchain;   /* so it checked nothing, which is reported but fails nothing */
    bool was_interrupted;
    WK_ARRAY(char *) notes; /* what could not be checked, and why */
    WK_ARRAY(struct wk_gap) gaps;
};

typedef WK_ARRAY(struct wk_item) wk_checklist;

/* The gap stays valid until the next is added. */
__attribute__((format(printf, 2, 3))) struct wk_gap *wk_add_gap(struct wk_item *item,
                                                                const char *format, ...);
void wk_item_clear(struct wk_item *item);

void wk_checklist_clear(wk_checklist *checklist);
/* Findings if there is a gap; otherwise incomplete if an item was interrupted, or could run but
 * checked nothing. */
enum wk_status wk_checklist_status(const wk_checklist *checklist);

#endif
