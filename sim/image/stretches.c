/* Divides code that has no symbols at the edges of its unwind entries. This only names places: the
 * truth takes no stretch for a function. */
#include "image/reader.h"

#include "tables/dwarf_extents.h"

static void add_entry(void *cache, uint64_t start, uint64_t end)
{
    WK_APPEND(&((struct wk_image_cache *)cache)->entries, (struct wk_range){start, end});
}

static int by_start(const void *left, const void *right)
{
    return WK_ORDER(((const struct wk_range *)left)->start,
                    ((const struct wk_range *)right)->start);
}

/* An entry of .ARM.exidx has only a start, as a signed 31-bit offset. It ends at the next. */
static void add_exidx_entries(const struct wk_image *image)
{
    enum {
        ENTRY_SIZE = 8
    };
    const struct wk_section *table = &image->exidx;
    uint64_t start = 0;
    for (uint64_t at = 0; at + ENTRY_SIZE <= table->size; at += ENTRY_SIZE) {
        const uint32_t word = (uint32_t)wk_load_integer(&image->arch->target, table->bytes + at, 4);
        const uint32_t offset = (word & 0x7fffffffU) | (word << 1 & 0x80000000U);
        const uint64_t next = (uint32_t)(table->address + at + offset) & ~1U;
        if (at && start < next)
            add_entry(image->cache, start, next);
        start = next;
    }
}

static const struct wk_image_cache *with_entries(const struct wk_image *image)
{
    struct wk_image_cache *cache = image->cache;
    if (!cache->has_entries) {
        wk_dwarf_extents(&image->arch->target, image->eh_frame, true, 0, add_entry, cache);
        WK_EACH (entry, &image->entries)
            add_entry(cache, entry->start, entry->end);
        if (!cache->entries.count)
            add_exidx_entries(image);
        WK_SORT(&cache->entries, by_start);
    }
    cache->has_entries = true;
    return cache;
}

struct wk_stretch wk_image_stretch_at(const struct wk_image *image, uint64_t address)
{
    const struct wk_image_cache *cache = with_entries(image);
    const struct wk_range *entries = cache->entries.items;
    size_t after = 0;
    for (size_t high = cache->entries.count; after < high;) {
        const size_t middle = after + (high - after) / 2;
        if (entries[middle].start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    if (after && address < entries[after - 1].end)
        return (struct wk_stretch){entries[after - 1].start, entries[after - 1].end,
                                   WK_STRETCH_ENTRY};
    const struct wk_image_section *section = wk_image_section_at(image, address);
    struct wk_stretch gap = {section ? section->start : image->layout.start,
                             section ? section->end : image->layout.end, WK_STRETCH_NO_TABLE};
    if (after && entries[after - 1].end > gap.start)
        gap = (struct wk_stretch){entries[after - 1].end, gap.end, WK_STRETCH_GAP};
    if (after < cache->entries.count && entries[after].start < gap.end)
        gap = (struct wk_stretch){gap.start, entries[after].start, WK_STRETCH_GAP};
    return gap;
}
