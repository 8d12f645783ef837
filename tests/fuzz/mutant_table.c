/* Prints the table of docs/fuzzing.md, and fails if a mutant gets away. With a row's number and a
 * folder, leaves that mutant's shrunk reproducers in the folder instead. */
#include "base/alloc.h"
#include "support/mutants/mutants.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    PROGRAMS = 2000,
    SEEDS = 5,
};

static int compare_counts(const void *a, const void *b)
{
    return WK_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* False unless both the corpus and every seed catch it. */
static bool print_row(size_t index, size_t *by_corpus, size_t *by_fuzzer)
{
    const struct mutant *mutant = &mutants[index];
    const char *first = NULL;
    const size_t scenarios = corpus_catches(mutant, SIZE_MAX, &first);
    uint64_t programs[SEEDS];
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        programs[seed] = fuzzer_catches(mutant, seed, PROGRAMS, NULL);
    qsort(programs, SEEDS, sizeof *programs, compare_counts);
    printf("| %zu | `%s` | %s | %s | %zu%s%s%s | ", index + 1, mutant->family->name,
           mutant->description, mutant->arch, scenarios, scenarios == 1 ? " (`" : "",
           scenarios == 1 ? first : "", scenarios == 1 ? "`)" : "");
    if (programs[0])
        printf("%" PRIu64 " | %" PRIu64 " |\n", programs[SEEDS / 2], programs[SEEDS - 1]);
    else
        printf("missed | missed |\n");
    fflush(stdout);
    *by_corpus += scenarios > 0;
    *by_fuzzer += programs[0] > 0;
    return scenarios && programs[0];
}

int main(int count, char **arguments)
{
    if (count > 1) {
        const size_t row = strtoul(arguments[1], NULL, 10);
        if (count == 3 && row >= 1 && row <= mutant_count)
            return !fuzzer_catches(&mutants[row - 1], 0, PROGRAMS, arguments[2]);
        fputs("usage: mutant-table [ROW FOLDER]\n", stderr);
        return 2;
    }
    puts("| | Parent | Slip | On | Scenarios that catch it | Programs, median | Programs, worst |\n"
         "|--:|---|---|---|--:|--:|--:|");
    size_t by_corpus = 0;
    size_t by_fuzzer = 0;
    bool all = true;
    for (size_t i = 0; i < mutant_count; i++)
        all &= print_row(i, &by_corpus, &by_fuzzer);
    printf("\nOf %zu mutants the corpus catches %zu, and the fuzzer %zu with each of %d seeds.\n",
           mutant_count, by_corpus, by_fuzzer, SEEDS);
    return !all;
}
