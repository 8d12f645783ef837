#include "base/alloc.h"
#include "result/schema.h"

static void release_array(const struct wk_key *field, void *base)
{
    void **items = WK_MEMBER(void **, base, field->offset);
    for (size_t i = 0; i < WK_MEMBER(size_t, base, field->count); i++) {
        if (field->record)
            wk_record_destroy(field->record, items[i]);
        else
            free(items[i]);
    }
    free(items);
}

static void release_record(const struct wk_record *record, void *base)
{
    for (size_t i = 0; i < record->field_count; i++) {
        const struct wk_key *field = &record->fields[i];
        if (field->type == WK_KEY_TEXT || field->type == WK_KEY_JSON)
            free(WK_MEMBER(char *, base, field->offset));
        else if (field->type == WK_KEY_RECORD)
            release_record(field->record, (char *)base + field->offset);
        else if (field->type == WK_KEY_RECORDS || field->type == WK_KEY_TEXTS)
            release_array(field, base);
    }
}

void wk_record_destroy(const struct wk_record *record, void *base)
{
    if (base)
        release_record(record, base);
    free(base);
}

void *wk_record_copy(const struct wk_record *record, const void *base)
{
    struct wk_error error;
    json_t *json = wk_record_to_json(record, base);
    void *copy = wk_record_from_json(record, json, &error);
    json_decref(json);
    return copy;
}

void wk_record_add(const struct wk_record *record, void *sum, const void *part)
{
    for (size_t i = 0; i < record->field_count; i++) {
        const struct wk_key *field = &record->fields[i];
        const bool is_tally = field->type == WK_KEY_TALLY || field->type == WK_KEY_FULL_TALLY;
        for (size_t n = 0; n < (is_tally ? field->count : field->type == WK_KEY_U64); n++)
            (&WK_MEMBER(uint64_t, sum, field->offset))[n] +=
                (&WK_MEMBER(uint64_t, part, field->offset))[n];
        if (field->type == WK_KEY_TEXT && !WK_MEMBER(char *, sum, field->offset))
            WK_MEMBER(char *, sum, field->offset) =
                wk_strdup(WK_MEMBER(char *, part, field->offset));
    }
}
