/* Every mutant of right assembly that changes a value has a finding, and no other function has. */
#include "support/command.h"
#include "support/linux.h"
#include "support/table_mutants.h"

/* Prints each mutant that is misjudged, and returns their number. */
static size_t misjudged(const struct table_mutants *mutants, const char *command, bool signals)
{
    const char *blamed =
        query(text_of("%s %s %s", command, mutants->object, signals ? "--clobber-below-sp" : ""),
              ".runs[] | if .status == \"complete\" then . else error(.reason) end"
              " | [.findings[].function] | unique | join(\" \")");
    size_t count = 0;
    WK_EACH (mutant, &mutants->list) {
        const bool is_wrong = signals ? mutant->is_wrong_under_signals : mutant->is_wrong;
        if (is_wrong == (strstr(blamed, mutant->function) != NULL))
            continue;
        print_error("%s: %s%s: %s: %s\n", command, is_wrong ? "missed" : "false alarm",
                    signals ? " under signals" : "", mutant->function, mutant->change);
        count++;
    }
    const char *const innocent[] = {MUTANT_DRIVER, "leaf", "walkcheck_start"};
    for (size_t i = 0; i < WK_COUNT(innocent); i++)
        if (strstr(blamed, innocent[i]) && ++count)
            print_error("%s is blamed\n", innocent[i]);
    return count;
}

static void exactly_the_wrong_mutants_are_caught(void **state)
{
    struct table_mutants mutants = make_table_mutants(*state);
    size_t wrong = 0;
    WK_EACH (mutant, &mutants.list)
        wrong += mutant->is_wrong;
    print_message("%zu mutants, of which %zu change a value\n", mutants.list.count - 1, wrong);
    assert_false(mutants.list.items[0].is_wrong_under_signals);
    assert_in_range(wrong, mutants.list.count / 2, mutants.list.count - 5);
    const char *const commands[] = {"run --call " MUTANT_DRIVER, "audit"};
    size_t count = 0;
    for (size_t i = 0; i < WK_COUNT(commands); i++)
        count += misjudged(&mutants, commands[i], false) + misjudged(&mutants, commands[i], true);
    free(mutants.list.items);
    assert_int_equal(count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ON_ALL_TARGETS(exactly_the_wrong_mutants_are_caught)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
