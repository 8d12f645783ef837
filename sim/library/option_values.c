#include "library/option_values.h"

#include "base/names.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#define LAST_SIGNAL 64
#define MEMBER(type, base, option) (*(__typeof__(type) *)((char *)(base) + (option)->offset))

/* Every parser has the same parameters, and few need them all. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

bool wk_parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                     struct wk_error *error)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || *end)
        return wk_fail(error, "'%s' is not a whole number", text);
    if (*number < least)
        return wk_fail(error, "%s is below the minimum of %" PRIu64, text, least);
    if (errno || *number > most)
        return wk_fail(error, "%s is above the maximum of %" PRIu64, text, most);
    return true;
}

bool wk_parse_place(const char *text, char **function, uint64_t *offset, struct wk_error *error)
{
    const char *plus = strrchr(text, '+');
    const bool has_offset = plus && isdigit((unsigned char)plus[1]);
    *offset = 0;
    if (plus == text || (plus && !plus[1]))
        return wk_fail(error, "'%s' is not FUNCTION or FUNCTION+OFFSET", text);
    if (has_offset && !wk_parse_number(plus + 1, 0, UINT64_MAX, offset, error))
        return false;
    *function = has_offset ? wk_format("%.*s", (int)(plus - text), text) : wk_strdup(text);
    return true;
}

/* Cuts the next item off a list with commas; NULL at its end. */
static char *next_item(char **list)
{
    *list += strspn(*list, ", ");
    if (!**list)
        return NULL;
    char *item = *list;
    char *end = item + strcspn(item, ",");
    *list = *end ? end + 1 : end;
    while (end[-1] == ' ')
        end--;
    *end = 0;
    return item;
}

static bool needs_items(const char *list, struct wk_error *error)
{
    return list[strspn(list, ", ")] || wk_fail(error, "the list is empty");
}

bool wk_option_flag(struct wk_options *options, const struct wk_option *option, const char *value,
                    struct wk_error *error)
{
    MEMBER(bool, options, option) = true;
    return true;
}

bool wk_option_text(struct wk_options *options, const struct wk_option *option, const char *value,
                    struct wk_error *error)
{
    MEMBER(const char *, options, option) = value;
    return *value || wk_fail(error, "the value is empty");
}

bool wk_option_choice(struct wk_options *options, const struct wk_option *option, const char *value,
                      struct wk_error *error)
{
    const int32_t index = wk_name_index(option->choices, option->choice_count, value);
    if (index >= 0) {
        MEMBER(uint32_t, options, option) = (uint32_t)index;
        return true;
    }
    wk_fail(error, "'%s' is not one of:", value);
    for (size_t i = 0; i < option->choice_count; i++)
        if (option->choices[i])
            wk_fail(error, "%s %s", error->message, option->choices[i]);
    return false;
}

bool wk_option_u64(struct wk_options *options, const struct wk_option *option, const char *value,
                   struct wk_error *error)
{
    return wk_parse_number(value, 0, UINT64_MAX, &MEMBER(uint64_t, options, option), error);
}

bool wk_option_positive_u64(struct wk_options *options, const struct wk_option *option,
                            const char *value, struct wk_error *error)
{
    return wk_parse_number(value, 1, INT64_MAX, &MEMBER(uint64_t, options, option), error);
}

bool wk_option_positive_u32(struct wk_options *options, const struct wk_option *option,
                            const char *value, struct wk_error *error)
{
    uint64_t number;
    if (!wk_parse_number(value, 1, INT32_MAX, &number, error))
        return false;
    MEMBER(uint32_t, options, option) = (uint32_t)number;
    return true;
}

bool wk_option_percent(struct wk_options *options, const struct wk_option *option,
                       const char *value, struct wk_error *error)
{
    char *end;
    const double percent = strtod(value, &end);
    if (end == value || end[*end == '%'] || !(percent >= 0 && percent <= 100))
        return wk_fail(error, "'%s' is not a percentage from 0 to 100", value);
    MEMBER(double, options, option) = percent;
    return true;
}

static void add_arch(struct wk_options *options, const struct wk_arch *arch)
{
    WK_EACH (chosen, &options->archs)
        if (*chosen == arch)
            return;
    WK_APPEND(&options->archs, arch);
}

static bool unknown_arch(const char *name, struct wk_error *error)
{
    wk_fail(error, "'%s' is not one of: all", name);
    for (size_t i = 0; i < wk_arch_count(); i++)
        wk_fail(error, "%s %s", error->message, wk_arch_at(i)->target.name);
    return false;
}

