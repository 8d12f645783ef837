#include "port/checklist.h"

#include <stdarg.h>
#include <stdio.h>

struct wk_gap *wk_add_gap(struct wk_item *item, const char *format, ...)
{
    struct wk_gap gap = {0};
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&gap.text, format, arguments) < 0)
        abort();
    va_end(arguments);
    WK_APPEND(&item->gaps, gap);
    return &item->gaps.items[item->gaps.count - 1];
}

void wk_item_clear(struct wk_item *item)
{
    WK_EACH (gap, &item->gaps) {
        free(gap->text);
        free(gap->command);
        free(gap->scenario);
    }
    WK_EACH (note, &item->notes)
        free(*note);
    free(item->gaps.items);
    free(item->notes.items);
    free(item->title);
    *item = (struct wk_item){0};
}

void wk_checklist_clear(wk_checklist *checklist)
{
    WK_EACH (item, checklist)
        wk_item_clear(item);
    free(checklist->items);
    *checklist = (wk_checklist){0};
}

enum wk_status wk_checklist_status(const wk_checklist *checklist)
{
    enum wk_status status = WK_STATUS_OK;
    WK_EACH (item, checklist) {
        if (item->gaps.count)
            return WK_STATUS_FINDINGS;
        if (item->was_interrupted || (!item->checked && !item->lacks_toolchain))
            status = WK_STATUS_INCOMPLETE;
    }
    return status;
}
