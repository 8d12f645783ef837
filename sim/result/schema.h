/* Structures of results described as data, so that writing, reading and freeing cannot disagree. */
#ifndef WK_RESULT_SCHEMA_H
#define WK_RESULT_SCHEMA_H

#include "base/error.h"

#include <jansson.h>
#include <stdint.h>

enum wk_key_type {
    WK_KEY_TEXT,
    WK_KEY_JSON, /* a string that holds JSON, which is embedded */
    WK_KEY_FLAG,
    WK_KEY_I32,
    WK_KEY_U32,
    WK_KEY_U64,
    WK_KEY_REAL,
    WK_KEY_HASH,    /* as 16 hexadecimal digits */
    WK_KEY_ADDRESS, /* as "0x...", since JSON readers round large numbers */
    WK_KEY_NAME,    /* an enumeration */
    WK_KEY_TALLY,   /* a uint64_t for each name; zeros are left out */
    WK_KEY_FULL_TALLY,
    WK_KEY_RECORD,  /* a structure in place */
    WK_KEY_RECORDS, /* an array of pointers to structures */
    WK_KEY_TEXTS,
};

struct wk_record;

struct wk_key {
    const char *key;
    enum wk_key_type type;
    size_t offset;
    bool required;   /* otherwise it is left out while it is zero or empty */
    bool is_symbol;  /* if it is mangled, the key "demangled" is written beside it */
    size_t presence; /* if not 0, the offset of a bool that says whether it is there */
    size_t count;    /* of `names`; for an array, the offset of its length */
    const char *const *names;
    const struct wk_record *record;
};

struct wk_record {
    size_t size;
    const struct wk_key *fields;
    size_t field_count;
};

json_t *wk_record_to_json(const struct wk_record *record, const void *base);
/* A new structure; NULL if a key is missing or has the wrong type. Unknown keys are ignored. */
void *wk_record_from_json(const struct wk_record *record, const json_t *json,
                          struct wk_error *error);
/* A copy that owns its strings and arrays. */
void *wk_record_copy(const struct wk_record *record, const void *base);
/* Adds up the counts and tallies, and copies each string that `sum` lacks. */
void wk_record_add(const struct wk_record *record, void *sum, const void *part);
/* Passes every string, array and element to free(), and then `base`, which may be NULL. */
void wk_record_destroy(const struct wk_record *record, void *base);

#define WK_MEMBER(type, base, offset) (*(__typeof__(type) *)((char *)(base) + (offset)))

#endif
