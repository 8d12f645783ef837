/* Mapping. A guest address has a fixed place in a bank, so regions split and join without a copy.
 * Bytes that no region covers are always zero. */
#include "machine/memory.h"

#include "base/exhaustion.h"

#include <sys/mman.h>
#include <unistd.h>

#define BANK_SIZE ((uint64_t)1 << 30)
#define ALWAYS_JOINED ((uint64_t)1 << 20)
#define MAX_RESERVATIONS 8192

void wk_memory_open(struct wk_memory *memory, struct wk_emulator *emulator)
{
    *memory = (struct wk_memory){.emulator = emulator, .banks = WK_NEW(struct wk_map)};
}

void wk_memory_borrow(struct wk_memory *memory, struct wk_memory *lender, struct wk_range own)
{
    memory->lender = lender;
    memory->own[0] = own;
}

bool wk_memory_owns(const struct wk_memory *memory, uint64_t address)
{
    for (size_t i = 0; i < WK_COUNT(memory->own); i++)
        if (address >= memory->own[i].start && address < memory->own[i].end)
            return true;
    return !memory->lender;
}

static void release_bank(void *bank)
{
    munmap(bank, BANK_SIZE);
}

void wk_memory_close(struct wk_memory *memory)
{
    WK_EACH (region, &memory->regions)
        free(*region);
    free(memory->regions.items);
    if (memory->journal) {
        free(memory->journal->entries.items);
        free(memory->journal->bytes.items);
        free(memory->journal);
    }
    if (memory->banks) {
        wk_map_clear(memory->banks, release_bank);
        free(memory->banks);
    }
}

