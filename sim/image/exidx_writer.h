/* Writes .ARM.exidx and .ARM.extab from rules. */
#ifndef WK_IMAGE_EXIDX_WRITER_H
#define WK_IMAGE_EXIDX_WRITER_H

#include "image/bytes.h"
#include "tables/rule.h"

struct wk_exidx_entry {
    uint64_t start;
    wk_bytes opcodes; /* empty if the code cannot be unwound */
};

/* All zeros is an empty one. */
typedef WK_ARRAY(struct wk_exidx_entry) wk_exidx_writer;

/* `rule` holds from `start` until the next entry. With NULL, or a rule that the format cannot say,
 * the code cannot be unwound. Entries come in order of address. */
void wk_exidx_add(wk_exidx_writer *writer, uint64_t start, const struct wk_rule *rule);
/* Gives .ARM.extab for `address`, and .ARM.exidx to follow it directly. The caller frees both. */
void wk_exidx_write(const wk_exidx_writer *writer, uint64_t address, wk_bytes *table,
                    wk_bytes *index);
void wk_exidx_clear(wk_exidx_writer *writer);

#endif
