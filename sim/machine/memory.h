/* A guest's address space. The emulator and the host use the same bytes. */
#ifndef WK_MACHINE_MEMORY_H
#define WK_MACHINE_MEMORY_H

#include "base/map.h"
#include "machine/machine.h"

#define WK_PAGE ((uint64_t)4096)
#define WK_READ_WRITE (WK_PROT_READ | WK_PROT_WRITE)
/* These two are for memory with some permission. Unicorn aborts at about a thousand regions. */
#define WK_MAX_REGIONS 900
#define WK_MAX_MAPPED ((uint64_t)16 << 30)
/* The emulator is not told of memory without any, so that costs next to nothing. */
#define WK_MAX_RESERVED ((uint64_t)1 << 40)

#define WK_MAX_BUSY_PAGES 64

struct wk_old_bytes {
    uint8_t *host;
    uint64_t size;
    size_t offset; /* in wk_journal.bytes */
};

/* What writes have replaced, oldest first. */
struct wk_journal {
    WK_ARRAY(struct wk_old_bytes) entries;
    WK_ARRAY(uint8_t) bytes;
    uint64_t busy_pages[WK_MAX_BUSY_PAGES]; /* see wk_memory_remember_store */
    size_t busy_count;
};

struct wk_memory {
    struct wk_emulator *emulator;
    struct wk_map *banks;                 /* host memory for each GiB in use, by its number */
    WK_ARRAY(struct wk_region *) regions; /* by address */
    const struct wk_region *recent;
    uint64_t mapped;
    uint64_t reserved;
    size_t mapped_regions;
    bool has_shared;          /* some pages have been given to wk_memory_share */
    uint64_t version;         /* changes with the regions */
    struct wk_memory *lender; /* of all but `own`; or NULL */
    struct wk_range own[2];
    uint64_t mirrored;          /* its version plus the lender's, at the last mirroring */
    struct wk_journal *journal; /* where writes are to be undone */
};

static inline uint64_t wk_page_down(uint64_t address)
{
    return address & ~(WK_PAGE - 1);
}

static inline uint64_t wk_page_up(uint64_t address)
{
    return wk_page_down(address + WK_PAGE - 1);
}

void wk_memory_open(struct wk_memory *memory, struct wk_emulator *emulator);
/* Makes an open memory a second view of `lender`'s bytes outside `own`: see wk_memory_mirror. */
void wk_memory_borrow(struct wk_memory *memory, struct wk_memory *lender, struct wk_range own);
bool wk_memory_owns(const struct wk_memory *memory, uint64_t address);
/* Comes after the emulator is closed. */
void wk_memory_close(struct wk_memory *memory);

/* Ranges are whole pages. False means that a limit above was reached. */

/* Zeroed memory, in place of whatever was there. */
bool wk_memory_map(struct wk_memory *memory, struct wk_range range, uint32_t permissions);
/* The same for a free range, leaving every existing region as it is. */
bool wk_memory_add(struct wk_memory *memory, struct wk_range range, uint32_t permissions);
bool wk_memory_unmap(struct wk_memory *memory, struct wk_range range);
bool wk_memory_protect(struct wk_memory *memory, struct wk_range range, uint32_t permissions);

/* These are for mapped pages. */
void wk_memory_zero(struct wk_memory *memory, struct wk_range range);
/* Makes them a view of a file that lies in the host's memory. False if the host cannot. */
bool wk_memory_share(struct wk_memory *memory, struct wk_range range, int file, uint64_t offset);

/* Drops the translations of code that the host has changed. */
void wk_memory_forget_code(struct wk_memory *memory, struct wk_range range);

/* The index of the first region that ends after the address. */
size_t wk_memory_index(const struct wk_memory *memory, uint64_t address);
/* Finds regions without permissions too. */
const struct wk_region *wk_memory_find(struct wk_memory *memory, uint64_t address);
bool wk_memory_is_free(const struct wk_memory *memory, struct wk_range range);
/* The highest free `size` bytes inside `within`; 0 if there are none. */
uint64_t wk_memory_find_gap(const struct wk_memory *memory, struct wk_range within, uint64_t size);

/* These fail, doing nothing, unless every byte is mapped with all of the permissions `needed`. */
bool wk_memory_allows(struct wk_memory *memory, uint64_t address, uint64_t size, uint32_t needed);
bool wk_memory_read(struct wk_memory *memory, uint64_t address, void *bytes, size_t size,
                    uint32_t needed);
/* NULL `bytes` writes zeros. */
bool wk_memory_write(struct wk_memory *memory, uint64_t address, const void *bytes, size_t size,
                     uint32_t needed);

/* For borrowed memory: takes over the lender's regions, as they are now. */
bool wk_memory_mirror(struct wk_memory *memory);

/* With a journal, what is changed between these two is put back. */
void wk_memory_begin(struct wk_memory *memory);
void wk_memory_undo(struct wk_memory *memory);
/* Notes bytes that are about to change. */
void wk_memory_remember(struct wk_memory *memory, uint64_t address, uint64_t size);
/* The same for a guest's store, or false if it is not allowed. Its whole page may be noted, now and
 * by each wk_memory_begin, so that later stores there can go unseen, which is much quicker. */
bool wk_memory_remember_store(struct wk_memory *memory, uint64_t address, uint32_t size);

#endif
