/* C++ and Rust symbols as people write them. */
#ifndef WK_BASE_DEMANGLE_H
#define WK_BASE_DEMANGLE_H

#include <stdbool.h>

/* A symbol, or a demangled name, that is longer than this stays mangled. */
#define WK_MAX_DEMANGLED 4096

bool wk_looks_mangled(const char *symbol);

/* "app::drain<int>(int)", or else a copy of the symbol. The caller frees it. NULL gives NULL. */
char *wk_demangled(const char *symbol);

/* Whether `name` is the symbol itself, or its demangled name with or without the parameters. */
bool wk_symbol_is(const char *name, const char *symbol);
/* The same, or it is a glob that matches one of those. */
bool wk_symbol_matches(const char *glob, const char *symbol);

#endif
