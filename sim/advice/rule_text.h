/* The rules of the table that a walker reads, for people. */
#ifndef WK_ADVICE_RULE_TEXT_H
#define WK_ADVICE_RULE_TEXT_H

#include "check/moment.h"

/* Keeps the tables of one run or replay open. */
struct wk_rule_reader;
struct wk_rule_reader *wk_rule_reader_create(void);
void wk_rule_reader_destroy(struct wk_rule_reader *reader);

/* "CFA = rsp+16, ra = [CFA-8], rbp = [CFA-16]", which the caller frees; NULL if no table has an
 * entry for the address. */
char *wk_rule_text_at(struct wk_rule_reader *reader, struct wk_moment *moment, size_t config,
                      uint64_t address);

#endif
