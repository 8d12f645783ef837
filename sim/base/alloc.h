/* Allocation that exits instead of failing, and growing arrays. Release with free(). */
#ifndef WK_BASE_ALLOC_H
#define WK_BASE_ALLOC_H

#include <stddef.h>
#include <stdlib.h>

#define WK_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WK_MAX(a, b) ((a) > (b) ? (a) : (b))

__attribute__((returns_nonnull)) void *wk_zalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *wk_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) void *wk_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull)) void *wk_alloc_aligned(size_t alignment, size_t size);
/* NULL gives NULL. */
char *wk_strdup(const char *text);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *wk_format(const char *format, ...);

#define WK_NEW(type) ((type *)wk_zalloc(1, sizeof(type)))

/* A growing array; all zeros is an empty one. */
#define WK_ARRAY(type)                                                                             \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

void *wk_make_room(void *items, size_t count, size_t *capacity, size_t size);

/* Appends a value, which must not mention the array. Pointers into the array go stale. */
#define WK_APPEND(array, ...)                                                                      \
    ((array)->items =                                                                              \
         wk_make_room((array)->items, (array)->count, &(array)->capacity, sizeof *(array)->items), \
     (array)->items[(array)->count++] = (__VA_ARGS__))

/* Runs with `item` pointing at each element in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared
#define WK_EACH(item, array)                                                                       \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define WK_SORT(array, compare)                                                                    \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)       \
                    : (void)0)

/* -1, 0 or 1, for comparison functions. */
#define WK_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
