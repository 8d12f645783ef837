/* Writes .eh_frame and .eh_frame_hdr from rows of rules. */
#ifndef WK_IMAGE_EH_FRAME_WRITER_H
#define WK_IMAGE_EH_FRAME_WRITER_H

#include "arch/arch.h"
#include "image/bytes.h"
#include "tables/rule.h"

/* The rules at a function's first instruction. */
struct wk_rule wk_entry_row(const struct wk_arch *arch);

struct wk_eh_frame {
    const struct wk_arch *arch;
    wk_bytes bytes;
    WK_ARRAY(struct wk_eh_frame_entry {
        uint64_t start;
        size_t offset;
    })
    entries;
    bool header_follows; /* .eh_frame_hdr lies straight after .eh_frame, not straight before it */
    size_t cie;          /* offset of the one that new entries use */
    uint64_t pc;
    struct wk_rule row;
};

/* Starts with a CIE that holds wk_entry_row. */
void wk_eh_frame_begin(struct wk_eh_frame *frame, const struct wk_arch *arch);
/* With a NULL `row` it has no rules, and the caller appends its entries' own to `bytes`. */
void wk_eh_frame_add_cie(struct wk_eh_frame *frame, uint32_t return_column, bool is_signal_frame,
                         const struct wk_rule *row);
/* Entries come in order of address, and so do the rows between these two. A row's
 * columns must last until the entry ends, and may not be IS_CFA or expressions. */
void wk_eh_frame_begin_entry(struct wk_eh_frame *frame, uint64_t start, uint64_t end);
void wk_eh_frame_row(struct wk_eh_frame *frame, uint64_t pc, const struct wk_rule *row);
void wk_eh_frame_end_entry(struct wk_eh_frame *frame);
/* Completes `bytes` for two sections that start at `address`, and gives .eh_frame_hdr. The caller
 * frees both, and `entries`. */
wk_bytes wk_eh_frame_finish(struct wk_eh_frame *frame, uint64_t address);

#endif
