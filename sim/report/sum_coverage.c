#include "report/sum_coverage.h"

#include "result/findings.h"
#include "result/text.h"

#include <inttypes.h>
#include <string.h>

struct offsets {
    uint64_t first;
    uint64_t last;
};

/* Takes "0x4..0x10" or "0x2c" off a list of them. */
static bool take_offsets(const char **list, struct offsets *offsets)
{
    char *end;
    offsets->first = offsets->last = strtoull(*list, &end, 16);
    if (end == *list)
        return false;
    if (strncmp(end, "..", 2) == 0)
        offsets->last = strtoull(end + 2, &end, 16);
    *list = end + strspn(end, ", ");
    return true;
}

static char *common_offsets(const char *left, const char *right)
{
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    const char *separator = "";
    struct offsets a;
    struct offsets b;
    for (bool more = take_offsets(&left, &a) && take_offsets(&right, &b); more;
         more = a.last < b.last ? take_offsets(&left, &a) : take_offsets(&right, &b)) {
        const struct offsets both = {WK_MAX(a.first, b.first), WK_MIN(a.last, b.last)};
        if (both.first > both.last)
            continue;
        fprintf(out, "%s0x%" PRIx64, separator, both.first);
        if (both.last != both.first)
            fprintf(out, "..0x%" PRIx64, both.last);
        separator = ", ";
    }
    return wk_text_stream_close(&stream);
}

static uint32_t digit_value(char digit)
{
    return (uint32_t)strtoul((char[]){digit, 0}, NULL, 16);
}

/* Gives the number of instructions that both missed. */
static uint64_t keep_common_misses(char *sum, const char *part)
{
    uint64_t count = 0;
    for (; *sum && *part; sum++, part++) {
        const uint32_t both = digit_value(*sum) & digit_value(*part);
        *sum = "0123456789abcdef"[both];
        count += (uint64_t)__builtin_popcount(both);
    }
    *sum = 0;
    return count;
}

/* Padding counts only where it ran, so the totals of the two may differ. */
static void join(struct wk_function_coverage *sum, struct wk_function_coverage *part)
{
    if (part->checked > sum->checked) {
        const struct wk_function_coverage held = *sum;
        *sum = *part;
        *part = held;
    }
    if (!sum->missed || !part->missed || !sum->unreached || !part->unreached)
        return;
    const uint64_t missed = keep_common_misses(sum->missed, part->missed);
    sum->instructions = WK_MAX(sum->instructions, part->instructions);
    sum->checked = sum->instructions - WK_MIN(missed, sum->instructions);
    char *unreached = missed ? common_offsets(sum->unreached, part->unreached) : NULL;
    free(sum->unreached);
    sum->unreached = unreached;
    if (!missed) {
        free(sum->missed);
        sum->missed = NULL;
    }
}

static int by_function(const void *left, const void *right)
{
    return WK_COMPARE_FUNCTIONS(*(struct wk_function_coverage *const *)left,
                                *(struct wk_function_coverage *const *)right);
}

void wk_join_coverage(struct wk_run *run)
{
    qsort(run->coverage, run->coverage_count, sizeof *run->coverage, by_function);
    size_t kept = 0;
    for (size_t i = 0; i < run->coverage_count; i++) {
        struct wk_function_coverage *function = run->coverage[i];
        if (kept && by_function(&run->coverage[kept - 1], &function) == 0) {
            join(run->coverage[kept - 1], function);
            wk_record_destroy(&wk_coverage_record, function);
        } else {
            run->coverage[kept++] = function;
        }
    }
    run->coverage_count = kept;
}
