/* The structures of result.h as data, so that writing, reading and freeing cannot disagree. */
#ifndef WK_RESULT_SCHEMA_H
#define WK_RESULT_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>

enum wk_key_type {
    WK_KEY_TEXT,
    WK_KEY_JSON, /* a string that holds JSON, which is embedded */
    WK_KEY_FLAG,
    WK_KEY_I32,
    WK_KEY_U32,
    WK_KEY_U64,
    WK_KEY_ADDRESS, /* as "0x...", since JSON readers round large numbers */
    WK_KEY_NAME,    /* an enumeration */
    WK_KEY_TALLY,   /* a uint64_t for each name */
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

extern const struct wk_record wk_run_record;

#define WK_MEMBER(type, base, offset) (*(__typeof__(type) *)((char *)(base) + (offset)))

#endif
