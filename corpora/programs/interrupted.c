/* Has a handler for SIGPROF and raises nothing, for `--signal`. The result must not depend on where
 * a signal lands. `target` follows a function whose last rules differ from its own first ones, so a
 * walker that subtracts one from an interrupted pc goes wrong at its first instruction. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static volatile int handled;
static volatile double noise = 3;

static void handler(int signal)
{
    noise = noise * signal / 7;
    handled++;
}

__attribute__((noinline, noreturn)) void before_target(int status)
{
    volatile char locals[200];
    locals[0] = (char)status;
    exit(locals[0]);
}

__attribute__((noinline)) unsigned target(unsigned value, double scale)
{
    unsigned long long sum = 0xfffffff0;
    for (int round = 0; round < 4; round++) {
        value = value & 1 ? 3 * value + 1 : value / 2;
        sum += value > 50 ? value : (unsigned)(value * scale);
    }
    return (unsigned)(sum >> 32) + (unsigned)sum;
}

int main(int count, char **arguments)
{
    (void)arguments;
    signal(SIGPROF, handler);
    const unsigned result = target(26 + (unsigned)count, 1.5 * count);
    printf("%u after %d\n", result, handled);
    before_target(0);
}
