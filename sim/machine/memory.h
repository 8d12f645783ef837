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

struct wk_old_bytes {
    uint8_t *host;
    uint64_t size;
    size_t offset; /* in wk_journal.bytes */
};

/* What writes have replaced, oldest first. */
struct wk_journal {
    WK_ARRAY(struct wk_old_bytes) entries;
    WK_ARRAY(uint8_t) bytes;
};

struct wk_memory {
    struct wk_emulator *emulator;
    struct wk_map *banks;                 /* host memory for each GiB in use, by its number */
    WK_ARRAY(struct wk_region *) regions; /* by address */
    const struct wk_region *recent;
    uint64_t mapped;
    uint64_t reserved;
    size_t mapped_regions;
    bool has_shared;            /* some pages have been given to wk_memory_share */
    uint64_t version;           /* changes with the regions */
    struct wk_journal *journal; /* only where the banks are another memory's */
    uint64_t own;               /* for borrowed memory: the start of its one unmirrored region */
    uint64_t mirrored;          /* its version plus the lender's, at the last mirroring */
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
/* A second view of `lender`'s bytes, empty until wk_memory_mirror, whose writes can be undone. */
void wk_memory_borrow(struct wk_memory *memory, struct wk_emulator *emulator,
                      struct wk_memory *lender);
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

/* For borrowed memory: copy the lender's regions, note bytes about to change, put those back. */
bool wk_memory_mirror(struct wk_memory *memory, const struct wk_memory *lender);
void wk_memory_remember(struct wk_memory *memory, uint64_t address, uint64_t size);
void wk_memory_undo(struct wk_memory *memory);

#endif
