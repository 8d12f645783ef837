/* Tables and names that a guest makes at run time. */
#include "support/linux.h"
#include "support/outside.h"

static const char *generated(const char *target)
{
    static const char *source;
    if (!source)
        source = scratch_file("generated.c", "void generated(void (*callback)(void))\n"
                                             "{ callback(); __asm__ volatile(\"\"); }\n");
    return cross_compile(target, source,
                         "-static -nostdlib -fno-pie -Wl,-e,generated,-Ttext-segment=0x30000000");
}

static struct outcome announce(const char *target, const char *options, const char *way)
{
    return outcome_of("%s %s -- %s %s", cross_compile(target, GUESTS "announcer.c", "-static"),
                      options, generated(target), way);
}

static void a_table_counts_until_it_is_taken_back(void **state)
{
    static const char *const ways[] = {"table", "fde", "gdb"};
    for (size_t i = 0; i < WK_COUNT(ways); i++) {
        const struct outcome during = announce(*state, "--within while_announced", ways[i]);
        assert_string_equal(findings_in(during.run), "");
        assert_true(verdicts_in(during.run, "exact") > 8);
        /* Only gdb's interface gives names. */
        assert_contains(findings_in(announce(*state, "--within afterwards", ways[i]).run),
                        i == 2 ? "truncated generated+" : "truncated [anonymous]+");
    }
}

static void other_walkers_see_it_as_a_module(void **state)
{
    const struct outcome outcome =
        announce("x64", "--within while_announced --walker libdw", "table");
    assert_int_equal(outcome.status, 0);
}

static void a_jitdump_gives_names(void **state)
{
    assert_contains(findings_in(announce(*state, "--within afterwards", "jitdump").run),
                    "truncated dumped+");
    const char *saved = scratch_path("saved.dump");
    shell(WALKCHECK " run %s --within afterwards -- %s jitdump 2>%s",
          cross_compile(*state, GUESTS "announcer.c", "-static"), generated(*state), saved);
    assert_contains(
        findings_in(
            announce(*state, text_of("--within afterwards --perf-map %s", saved), "table").run),
        "truncated dumped+");
    must_run("truncate -s 90 %s", saved);
    assert_refused(text_of("%s --perf-map %s", generated(*state), saved), "at byte 40 is cut off");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("x64", a_table_counts_until_it_is_taken_back),
        ON("ia32", a_table_counts_until_it_is_taken_back),
        ON("ppc32", a_table_counts_until_it_is_taken_back),
        ON("ppc32", a_jitdump_gives_names),
        cmocka_unit_test(other_walkers_see_it_as_a_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
