/* Calls through pointers, a jump table and the PLT. Built with the right flags it has lazy binding,
 * retpolines, return thunks, signed return addresses or RISC-V's save and restore routines. */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static int twice(int value)
{
    return 2 * value;
}

__attribute__((noinline)) static int parsed(int value)
{
    return value + atoi("3");
}

static int (*volatile operations[])(int) = {twice, parsed};

__attribute__((noinline)) static int tail(int value)
{
    return operations[value & 1](value);
}

__attribute__((noinline)) static int choose(int which, int value)
{
    switch (which) {
    case 0:
        return tail(value) + 1;
    case 1:
        return operations[0](value) - 3;
    case 2:
        return operations[1](value) * 5;
    case 3:
        return tail(value + 1) ^ 9;
    case 4:
        return value << 2;
    case 5:
        return twice(value) + parsed(value);
    default:
        return value;
    }
}

int main(void)
{
    int value = 1;
    for (volatile int which = 0; which < 7; which++)
        value = choose(which, value);
    /* Lazy binding must not lose a floating-point argument. */
    printf("%d %.1f\n", value, 2.5);
    return 0;
}
