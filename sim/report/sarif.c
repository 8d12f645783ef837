/* SARIF 2.1.0, within what GitHub's code scanning accepts. A result is whatever fails the check:
 * GitHub ignores `suppressions`, so an accepted finding would be shown there as a new one. */
#include "base/map.h"
#include "base/names.h"
#include "report/page.h"
#include "result/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

/* GitHub refuses a file with more. */
#define MAX_RESULTS 25000

enum {
    FALSE_POSITIVE = WK_VERDICT_COUNT,
    MISSED,
    UNMET,
    RULE_COUNT,
};

static const char *const descriptions[RULE_COUNT] = {
    [WK_MISSING_FRAME] = "The walked stack lacks a caller",
    [WK_EXTRA_FRAME] = "The walked stack has a frame that is not there",
    [WK_WRONG_FRAME] = "The walked stack has a wrong caller",
    [WK_TRUNCATED] = "The walk stops before the end of the stack",
    [WK_WRONG_REGISTER] = "A caller's sp or saved register is recovered wrongly",
    [WK_WILD_READ] = "The walker reads unmapped memory",
    [WK_CRASH] = "The walker crashes",
    [WK_HANG] = "The walker does not finish",
    [FALSE_POSITIVE] = "The guard fires on a value that only looks like a return address",
    [MISSED] = "The guard stays silent, and the walk goes wrong",
    [UNMET] = "A scenario's expectation is not met",
};

struct log {
    FILE *out;
    struct wk_style style;
    char *root; /* the working folder, with a slash at its end */
    uint64_t results;
};

static const char *rule_id(uint32_t rule)
{
    static const char *const others[] = {"guard-false-positive", "guard-missed", "not-met"};
    return rule < WK_VERDICT_COUNT ? wk_verdict_names[rule] : others[rule - WK_VERDICT_COUNT];
}

static json_t *rules(void)
{
    json_t *all = json_array();
    for (uint32_t rule = WK_MISSING_FRAME; rule < RULE_COUNT; rule++)
        json_array_append_new(
            all, json_pack("{ss s{ss} s{ss+} s{ss} s{ss}}", "id", rule_id(rule), "shortDescription",
                           "text", descriptions[rule], "fullDescription", "text",
                           descriptions[rule], ".", "help", "text",
                           "Run the `walkcheck explain` command in the message to see the code, "
                           "registers and stack at that instruction.",
                           "defaultConfiguration", "level", "error"));
    return all;
}

/* In a message, braces would be placeholders, and "[text](target)" a link. */
static json_t *message(const char *text)
{
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    for (const char *at = text; *at && strcmp(at, "\n") != 0; at++) {
        fputc(*at, out);
        if (*at == '{' || *at == '}')
            fputc(*at, out);
        else if (*at == ']' && at[1] == '(')
            fputc(' ', out);
    }
    char *escaped = wk_text_stream_close(&stream);
    json_t *json = json_pack("{so}", "text", wk_json_text(escaped));
    free(escaped);
    return json;
}

/* Without "." and "..", and without asking the file system: the sources may not be here. */
static char *absolute_path(const char *root, const char *path, size_t length)
{
    char *whole = wk_format("%s%.*s", *path == '/' ? "" : root, (int)length, path);
    char *clean = wk_zalloc(strlen(whole) + 2, 1);
    for (char *rest = whole, *part; (part = strsep(&rest, "/"));) {
        char *slash = strrchr(clean, '/');
        if (strcmp(part, "..") == 0)
            *(slash ? slash : clean) = '\0';
        else if (*part && strcmp(part, ".") != 0)
            sprintf(clean + strlen(clean), "/%s", part);
    }
    free(whole);
    return clean;
}

/* A file in the working folder is named from there, as a repository names it. */
static char *uri_of(const struct log *log, const char *path, size_t length)
{
    char *absolute = absolute_path(log->root, path, length);
    const bool is_inside = strncmp(absolute, log->root, strlen(log->root)) == 0;
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    fputs(is_inside ? "" : "file://", out);
    for (const char *at = absolute + (is_inside ? strlen(log->root) : 0); *at; at++)
        if ((isascii(*at) && isalnum(*at)) || strchr("/-._~", *at))
            fputc(*at, out);
        else
            fprintf(out, "%%%02X", (uint8_t)*at);
    free(absolute);
    return wk_text_stream_close(&stream);
}

/* Of "file:line" or "file:line: text". 0 if it is neither. */
static uint64_t line_of(const char *place, size_t *file_length)
{
    for (const char *colon = place; colon && (colon = strchr(colon, ':')); colon++) {
        char *end;
        const uint64_t line = strtoul(colon + 1, &end, 10);
        if (line && line <= INT32_MAX && (!*end || strncmp(end, ": ", 2) == 0)) {
            *file_length = (size_t)(colon - place);
            return line;
        }
    }
    return 0;
}

struct result {
    uint32_t rule;
    const char *source;   /* or NULL */
    const char *function; /* or NULL */
    uint64_t offset;
};

