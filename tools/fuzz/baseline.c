/* The baseline parser. Each entry that it accepts must print as a line that reads back the same. */
#include "report/baseline.h"
#include "target.h"

#include <stdio.h>
#include <string.h>

static void check_round_trip(const struct wk_baseline_entry *entry)
{
    struct wk_error error = {"it prints differently"};
    char *line = wk_baseline_line(entry);
    char *text = wk_format("walkcheck-baseline %d\n%s\n", WK_BASELINE_VERSION, line);
    struct wk_baseline *again = wk_baseline_parse("printed", text, strlen(text), &error);
    char *line_again =
        again && again->entries.count == 1 ? wk_baseline_line(again->entries.items[0]) : NULL;
    if (!line_again || strcmp(line, line_again) != 0) {
        fprintf(stderr, "%s\n%s\n", error.message, line);
        abort();
    }
    free(line_again);
    wk_baseline_destroy(again);
    free(text);
    free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct wk_error error;
    struct wk_baseline *baseline = wk_baseline_parse("input", (const char *)bytes, size, &error);
    if (baseline)
        WK_EACH (entry, &baseline->entries)
            check_round_trip(*entry);
    wk_baseline_destroy(baseline);
    return 0;
}
