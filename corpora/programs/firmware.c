/* Cortex-M4 firmware with two tasks and nested interrupts. Each handler prints the frame that the
 * processor has pushed. With -DTICK=N it is silent, and SysTick switches tasks every N cycles. */
#include <stdint.h>

#ifndef TICK
#define TICK 0
#endif

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define ICSR REGISTER(0xe000ed04)
#define PENDSVSET (1U << 28)
#define CFI(text) ".cfi_" text "\n"

enum {
    TASKS = 2,
    STACK_WORDS = 256,
};

extern uint32_t stack_top[], data_start[], data_end[], data_in_flash[];

static uint32_t stacks[TASKS][STACK_WORDS] __attribute__((aligned(8)));
static uint32_t *saved_sp[TASKS];
static uint32_t running;
static volatile float gain = 1.5F;
static volatile uint32_t rounds = TICK ? 40 : 3;

static void semihost(uint32_t request, const void *argument)
{
    register uint32_t r0 __asm__("r0") = request;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab; movs r0, #0" : "+r"(r0) : "r"(r1) : "memory", "cc");
}

static void print_word(uint32_t word)
{
    char text[10];
    for (int i = 0; i < 8; i++)
        text[i] = "0123456789abcdef"[word >> (28 - 4 * i) & 15];
    text[8] = ' ';
    text[9] = 0;
    semihost(4, text);
}

/* Hardware writes floating-point registers to the frame only once the handler uses one. */
static void print_frame(uint32_t exception_return, const uint32_t *frame)
{
    const int words = exception_return & 0x10 ? 8 : 25;
    uint32_t number;
    if (TICK)
        return;
    if (words > 8)
        __asm__ volatile("vmov s0, s0" ::: "memory");
    __asm__ volatile("mrs %0, ipsr" : "=r"(number));
    print_word(number);
    print_word(exception_return);
    print_word((uint32_t)frame);
    for (int i = 0; i < words; i++)
        print_word(frame[i]);
    semihost(4, "\n");
}

/* The request is taken straight after the cpsie, on any processor. */
static inline void request(volatile uint32_t *address, uint32_t value)
{
    __asm__ volatile("cpsid i; str %1, [%0]; dsb; cpsie i; isb" ::"r"(address), "r"(value)
                     : "memory");
}

static void raise_irq(uint32_t number)
{
    request(&REGISTER(0xe000e200), 1U << number);
}

/* Calls a function with EXC_RETURN and the frame. */
#define HANDLER(name, body)                                                                        \
    __attribute__((naked)) static void name(void)                                                  \
    {                                                                                              \
        __asm__("mov r0, lr; tst lr, #4; ite eq; mrseq r1, msp; mrsne r1, psp; b " #body);         \
    }

__attribute__((used)) static void on_slow(uint32_t exception_return, uint32_t *frame)
{
    print_frame(exception_return, frame);
    raise_irq(1);
    raise_irq(2); /* its priority is lower, so it waits for the return */
    gain *= 2;
    raise_irq(1);
}

__attribute__((used)) static void on_other(uint32_t exception_return, uint32_t *frame)
{
    print_frame(exception_return, frame);
}

__attribute__((used)) static void on_fault(uint32_t exception_return, uint32_t *frame)
{
    print_frame(exception_return, frame);
    frame[6] += 2;
}

HANDLER(slow_irq, on_slow)
HANDLER(other_irq, on_other)
HANDLER(hard_fault, on_fault)

/* sp is 4 modulo 8 at the svc, so its frame is padded. */
__attribute__((naked, noinline)) static void call_supervisor(void)
{
    __asm__("push {lr}\n" CFI("def_cfa_offset 4") CFI("offset lr, -4") "svc 1; pop {pc}");
}

__attribute__((used)) static uint32_t *schedule(uint32_t *sp)
{
    const uint32_t exception_return = sp[8];
    print_frame(exception_return, sp + (exception_return & 0x10 ? 9 : 25));
    saved_sp[running] = sp;
    running = (running + 1) % TASKS;
    return saved_sp[running];
}

// clang-format off
__attribute__((naked)) static void pendsv(void)
{
    __asm__("mrs r0, psp\n"
            "tst lr, #0x10; it eq; vstmdbeq r0!, {s16-s31}\n"
            "stmdb r0!, {r4-r11, lr}\n"
            "push {r3, lr}\n" CFI("def_cfa_offset 8") CFI("offset lr, -4")
            "bl schedule\n"
            "pop {r3, lr}\n" CFI("def_cfa_offset 0") CFI("restore lr")
            "ldmia r0!, {r4-r11, lr}\n"
            "tst lr, #0x10; it eq; vldmiaeq r0!, {s16-s31}\n"
            "msr psp, r0; isb; bx lr");
}
// clang-format on

/* Returns to the first task, and leaves the reset handler behind. */
__attribute__((naked)) static void launch(void)
{
    __asm__("ldr r0, =saved_sp; ldr r0, [r0]; ldmia r0!, {r4-r11, lr}; msr psp, r0; bx lr; .ltorg");
}

static void tick(void)
{
    ICSR = PENDSVSET;
}

__attribute__((noinline)) static void yield(void)
{
    request(&ICSR, PENDSVSET);
}

static void filtering_task(void)
{
    for (;;) {
        gain += 1;
        call_supervisor();
        raise_irq(0);
        yield();
    }
}

static void first_task(void)
{
    REGISTER(0xe000e014) = TICK;
    REGISTER(0xe000e010) = 7;
    while (rounds--) {
        call_supervisor();
        raise_irq(0);
        yield();
    }
    __asm__ volatile("udf 1" ::: "memory");
    semihost(0x20, (const uint32_t[]){0x20026, 7});
}

/* What pendsv expects of a task that it has left. */
static uint32_t *first_frame(uint32_t *end, void (*task)(void))
{
    end[-1] = 1U << 24;
    end[-2] = (uint32_t)task & ~1U;
    end[-9] = 0xfffffffd;
    return end - 17;
}

void reset(void)
{
    for (volatile uint32_t *to = data_start, *from = data_in_flash; to < data_end;)
        *to++ = *from++;
    REGISTER(0xe000ed88) = 0xf << 20;  /* the FPU */
    REGISTER(0xe000e400) = 0x00c04080; /* priorities of IRQs 0 to 2 */
    REGISTER(0xe000ed20) = 0x20e00000; /* of PendSV and SysTick */
    REGISTER(0xe000e100) = 15;
    raise_irq(0);
    saved_sp[0] = first_frame(stacks[0] + STACK_WORDS, first_task);
    saved_sp[1] = first_frame(stacks[1] + STACK_WORDS, filtering_task);
    raise_irq(3);
}

__attribute__((used, section(".vectors"))) static void (*const vectors[])(void) = {
    (void (*)(void))stack_top,
    reset,
    [3] = hard_fault,
    [11] = other_irq,
    [14] = pendsv,
    tick,
    slow_irq,
    other_irq,
    other_irq,
    launch,
};
