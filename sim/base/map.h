/* A hash table from 64-bit keys to pointers. All zeros is an empty one. */
#ifndef WK_BASE_MAP_H
#define WK_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct wk_map_slot {
    uint64_t key;
    void *value; /* NULL in a free slot */
};

struct wk_map {
    struct wk_map_slot *slots;
    size_t capacity;
    size_t count;
};

void *wk_map_get(const struct wk_map *map, uint64_t key);
/* `value` is not NULL. Returns the value that it replaces, or NULL. */
void *wk_map_put(struct wk_map *map, uint64_t key, void *value);
/* Removes a key and returns its value, or NULL. */
void *wk_map_take(struct wk_map *map, uint64_t key);
/* Empties the map, passing each value to `release` unless that is NULL. */
void wk_map_clear(struct wk_map *map, void (*release)(void *value));

/* Folds one more value into a well-spread hash. Start from 0: two raw values can cancel out. */
static inline uint64_t wk_hash(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U + 1;
    return hash ^ hash >> 29;
}

uint64_t wk_hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t wk_hash_text(uint64_t hash, const char *text);

#endif
