#include "base/demangle.h"

#include "base/alloc.h"

#include <fnmatch.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define SHOWN_FORM (DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP)

/* Back-references let a short symbol stand for gigabytes, so the demangler is left at a limit. */
struct spelling {
    char text[WK_MAX_DEMANGLED + 1];
    size_t length;
    jmp_buf too_long;
};

static void append(const char *part, size_t length, void *context)
{
    struct spelling *spelling = context;
    if (length > WK_MAX_DEMANGLED - spelling->length)
        longjmp(spelling->too_long, 1);
    memcpy(spelling->text + spelling->length, part, length);
    spelling->length += length;
    spelling->text[spelling->length] = 0;
}

bool wk_looks_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* Rust goes first, since its older symbols are valid C++ ones too. */
static bool spell(const char *symbol, int form, struct spelling *spelling)
{
    if (!wk_looks_mangled(symbol) || strlen(symbol) > WK_MAX_DEMANGLED)
        return false;
    if (setjmp(spelling->too_long))
        return false;
    spelling->length = 0;
    if (!rust_demangle_callback(symbol, form, append, spelling)) {
        spelling->length = 0;
        if (!cplus_demangle_v3_callback(symbol, form, append, spelling))
            return false;
    }
    return spelling->length > 0;
}

char *wk_demangled(const char *symbol)
{
    struct spelling spelling;
    return wk_strdup(symbol && spell(symbol, SHOWN_FORM, &spelling) ? spelling.text : symbol);
}

static bool fits(const char *name, bool is_glob, const char *text)
{
    return strcmp(name, text) == 0 || (is_glob && fnmatch(name, text, 0) == 0);
}

/* The last form is that of `nm -C`, which gives a template's return type. */
static bool fits_any_form(const char *name, bool is_glob, const char *symbol)
{
    static const int forms[] = {SHOWN_FORM, DMGL_ANSI, DMGL_ANSI | DMGL_PARAMS};
    struct spelling spelling;
    if (fits(name, is_glob, symbol))
        return true;
    for (size_t i = 0; i < WK_COUNT(forms) && spell(symbol, forms[i], &spelling); i++)
        if (fits(name, is_glob, spelling.text))
            return true;
    return false;
}

bool wk_symbol_is(const char *name, const char *symbol)
{
    return fits_any_form(name, false, symbol);
}

bool wk_symbol_matches(const char *glob, const char *symbol)
{
    return fits_any_form(glob, true, symbol);
}
