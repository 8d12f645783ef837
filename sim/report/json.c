/* The JSON report, out and in. */
#include "report/formats.h"
#include "result/run.h"
#include "result/text.h"

static json_t *strings_to_json(const wk_strings *strings)
{
    json_t *array = json_array();
    WK_EACH (text, strings)
        json_array_append_new(array, wk_json_text(*text));
    return array;
}

static void write_member(FILE *out, const char *key, json_t *value)
{
    fprintf(out, " \"%s\": ", key);
    json_dumpf(value, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    fputs(",\n", out);
    json_decref(value);
}

/* A run to a line, so that line tools work on it and only one run is ever held as JSON. */
void wk_write_json(FILE *out, const struct wk_report *report, const struct wk_style *style)
{
    (void)style;
    const struct wk_limits *limits = &report->limits;
    fputs("{\n", out);
    write_member(out, "format", json_integer(WK_REPORT_FORMAT));
    write_member(out, "version", json_string(WK_VERSION));
    write_member(out, "exit", json_integer(report->status));
    write_member(out, "shard", wk_record_to_json(&wk_shard_record, &report->shard));
    write_member(out, "limits",
                 json_pack("{sb sf sf}", "fail-on-guard", limits->fail_on_guard, "max-declined",
                           limits->max_declined, "min-coverage", limits->min_coverage));
    write_member(out, "named-walkers", strings_to_json(&report->named_walkers));
    write_member(out, "shortfalls", strings_to_json(&report->shortfalls));
    write_member(out, "notes", strings_to_json(&report->notes));
    write_member(out, "gone", strings_to_json(&report->gone));
    fputs(" \"runs\": [", out);
    WK_EACH (run, &report->runs) {
        fputs(run == report->runs.items ? "\n  " : ",\n  ", out);
        json_t *json = wk_run_to_json(*run);
        char *line = json_dumps(json, 0);
        fputs(line, out);
        free(line);
        json_decref(json);
    }
    fputs("\n ]\n}\n", out);
}

static void add_new_strings(wk_strings *strings, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text)
            wk_strings_add_new(strings, wk_strdup(text));
    }
}

static bool add_shard(struct wk_report *report, const json_t *json, struct wk_error *error)
{
    const json_t *runs = json_object_get(json, "runs");
    if (!json_is_array(runs))
        return wk_fail(error, "\"runs\" is missing");
    int fail_on_guard;
    if (json_unpack(json_object_get(json, "limits"), "{sb sF sF}", "fail-on-guard", &fail_on_guard,
                    "max-declined", &report->limits.max_declined, "min-coverage",
                    &report->limits.min_coverage) != 0)
        return wk_fail(error, "\"limits\" is missing or invalid");
    report->limits.fail_on_guard = fail_on_guard;
    add_new_strings(&report->named_walkers, json_object_get(json, "named-walkers"));
    add_new_strings(&report->notes, json_object_get(json, "notes"));
    add_new_strings(&report->gone, json_object_get(json, "gone"));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        struct wk_run *run = wk_record_from_json(&wk_run_record, json_array_get(runs, i), error);
        if (!run)
            return wk_fail(error, "run %zu: %s", i + 1, error->message);
        WK_APPEND(&report->runs, run);
    }
    return true;
}

struct wk_report *wk_report_from_shards(const json_t *shards, struct wk_error *error)
{
    struct wk_report *report = WK_NEW(struct wk_report);
    wk_shard_of(json_array_get(shards, 0), &report->shard);
    report->shard.count = 1;
    for (size_t i = 0; i < json_array_size(shards); i++) {
        if (!add_shard(report, json_array_get(shards, i), error)) {
            wk_fail(error, "the report of shard %zu/%zu: %s", i + 1, json_array_size(shards),
                    error->message);
            wk_report_destroy(report);
            return NULL;
        }
    }
    wk_report_sort(report);
    return report;
}
