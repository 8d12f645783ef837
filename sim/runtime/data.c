#include "runtime/assembly.h"

static uint64_t name_object(struct wk_builder *b, const char *name, enum wk_part part,
                            uint64_t address, uint64_t size)
{
    if (name && size)
        WK_APPEND(&b->assembly->symbols,
                  (struct wk_elf_symbol){wk_strdup(name), part, address, size});
    return address;
}

/* Returns the size of what it added. */
static size_t add_words(struct wk_builder *b, wk_bytes *bytes, const uint64_t *words, size_t count)
{
    const size_t word = (size_t)b->word;
    if (count > (WK_MAX_DATA_BYTES - bytes->count) / word) {
        wk_build_fail(b, (struct wk_position){0}, "the data is larger than the limit of %u bytes",
                      WK_MAX_DATA_BYTES);
        return 0;
    }
    for (size_t i = 0; i < count; i++)
        wk_put_integer(bytes, words ? words[i] : 0, word, (int)b->arch->target.big_endian);
    return count * word;
}

uint64_t wk_add_data(struct wk_builder *b, const char *name, const uint64_t *words, size_t count)
{
    wk_bytes *data = &b->assembly->data;
    const uint64_t address = WK_DATA_ADDRESS + data->count;
    return name_object(b, name, WK_PART_DATA, address, add_words(b, data, words, count));
}

uint64_t wk_add_table(struct wk_builder *b, const char *name, const uint64_t *words, size_t count)
{
    wk_bytes *rodata = &b->assembly->rodata;
    const uint64_t address = WK_RODATA_ADDRESS + rodata->count;
    return name_object(b, name, WK_PART_RODATA, address, add_words(b, rodata, words, count));
}

uint64_t wk_reserve(struct wk_builder *b, const char *name, size_t bytes)
{
    struct wk_assembly *a = b->assembly;
    const uint64_t address = WK_BSS_ADDRESS + a->reserved;
    if (bytes > WK_MAX_RESERVED_BYTES - a->reserved)
        wk_build_fail(b, (struct wk_position){0},
                      "the stacks could need more than the limit of %u bytes",
                      WK_MAX_RESERVED_BYTES);
    else
        a->reserved += (bytes + 15) / 16 * 16;
    return name_object(b, name, WK_PART_BSS, address, bytes);
}

struct wk_range wk_add_stack(struct wk_builder *b, const char *name, size_t bytes)
{
    const uint64_t start = wk_reserve(b, name, bytes);
    const struct wk_range stack = {start, WK_BSS_ADDRESS + b->assembly->reserved};
    WK_APPEND(&b->notes->annotations.stacks, stack);
    return stack;
}
