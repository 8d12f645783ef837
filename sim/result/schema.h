/* The structures of result.h as data, so that writing, reading and freeing cannot disagree. */
#ifndef WK_RESULT_SCHEMA_H
#define WK_RESULT_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>

enum wk_field_type {
    WK_FIELD_TEXT,
    WK_FIELD_JSON, /* a string that holds JSON, which is embedded */
    WK_FIELD_FLAG,
    WK_FIELD_I32,
    WK_FIELD_U32,
    WK_FIELD_U64,
    WK_FIELD_ADDRESS, /* as "0x...", since JSON readers round large numbers */
    WK_FIELD_NAME,    /* an enumeration */
    WK_FIELD_TALLY,   /* a uint64_t for each name */
    WK_FIELD_RECORD,  /* a structure in place */
    WK_FIELD_RECORDS, /* an array of pointers to structures */
    WK_FIELD_TEXTS,
};

struct wk_record;

struct wk_field {
    const char *key;
    enum wk_field_type type;
    size_t offset;
    bool required;   /* otherwise it is left out while it is zero or empty */
    size_t presence; /* if not 0, the offset of a bool that says whether it is there */
    size_t count;    /* of `names`; for an array, the offset of its length */
    const char *const *names;
    const struct wk_record *record;
};

struct wk_record {
    size_t size;
    const struct wk_field *fields;
    size_t field_count;
};

extern const struct wk_record wk_run_record;

#define WK_MEMBER(type, base, offset) (*(__typeof__(type) *)((char *)(base) + (offset)))

#endif
