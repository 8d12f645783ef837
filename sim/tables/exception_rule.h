/* The one rule that is in no table: from a Cortex-M's EXC_RETURN to the interrupted frame. */
#ifndef WK_TABLES_EXCEPTION_RULE_H
#define WK_TABLES_EXCEPTION_RULE_H

#include "base/exception_frame.h"
#include "tables/rule.h"

const struct wk_rule *wk_exception_rule(uint64_t exception_return);

#endif
