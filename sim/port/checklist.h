/* The result of validating a port: items, each with the gaps that it found. */
#ifndef WK_PORT_CHECKLIST_H
#define WK_PORT_CHECKLIST_H

#include "base/alloc.h"

#include <stdint.h>

struct wk_gap {
    char *text;
    char *reproducer; /* a command line, or NULL */
};

struct wk_item {
    char *title;
    const char *unit; /* what `checked` counts */
    uint64_t checked;
    WK_ARRAY(char *) notes; /* what could not be checked, and why */
    WK_ARRAY(struct wk_gap) gaps;
};

/* The gap stays valid until the next is added. */
__attribute__((format(printf, 2, 3))) struct wk_gap *wk_add_gap(struct wk_item *item,
                                                                const char *format, ...);
/* Takes the text over. */
void wk_add_note(struct wk_item *item, char *text);
void wk_item_clear(struct wk_item *item);

#endif
