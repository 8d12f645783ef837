/* Traces a new sp back through the instructions that led to it. */
#ifndef WK_TRUTH_SLICE_H
#define WK_TRUTH_SLICE_H

#include "truth/sites.h"

enum wk_sp_source wk_sp_source_of(const struct wk_site *site);

#endif
