#include "fuzz/options.h"

#define MAX_PROGRAMS 1000000000000U
#define MAX_SECONDS 1000000000U

static bool set_number(uint64_t *number, const char *name, const char *value, uint64_t least,
                       uint64_t most, struct wk_error *error)
{
    struct wk_error cause;
    return wk_parse_number(value ? value : "", least, most, number, &cause) ||
           wk_fail(error, "--%s: %s", name, cause.message);
}

bool wk_fuzz_options_set(struct wk_fuzz_options *options, struct wk_check *check, const char *name,
                         const char *value, struct wk_error *error)
{
    const struct {
        const char *name;
        const char **text;
        bool *flag;
        uint64_t *number;
        uint64_t least;
        uint64_t most;
    } table[] = {
        {"seed", .number = &options->seed, .most = INT64_MAX},
        {"programs", .number = &options->programs, .least = 1, .most = MAX_PROGRAMS},
        {"seconds", .number = &options->seconds, .least = 1, .most = MAX_SECONDS},
        {"runtime", .text = &options->runtimes},
        {"shapes", .text = &options->shapes},
        {"without", .text = &options->without},
        {"ignore", .text = &options->ignored},
        {"out", .text = &options->out},
        {"wrong-tables", .flag = &options->wrong_tables},
        {"corrupt", .flag = &options->corrupt},
    };
    for (size_t i = 0; i < WK_COUNT(table); i++) {
        if (strcmp(table[i].name, name) != 0)
            continue;
        if (table[i].number)
            return set_number(table[i].number, name, value, table[i].least, table[i].most, error);
        if (table[i].flag) {
            *table[i].flag = true;
            return !value || wk_fail(error, "--%s takes no value", name);
        }
        if (!value || !*value)
            return wk_fail(error, "--%s needs a value", name);
        *table[i].text = wk_options_keep(&check->options, value);
        return true;
    }
    return wk_options_set(&check->options, name, value, error);
}
