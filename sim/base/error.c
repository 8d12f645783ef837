#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool wk_fail(struct wk_error *error, const char *format, ...)
{
    /* Formatted aside, because an argument may be the message so far. */
    struct wk_error formatted;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(formatted.message, sizeof formatted.message, format, arguments);
    va_end(arguments);
    *error = formatted;
    return false;
}
