#include "base/alloc.h"

#include "base/exhaustion.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_exit(void *block)
{
    if (!block)
        wk_out_of_memory();
    return block;
}

void *wk_zalloc(size_t count, size_t size)
{
    return or_exit(calloc(count ? count : 1, size ? size : 1));
}

void *wk_resize(void *block, size_t count, size_t size)
{
    return or_exit(reallocarray(block, count ? count : 1, size ? size : 1));
}

void *wk_alloc_aligned(size_t alignment, size_t size)
{
    return or_exit(aligned_alloc(alignment, size));
}

void *wk_copy(const void *bytes, size_t size)
{
    void *copy = wk_resize(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *wk_strdup(const char *text)
{
    return text ? or_exit(strdup(text)) : NULL;
}

char *wk_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_exit(length < 0 ? NULL : text);
}

void *wk_make_room(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 8;
    return wk_resize(items, *capacity, size);
}
