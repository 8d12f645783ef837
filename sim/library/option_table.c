/* Every option of a check, and how each kind reads its value. */
#include "base/file.h"
#include "base/names.h"
#include "library/options.h"
#include "runtime/runtime_file.h"

#include <strings.h>

#define LAST_SIGNAL 64
#define MEMBER(type, base) WK_MEMBER(type, base, use->option->offset)

/* A comma within the brackets of a C++ name ends no item. `operator<` opens none that closes. */
static size_t item_length(const char *item)
{
    int depth = 0;
    for (const char *at = item; *at; at++) {
        if (*at == ',' && !depth)
            return (size_t)(at - item);
        depth += (*at == '<' || *at == '(') - (depth && (*at == '>' || *at == ')'));
    }
    return depth ? strcspn(item, ",") : strlen(item);
}

/* Cuts the next item off a list with commas; NULL at its end. */
static char *next_item(char **list)
{
    *list += strspn(*list, ", ");
    if (!**list)
        return NULL;
    char *item = *list;
    char *end = item + item_length(item);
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

static bool parse_flag(const struct wk_option_use *use)
{
    MEMBER(bool, use->options) = true;
    return true;
}

static bool parse_text(const struct wk_option_use *use)
{
    MEMBER(const char *, use->options) = use->value;
    return *use->value || wk_fail(use->error, "the value is empty");
}

static bool parse_choice(const struct wk_option_use *use)
{
    const int32_t index =
        wk_name_index(use->option->choices, use->option->choice_count, use->value);
    if (index >= 0) {
        MEMBER(uint32_t, use->options) = (uint32_t)index;
        return true;
    }
    wk_fail(use->error, "'%s' is not one of:", use->value);
    for (size_t i = 0; i < use->option->choice_count; i++)
        if (use->option->choices[i])
            wk_fail(use->error, "%s %s", use->error->message, use->option->choices[i]);
    return false;
}

static bool parse_u64(const struct wk_option_use *use)
{
    return wk_parse_number(use->value, 0, UINT64_MAX, &MEMBER(uint64_t, use->options), use->error);
}

static bool parse_positive_u64(const struct wk_option_use *use)
{
    return wk_parse_number(use->value, 1, INT64_MAX, &MEMBER(uint64_t, use->options), use->error);
}

static bool parse_positive_u32(const struct wk_option_use *use)
{
    uint64_t number;
    if (!wk_parse_number(use->value, 1, INT32_MAX, &number, use->error))
        return false;
    MEMBER(uint32_t, use->options) = (uint32_t)number;
    return true;
}

static bool parse_percent(const struct wk_option_use *use)
{
    char *end;
    const double percent = strtod(use->value, &end);
    if (end == use->value || end[*end == '%'] || !(percent >= 0 && percent <= 100))
        return wk_fail(use->error, "'%s' is not a percentage from 0 to 100", use->value);
    MEMBER(double, use->options) = percent;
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

static bool parse_archs(const struct wk_option_use *use)
{
    char *list = wk_options_keep(use->options, use->value);
    for (const char *name; (name = next_item(&list));) {
        if (strcasecmp(name, "all") == 0)
            for (size_t i = 0; i < wk_arch_count(); i++)
                add_arch(use->options, wk_arch_at(i));
        else if (wk_arch_named(name))
            add_arch(use->options, wk_arch_named(name));
        else
            return unknown_arch(name, use->error);
    }
    return needs_items(use->value, use->error);
}

static bool parse_walkers(const struct wk_option_use *use)
{
    use->options->newest_walkers = use->options->walkers.count;
    for (char *list = wk_options_keep(use->options, use->value); *(list += strspn(list, ", "));) {
        /* A command may have commas of its own, so it takes the rest. */
        const bool is_command = strncmp(list, "exec:", 5) == 0;
        struct wk_walker_request request = use->options->walker_presets;
        request.spec = is_command ? list : next_item(&list);
        WK_APPEND(&use->options->walkers, request);
        if (is_command)
            break;
    }
    return needs_items(use->value, use->error);
}

static bool parse_of_walkers(const struct wk_option_use *use)
{
    if (!use->options->walkers.count)
        MEMBER(const char *, &use->options->walker_presets) = use->value;
    for (size_t i = use->options->newest_walkers; i < use->options->walkers.count; i++)
        MEMBER(const char *, &use->options->walkers.items[i]) = use->value;
    return true;
}

static bool add_items(const struct wk_option_use *use, wk_words *words)
{
    char *list = wk_options_keep(use->options, use->value);
    for (const char *item; (item = next_item(&list));)
        wk_words_add(words, item);
    return needs_items(use->value, use->error);
}

static bool parse_globs(const struct wk_option_use *use)
{
    struct wk_options *options = use->options;
    const bool sound = add_items(use, &MEMBER(wk_words, options));
    options->settings.only = options->only.items;
    options->settings.modules = options->modules.items;
    options->settings.except = options->except.items;
    return sound;
}

static bool parse_ignore(const struct wk_option_use *use)
{
    bool sound = add_items(use, &use->options->ignored);
    WK_EACH (kind, &use->options->ignored)
        sound = sound && wk_is_kind_of_finding(*kind, use->error);
    return sound;
}

static bool parse_readable(const struct wk_option_use *use)
{
    wk_words_add(&use->options->readable, use->value);
    use->options->launch.readable = use->options->readable.items;
    return true;
}

static bool parse_runtime_file(const struct wk_option_use *use)
{
    size_t size = 0;
    char *text = (char *)wk_read_file(use->value, WK_MAX_RUNTIME_FILE, &size, use->error);
    if (text)
        use->options->runtime_file = (struct wk_runtime_text){
            use->value, WK_APPEND(&use->options->strings, text), size, false};
    return text;
}

static bool parse_environment(const struct wk_option_use *use)
{
    if (*use->value == '=' || !strchr(use->value, '='))
        return wk_fail(use->error, "'%s' is not NAME=VALUE", use->value);
    wk_words_add(&use->options->environment, use->value);
    use->options->launch.environment = use->options->environment.items;
    return true;
}

static bool parse_signal(const struct wk_option_use *use)
{
    /* Linux's usual numbers, whatever the host's are. */
    static const char *const names[] = {
        NULL,   "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
        "SEGV", "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
        "TTOU", "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "IO",   "PWR",  "SYS",
    };
    int32_t signal = wk_name_index(names, WK_COUNT(names),
                                   strncasecmp(use->value, "SIG", 3) ? use->value : use->value + 3);
    uint64_t number;
    if (wk_parse_number(use->value, 1, LAST_SIGNAL, &number, use->error))
        signal = (int32_t)number;
    if (signal < 0)
        return wk_fail(use->error, "'%s' is not a signal, such as SIGPROF or 27", use->value);
    use->options->settings.signal = signal;
    return true;
}

static bool parse_signal_at(const struct wk_option_use *use)
{
    char *function = NULL;
    if (!wk_parse_place(use->value, &function, &use->options->settings.signal_offset, use->error))
        return false;
    use->options->settings.signal_in = WK_APPEND(&use->options->strings, function);
    return true;
}

static bool parse_fail_on(const struct wk_option_use *use)
{
    use->options->limits.fail_on_guard = true;
    return strcasecmp(use->value, "guard") == 0 ||
           wk_fail(use->error, "'%s' is not one of: guard", use->value);
}

static bool parse_shard(const struct wk_option_use *use)
{
    char *rest = wk_options_keep(use->options, use->value);
    const char *first = strsep(&rest, "/");
    uint64_t index;
    uint64_t count;
    if (!rest || !wk_parse_number(rest, 1, UINT32_MAX, &count, use->error) ||
        !wk_parse_number(first, 1, count, &index, use->error))
        return wk_fail(use->error, "'%s' is not I/N with I from 1 to N", use->value);
    use->options->shard = (struct wk_shard){.index = (uint32_t)index, .count = (uint32_t)count};
    return true;
}

static const char *const models[WK_MODEL_COUNT] = {
    [WK_MODEL_V1] = "x86-64",    [WK_MODEL_V2] = "x86-64-v2", [WK_MODEL_V3] = "x86-64-v3",
    [WK_MODEL_V4] = "x86-64-v4", [WK_MODEL_ZEN3] = "zen3",    [WK_MODEL_ICELAKE] = "icelake",
};
static const char *const fills[] = {
    [WK_FILL_ZERO] = "zero",
    [WK_FILL_POISON] = "poison",
    [WK_FILL_STALE] = "stale",
};

static const char *const details[] = {
    [WK_DETAIL_UNEXPECTED] = "unexpected",
    [WK_DETAIL_NONE] = "none",
    [WK_DETAIL_ALL] = "all",
};

static const char *const whens[] = {
    [WK_WHEN_AUTO] = "auto",
    [WK_WHEN_ALWAYS] = "always",
    [WK_WHEN_NEVER] = "never",
};

#define NOTHING .reach = WK_AFFECTS_NOTHING
#define RESULTS .reach = WK_AFFECTS_RESULTS
#define REPLAY .reach = WK_AFFECTS_REPLAY
#define ADDS .repeat = WK_REPEAT_ADDS
#define OVERRIDES .repeat = WK_REPEAT_OVERRIDES
#define BY(kind) .parse = parse_##kind
#define AS(kind, member) BY(kind), .offset = offsetof(struct wk_options, member)
#define CHOICE(names, member)                                                                      \
    AS(choice, member), .choices = (names), .choice_count = WK_COUNT(names)
#define OF_WALKERS(member)                                                                         \
    BY(of_walkers), .repeat = WK_REPEAT_PER_WALKER,                                                \
                    .offset = offsetof(struct wk_walker_request, member)

static const struct wk_option table[] = {
    {"walkers", "arch", "LIST", "architectures, or `all` (default: all but cortex-m; a file's own)",
     RESULTS, BY(archs), ADDS},
    {"walkers", "walker", "LIST",
     "built-in names, ./plugin.so, guest:SYMBOL[@LIBRARY], guest-frames:SYMBOL[@LIBRARY] or "
     "exec:COMMAND (default: a scenario's usual "
     "walkers; cfi for a program)",
     RESULTS, BY(walkers), ADDS},
    {"walkers", "walker-options", "TEXT", "passed to the walkers of the --walker before it",
     RESULTS, OF_WALKERS(options)},
    {"walkers", "expect-as", "WALKER",
     "allow those walkers whatever a scenario expects of, or allows, WALKER", RESULTS,
     OF_WALKERS(expect_as)},
    {"walkers", "conventions", "LIST",
     "what those walkers do by design: call-sites, no-frame-0, no-outermost", RESULTS,
     OF_WALKERS(conventions)},

    {"scope", "within", "SYMBOL",
     "check only while SYMBOL is on the stack, and only as far as its caller", REPLAY,
     AS(text, settings.within)},
    {"scope", "only", "GLOBS", "check only inside functions that match", REPLAY, AS(globs, only),
     ADDS},
    {"scope", "own-code", NULL, "leave out the toolchain's stubs and the system's libraries",
     REPLAY, AS(flag, settings.own_code)},
    {"scope", "module", "GLOBS", "leave out all but the programs and libraries that match", REPLAY,
     AS(globs, modules), ADDS},
    {"scope", "except", "GLOBS", "leave out the functions and libraries that match", REPLAY,
     AS(globs, except), ADDS},
    {"scope", "ignore", "KINDS",
     "only count findings of these kinds: no-entry, a verdict, or who is at fault", RESULTS,
     BY(ignore), ADDS},
    {"scope", "every", "N", "sample: check one instruction in N", RESULTS,
     AS(positive_u64, settings.every)},
    {"scope", "max-visits", "N", "sample: check an instruction at most N times on each call path",
     RESULTS, AS(positive_u32, settings.max_visits)},
    {"scope", "safety-only", NULL, "judge only crashes, hangs and wild reads", REPLAY,
     AS(flag, settings.safety_only)},
    {"scope", "general-step", NULL, "take no short cuts: slower, with the same results", NOTHING,
     AS(flag, settings.general_step)},
    {"scope", "entry-stub", "SYMBOL", "what a walker's guard looks for, in a real program", REPLAY,
     AS(text, settings.entry_stub)},
    {"scope", "runtime-file", "FILE",
     "which frames of a real program its VM's walkers should report", REPLAY, BY(runtime_file)},

    {"guest", "call", "SYMBOL", "call this function, with the arguments after --", REPLAY,
     AS(text, launch.call)},
    {"guest", "sysroot", "DIR", "where ld.so and libraries are (default: the cross toolchain's)",
     REPLAY, AS(text, launch.sysroot)},
    {"guest", "read", "PATH", "let the guest read this file or folder; may be repeated", REPLAY,
     BY(readable), ADDS},
    {"guest", "env", "NAME=VALUE", "a variable for the guest, which inherits none; may be repeated",
     REPLAY, BY(environment), ADDS},
    {"guest", "stdin", "FILE", "the guest's standard input (default: walkcheck's)", REPLAY,
     AS(text, standard_input)},
    {"guest", "perf-map", "FILE",
     "names for code that the guest generates: a perf map or a jitdump", REPLAY,
     AS(text, launch.perf_map)},
    {"guest", "stack-fill", "FILL", "what unwritten stack holds: zero, poison or stale", REPLAY,
     CHOICE(fills, launch.stack_fill)},
    {"guest", "cpu", "MODEL", "what x86 code is told it runs on, such as x86-64-v3 or icelake",
     REPLAY, CHOICE(models, launch.model)},
    {"guest", "schedule", "SEED",
     "give threads turns of random order and length (default: 0, equal turns)", REPLAY,
     AS(u64, launch.schedule)},
    {"guest", "clobber-below-sp", NULL, "overwrite what lies below sp, as an interrupt would",
     REPLAY, AS(flag, settings.clobber_below_sp)},
    {"guest", "signal", "SIGNAL", "deliver this signal to the guest's handler, once", REPLAY,
     BY(signal)},
    {"guest", "signal-at", "FUNC+OFF", "deliver it on the first arrival here", REPLAY,
     BY(signal_at)},
    {"guest", "signal-step", "N", "deliver it at this step", REPLAY,
     AS(positive_u64, settings.signal_step)},
    {"guest", "corrupt", "SEED", "damage each snapshot, and check only that the walker survives",
     REPLAY, AS(positive_u64, settings.corruption)},

    {"forcing", "audit", NULL, "the input is audited, and not run", REPLAY, AS(flag, audit)},
    {"forcing", "toolchain", NULL, "audit the toolchain's own stubs too", REPLAY,
     AS(flag, toolchain)},
    {"forcing", "suggest", NULL,
     "list each faulty function with the directives that would be right", RESULTS,
     AS(flag, suggest)},

    {"limits", "max-steps", "N",
     "stop a guest after N instructions (default: 1000000000; 10000000 for a scenario; in an "
     "audit, 1000000 and up for each function)",
     REPLAY, AS(positive_u64, settings.max_steps)},
    {"limits", "max-depth", "N", "stop a guest that is N frames deep (default: 50000)", REPLAY,
     AS(positive_u32, settings.max_depth)},
    {"limits", "walk-timeout", "MS", "a walk that takes this long is a hang", REPLAY,
     AS(positive_u32, walk_timeout_ms)},

    {"gates", "ignore-expectations", NULL, "treat every fault as unexpected", RESULTS,
     AS(flag, settings.ignore_expectations)},
    {"gates", "fail-on", "guard", "exit 1 on a guard's unexpected false positive or miss", RESULTS,
     BY(fail_on)},
    {"gates", "max-declined", "PERCENT", "exit 3 if a walker declines more on any architecture",
     RESULTS, AS(percent, limits.max_declined)},
    {"gates", "min-coverage", "PERCENT", "exit 3 if a run checks fewer of its instructions",
     RESULTS, AS(percent, limits.min_coverage)},
    {"gates", "baseline", "FILE", "accept the findings that FILE lists", RESULTS,
     AS(text, baseline)},
    {"gates", "write-baseline", "FILE", "list this run's findings in FILE, and accept them",
     NOTHING, AS(text, write_baseline)},

    {"scale", "jobs", "N", "worker processes (default: one for each core)", NOTHING,
     AS(positive_u32, jobs), OVERRIDES},
    {"scale", "shard", "I/N", "do part I of N, counting from 1; `merge` joins the reports", NOTHING,
     BY(shard)},

    {"report", "format", "FORMAT", "text (default), json, junit, sarif or html", NOTHING,
     CHOICE(wk_format_names, format), OVERRIDES},
    {"report", "output", "FILE", "write to FILE instead of standard output", NOTHING,
     AS(text, output)},
    {"report", "coverage", NULL, "list what was checked and never reached, by function", RESULTS,
     AS(flag, coverage)},
    {"report", "detail", "WHICH",
     "findings that keep their stacks: unexpected (default), none, or all, with a listing", NOTHING,
     CHOICE(details, settings.detail), OVERRIDES},
    {"report", "show-expected", NULL, "show expected findings, and the guard's, too", NOTHING,
     AS(flag, show_expected)},
    {"report", "table", NULL, "show the corpus's full table, in place of the introduction", NOTHING,
     AS(flag, table)},
    {"report", "max-shown", "N", "items in each list of a text report (default: 20; 0 for all)",
     NOTHING, AS(u64, max_shown), OVERRIDES},
    {"report", "color", "WHEN", "auto (default: on a terminal), always or never", NOTHING,
     CHOICE(whens, color), OVERRIDES},
    {"report", "progress", "WHEN", "auto (default: on long runs), always or never", NOTHING,
     CHOICE(whens, progress), OVERRIDES},
};

const struct wk_option *wk_option_at(size_t index)
{
    return index < WK_COUNT(table) ? &table[index] : NULL;
}
