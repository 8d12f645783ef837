/* Apple's compact unwind: in __unwind_info, one 32-bit encoding for each run of functions. */
#ifndef WK_TABLES_COMPACT_H
#define WK_TABLES_COMPACT_H

#include <walkcheck/walker.h>

enum {
    WK_COMPACT_HEADER_SIZE = 28,
    WK_COMPACT_INDEX_ROW = 12,
    WK_COMPACT_REGULAR_PAGE = 2,
    WK_COMPACT_COMPRESSED_PAGE = 3,
    WK_COMPACT_MODE_SHIFT = 24,
};

enum wk_compact_mode {
    WK_COMPACT_X64_FRAME = 1,
    WK_COMPACT_X64_FRAMELESS,
    WK_COMPACT_X64_LARGE_FRAMELESS,
    WK_COMPACT_X64_DWARF,
    WK_COMPACT_ARM64_FRAMELESS = 2,
    WK_COMPACT_ARM64_DWARF,
    WK_COMPACT_ARM64_FRAME,
};

/* It holds until the next one starts. */
struct wk_compact_entry {
    uint32_t start;    /* from the module's base */
    uint32_t encoding; /* 0 for none */
};

/* All zeros if nothing covers the offset. */
struct wk_compact_entry wk_compact_entry_at(struct wk_section unwind_info, uint64_t offset);
/* The offset of the LSDA of the function that starts at this one; 0 if it has none. */
uint64_t wk_compact_lsda_of(struct wk_section unwind_info, uint64_t function);

#endif
