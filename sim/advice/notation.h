/* How rules are written: "CFA = sp+16, ra = [CFA-8], rbx = same". */
#ifndef WK_ADVICE_NOTATION_H
#define WK_ADVICE_NOTATION_H

#include "arch/arch.h"
#include "tables/rule.h"

/* The caller frees each result. */
char *wk_register_text(const struct wk_arch *arch, int32_t number);
/* The right-hand side alone. */
char *wk_location_text(const struct wk_arch *arch, const struct wk_location *location);
char *wk_rule_text(const struct wk_arch *arch, const struct wk_rule *rule);

/* Appends `part` to `*list`, which may be NULL, and frees it. */
void wk_join(char **list, const char *separator, char *part);
/* Frees what `*field` holds, and takes `text`. */
void wk_replace(char **field, char *text);

#endif