static uint8_t *host_address(struct wk_memory *memory, uint64_t address)
{
    while (!wk_memory_owns(memory, address))
        memory = memory->lender;
    uint8_t *bank = wk_map_get(memory->banks, address / BANK_SIZE);
    if (!bank) {
        bank = mmap(NULL, BANK_SIZE, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        /* Under the host's limit, a guest that was refused memory would quietly run other code. */
        if (bank == MAP_FAILED && wk_memory_shortage().is_limited)
            wk_out_of_memory();
        if (bank == MAP_FAILED)
            return NULL;
        /* Zeroing one huge page takes longer than running a small program. */
        madvise(bank, BANK_SIZE, MADV_NOHUGEPAGE);
        wk_map_put(memory->banks, address / BANK_SIZE, bank);
    }
    return bank + address % BANK_SIZE;
}

/* Mapping a reservation is slow, but on some targets a fault in a guard page has no address
 * without. */
static bool should_emulate_reservation(const struct wk_memory *memory, uint64_t size)
{
    const uint64_t largest_guard = 1 << 20;
    return wk_emulator_hides_unmapped(memory->emulator) && size <= largest_guard &&
           memory->mapped_regions < WK_MAX_REGIONS / 2;
}

static bool attach(struct wk_memory *memory, uint64_t start, uint64_t end, uint32_t permissions)
{
    if (start == end)
        return true;
    const bool fits = permissions ? memory->mapped_regions < WK_MAX_REGIONS &&
                                        memory->mapped + (end - start) <= WK_MAX_MAPPED
                                  : memory->regions.count < MAX_RESERVATIONS &&
                                        memory->reserved + (end - start) <= WK_MAX_RESERVED;
    uint8_t *host = fits ? host_address(memory, start) : NULL;
    const bool is_emulated = permissions || should_emulate_reservation(memory, end - start);
    if (!host ||
        (is_emulated && !wk_emulator_map(memory->emulator, start, end - start, permissions, host)))
        return false;
    struct wk_region *region = WK_NEW(struct wk_region);
    *region = (struct wk_region){start, end, host, permissions, is_emulated};
    const size_t index = wk_memory_index(memory, start);
    WK_APPEND(&memory->regions, region);
    struct wk_region **slot = &memory->regions.items[index];
    memmove(slot + 1, slot, (memory->regions.count - 1 - index) * sizeof *slot);
    *slot = region;
    *(permissions ? &memory->mapped : &memory->reserved) += end - start;
    memory->mapped_regions += is_emulated;
    memory->version++;
    return true;
}

void wk_memory_forget_code(struct wk_memory *memory, struct wk_range range)
{
    for (size_t i = wk_memory_index(memory, range.start);
         i < memory->regions.count && memory->regions.items[i]->start < range.end; i++) {
        const struct wk_region *region = memory->regions.items[i];
        if (region->permissions & WK_PROT_EXEC)
            wk_emulator_forget_code(memory->emulator, WK_MAX(region->start, range.start),
                                    WK_MIN(region->end, range.end));
    }
}

static struct wk_region detach(struct wk_memory *memory, size_t index)
{
    struct wk_region **slot = &memory->regions.items[index];
    const struct wk_region region = **slot;
    wk_memory_forget_code(memory, (struct wk_range){region.start, region.end});
    if (region.is_emulated)
        wk_emulator_unmap(memory->emulator, region.start, region.end - region.start);
    free(*slot);
    memmove(slot, slot + 1, (--memory->regions.count - index) * sizeof *slot);
    memory->recent = NULL;
    *(region.permissions ? &memory->mapped : &memory->reserved) -= region.end - region.start;
    memory->mapped_regions -= region.is_emulated;
    memory->version++;
    return region;
}

/* Joining keeps regions few. It costs Unicorn time for each page, so a large neighbour is left
 * alone until the newcomer has grown to match it. */
static bool should_join(const struct wk_region *neighbour, struct wk_range range,
                        uint32_t permissions)
{
    return (neighbour->end == range.start || neighbour->start == range.end) &&
           neighbour->permissions == permissions &&
           neighbour->start / BANK_SIZE == range.start / BANK_SIZE &&
           neighbour->end - neighbour->start <= WK_MAX(range.end - range.start, ALWAYS_JOINED);
}

static bool attach_joined(struct wk_memory *memory, struct wk_range range, uint32_t permissions)
{
    size_t index = wk_memory_index(memory, range.start);
    while (index > 0 && should_join(memory->regions.items[index - 1], range, permissions))
        range.start = detach(memory, --index).start;
    while (index < memory->regions.count &&
           should_join(memory->regions.items[index], range, permissions))
        range.end = detach(memory, index).end;
    return attach(memory, range.start, range.end, permissions);
}

static uint64_t end_in_bank(uint64_t start, uint64_t end)
{
    return WK_MIN(end, (start / BANK_SIZE + 1) * BANK_SIZE);
}

static bool cover(struct wk_memory *memory, struct wk_range range, uint32_t permissions, bool join)
{
    for (uint64_t start = range.start; start < range.end;) {
        const uint64_t end = end_in_bank(start, range.end);
        if (!(join ? attach_joined(memory, (struct wk_range){start, end}, permissions)
                   : attach(memory, start, end, permissions)))
            return false;
        start = end;
    }
    return true;
}

static bool is_whole_host_pages(const uint8_t *host, uint64_t size)
{
    const uint64_t host_page = (uint64_t)getpagesize();
    return (uintptr_t)host % host_page == 0 && size % host_page == 0;
}

/* Borrowed pages must stay what they are, since the journal puts back only their bytes. */
static void erase(const struct wk_memory *memory, uint8_t *host, uint64_t size)
{
    if (memory->journal || !is_whole_host_pages(host, size)) {
        memset(host, 0, size);
    } else if (!memory->has_shared) {
        madvise(host, size, MADV_DONTNEED);
    } else {
        if (mmap(host, size, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
            abort();
        madvise(host, size, MADV_NOHUGEPAGE);
    }
}

void wk_memory_zero(struct wk_memory *memory, struct wk_range range)
{
    wk_memory_remember(memory, range.start, range.end - range.start);
    for (uint64_t at = range.start; at < range.end; at = end_in_bank(at, range.end))
        erase(memory, host_address(memory, at), end_in_bank(at, range.end) - at);
}

bool wk_memory_share(struct wk_memory *memory, struct wk_range range, int file, uint64_t offset)
{
    memory->has_shared = true;
    for (uint64_t at = range.start; at < range.end; at = end_in_bank(at, range.end)) {
        uint8_t *host = host_address(memory, at);
        const uint64_t size = end_in_bank(at, range.end) - at;
        if (!is_whole_host_pages(host, size) ||
            mmap(host, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file,
                 (off_t)(offset + (at - range.start))) == MAP_FAILED)
            return false;
    }
    return true;
}

static bool uncover(struct wk_memory *memory, struct wk_range range, bool erasing)
{
    while (!wk_memory_is_free(memory, range)) {
        const size_t index = wk_memory_index(memory, range.start);
        const uint64_t start = WK_MAX(memory->regions.items[index]->start, range.start);
        const uint64_t end = WK_MIN(memory->regions.items[index]->end, range.end);
        if (erasing)
            wk_memory_remember(memory, start, end - start);
        const struct wk_region old = detach(memory, index);
        if (erasing)
            erase(memory, old.host + (start - old.start), end - start);
        if (!attach(memory, old.start, start, old.permissions) ||
            !attach(memory, end, old.end, old.permissions))
            return false;
    }
    return true;
}

bool wk_memory_map(struct wk_memory *memory, struct wk_range range, uint32_t permissions)
{
    return uncover(memory, range, true) && cover(memory, range, permissions, true);
}

bool wk_memory_add(struct wk_memory *memory, struct wk_range range, uint32_t permissions)
{
    return cover(memory, range, permissions, false);
}

bool wk_memory_unmap(struct wk_memory *memory, struct wk_range range)
{
    return uncover(memory, range, true);
}

bool wk_memory_protect(struct wk_memory *memory, struct wk_range range, uint32_t permissions)
{
    return uncover(memory, range, false) && cover(memory, range, permissions, true);
}

static bool has_region(const struct wk_memory *memory, const struct wk_region *wanted)
{
    const size_t index = wk_memory_index(memory, wanted->start);
    const struct wk_region *found =
        index < memory->regions.count ? memory->regions.items[index] : NULL;
    return found && found->start == wanted->start && found->end == wanted->end &&
           found->permissions == wanted->permissions;
}

bool wk_memory_mirror(struct wk_memory *memory)
{
    struct wk_memory *lender = memory->lender;
    if (lender->lender && !wk_memory_mirror(lender))
        return false;
    if (memory->mirrored == memory->version + lender->version)
        return true;
    for (size_t i = memory->regions.count; i-- > 0;)
        if (!wk_memory_owns(memory, memory->regions.items[i]->start) &&
            !has_region(lender, memory->regions.items[i]))
            detach(memory, i);
    WK_EACH (region, &lender->regions)
        if (!wk_memory_owns(memory, (*region)->start) && !has_region(memory, *region) &&
            !attach(memory, (*region)->start, (*region)->end, (*region)->permissions))
            return false;
    memory->mirrored = memory->version + lender->version;
    return true;
}
