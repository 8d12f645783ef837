/* A function that a resolver picks when the program is loaded. */
#include <stdio.h>

static int plain(int value)
{
    return value + 1;
}

static int (*resolve(void))(int)
{
    return plain;
}

int increment(int value) __attribute__((ifunc("resolve")));

int main(void)
{
    printf("%d\n", increment(41));
    return 0;
}
