/* Errands for x86 vector instructions, named by the first argument. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static sigjmp_buf recovery;
static void *volatile fault_address;
static __thread int32_t local[8] = {1, 2, 3, 4, 5, 6, 7, 8};

static void print_lanes(const int32_t *lanes)
{
    for (int i = 0; i < 8; i++)
        printf("%d%c", lanes[i], i < 7 ? ' ' : '\n');
}

static void features(void)
{
#define SAY(name) printf("%s", __builtin_cpu_supports(name) ? " " name : "")
    SAY("sse2"), SAY("popcnt"), SAY("avx2"), SAY("fma"), SAY("avx512vl"), SAY("vpclmulqdq"),
        SAY("gfni");
}

static void clobber(int signal)
{
    __asm__ volatile("vzeroall");
}

static void survive(void)
{
    int32_t lanes[8];
    signal(SIGUSR1, clobber);
    __asm__ volatile("vmovdqu %0, %%ymm7" : : "m"(local));
    raise(SIGUSR1);
    __asm__ volatile(
        "vextracti128 $1, %%ymm7, %%xmm7; vpaddd %1, %%ymm7, %%ymm7; vmovdqu %%ymm7, %0"
        : "=m"(lanes)
        : "m"(local));
    print_lanes(lanes);
}

static void save_and_restore(void)
{
    static _Alignas(64) uint8_t area[4096];
    int32_t lanes[8];
    double x87;
    __asm__ volatile("vmovdqu %3, %%ymm3; fldpi; xsave %0; vzeroall; fninit; xrstor %0;"
                     "vmovdqu %%ymm3, %1; fstpl %2"
                     : "+m"(area), "=m"(lanes), "=m"(x87)
                     : "m"(local), "a"(7), "d"(0)
                     : "xmm3");
    /* The high half of ymm3, where the manual puts it. */
    printf("%.5f %d ", x87, area[576 + 3 * 16]);
    print_lanes(lanes);
}

static void rewrite(void)
{
    uint8_t *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    /* mov $N, %eax; popcnt %eax, %eax or a nop of its size; ret */
    const uint8_t versions[][32] = {{0xb8, 7, 0, 0, 0, 0x0f, 0x1f, 0x40, 0x00, 0xc3},
                                    {0xb8, 15, 0, 0, 0, 0xf3, 0x0f, 0xb8, 0xc0, 0xc3},
                                    {0xb8, 9, 0, 0, 0, 0x0f, 0x1f, 0x40, 0x00, 0xc3}};
    for (int i = 0; i < 3; i++) {
        __asm__ volatile("vmovdqu %1, %%ymm0; vmovdqu %%ymm0, (%0)"
                         :
                         : "r"(page), "m"(versions[i])
                         : "xmm0", "memory");
        printf("%d ", ((int (*)(void))page)());
    }
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    fault_address = info->si_addr;
    siglongjmp(recovery, signal);
}

#define TRY(code)                                                                                  \
    if (sigsetjmp(recovery, 1) == 0) {                                                             \
        __asm__ volatile("vpcmpeqd %%ymm1, %%ymm1, %%ymm1; vpxor %%ymm2, %%ymm2, %%ymm2;" code     \
                         :                                                                         \
                         : "D"(target), "a"(7), "d"(0)                                             \
                         : "xmm0", "xmm1", "xmm2", "memory");                                      \
        putchar('+');                                                                              \
    } else {                                                                                       \
        putchar(fault_address >= target && fault_address < target + 1024 ? '-' : '?');             \
    }

/* For each kind of access: + if it went through, and - if it faulted at the address. */
static void reach(void *target)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    TRY("vmovdqu (%0), %%ymm0")
    TRY("vpbroadcastb (%0), %%ymm0")
    TRY("vpmaskmovd (%0), %%ymm1, %%ymm0")
    TRY("vpgatherdd %%ymm1, (%0,%%ymm2), %%ymm0")
    TRY("popcnt (%0), %%eax; mov $7, %%eax")
    TRY("pext (%0), %%edx, %%edx")
    TRY("xrstor (%0)")
    putchar(' ');
    TRY("vmovdqu %%ymm1, (%0)")
    TRY("vpmaskmovd %%ymm1, %%ymm1, (%0)")
    TRY("vmaskmovdqu %%xmm1, %%xmm1")
    TRY("movbe %%eax, (%0)")
    TRY("xsave (%0)")
    putchar('\n');
}

int main(int argc, char **argv)
{
    static _Alignas(64) const uint8_t constant[1024] = {1};
    static _Alignas(64) uint8_t variable[1024];
    if (strcmp(argv[1], "features") == 0)
        features();
    if (strcmp(argv[1], "survive") == 0)
        survive();
    if (strcmp(argv[1], "xsave") == 0)
        save_and_restore();
    if (strcmp(argv[1], "rewrite") == 0)
        rewrite();
    if (strcmp(argv[1], "reach") == 0) {
        reach(variable);
        reach((void *)constant);
        reach((void *)(uintptr_t)strtoull(argv[2], NULL, 0));
    }
    return 0;
}
