/* Undoing writes to guest memory. */
#include "machine/memory.h"

void wk_memory_remember(struct wk_memory *memory, uint64_t address, uint64_t size)
{
    struct wk_journal *journal = memory->journal;
    while (journal && size && wk_memory_find(memory, address)) {
        const struct wk_region *region = wk_memory_find(memory, address);
        const size_t part = WK_MIN(size, region->end - address);
        uint8_t *host = region->host + (address - region->start);
        WK_APPEND(&journal->entries, (struct wk_old_bytes){host, part, journal->bytes.count});
        if (journal->bytes.count + part > journal->bytes.capacity) {
            journal->bytes.capacity = 2 * (journal->bytes.count + part);
            journal->bytes.items = wk_resize(journal->bytes.items, journal->bytes.capacity, 1);
        }
        memcpy(journal->bytes.items + journal->bytes.count, host, part);
        journal->bytes.count += part;
        address += part;
        size -= part;
    }
}

bool wk_memory_remember_store(struct wk_memory *memory, uint64_t address, uint32_t size)
{
    const struct wk_region *region = wk_memory_find(memory, address);
    if (!region || !(region->permissions & WK_PROT_WRITE))
        return false;
    wk_memory_remember(memory, address, size);
    struct wk_journal *journal = memory->journal;
    const uint64_t page = wk_page_down(address);
    size_t index = 0;
    while (index < journal->busy_count && journal->busy_pages[index] != page)
        index++;
    if (index == WK_MAX_BUSY_PAGES || region->permissions & WK_PROT_EXEC ||
        !wk_emulator_quicken_stores(memory->emulator, address))
        return true;
    wk_memory_remember(memory, page, WK_PAGE);
    if (index == journal->busy_count)
        journal->busy_pages[journal->busy_count++] = page;
    return true;
}

void wk_memory_begin(struct wk_memory *memory)
{
    const struct wk_journal *journal = memory->journal;
    for (size_t i = 0; i < journal->busy_count; i++)
        wk_memory_remember(memory, journal->busy_pages[i], WK_PAGE);
}

void wk_memory_undo(struct wk_memory *memory)
{
    struct wk_journal *journal = memory->journal;
    while (journal->entries.count) {
        const struct wk_old_bytes *old = &journal->entries.items[--journal->entries.count];
        memcpy(old->host, journal->bytes.items + old->offset, old->size);
    }
    journal->bytes.count = 0;
}
