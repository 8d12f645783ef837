/* A repair in the assembler directives from which a format's entries are made. */
#ifndef WK_ADVICE_DIRECTIVES_H
#define WK_ADVICE_DIRECTIVES_H

#include "advice/repair.h"

/* NULL for DWARF and exidx, whose rules read as their directives do, and if there is nothing to
 * say. The caller frees it. */
char *wk_repair_directives(const struct wk_repair *repair, const struct wk_table_format *format);

#endif
