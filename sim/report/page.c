#include "report/page.h"

#include "base/demangle.h"
#include "result/text.h"

#include <inttypes.h>
#include <stdarg.h>

static const char *const ink_codes[] = {
    [WK_INK_BOLD] = "1",     [WK_INK_FAINT] = "2", [WK_INK_GOOD] = "32",
    [WK_INK_WARNING] = "33", [WK_INK_BAD] = "31",
};

void wk_say(const struct wk_page *page, enum wk_ink ink, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    char *printable = wk_printable(text);
    if (page->style->color && ink != WK_INK_PLAIN)
        fprintf(page->out, "\033[%sm%s\033[0m", ink_codes[ink], printable);
    else
        fputs(printable, page->out);
    free(printable);
    free(text);
}

void wk_end_line(const struct wk_page *page)
{
    fputc('\n', page->out);
}

void wk_say_symbol(const struct wk_page *page, enum wk_ink ink, const char *symbol)
{
    char *name = wk_demangled(symbol);
    wk_say(page, ink, "%s", name);
    free(name);
}

int wk_columns(const char *text)
{
    char *printable = wk_printable(text);
    int columns = 0;
    for (const char *at = printable; *at; at++)
        columns += (*at & 0xc0) != 0x80;
    free(printable);
    return columns;
}

const char *wk_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

bool wk_page_has_room(const struct wk_page *page, uint64_t *seen)
{
    return ++*seen <= page->style->max_shown || !page->style->max_shown;
}

void wk_page_mention_rest(const struct wk_page *page, uint64_t seen, const char *what)
{
    const uint64_t limit = page->style->max_shown;
    if (limit && seen > limit)
        wk_line(page, WK_INK_FAINT, "... and %" PRIu64 " more %s (--max-shown 0 shows all)",
                seen - limit, what);
}

void wk_page_caveats(const struct wk_page *page, uint64_t checked, uint64_t partly_judged,
                     uint64_t excused)
{
    if (partly_judged)
        wk_line(page, WK_INK_WARNING,
                "%" PRIu64 " walk%s (%s%%) partly-judged: execution never settled the outer "
                "frames, so those were not checked.",
                partly_judged, wk_plural(partly_judged), wk_percent(partly_judged, checked).text);
    if (excused)
        wk_line(page, WK_INK_PLAIN,
                "%" PRIu64 " fault%s excused by what ran later, and counted as exact.", excused,
                wk_plural(excused));
}
