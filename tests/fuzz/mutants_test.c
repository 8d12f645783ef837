#include "support/test.h"

#include "support/mutants/mutants.h"

static void the_corpus_catches_every_mutant(void **state)
{
    assert_true(mutant_count >= 25);
    for (const struct mutant *mutant = mutants; mutant < mutants + mutant_count; mutant++) {
        const char *first = NULL;
        if (!corpus_catches(mutant, 1, &first))
            fail_msg("missed: %s %s", mutant->family->name, mutant->description);
    }
}

static void the_fuzzer_catches_every_mutant(void **state)
{
    for (const struct mutant *mutant = mutants; mutant < mutants + mutant_count; mutant++)
        if (!fuzzer_catches(mutant, 0, 2000, NULL))
            fail_msg("missed: %s %s", mutant->family->name, mutant->description);
}

/* Otherwise a catch could be owed to the copy, and not to the slip. */
static void without_its_slip_no_mutant_is_caught(void **state)
{
    for (size_t i = 0; i < mutant_count; i++) {
        bool is_repeat = false;
        for (size_t j = 0; j < i; j++)
            is_repeat |= mutants[j].family == mutants[i].family &&
                         strcmp(mutants[j].arch, mutants[i].arch) == 0;
        const struct mutant control = {mutants[i].family, NO_SLIP, mutants[i].arch, ""};
        const char *first = NULL;
        if (!is_repeat &&
            (corpus_catches(&control, 1, &first) || fuzzer_catches(&control, 0, 30, NULL)))
            fail_msg("the copy of %s differs on %s, in %s", control.family->name, control.arch,
                     first ? first : "a generated program");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_corpus_catches_every_mutant),
        cmocka_unit_test(the_fuzzer_catches_every_mutant),
        cmocka_unit_test(without_its_slip_no_mutant_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
