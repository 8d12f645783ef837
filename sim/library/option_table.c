#include "library/option_values.h"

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
#define BY(kind) .parse = wk_option_##kind
#define AS(kind, member) BY(kind), .offset = offsetof(struct wk_options, member)
#define CHOICE(names, member)                                                                      \
    AS(choice, member), .choices = (names), .choice_count = WK_COUNT(names)
#define OF_WALKERS(member)                                                                         \
    BY(of_walkers), .repeat = WK_REPEAT_PER_WALKER,                                                \
                    .offset = offsetof(struct wk_walker_request, member)

static const struct wk_option table[] = {
    {"walkers", "arch", "LIST", "architectures, or `all` (default: all; an ELF file's own)",
     RESULTS, BY(archs), ADDS},
    {"walkers", "walker", "LIST",
     "built-in names, ./plugin.so, guest:SYMBOL or exec:COMMAND (default: a scenario's usual "
     "walkers; cfi for a program)",
     RESULTS, BY(walkers), ADDS},
    {"walkers", "walker-options", "TEXT", "passed to the walkers of the --walker before it",
     RESULTS, OF_WALKERS(options)},
    {"walkers", "expect-as", "WALKER",
     "allow those walkers whatever a scenario expects of, or allows, WALKER", RESULTS,
     OF_WALKERS(expect_as)},

    {"scope", "within", "SYMBOL",
     "check only while SYMBOL is on the stack, and only as far as its caller", REPLAY,
     AS(text, settings.within)},
    {"scope", "only", "GLOBS", "check only inside functions that match", REPLAY, BY(only), ADDS},
    {"scope", "every", "N", "sample: check one instruction in N", RESULTS,
     AS(positive_u64, settings.every)},
    {"scope", "max-visits", "N", "sample: check an instruction at most N times on each call path",
     RESULTS, AS(positive_u32, settings.max_visits)},
    {"scope", "entry-stub", "SYMBOL", "what a walker's guard looks for, in a real program", REPLAY,
     AS(text, settings.entry_stub)},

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
    {"guest", "perf-map", "FILE", "names for code that the guest generates", REPLAY,
     AS(text, launch.perf_map)},
    {"guest", "stack-fill", "FILL", "what unwritten stack holds: zero, poison or stale", REPLAY,
     CHOICE(fills, launch.stack_fill)},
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

    {"limits", "max-steps", "N",
     "stop a guest after N instructions (default: 1000000000; 10000000 for a scenario)", REPLAY,
     AS(positive_u64, settings.max_steps)},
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

    {"report", "format", "FORMAT", "text (default), json, junit or html", NOTHING,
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
