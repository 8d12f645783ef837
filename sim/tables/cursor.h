/* Reads numbers, in DWARF's encodings among others, from untrusted bytes. */
#ifndef WK_TABLES_CURSOR_H
#define WK_TABLES_CURSOR_H

#include <walkcheck/walker.h>

/* Empty unless all of it lies inside. */
struct wk_section wk_slice(struct wk_section whole, uint64_t offset, uint64_t size);
/* A little-endian number of 1 to 8 bytes; 0 unless all of it lies inside. */
uint64_t wk_field(struct wk_section record, uint64_t offset, uint32_t size);

static inline uint32_t wk_bit_field(uint64_t word, uint32_t low, uint32_t width)
{
    return (uint32_t)(word >> low & ((UINT64_C(1) << width) - 1));
}

/* How many of the rows, which are sorted by their first four bytes under `mask`, have at most `key`
 * there. Those are little-endian. */
uint64_t wk_rows_up_to(struct wk_section rows, uint32_t row_size, uint32_t mask, uint64_t key);

struct wk_cursor {
    const struct wk_target *target;
    struct wk_section data;
    uint64_t offset;
    bool failed; /* stays set; what a failed read gives is meaningless */
};

static inline bool wk_cursor_has_more(const struct wk_cursor *cursor)
{
    return !cursor->failed && cursor->offset < cursor->data.size;
}

struct wk_section wk_take_bytes(struct wk_cursor *cursor, uint64_t size);
/* `size` is 1 to 8 bytes. */
uint64_t wk_take_unsigned(struct wk_cursor *cursor, uint32_t size);
int64_t wk_take_signed(struct wk_cursor *cursor, uint32_t size);
uint64_t wk_take_uleb(struct wk_cursor *cursor);
int64_t wk_take_sleb(struct wk_cursor *cursor);
/* A register's number. One too large for any target becomes INT32_MAX. */
int32_t wk_take_column(struct wk_cursor *cursor);

/* A number in the format that a DW_EH_PE_ encoding names, with no base added. */
uint64_t wk_take_encoded(struct wk_cursor *cursor, uint8_t encoding);
/* A guest address. `bias` is added to an absolute one, and a data-relative one counts from the
 * start of the cursor's data, as in .eh_frame_hdr. */
uint64_t wk_take_address(struct wk_cursor *cursor, uint8_t encoding, uint64_t bias);

#endif
