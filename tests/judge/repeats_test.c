/* A fault that is only counted must be excused just as one that is held. */
#include "builtin.h"
#include "result/run.h"
#include "support/guests.h"
#include "support/linux.h"

enum {
    ROUNDS = 400
};

/* `maybe` points rbp at a record of main's landing place, runs `nops`, and then on every second
 * round jumps there. From that mov on, fp's walk is the stack of the landing: wrong-frame on a
 * round that returns, and on one that jumps excused for the last 512 faults. */
static uint64_t wrong_frames(int nops, struct wk_settings settings)
{
    const char *path = guest_from_assembly(
        "x64", text_of("func main; push %%rbp; mov %%rsp,%%rbp; mov $%d,%%r12d\n"
                       "lea 2f(%%rip),%%rax; push %%rax; push %%rbp; mov %%rsp,%%r13\n"
                       "1: call mid; nop; 2: dec %%r12d; jnz 1b; leave; ret; endfunc main\n"
                       "func mid; push %%rbp; mov %%rsp,%%rbp; call maybe; pop %%rbp; ret\n"
                       "endfunc mid\n"
                       "func maybe; mov %%rbp,%%rdx; lea 2b(%%rip),%%rax; mov %%r13,%%rbp\n"
                       ".rept %d; nop; .endr; test $1,%%r12d; jz 3f; mov %%rdx,%%rbp; ret\n"
                       "3: mov %%r13,%%rsp; mov (%%r13),%%rbp; jmp *%%rax; endfunc maybe",
                       ROUNDS, nops));
    settings.only = WORDS("maybe");
    struct wk_run *run = check_guest(path, wk_builtin_named("fp"), settings);
    const uint64_t count = run->verdicts[WK_WRONG_FRAME];
    wk_run_destroy(run);
    return count;
}

static void a_landing_excuses_repeats(void **state)
{
    /* --max-visits takes the longer way, which counts no repeats. */
    const struct wk_settings ways[] = {{0}, {.general_step = true}};
    for (size_t i = 0; i < WK_COUNT(ways); i++) {
        /* A round that returns is wrong at the nops, test, jz and mov. */
        assert_int_equal(wrong_frames(200, ways[i]), ROUNDS / 2 * 203);
        /* One that jumps is at the nops, test, jz and two movs, and then has a fault at jmp. */
        assert_int_equal(wrong_frames(600, ways[i]), ROUNDS / 2 * (603 + 604 - 511));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_landing_excuses_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
