#include "base/alloc.h"
#include "base/names.h"
#include "result/schema.h"

#include <string.h>

static bool decode_record(const struct wk_record *record, const json_t *json, void *base,
                          struct wk_error *error);

static bool is_between(const json_t *json, json_int_t low, json_int_t high)
{
    return json_is_integer(json) && json_integer_value(json) >= low &&
           json_integer_value(json) <= high;
}

static bool decode_address(const char *text, uint64_t *address)
{
    char *end = NULL;
    if (text && *text)
        *address = strtoull(text, &end, 16);
    return end && !*end;
}

static bool decode_name(const struct wk_key *field, const char *name, uint32_t *value)
{
    const int32_t index = name ? wk_name_index(field->names, field->count, name) : -1;
    *value = index < 0 ? 0 : (uint32_t)index;
    return index >= 0;
}

static bool decode_tally(const struct wk_key *field, const json_t *json, uint64_t *counts)
{
    size_t known = 0;
    for (size_t i = 0; i < field->count; i++) {
        const json_t *count = json_object_get(json, field->names[i]);
        known += is_between(count, 0, INT64_MAX);
        counts[i] = (uint64_t)json_integer_value(count);
    }
    return json_is_object(json) && known == json_object_size(json);
}

static bool decode_array(const struct wk_key *field, const json_t *json, void *base,
                         struct wk_error *error)
{
    void **items = wk_zalloc(json_array_size(json), sizeof *items);
    WK_MEMBER(void **, base, field->offset) = items;
    for (size_t i = 0; i < json_array_size(json); i++) {
        const json_t *item = json_array_get(json, i);
        items[i] =
            field->record ? wk_zalloc(1, field->record->size) : wk_strdup(json_string_value(item));
        WK_MEMBER(size_t, base, field->count) = i + 1;
        if (!items[i] || (field->record && !decode_record(field->record, item, items[i], error)))
            return false;
    }
    return json_is_array(json);
}

static bool decode_field(const struct wk_key *field, const json_t *json, void *base,
                         struct wk_error *error)
{
    void *member = (char *)base + field->offset;
    switch (field->type) {
    case WK_KEY_TEXT:
        *(char **)member = wk_strdup(json_string_value(json));
        return json_is_string(json);
    case WK_KEY_JSON:
        *(char **)member = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
        return true;
    case WK_KEY_FLAG:
        *(bool *)member = json_is_true(json);
        return json_is_boolean(json);
    case WK_KEY_I32:
        *(int32_t *)member = (int32_t)json_integer_value(json);
        return is_between(json, INT32_MIN, INT32_MAX);
    case WK_KEY_U32:
        *(uint32_t *)member = (uint32_t)json_integer_value(json);
        return is_between(json, 0, UINT32_MAX);
    case WK_KEY_U64:
        *(uint64_t *)member = (uint64_t)json_integer_value(json);
        return json_is_integer(json);
    case WK_KEY_REAL:
        *(double *)member = json_number_value(json);
        return json_is_number(json);
    case WK_KEY_HASH:
    case WK_KEY_ADDRESS:
        return decode_address(json_string_value(json), member);
    case WK_KEY_NAME:
        return decode_name(field, json_string_value(json), member);
    case WK_KEY_TALLY:
    case WK_KEY_FULL_TALLY:
        return decode_tally(field, json, member);
    case WK_KEY_RECORD:
        return decode_record(field->record, json, member, error);
    case WK_KEY_RECORDS:
    case WK_KEY_TEXTS:
        return decode_array(field, json, base, error);
    }
    return false;
}

/* The innermost failure words the error, and each level around it adds its key. */
static bool decode_record(const struct wk_record *record, const json_t *json, void *base,
                          struct wk_error *error)
{
    if (!json_is_object(json))
        return false;
    for (size_t i = 0; i < record->field_count; i++) {
        const struct wk_key *field = &record->fields[i];
        const json_t *value = json_object_get(json, field->key);
        if (!value && field->required)
            return wk_fail(error, "\"%s\" is missing", field->key);
        if (value && !decode_field(field, value, base, error))
            return *error->message ? wk_fail(error, "in \"%s\", %s", field->key, error->message)
                                   : wk_fail(error, "\"%s\" has an invalid value", field->key);
        if (field->presence)
            WK_MEMBER(bool, base, field->presence) = value;
    }
    return true;
}

void *wk_record_from_json(const struct wk_record *record, const json_t *json,
                          struct wk_error *error)
{
    void *base = wk_zalloc(1, record->size);
    *error->message = 0;
    if (decode_record(record, json, base, error))
        return base;
    if (!*error->message)
        wk_fail(error, "it is not a JSON object");
    wk_record_destroy(record, base);
    return NULL;
}
