#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_abort(void *block)
{
    if (!block) {
        fputs("walkcheck: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *wk_zalloc(size_t count, size_t size)
{
    return or_abort(calloc(count ? count : 1, size ? size : 1));
}

void *wk_resize(void *block, size_t count, size_t size)
{
    return or_abort(reallocarray(block, count ? count : 1, size ? size : 1));
}

void *wk_copy(const void *bytes, size_t size)
{
    void *copy = wk_resize(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *wk_strdup(const char *text)
{
    return text ? or_abort(strdup(text)) : NULL;
}

char *wk_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_abort(length < 0 ? NULL : text);
}

void *wk_make_room(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 8;
    return wk_resize(items, *capacity, size);
}
