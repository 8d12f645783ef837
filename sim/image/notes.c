#include "image/notes.h"

void wk_notes_destroy(struct wk_notes *notes)
{
    if (!notes)
        return;
    WK_EACH (mark, &notes->marks)
        free(mark->label);
    WK_EACH (expectation, &notes->expectations) {
        free(expectation->walker);
        free(expectation->cause);
        free(expectation->function);
        free(expectation->origin);
    }
    free(notes->name);
    free(notes->arch);
    free(notes->runtime);
    free(notes->stack_fill);
    free(notes->spans.items);
    free(notes->marks.items);
    free(notes->stacks.items);
    free(notes->expectations.items);
    free(notes);
}

static int compare_with_span(const void *key, const void *item)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct wk_span *span = item;
    return address < span->start ? -1 : address >= span->end;
}

const struct wk_span *wk_notes_span_at(const struct wk_notes *notes, uint64_t address)
{
    if (!notes->spans.count)
        return NULL;
    return bsearch(&address, notes->spans.items, notes->spans.count, sizeof(struct wk_span),
                   compare_with_span);
}

static int compare_with_mark(const void *key, const void *item)
{
    return WK_ORDER(*(const uint64_t *)key, ((const struct wk_mark *)item)->address);
}

const struct wk_mark *wk_notes_marks_at(const struct wk_notes *notes, uint64_t address,
                                        size_t *count)
{
    const struct wk_mark *marks = notes->marks.items;
    const struct wk_mark *first = notes->marks.count ? bsearch(&address, marks, notes->marks.count,
                                                               sizeof *marks, compare_with_mark)
                                                     : NULL;
    *count = 0;
    if (!first)
        return NULL;
    while (first > marks && first[-1].address == address)
        first--;
    while (first + *count < marks + notes->marks.count && first[*count].address == address)
        ++*count;
    return first;
}
