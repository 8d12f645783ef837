#include "image/annotations.h"

void wk_annotations_clear(struct wk_annotations *annotations)
{
    WK_EACH (mark, &annotations->marks)
        free(mark->label);
    free(annotations->runtime);
    free(annotations->spans.items);
    free(annotations->marks.items);
    free(annotations->stacks.items);
}

static int compare_with_span(const void *key, const void *item)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct wk_span *span = item;
    return address < span->start ? -1 : address >= span->end;
}

const struct wk_span *wk_span_at(const struct wk_annotations *annotations, uint64_t address)
{
    if (!annotations->spans.count)
        return NULL;
    return bsearch(&address, annotations->spans.items, annotations->spans.count,
                   sizeof(struct wk_span), compare_with_span);
}

static int compare_with_mark(const void *key, const void *item)
{
    return WK_ORDER(*(const uint64_t *)key, ((const struct wk_mark *)item)->address);
}

const struct wk_mark *wk_marks_at(const struct wk_annotations *annotations, uint64_t address,
                                  size_t *count)
{
    const struct wk_mark *marks = annotations->marks.items;
    const struct wk_mark *first =
        annotations->marks.count
            ? bsearch(&address, marks, annotations->marks.count, sizeof *marks, compare_with_mark)
            : NULL;
    *count = 0;
    if (!first)
        return NULL;
    while (first > marks && first[-1].address == address)
        first--;
    while (first + *count < marks + annotations->marks.count && first[*count].address == address)
        ++*count;
    return first;
}
