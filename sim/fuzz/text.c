/* The text report: a row for each target, then each cause once, with its smallest reproducer. */
#include "result/text.h"
#include "base/names.h"
#include "fuzz/results.h"

#include <inttypes.h>
#include <stdarg.h>

/* Reports may come from files, so every string is made harmless. */
__attribute__((format(printf, 2, 3))) static void put(FILE *out, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    char *printable = wk_printable(text);
    fputs(printable, out);
    free(printable);
    free(text);
}

#define PUT_LINE(out, ...) (put(out, __VA_ARGS__), fputc('\n', out))

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void write_targets(FILE *out, const json_t *targets)
{
    int width = (int)strlen("walker");
    for (size_t i = 0; i < json_array_size(targets); i++)
        width = WK_MAX(width, (int)strlen(wk_json_string(json_array_get(targets, i), "walker")));
    PUT_LINE(out, "%-*s  %-7s  %-7s  %9s  %11s  %10s  %10s", width, "walker", "runtime", "arch",
             "programs", "checked", "declined", "faults");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        const json_t *verdicts = json_object_get(target, "verdicts");
        const uint64_t checked = wk_json_count(target, "checked");
        const uint64_t declined = wk_json_count(verdicts, wk_verdict_names[WK_DECLINED]);
        put(out, "%-*s  %-7s  %-7s  ", width, wk_json_string(target, "walker"),
            wk_json_string(target, "runtime"), wk_json_string(target, "arch"));
        if (!checked && json_object_get(target, "not-applicable"))
            PUT_LINE(out, "not applicable: %s", wk_json_string(target, "not-applicable"));
        else
            PUT_LINE(out, "%9" PRIu64 "  %11" PRIu64 "  %10" PRIu64 "  %10" PRIu64,
                     wk_json_count(target, "programs"), checked, declined,
                     checked - declined - wk_json_count(verdicts, wk_verdict_names[WK_EXACT]));
    }
}

static bool has_item(const json_t *list, const json_t *item)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_array_get(list, i), item))
            return true;
    return false;
}

static void write_shapes(FILE *out, const char *lead, const json_t *shapes, const json_t *but)
{
    for (size_t i = 0; i < json_array_size(shapes); i++) {
        const json_t *shape = json_array_get(shapes, i);
        if (!json_is_string(shape) || has_item(but, shape))
            continue;
        put(out, "%s%s", lead, json_string_value(shape));
        lead = " ";
    }
}

static void write_cause(FILE *out, const json_t *list, size_t first, size_t end)
{
    const json_t *best = json_array_get(list, first);
    const json_t *own = json_object_get(best, "function-shapes");
    fputc('\n', out);
    put(out, "%s: %s", wk_json_string(best, "walker"), wk_json_string(best, "symptom"));
    write_shapes(out, ", with ", own, NULL);
    write_shapes(out, "; elsewhere ", json_object_get(best, "shapes"), own);
    fputs("\n  on", out);
    for (size_t i = first; i < end; i++) {
        const json_t *finding = json_array_get(list, i);
        put(out, " %s", wk_json_string(finding, "arch"));
        if (wk_json_count(finding, "instructions") < wk_json_count(best, "instructions"))
            best = finding;
    }
    const uint64_t functions = wk_json_count(best, "functions");
    PUT_LINE(out, "; %" PRIu64 " function%s, %" PRIu64 " instructions%s", functions,
             plural(functions), wk_json_count(best, "instructions"),
             json_is_true(json_object_get(best, "shrunk")) ? "" : " (not shrunk)");
    if (json_object_get(best, "reason"))
        PUT_LINE(out, "  %s", wk_json_string(best, "reason"));
    PUT_LINE(out, "  %s", wk_json_string(best, "replay"));
}

/* Returns the number of causes. */
static size_t write_causes(FILE *out, const json_t *list, uint64_t max_shown)
{
    size_t causes = 0;
    for (size_t first = 0, end = 0; first < json_array_size(list); first = end, causes++) {
        while (end < json_array_size(list) &&
               !wk_fuzz_compare_causes(json_array_get(list, first), json_array_get(list, end)))
            end++;
        if (!max_shown || causes < max_shown)
            write_cause(out, list, first, end);
    }
    if (max_shown && causes > max_shown)
        fprintf(out, "\n... and %" PRIu64 " more (--max-shown 0 shows all)\n", causes - max_shown);
    return causes;
}

char *wk_fuzz_text(const json_t *results, const struct wk_style *style)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    const json_t *findings = json_object_get(results, "findings");
    const json_t *shortfalls = json_object_get(results, "shortfalls");
    write_targets(out, json_object_get(results, "targets"));
    const size_t causes = write_causes(out, findings, style->max_shown);
    write_causes(out, json_object_get(results, "incomplete"), style->max_shown);
    fputc('\n', out);
    for (size_t i = 0; i < json_array_size(shortfalls); i++)
        if (json_is_string(json_array_get(shortfalls, i)))
            PUT_LINE(out, "incomplete: %s", json_string_value(json_array_get(shortfalls, i)));
    const uint64_t programs = wk_json_count(results, "programs");
    const size_t count = json_array_size(findings);
    if (count)
        fprintf(out, "%zu finding%s of %zu cause%s", count, plural(count), causes, plural(causes));
    else
        fputs("No findings", out);
    fprintf(out, " in %" PRIu64 " program%s", programs, plural(programs));
    if (json_object_get(results, "seed"))
        fprintf(out, " from seed %" PRIu64, wk_json_count(results, "seed"));
    if (json_is_true(json_object_get(results, "corrupt")))
        fputs("; state was corrupted, so only survival was checked", out);
    fputs(".\n", out);
    fclose(out);
    return text;
}
