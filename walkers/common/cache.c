#include "cache.h"

#include <stdlib.h>

enum {
    BLOCK_SIZE = 8192,
    FIRST_CAPACITY = 256,
};

struct wk_cache_block {
    struct wk_cache_block *older;
    size_t left;
    uint64_t bytes[];
};

void *wk_walker_alloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        abort();
    return memory;
}

void *wk_cache_alloc(struct wk_cache *cache, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (!cache->blocks || cache->blocks->left < size) {
        const size_t room = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        struct wk_cache_block *block = wk_walker_alloc(1, sizeof *block + room);
        block->older = cache->blocks;
        block->left = room;
        cache->blocks = block;
    }
    cache->blocks->left -= size;
    return (uint8_t *)cache->blocks->bytes + cache->blocks->left;
}

static void grow(struct wk_cache *cache)
{
    const struct wk_cache old = *cache;
    cache->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    cache->slots = wk_walker_alloc(cache->capacity, sizeof *cache->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].entry)
            *wk_cache_slot_for(cache, old.slots[i].address) = old.slots[i];
    free(old.slots);
}

void *wk_cache_add(struct wk_cache *cache, uint64_t address, size_t size)
{
    if (++cache->count * 3 > cache->capacity)
        grow(cache);
    struct wk_cache_slot *slot = wk_cache_slot_for(cache, address);
    *slot = (struct wk_cache_slot){address, wk_cache_alloc(cache, size)};
    return slot->entry;
}

void wk_cache_clear(struct wk_cache *cache)
{
    while (cache->blocks) {
        struct wk_cache_block *older = cache->blocks->older;
        free(cache->blocks);
        cache->blocks = older;
    }
    free(cache->slots);
    *cache = (struct wk_cache){0};
}
