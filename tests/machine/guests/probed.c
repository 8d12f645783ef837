/* Walkers for wk_machine_probe, and a program that shows whether they left a trace. */
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

char damaged[64] = "intact";
void *volatile nowhere;

#ifndef USE_BACKTRACE
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *next)
{
    *(*(void ***)next)++ = (void *)_Unwind_GetIP(frame);
    return _URC_NO_REASON;
}
#endif

size_t walk(void *context, void **pcs, size_t max)
{
    strcpy(damaged, "changed by the walker");
    memset(malloc(1 << 20), 1, 4096);
    (void)!write(1, "walker", 6);
#ifdef USE_BACKTRACE
    const volatile int count = backtrace(pcs, (int)max); /* no tail call */
    return context ? (size_t)count : 0;
#else
    void **next = pcs;
    _Unwind_Backtrace(add_frame, &next);
    return context && max ? (size_t)(next - pcs) : 0;
#endif
}

size_t read_wildly(void)
{
    damaged[0] = 0;
    return *(size_t *)nowhere;
}

size_t give_up(void)
{
    damaged[1] = 0;
    abort();
}

size_t spin(void)
{
    for (;;)
        ((volatile char *)damaged)[2]++;
}

__attribute__((noinline)) int sampled(int value)
{
    return puts(damaged) + value;
}

int main(int count, char **arguments)
{
    (void)arguments;
    return sampled(count) < 0;
}
