/* What a walker remembers about code addresses. All zeros is an empty cache. */
#ifndef WK_WALKERS_COMMON_CACHE_H
#define WK_WALKERS_COMMON_CACHE_H

#include <stddef.h>
#include <stdint.h>

struct wk_cache_slot {
    uint64_t address;
    void *entry; /* NULL in a free slot */
};

struct wk_cache {
    struct wk_cache_slot *slots;
    size_t capacity;
    size_t count;
    struct wk_cache_block *blocks;
};

/* Zeroed memory from calloc; aborts instead of failing. */
__attribute__((returns_nonnull)) void *wk_walker_alloc(size_t count, size_t size);

/* Zeroed memory that stays where it is until the cache is cleared. */
__attribute__((returns_nonnull)) void *wk_cache_alloc(struct wk_cache *cache, size_t size);
/* The same, as the entry for an address that has none yet. */
__attribute__((returns_nonnull)) void *wk_cache_add(struct wk_cache *cache, uint64_t address,
                                                    size_t size);
void wk_cache_clear(struct wk_cache *cache);

static inline struct wk_cache_slot *wk_cache_slot_for(const struct wk_cache *cache,
                                                      uint64_t address)
{
    for (size_t index = (size_t)(address * 0x9e3779b97f4a7c15U >> 32);; index++) {
        struct wk_cache_slot *slot = &cache->slots[index & (cache->capacity - 1)];
        if (slot->address == address || !slot->entry)
            return slot;
    }
}

/* NULL if the address has no entry. */
static inline void *wk_cache_get(const struct wk_cache *cache, uint64_t address)
{
    return cache->slots ? wk_cache_slot_for(cache, address)->entry : NULL;
}

#endif
