#include "library/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <strings.h>

#define MAX_JOBS 1024U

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
    if (plus == text || (plus && !plus[1] && !strstr(text, "operator")))
        return wk_fail(error, "'%s' is not FUNCTION or FUNCTION+OFFSET", text);
    if (has_offset && !wk_parse_number(plus + 1, 0, UINT64_MAX, offset, error))
        return false;
    *function = has_offset ? wk_format("%.*s", (int)(plus - text), text) : wk_strdup(text);
    return true;
}

void wk_words_add(wk_words *words, const char *word)
{
    WK_APPEND(words, word);
    WK_APPEND(words, NULL);
    words->count--;
}

static uint32_t usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : 1;
}

void wk_options_init(struct wk_options *options)
{
    *options = (struct wk_options){.limits.max_declined = 100,
                                   .jobs = usable_cores(),
                                   .shard = {.index = 1, .count = 1},
                                   .max_shown = WK_DEFAULT_MAX_SHOWN};
}

void wk_options_release(struct wk_options *options)
{
    free(options->archs.items);
    free(options->walkers.items);
    free(options->only.items);
    free(options->modules.items);
    free(options->except.items);
    free(options->ignored.items);
    free(options->readable.items);
    free(options->environment.items);
    free(options->arguments.items);
    free(options->given.items);
    wk_strings_clear(&options->strings);
}

char *wk_options_keep(struct wk_options *options, const char *text)
{
    return WK_APPEND(&options->strings, wk_strdup(text));
}

static const struct wk_option *option_named(const char *name)
{
    const struct wk_option *option;
    for (size_t i = 0; (option = wk_option_at(i)); i++)
        if (strcmp(option->name, name) == 0)
            break;
    return option;
}

const struct wk_given_option *wk_options_replaced(const struct wk_options *options,
                                                  const struct wk_option *option)
{
    for (size_t i = options->given.count; option->repeat != WK_REPEAT_ADDS && i--;) {
        const struct wk_given_option *given = &options->given.items[i];
        if (given->option == option)
            return given;
        if (option->repeat == WK_REPEAT_PER_WALKER && strcmp(given->option->name, "walker") == 0)
            break;
    }
    return NULL;
}

bool wk_options_set(struct wk_options *options, const char *name, const char *value,
                    struct wk_error *error)
{
    const struct wk_option *option = option_named(name);
    if (!option)
        return wk_fail(error, "there is no option named '%s'", name);
    if (!value != !option->argument)
        return wk_fail(error, "--%s %s value", name, value ? "takes no" : "needs a");
    value = wk_options_keep(options, value);
    if (!option->parse(&(struct wk_option_use){options, option, value, error}))
        return wk_fail(error, "--%s: %s", name, error->message);
    const struct wk_given_option *replaced = wk_options_replaced(options, option);
    if (replaced)
        options->given.items[replaced - options->given.items].value = value;
    else
        WK_APPEND(&options->given, (struct wk_given_option){option, value});
    return true;
}

void wk_options_add_argument(struct wk_options *options, const char *argument)
{
    wk_words_add(&options->arguments, wk_options_keep(options, argument));
    options->launch.arguments = options->arguments.items;
}

bool wk_options_validate(const struct wk_options *options, struct wk_error *error)
{
    const struct wk_settings *settings = &options->settings;
    if (!settings->signal && (settings->signal_in || settings->signal_step))
        return wk_fail(error, "--signal-%s needs --signal", settings->signal_in ? "at" : "step");
    if (settings->signal_in && settings->signal_step)
        return wk_fail(error, "--signal-at and --signal-step exclude each other");
    if (options->write_baseline && options->shard.count > 1)
        return wk_fail(error, "a shard sees only some findings: give --write-baseline to `merge`");
    if (!options->walkers.count &&
        (options->walker_presets.options || options->walker_presets.expect_as))
        return wk_fail(error, "--%s needs --walker",
                       options->walker_presets.options ? "walker-options" : "expect-as");
    if (!options->walkers.count && options->walker_presets.conventions)
        return wk_fail(error, "--conventions needs --walker");
    if (options->jobs > MAX_JOBS)
        return wk_fail(error, "--jobs: the maximum is %u", MAX_JOBS);
    return true;
}

/* Options are taken in the table's order, so that the order of typing makes no difference. */
uint64_t wk_options_hash(const struct wk_options *options)
{
    uint64_t hash = wk_hash_text(0, WK_VERSION);
    const struct wk_option *option;
    for (size_t i = 0; (option = wk_option_at(i)); i++)
        WK_EACH (given, &options->given)
            if (given->option == option && option->reach != WK_AFFECTS_NOTHING)
                hash = wk_hash_text(wk_hash_text(hash, option->name), given->value);
    if (options->runtime_file.name)
        hash = wk_hash_bytes(hash, options->runtime_file.text, options->runtime_file.size);
    WK_EACH (argument, &options->arguments)
        hash = wk_hash_text(hash, *argument);
    return hash;
}
