#include "emulator/cpu.h"

#include <sys/mman.h>

/* Of the first mapping that ends after the address. */
static size_t index_of(const struct wk_mappings *mappings, uint64_t address)
{
    size_t low = 0;
    for (size_t high = mappings->list.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (mappings->list.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void wk_mappings_add(struct wk_mappings *mappings, struct wk_mapping mapping)
{
    WK_APPEND(&mappings->list, mapping);
    struct wk_mapping *slot = &mappings->list.items[mappings->list.count - 1];
    for (; slot > mappings->list.items && slot[-1].start > mapping.start; slot--)
        *slot = slot[-1];
    *slot = mapping;
}

void wk_mappings_remove(struct wk_mappings *mappings, uint64_t start, uint64_t end)
{
    size_t kept = 0;
    WK_EACH (mapping, &mappings->list) {
        if (mapping->start < start || mapping->start >= end)
            mappings->list.items[kept++] = *mapping;
        else if (mapping->is_owned)
            munmap(mapping->host, mapping->end - mapping->start);
    }
    mappings->list.count = kept;
    mappings->recent = (struct wk_mapping){0};
}

const struct wk_mapping *wk_mapping_at(struct wk_mappings *mappings, uint64_t address)
{
    if (address < mappings->recent.start || address >= mappings->recent.end) {
        const size_t index = index_of(mappings, address);
        if (index == mappings->list.count || address < mappings->list.items[index].start)
            return NULL;
        mappings->recent = mappings->list.items[index];
    }
    return &mappings->recent;
}

bool wk_guest_may(struct wk_emulator *emulator, uint32_t access, uint64_t address, size_t size)
{
    while (size) {
        const struct wk_mapping *mapping = wk_mapping_at(&emulator->mappings, address);
        if (!mapping && emulator->map_on_demand &&
            emulator->map_on_demand(emulator->map_context, address))
            mapping = wk_mapping_at(&emulator->mappings, address);
        if (!mapping || !(mapping->permissions & access)) {
            wk_note_memory_fault(emulator, access, address);
            return false;
        }
        size -= WK_MIN(size, mapping->end - address);
        address = mapping->end;
    }
    return true;
}

/* In pieces of at most eight bytes, as Unicorn tells of its own. `stored` is NULL for a load. */
static void tell_watches(struct wk_emulator *emulator, uint64_t address, const uint8_t *stored,
                         size_t size)
{
    WK_EACH (entry, &emulator->watches) {
        const struct wk_memory_watch *watch = *entry;
        if (!(watch->accesses & (stored ? WK_PROT_WRITE : WK_PROT_READ)))
            continue;
        for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
            const uint32_t part = (uint32_t)WK_MIN(size - done, sizeof(uint64_t));
            watch->hook(watch->context, stored, address + done, part,
                        stored ? wk_load_integer(&emulator->arch->target, stored + done, part) : 0);
        }
    }
}

bool wk_guest_load(struct wk_emulator *emulator, uint64_t address, void *bytes, size_t size)
{
    if (!wk_guest_may(emulator, WK_PROT_READ, address, size))
        return false;
    tell_watches(emulator, address, NULL, size);
    for (size_t done = 0; done < size;) {
        const uint64_t at = address + done;
        const struct wk_mapping *mapping = wk_mapping_at(&emulator->mappings, at);
        const size_t part = WK_MIN(size - done, mapping->end - at);
        memcpy((uint8_t *)bytes + done, mapping->host + (at - mapping->start), part);
        done += part;
    }
    return true;
}

bool wk_guest_store(struct wk_emulator *emulator, uint64_t address, const void *bytes, size_t size)
{
    if (!wk_guest_may(emulator, WK_PROT_WRITE, address, size))
        return false;
    tell_watches(emulator, address, bytes, size);
    if (emulator->maps_read_only)
        emulator->guard(emulator->guard_context, address, (uint32_t)size);
    for (size_t done = 0; done < size;) {
        const uint64_t at = address + done;
        const struct wk_mapping *mapping = wk_mapping_at(&emulator->mappings, at);
        const size_t part = WK_MIN(size - done, mapping->end - at);
        memcpy(mapping->host + (at - mapping->start), (const uint8_t *)bytes + done, part);
        if (mapping->permissions & WK_PROT_EXEC)
            wk_emulator_forget_code(emulator, at, at + part);
        done += part;
    }
    return true;
}
