/* Every option, once: the command line and wk_check_set are two ways into this table. */
#ifndef WK_LIBRARY_OPTIONS_H
#define WK_LIBRARY_OPTIONS_H

#include "check/job.h"
#include "report/formats.h"

enum wk_when {
    WK_WHEN_AUTO, /* on a terminal */
    WK_WHEN_ALWAYS,
    WK_WHEN_NEVER,
};

/* A list that ends with NULL once it has any item; `count` leaves that out. */
typedef WK_ARRAY(const char *) wk_words;
void wk_words_add(wk_words *words, const char *word);

struct wk_walker_request {
    const char *spec;               /* as typed; NULL for a walker given by pointer */
    const struct wk_walker *walker; /* NULL until it is resolved */
    const char *options;
    const char *expect_as;
    const char *conventions; /* with commas; or NULL */
};

struct wk_given_option {
    const struct wk_option *option;
    const char *value;
};

struct wk_runtime_text {
    const char *name; /* NULL if there is none */
    const char *text;
    size_t size;
    bool is_in_memory;
};

struct wk_options {
    WK_ARRAY(const struct wk_arch *) archs; /* empty: every one, or an ELF file's own */
    WK_ARRAY(struct wk_walker_request) walkers;
    size_t newest_walkers;                   /* index of the first that the last --walker named */
    struct wk_walker_request walker_presets; /* from before any --walker */
    uint32_t walk_timeout_ms;

    struct wk_settings settings;
    struct wk_launch launch; /* without image and console */
    wk_words only;
    wk_words modules;
    wk_words except;
    wk_words ignored;
    wk_words readable;
    wk_words environment;
    wk_words arguments;
    const char *standard_input;
    struct wk_runtime_text runtime_file;

    struct wk_limits limits;
    bool coverage;
    bool audit;
    bool toolchain;
    bool suggest;
    const char *baseline;
    const char *write_baseline;

    uint32_t jobs; /* at least 1 */
    struct wk_shard shard;

    enum wk_format format;
    const char *output;
    enum wk_when color;
    enum wk_when progress;
    bool show_expected;
    bool table;
    uint64_t max_shown;

    WK_ARRAY(struct wk_given_option) given;
    wk_strings strings; /* what the pointers above lead into */
};

enum wk_option_reach {
    WK_AFFECTS_NOTHING, /* only speed, or how the results are shown */
    WK_AFFECTS_RESULTS, /* so shards must agree on it */
    WK_AFFECTS_REPLAY,  /* so `explain` needs it too */
};

/* What it means to give an option again, with another value. */
enum wk_option_repeat {
    WK_REPEAT_CONFLICTS,  /* the earlier value would be lost, and a check with it */
    WK_REPEAT_PER_WALKER, /* the same, unless a --walker came between */
    WK_REPEAT_ADDS,
    WK_REPEAT_OVERRIDES, /* harmlessly */
};

struct wk_option_use {
    struct wk_options *options;
    const struct wk_option *option;
    const char *value;      /* lasts as long as `options` */
    struct wk_error *error; /* gets only the cause */
};

struct wk_option {
    const char *group; /* "walkers", "scope", "guest", "limits", "gates", "scale" or "report" */
    const char *name;
    const char *argument; /* its name in help; NULL if the option takes none */
    const char *help;
    enum wk_option_reach reach;
    bool (*parse)(const struct wk_option_use *use);
    size_t offset;
    const char *const *choices; /* in an enumeration's order; an unused value is NULL */
    size_t choice_count;
    enum wk_option_repeat repeat;
};

/* NULL past the last. Those of one group are together. */
const struct wk_option *wk_option_at(size_t index);

void wk_options_init(struct wk_options *options);
void wk_options_release(struct wk_options *options);
bool wk_options_set(struct wk_options *options, const char *name, const char *value,
                    struct wk_error *error);
/* The earlier value that setting the option would replace; NULL if there is none. */
const struct wk_given_option *wk_options_replaced(const struct wk_options *options,
                                                  const struct wk_option *option);
void wk_options_add_argument(struct wk_options *options, const char *argument);
/* Gives a copy that lasts as long as the options. */
char *wk_options_keep(struct wk_options *options, const char *text);
/* Refuses options that make no sense together. */
bool wk_options_validate(const struct wk_options *options, struct wk_error *error);
/* Of all that affects results, for wk_shard.plan. */
uint64_t wk_options_hash(const struct wk_options *options);

/* For --ignore. */
bool wk_is_kind_of_finding(const char *kind, struct wk_error *error);
/* Decimal, or hexadecimal after 0x. */
bool wk_parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                     struct wk_error *error);
/* "function" or "function+0x1c". The caller frees `*function`. */
bool wk_parse_place(const char *text, char **function, uint64_t *offset, struct wk_error *error);

#endif
