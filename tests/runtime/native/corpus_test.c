/* The native corpus meets its expectations, and each of them depends on its shape. */
#include "scenario/corpus.h"
#include "support/command.h"
#include "support/scenarios.h"

static void every_expectation_is_met(void **state)
{
    assert_command("run native shapes tables transfers exceptions --arch all", 0, "0 unexpected");
}

static void outside_unwinders_read_the_tables(void **state)
{
    assert_string_equal(query("run calls no-frame-pointers recursion large-frame cold-fragment "
                              "shrink-wrap --walker libdw,libunwind --arch x64",
                              "[.runs[] | select(.status == \"complete\") | "
                              ".checked == .verdicts.exact] | unique | tojson"),
                        "[true]");
}

struct corpus_shape {
    const char *scenario;
    const char *text; /* that makes the shape */
    const char *without;
    const char *expectation; /* that must then fail wherever it applies... */
    const char *except;      /* ...but here */
};

static const struct corpus_shape shapes[] = {
    /* ppc32's standard prologue has this window already. */
    {"mixed-prologue", "hot    mixed", "hot", "fp wrong-frame in hot", "ppc32"},
    {"fp-for-sp", " table=fp-for-sp", "", "cfi truncated in high", NULL},
    {"borrowed-fp", " scratch=fp", "", "fp truncated in compiled", NULL},
    {"moddi3", " scratch=fp", "", "fp truncated in __moddi3", NULL},
    {"push-ahead", " ahead=2", "", "fp wrong-frame in stub", NULL},
    {"no-push", "  spill 2\n", "", "cfi fault in spiller", NULL},
    {"two-conventions", " frame=other", "", "fp truncated in generated", NULL},
    {"one-step", " split", "", "cfi fault in big", NULL},
    {"no-table", " table=none", "", "cfi truncated in jitted", NULL},
    {"next-function", "  exit\n", "", "cfi fault in check", NULL},
    {"resizing-tail-call", "pops=8", "pops=1", "cfi wrong-register in wide", NULL},
    {"signed-return", "  sign", "", "libdw fault in outer", NULL},
    {"linear", "  return times=1\n", "", "cfi fault in lookup", NULL},
    {"no-push", "  read-pc\n", "", "cfi extra-frame in pic", NULL},
    {"shrink-wrap", "  prologue\n", "", "fp missing-frame in get", NULL},
    {"no-epilogue", " table=no-epilogue", "", "cfi fault in get", NULL},
    {"cold-entry", " table=cold-entry", "", "cfi fault in parse.cold", NULL},
    {"no-restore", " realign=64", "", "cfi fault in vector", NULL},
    {"return-in-register", " return=register", "", "scan missing-frame in spawn", NULL},
    {"short-leaf", " frame=short", "", "fp wrong-frame in leaf", NULL},
    {"short-leaf", " frame=short", "", "fp truncated in leaf", NULL},
    {"empty", "  call leaf\n", "", "cfi wrong-frame in outer", NULL},
    {"code-in-slots", "  plant &callback slot=0\n  plant inside:callback slot=2\n", "",
     "scan extra-frame in schedule", NULL},
    {"new-fiber", "set stack-fill=stale\n", "", "fp extra-frame in fiber_entry", NULL},
    {"released-slots", "set clobber-below-sp\n", "", "cfi fault in routine", NULL},
};

static bool applies(const struct corpus_shape *shape, const struct wk_scenario *scenario,
                    const struct wk_arch *arch)
{
    bool claimed = false;
    WK_EACH (claim, &scenario->claims) {
        char *line = wk_claim_print(claim);
        claimed |= claim->expectation.required && strstr(line, shape->expectation) &&
                   wk_arch_selected(arch, claim->on, claim->except);
        free(line);
    }
    return claimed && wk_arch_selected(arch, NULL, shape->except) && built(scenario, arch);
}

static const char *replaced(const char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);
    return at ? text_of("%.*s%s%s", (int)(at - text), text, new,
                        replaced(at + strlen(old), old, new))
              : text;
}

static void assert_needed(const struct corpus_shape *shape)
{
    const char *text = wk_corpus_named(shape->scenario)->text;
    assert_contains(text, shape->text);
    const char *path = scratch_file("without.wk", replaced(text, shape->text, shape->without));
    const char *failing = query(
        text_of("run %s --arch all --jobs 1", path),
        text_of("[.runs[] | select(any(.unmet[]?; contains(\"%s\"))) | \"<\\(.arch)>\"] | add",
                shape->expectation));
    struct wk_scenario *scenario = parsed(text);
    int checked = 0;
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const char *arch = wk_arch_at(i)->target.name;
        if (!applies(shape, scenario, wk_arch_at(i)))
            continue;
        checked++;
        if (!strstr(failing, text_of("<%s>", arch)))
            fail_msg("%s on %s: `%s` holds without `%s`", shape->scenario, arch, shape->expectation,
                     shape->text);
    }
    assert_true(checked > 0);
    wk_scenario_destroy(scenario);
}

static void each_expectation_fails_without_its_shape(void **state)
{
    for (size_t i = 0; i < WK_COUNT(shapes); i++)
        assert_needed(&shapes[i]);
}

static void the_manual_lists_every_scenario(void **state)
{
    const char *manual = must_run("cat docs/corpus.md");
    for (size_t i = 0; i < wk_corpus_count; i++) {
        struct wk_scenario *scenario = parsed(wk_corpus[i].text);
        if (scenario->vocabulary == wk_runtime_named("native")->vocabulary)
            assert_contains(manual, text_of("`%s`", wk_corpus[i].name));
        wk_scenario_destroy(scenario);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_expectation_is_met),
        cmocka_unit_test(outside_unwinders_read_the_tables),
        cmocka_unit_test(each_expectation_fails_without_its_shape),
        cmocka_unit_test(the_manual_lists_every_scenario),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