bool wk_option_archs(struct wk_options *options, const struct wk_option *option, const char *value,
                     struct wk_error *error)
{
    char *list = wk_options_keep(options, value);
    for (const char *name; (name = next_item(&list));) {
        if (strcasecmp(name, "all") == 0)
            for (size_t i = 0; i < wk_arch_count(); i++)
                add_arch(options, wk_arch_at(i));
        else if (wk_arch_named(name))
            add_arch(options, wk_arch_named(name));
        else
            return unknown_arch(name, error);
    }
    return needs_items(value, error);
}

bool wk_option_walkers(struct wk_options *options, const struct wk_option *option,
                       const char *value, struct wk_error *error)
{
    options->newest_walkers = options->walkers.count;
    for (char *list = wk_options_keep(options, value); *(list += strspn(list, ", "));) {
        /* A command may have commas of its own, so it takes the rest. */
        const bool is_command = strncmp(list, "exec:", 5) == 0;
        struct wk_walker_request request = options->walker_presets;
        request.spec = is_command ? list : next_item(&list);
        WK_APPEND(&options->walkers, request);
        if (is_command)
            break;
    }
    return needs_items(value, error);
}

bool wk_option_of_walkers(struct wk_options *options, const struct wk_option *option,
                          const char *value, struct wk_error *error)
{
    if (!options->walkers.count)
        MEMBER(const char *, &options->walker_presets, option) = value;
    for (size_t i = options->newest_walkers; i < options->walkers.count; i++)
        MEMBER(const char *, &options->walkers.items[i], option) = value;
    return true;
}

bool wk_option_only(struct wk_options *options, const struct wk_option *option, const char *value,
                    struct wk_error *error)
{
    char *list = wk_options_keep(options, value);
    for (const char *glob; (glob = next_item(&list));)
        wk_words_add(&options->only, glob);
    options->settings.only = options->only.items;
    return needs_items(value, error);
}

bool wk_option_readable(struct wk_options *options, const struct wk_option *option,
                        const char *value, struct wk_error *error)
{
    wk_words_add(&options->readable, value);
    options->launch.readable = options->readable.items;
    return true;
}

bool wk_option_environment(struct wk_options *options, const struct wk_option *option,
                           const char *value, struct wk_error *error)
{
    if (*value == '=' || !strchr(value, '='))
        return wk_fail(error, "'%s' is not NAME=VALUE", value);
    wk_words_add(&options->environment, value);
    options->launch.environment = options->environment.items;
    return true;
}

bool wk_option_signal(struct wk_options *options, const struct wk_option *option, const char *value,
                      struct wk_error *error)
{
    /* Linux's usual numbers, whatever the host's are. */
    static const char *const names[] = {
        NULL,   "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
        "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
        "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS",
    };
    int32_t signal =
        wk_name_index(names, WK_COUNT(names), strncasecmp(value, "SIG", 3) ? value : value + 3);
    uint64_t number;
    if (wk_parse_number(value, 1, LAST_SIGNAL, &number, error))
        signal = (int32_t)number;
    if (signal < 0)
        return wk_fail(error, "'%s' is not a signal, such as SIGPROF or 27", value);
    options->settings.signal = signal;
    return true;
}

bool wk_option_signal_at(struct wk_options *options, const struct wk_option *option,
                         const char *value, struct wk_error *error)
{
    char *function = NULL;
    if (!wk_parse_place(value, &function, &options->settings.signal_offset, error))
        return false;
    options->settings.signal_in = WK_APPEND(&options->strings, function);
    return true;
}

bool wk_option_fail_on(struct wk_options *options, const struct wk_option *option,
                       const char *value, struct wk_error *error)
{
    options->limits.fail_on_guard = true;
    return strcasecmp(value, "guard") == 0 || wk_fail(error, "'%s' is not one of: guard", value);
}

bool wk_option_shard(struct wk_options *options, const struct wk_option *option, const char *value,
                     struct wk_error *error)
{
    char *rest = wk_options_keep(options, value);
    const char *first = strsep(&rest, "/");
    uint64_t index;
    uint64_t count;
    if (!rest || !wk_parse_number(rest, 1, UINT32_MAX, &count, error) ||
        !wk_parse_number(first, 1, count, &index, error))
        return wk_fail(error, "'%s' is not I/N with I from 1 to N", value);
    options->shard = (struct wk_shard){.index = (uint32_t)index, .count = (uint32_t)count};
    return true;
}