static void put_result(const struct log *log, const struct wk_run *run, struct result result,
                       const char *text)
{
    size_t length = strlen(run->input);
    const uint64_t line = line_of(result.source, &length);
    char *uri = uri_of(log, line ? result.source : run->input, length);
    json_t *location = json_pack("{s{s{ss} s{sI}}}", "physicalLocation", "artifactLocation", "uri",
                                 uri, "region", "startLine", (json_int_t)WK_MAX(line, 1));
    if (result.function)
        json_object_set_new(
            location, "logicalLocations",
            json_pack("[{so ss}]", "name", wk_json_text(result.function), "kind", "function"));
    json_t *json = json_pack("{ss ss so s[o]}", "ruleId", rule_id(result.rule), "level", "error",
                             "message", message(text), "locations", location);
    /* GitHub tells alerts apart by a hash of their line, and these have none of their own. */
    if (!line) {
        const char *const parts[] = {run->arch, run->walker, result.function};
        uint64_t hash = wk_hash(0, result.offset);
        for (size_t i = 0; i < WK_COUNT(parts); i++)
            hash = wk_hash_text(hash, parts[i]);
        json_object_set_new(
            json, "partialFingerprints",
            json_pack("{so}", "primaryLocationLineHash", json_sprintf("%016" PRIx64 ":1", hash)));
    }
    fputs(log->results > 1 ? ",\n  " : "\n  ", log->out);
    json_dumpf(json, log->out, 0);
    json_decref(json);
    free(uri);
}

static void put_findings(struct log *log, const struct wk_run *run)
{
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *finding = run->findings[i];
        if (finding->expected || ++log->results > MAX_RESULTS)
            continue;
        struct wk_text_stream stream;
        wk_page_finding(&(struct wk_page){wk_text_stream_open(&stream), &log->style}, run, finding);
        char *text = wk_text_stream_close(&stream);
        put_result(
            log, run,
            (struct result){finding->verdict, finding->source, finding->function, finding->first},
            text);
        free(text);
    }
}

static void put_guard_findings(struct log *log, const struct wk_run *run)
{
    for (size_t i = 0; i < run->guard_finding_count; i++) {
        const struct wk_guard_finding *finding = run->guard_findings[i];
        if (finding->expected || ++log->results > MAX_RESULTS)
            continue;
        struct wk_text_stream stream;
        wk_page_guard_finding(&(struct wk_page){wk_text_stream_open(&stream), &log->style}, run,
                              finding);
        char *text = wk_text_stream_close(&stream);
        put_result(log, run,
                   (struct result){finding->outcome == WK_GUARD_MISSED ? MISSED : FALSE_POSITIVE,
                                   NULL, finding->function, finding->first},
                   text);
        free(text);
    }
}

static void put_unmet(struct log *log, const struct wk_run *run)
{
    for (size_t i = 0; i < run->unmet_count; i++) {
        if (++log->results > MAX_RESULTS)
            continue;
        char *text = wk_format("not met: %s (%s on %s)", run->unmet[i], run->walker, run->arch);
        char *printable = wk_printable(text);
        put_result(log, run, (struct result){UNMET, run->unmet[i], NULL, i}, printable);
        free(printable);
        free(text);
    }
}

static json_t *invocation(const struct log *log, const struct wk_report *report)
{
    json_t *notifications = json_array();
    char *summary = wk_summary_text(report, &log->style);
    for (char *rest = summary, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            json_array_append_new(notifications,
                                  json_pack("{ss so}", "level", "note", "message", message(line)));
    free(summary);
    if (log->results > MAX_RESULTS)
        json_array_append_new(
            notifications,
            json_pack("{ss s{so}}", "level", "warning", "message", "text",
                      json_sprintf("%" PRIu64 " more results are left out, past the limit of %d",
                                   log->results - MAX_RESULTS, MAX_RESULTS)));
    return json_pack("{sb si so}", "executionSuccessful", !wk_report_is_incomplete(report),
                     "exitCode", (int)report->status, "toolExecutionNotifications", notifications);
}

static void put_json(FILE *out, const char *before, json_t *json)
{
    fputs(before, out);
    json_dumpf(json, out, JSON_INDENT(1));
    json_decref(json);
}

/* A result to a line, so that only one is ever held as JSON. */
void wk_write_sarif(FILE *out, const struct wk_report *report, const struct wk_style *style)
{
    char *folder = getcwd(NULL, 0);
    struct log log = {.out = out,
                      .style = {.program = style->program, .max_shown = style->max_shown},
                      .root = wk_format("%s/", folder && folder[1] ? folder : "")};
    put_json(out,
             "{\"$schema\": \"https://json.schemastore.org/sarif-2.1.0.json\",\n"
             "\"version\": \"2.1.0\",\n\"runs\": [{\"tool\": ",
             json_pack("{s{ss ss so}}", "driver", "name", "walkcheck", "semanticVersion",
                       WK_VERSION, "rules", rules()));
    fputs(",\n\"results\": [", out);
    WK_EACH (run, &report->runs) {
        put_findings(&log, *run);
        if (report->limits.fail_on_guard)
            put_guard_findings(&log, *run);
        put_unmet(&log, *run);
    }
    put_json(out, "\n],\n\"invocations\": [", invocation(&log, report));
    fputs("]}]}\n", out);
    free(log.root);
    free(folder);
}
