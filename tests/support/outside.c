#include "support/outside.h"

static json_t *last_report;

struct outcome outcome_of(const char *format, ...)
{
    char arguments[4096];
    va_list list;
    va_start(list, format);
    vsnprintf(arguments, sizeof arguments, format, list);
    va_end(list);
    const struct shell_result result = shell(WALKCHECK " run --format json %s", arguments);
    json_decref(last_report);
    last_report = json_loads(result.out, 0, NULL);
    if (!last_report)
        fail_msg("run %s: status %d\n%s%s", arguments, result.status, result.out, result.err);
    json_t *runs = json_object_get(last_report, "runs");
    return (struct outcome){result.status, runs, json_array_get(runs, 0), result.err};
}

int64_t number_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

const char *string_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int64_t verdicts_in(const json_t *run, const char *verdict)
{
    return number_in(json_object_get(run, "verdicts"), verdict);
}

char *findings_in(const json_t *run)
{
    const json_t *findings = json_object_get(run, "findings");
    char *text = text_of("%s", "");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        text = text_of("%s%s %s+%d..%d\n", text, string_in(finding, "verdict"),
                       string_in(finding, "function"), (int)number_in(finding, "first"),
                       (int)number_in(finding, "last"));
    }
    return text;
}

void assert_only_fault(struct outcome outcome, const char *verdict, int64_t offset,
                       const char *detail)
{
    const json_t *finding = json_array_get(json_object_get(outcome.run, "findings"), 0);
    assert_string_equal(string_in(finding, "verdict"), verdict);
    assert_int_equal(number_in(finding, "first"), offset);
    assert_contains(string_in(finding, "detail"), detail);
    assert_string_equal(string_in(outcome.run, "status"), "complete");
    assert_int_equal(verdicts_in(outcome.run, "exact"), number_in(outcome.run, "checked") - 1);
    assert_int_equal(outcome.status, 1);
}

void assert_refused(const char *arguments, const char *cause)
{
    const struct shell_result result = shell(WALKCHECK " run %s", arguments);
    assert_contains(result.err, cause);
    assert_string_equal(result.out, "");
    assert_int_equal(result.status, 2);
}
