/* Prints two readings of the processor's counter, with some work between them. */
#include <stdint.h>
#include <stdio.h>

static uint64_t counter(void)
{
    uint64_t count = 0;
    unsigned long word = 0;
#if defined __x86_64__ || defined __i386__
    count = __builtin_ia32_rdtsc();
#elif defined __aarch64__
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(count));
#elif defined __arm__
    __asm__ volatile("mrrc p15, 1, %Q0, %R0, c14" : "=r"(count));
#elif defined __riscv
    __asm__ volatile("rdcycle %0; rdinstret %0; rdtime %0" : "=r"(word));
#elif defined __powerpc__
    count = __builtin_ppc_get_timebase();
#elif defined __mips__
    __asm__ volatile("rdhwr %0, $2" : "=r"(word));
#elif defined __s390x__
    __asm__ volatile("stck %0" : "=Q"(count) : : "cc");
#endif
    return count + word;
}

int main(void)
{
    const uint64_t first = counter();
    for (volatile int i = 0; i < 1000; i++)
        continue;
    printf("%llu %llu\n", (unsigned long long)first, (unsigned long long)counter());
    return 0;
}
