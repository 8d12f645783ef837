#include "report/shard.h"

#include "base/file.h"
#include "base/map.h"
#include "result/fields.h"

#include <inttypes.h>
#include <string.h>

#define MAX_REPORT_BYTES ((size_t)1 << 30)

struct shard_file {
    const char *path;
    json_t *json;
    struct wk_shard shard;
};

#define OWNER struct wk_shard
static const struct wk_key shard_fields[] = {
    FIELD("index", U32, index, ALWAYS),
    FIELD("count", U32, count, ALWAYS),
    FIELD("plan", HASH, plan, ALWAYS),
};
const struct wk_record wk_shard_record = RECORD(shard_fields);

bool wk_shard_of(const json_t *report, struct wk_shard *shard)
{
    struct wk_error ignored;
    struct wk_shard *read =
        wk_record_from_json(&wk_shard_record, json_object_get(report, "shard"), &ignored);
    *shard = read ? *read : (struct wk_shard){0};
    free(read);
    return shard->index >= 1 && shard->index <= shard->count;
}

static bool load(struct shard_file *report, struct wk_error *error)
{
    size_t size;
    char *text = (char *)wk_read_file(report->path, MAX_REPORT_BYTES, &size, error);
    if (!text)
        return false;
    const size_t mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t cause;
    report->json = json_loadb(text + mark, size - mark, 0, &cause);
    free(text);
    if (!report->json)
        return wk_fail(error, "%s:%d:%d: not a JSON report: %s", report->path, cause.line,
                       cause.column, cause.text);
    const json_int_t format = json_integer_value(json_object_get(report->json, "format"));
    if (format > WK_REPORT_FORMAT)
        return wk_fail(error, "%s: report format %lld is newer than this walkcheck reads (%d)",
                       report->path, format, WK_REPORT_FORMAT);
    if (format < 1 || !wk_shard_of(report->json, &report->shard))
        return wk_fail(error, "%s: not a report of `run` or `fuzz`: no valid \"%s\" key",
                       report->path, format < 1 ? "format" : "shard");
    return true;
}

static bool belong_together(const struct shard_file *a, const struct shard_file *b,
                            struct wk_error *error)
{
    if (a->shard.count != b->shard.count)
        return wk_fail(error, "mismatched shards: %s is one of %" PRIu32 ", and %s one of %" PRIu32,
                       a->path, a->shard.count, b->path, b->shard.count);
    if (a->shard.plan != b->shard.plan)
        return wk_fail(error,
                       "mismatched shards: %s and %s differ in inputs, options or the version of "
                       "walkcheck",
                       a->path, b->path);
    return true;
}

static int compare_indexes(const void *left, const void *right)
{
    const struct shard_file *a = left;
    const struct shard_file *b = right;
    return WK_ORDER(a->shard.index, b->shard.index);
}

static bool are_all_there(struct shard_file *reports, size_t count, struct wk_error *error)
{
    qsort(reports, count, sizeof *reports, compare_indexes);
    const uint32_t wanted = reports[0].shard.count;
    for (size_t i = 1; i < count; i++)
        if (reports[i].shard.index == reports[i - 1].shard.index)
            return wk_fail(error, "shard %" PRIu32 "/%" PRIu32 " is repeated: %s and %s",
                           reports[i].shard.index, wanted, reports[i - 1].path, reports[i].path);
    size_t present = 0;
    while (present < count && reports[present].shard.index == present + 1)
        present++;
    return present == wanted ||
           wk_fail(error, "shard %zu/%" PRIu32 " is missing (%zu of %" PRIu32 " were given)",
                   present + 1, wanted, count, wanted);
}

bool wk_is_whole_run(const json_t *report)
{
    struct wk_shard shard;
    return wk_shard_of(report, &shard) && shard.count == 1 && json_object_get(report, "runs");
}

static bool are_distinct(struct shard_file *reports, size_t count, struct wk_error *error)
{
    for (size_t i = 1; i < count; i++)
        for (size_t j = 0; j < i; j++)
            if (strcmp(reports[i].path, reports[j].path) == 0)
                return wk_fail(error, "%s is repeated", reports[i].path);
    return true;
}

json_t *wk_load_shards(const char *const *paths, size_t count, struct wk_error *error)
{
    struct shard_file *reports = wk_zalloc(count, sizeof *reports);
    bool sound = count || wk_fail(error, "no report was given");
    bool are_whole = true;
    for (size_t i = 0; sound && i < count; i++) {
        reports[i].path = paths[i];
        sound = load(&reports[i], error);
        are_whole &= sound && wk_is_whole_run(reports[i].json);
        sound = sound && (are_whole || belong_together(&reports[0], &reports[i], error));
    }
    sound = sound && (are_whole ? are_distinct : are_all_there)(reports, count, error);
    json_t *all = sound ? json_array() : NULL;
    for (size_t i = 0; i < count; i++) {
        if (all)
            json_array_append(all, reports[i].json);
        json_decref(reports[i].json);
    }
    free(reports);
    return all;
}
