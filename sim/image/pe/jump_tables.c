/* On x64, compilers for Windows put a switch's table straight after the function's code, and
 * nothing in the file says so. It is known by the instruction that refers to it. */
#include "image/pe/coff.h"

enum {
    REFERENCE_SIZE = 7,
    LEAST_CASES = 3,
    MAX_REACH = 1 << 20, /* from a table back to its cases */
};

struct jump_table {
    uint64_t address;
    uint64_t origin; /* what its entries count from */
};

/* clang has `lea REG, [rip + table]`, and MSVC `mov REG, [image base + 4 * REG + table]`. */
static struct jump_table table_named_at(const struct wk_image *image, struct wk_section code,
                                        uint64_t at)
{
    const uint8_t *bytes = code.bytes + at;
    if (bytes[1] == 0x8d && (bytes[0] & 0xfb) == 0x48 && (bytes[2] & 0xc7) == 0x05) {
        const uint64_t address = code.address + at + REFERENCE_SIZE +
                                 (uint64_t)wk_sign_extend(wk_field(code, at + 3, 4), 32);
        return (struct jump_table){address, address};
    }
    if (bytes[0] == 0x8b && (bytes[1] & 0xc7) == 0x84 && bytes[2] >> 6 == 2)
        return (struct jump_table){image->base + wk_field(code, at + 3, 4), image->base};
    return (struct jump_table){0};
}

static bool has_case_at(struct wk_section code, struct jump_table table, uint64_t address)
{
    const uint64_t target =
        table.origin + (uint64_t)wk_sign_extend(wk_field(code, address - code.address, 4), 32);
    return target < table.address && target >= code.address && table.address - target < MAX_REACH;
}

/* Returns where the data ends, or 0. Other tables, of any form, may fill the rest of its entry. */
static uint64_t mark_table(struct wk_image *image, struct wk_section code, struct jump_table table)
{
    uint64_t end = table.address;
    while (has_case_at(code, table, end))
        end += 4;
    if (end - table.address < 4 * (uint64_t)LEAST_CASES)
        return 0;
    const size_t after = wk_image_entries_up_to(image, table.address);
    if (after)
        end = WK_MAX(end, image->entries.items[after - 1].end);
    WK_APPEND(&image->contents, (struct wk_content_change){table.address, WK_CONTENT_DATA});
    WK_APPEND(&image->contents, (struct wk_content_change){end, WK_CONTENT_UNMARKED});
    return end;
}

void wk_coff_mark_jump_tables(struct wk_image *image)
{
    WK_EACH (section, &image->layout.sections) {
        const struct wk_section code = wk_image_from(image, section->start);
        struct wk_range marked = {0};
        for (uint64_t at = 0; section->is_code && at + REFERENCE_SIZE <= code.size; at++) {
            const struct jump_table table = table_named_at(image, code, at);
            const uint64_t distance = table.address - (code.address + at);
            if (distance >= MAX_REACH || table.address % 4 ||
                (table.address >= marked.start && table.address < marked.end))
                continue;
            const uint64_t end = mark_table(image, code, table);
            if (end)
                marked = (struct wk_range){table.address, end};
        }
    }
}
