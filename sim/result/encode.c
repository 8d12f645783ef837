#include "base/demangle.h"
#include "result/schema.h"
#include "result/text.h"

#include <inttypes.h>
#include <string.h>

static bool is_zero(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)bytes)[i])
            return false;
    return true;
}

static bool is_present(const struct wk_key *field, const void *base)
{
    const void *member = (const char *)base + field->offset;
    if (field->presence)
        return WK_MEMBER(const bool, base, field->presence);
    if (field->required)
        return true;
    switch (field->type) {
    case WK_KEY_TEXT:
    case WK_KEY_JSON:
        return *(char *const *)member;
    case WK_KEY_FLAG:
        return *(const bool *)member;
    case WK_KEY_NAME:
    case WK_KEY_U32:
        return *(const uint32_t *)member;
    case WK_KEY_U64:
    case WK_KEY_ADDRESS:
        return *(const uint64_t *)member;
    case WK_KEY_RECORD:
        return !is_zero(member, field->record->size);
    case WK_KEY_RECORDS:
    case WK_KEY_TEXTS:
        return WK_MEMBER(const size_t, base, field->count);
    default:
        return true;
    }
}

static json_t *encode_tally(const struct wk_key *field, const uint64_t *counts)
{
    json_t *tally = json_object();
    for (size_t i = 0; i < field->count; i++)
        if (counts[i] || field->type == WK_KEY_FULL_TALLY)
            json_object_set_new_nocheck(tally, field->names[i],
                                        json_integer((json_int_t)counts[i]));
    return tally;
}

static json_t *encode_array(const struct wk_key *field, void *const *items, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, field->record ? wk_record_to_json(field->record, items[i])
                                                   : wk_json_text(items[i]));
    return array;
}

static json_t *encode_field(const struct wk_key *field, const void *base)
{
    const void *member = (const char *)base + field->offset;
    switch (field->type) {
    case WK_KEY_TEXT:
        return wk_json_text(*(char *const *)member ? *(char *const *)member : "");
    case WK_KEY_JSON:
        return json_loads(*(char *const *)member, JSON_DECODE_ANY, NULL);
    case WK_KEY_FLAG:
        return json_boolean(*(const bool *)member);
    case WK_KEY_I32:
        return json_integer(*(const int32_t *)member);
    case WK_KEY_U32:
        return json_integer(*(const uint32_t *)member);
    case WK_KEY_U64:
        return json_integer(*(const json_int_t *)member);
    case WK_KEY_REAL:
        return json_real(*(const double *)member);
    case WK_KEY_HASH:
        return json_sprintf("%016" PRIx64, *(const uint64_t *)member);
    case WK_KEY_ADDRESS:
        return json_sprintf("0x%" PRIx64, *(const uint64_t *)member);
    case WK_KEY_NAME:
        return json_string_nocheck(field->names[*(const uint32_t *)member]);
    case WK_KEY_TALLY:
    case WK_KEY_FULL_TALLY:
        return encode_tally(field, member);
    case WK_KEY_RECORD:
        return wk_record_to_json(field->record, member);
    case WK_KEY_RECORDS:
    case WK_KEY_TEXTS:
        return encode_array(field, *(void **const *)member,
                            WK_MEMBER(const size_t, base, field->count));
    }
    return NULL;
}

static void add_demangled(json_t *object, const char *symbol)
{
    if (!symbol || !wk_looks_mangled(symbol))
        return;
    char *name = wk_demangled(symbol);
    if (strcmp(name, symbol) != 0)
        json_object_set_new_nocheck(object, "demangled", wk_json_text(name));
    free(name);
}

json_t *wk_record_to_json(const struct wk_record *record, const void *base)
{
    json_t *object = json_object();
    for (size_t i = 0; i < record->field_count; i++) {
        const struct wk_key *field = &record->fields[i];
        if (is_present(field, base))
            json_object_set_new_nocheck(object, field->key, encode_field(field, base));
        if (field->is_symbol)
            add_demangled(object, WK_MEMBER(char *const, base, field->offset));
    }
    return object;
}
