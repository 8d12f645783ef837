#include "base/map.h"

#include "base/alloc.h"

#include <string.h>

static size_t home_of(const struct wk_map *map, uint64_t key)
{
    return (size_t)(wk_hash(0, key) >> 16) & (map->capacity - 1);
}

static struct wk_map_slot *slot_for(const struct wk_map *map, uint64_t key)
{
    size_t i = home_of(map, key);
    while (map->slots[i].value && map->slots[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->slots[i];
}

static void grow(struct wk_map *map)
{
    const struct wk_map old = *map;
    map->capacity = old.capacity ? 4 * old.capacity : 32;
    map->slots = wk_zalloc(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *slot_for(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void *wk_map_get(const struct wk_map *map, uint64_t key)
{
    return map->count ? slot_for(map, key)->value : NULL;
}

void *wk_map_put(struct wk_map *map, uint64_t key, void *value)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    struct wk_map_slot *slot = slot_for(map, key);
    void *replaced = slot->value;
    map->count += !replaced;
    *slot = (struct wk_map_slot){key, value};
    return replaced;
}

void *wk_map_take(struct wk_map *map, uint64_t key)
{
    void *value = wk_map_get(map, key);
    if (!value)
        return NULL;
    /* Later keys of the same cluster move back, so that no search stops early at the hole. */
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot_for(map, key) - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

void wk_map_clear(struct wk_map *map, void (*release)(void *value))
{
    for (size_t i = 0; release && i < map->capacity; i++)
        if (map->slots[i].value)
            release(map->slots[i].value);
    free(map->slots);
    *map = (struct wk_map){0};
}

uint64_t wk_hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = wk_hash(hash, ((const uint8_t *)bytes)[i]);
    return wk_hash(hash, size);
}

uint64_t wk_hash_text(uint64_t hash, const char *text)
{
    return wk_hash_bytes(hash, text, text ? strlen(text) : 0);
}
