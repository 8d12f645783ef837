#include "result/run.h"

#include "base/names.h"
#include "result/schema.h"

#include <stdlib.h>

static void release_record(const struct wk_record *record, void *base);

static void release_array(const struct wk_key *field, void *base)
{
    void **items = WK_MEMBER(void **, base, field->offset);
    for (size_t i = 0; i < WK_MEMBER(size_t, base, field->count); i++) {
        if (field->record)
            release_record(field->record, items[i]);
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

void wk_run_destroy(struct wk_run *run)
{
    if (run)
        release_record(&wk_run_record, run);
    free(run);
}

uint64_t wk_run_faults(const struct wk_run *run)
{
    uint64_t faults = 0;
    for (enum wk_verdict verdict = 0; verdict < WK_VERDICT_COUNT; verdict++)
        faults += wk_is_fault(verdict) ? run->verdicts[verdict] : 0;
    return faults;
}
