/* Writes .sframe, in version 2, from rows of rules. */
#ifndef WK_IMAGE_SFRAME_WRITER_H
#define WK_IMAGE_SFRAME_WRITER_H

#include "image/bytes.h"
#include "tables/rule.h"

struct wk_sframe_descriptor {
    uint64_t start;
    uint64_t size;
    size_t first_row;
    uint32_t row_count;
    bool is_spoilt; /* the format cannot say one of its rows */
};

/* All zeros but the target is an empty one. On a target without SFrame it stays empty. */
struct wk_sframe_writer {
    const struct wk_target *target;
    WK_ARRAY(struct wk_sframe_descriptor) functions;
    wk_bytes rows;
    size_t last_row; /* where it goes on after its start */
};

/* Functions come in order of address, and so do their rows. As an assembler does, the writer leaves
 * out a function with a row that the format cannot say. */
void wk_sframe_begin_function(struct wk_sframe_writer *writer, uint64_t start, uint64_t end);
void wk_sframe_row(struct wk_sframe_writer *writer, uint64_t pc, const struct wk_rule *row);
/* The section for that address, which the caller frees; empty if no function was begun. Releases
 * the writer. */
wk_bytes wk_sframe_finish(struct wk_sframe_writer *writer, uint64_t address);

#endif
