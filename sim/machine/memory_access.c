/* Finding, reading and writing guest memory. */
#include "machine/memory.h"

size_t wk_memory_index(const struct wk_memory *memory, uint64_t address)
{
    size_t low = 0;
    for (size_t high = memory->regions.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (memory->regions.items[middle]->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct wk_region *wk_memory_find(struct wk_memory *memory, uint64_t address)
{
    if (memory->recent && address >= memory->recent->start && address < memory->recent->end)
        return memory->recent;
    const size_t index = wk_memory_index(memory, address);
    if (index == memory->regions.count || address < memory->regions.items[index]->start)
        return NULL;
    return memory->recent = memory->regions.items[index];
}

bool wk_memory_is_free(const struct wk_memory *memory, struct wk_range range)
{
    const size_t index = wk_memory_index(memory, range.start);
    return range.start == range.end || index == memory->regions.count ||
           memory->regions.items[index]->start >= range.end;
}

uint64_t wk_memory_find_gap(const struct wk_memory *memory, struct wk_range within, uint64_t size)
{
    uint64_t end = within.end;
    for (size_t i = memory->regions.count; i-- > 0;) {
        const struct wk_region *region = memory->regions.items[i];
        if (region->end <= end && end - region->end >= size)
            break;
        end = WK_MIN(end, region->start);
    }
    return end >= within.start && end - within.start >= size ? end - size : 0;
}

bool wk_memory_allows(struct wk_memory *memory, uint64_t address, uint64_t size, uint32_t needed)
{
    while (size) {
        const struct wk_region *region = wk_memory_find(memory, address);
        if (!region || (region->permissions & needed) != needed)
            return false;
        size -= WK_MIN(size, region->end - address);
        address = region->end;
    }
    return true;
}

/* The host's bytes for a mapped address. `*size` is cut down to those that are contiguous. */
static uint8_t *stretch_at(struct wk_memory *memory, uint64_t address, size_t *size)
{
    const struct wk_region *region = wk_memory_find(memory, address);
    *size = WK_MIN(*size, region->end - address);
    return region->host + (address - region->start);
}

bool wk_memory_read(struct wk_memory *memory, uint64_t address, void *bytes, size_t size,
                    uint32_t needed)
{
    if (!wk_memory_allows(memory, address, size, needed))
        return false;
    for (size_t done = 0; done < size;) {
        size_t part = size - done;
        const uint8_t *host = stretch_at(memory, address + done, &part);
        memcpy((uint8_t *)bytes + done, host, part);
        done += part;
    }
    return true;
}

bool wk_memory_write(struct wk_memory *memory, uint64_t address, const void *bytes, size_t size,
                     uint32_t needed)
{
    if (!wk_memory_allows(memory, address, size, needed))
        return false;
    wk_memory_remember(memory, address, size);
    for (size_t done = 0; done < size;) {
        size_t part = size - done;
        uint8_t *host = stretch_at(memory, address + done, &part);
        if (bytes)
            memcpy(host, (const uint8_t *)bytes + done, part);
        else
            memset(host, 0, part);
        done += part;
    }
    return true;
}
