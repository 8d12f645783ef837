/* Functions for which compilers build unusual frames. It needs no C library. */
#define FRAME __attribute__((noinline))

volatile int sink;
volatile int zero;

FRAME int leaf(int x)
{
    return x * 3 + sink;
}

FRAME void fill(volatile char *bytes, int size)
{
    bytes[0] = bytes[size - 1] = (char)size;
}

FRAME int early_exit(int x)
{
    if (x == 0)
        return 7;
    return leaf(x) + leaf(x + 1) + x;
}

FRAME int large_frame(int x)
{
    volatile char bytes[70000];
    fill(bytes, sizeof bytes);
    return bytes[x];
}

FRAME int variable_frame(int size)
{
    volatile char bytes[size];
    fill(bytes, size);
    return bytes[0];
}

FRAME int jump_table(int x)
{
    switch (x) {
    case 0:
        return leaf(1) + 1;
    case 1:
        return leaf(x) * leaf(2);
    case 2:
        return early_exit(x) - 4;
    case 3:
        return leaf(9) ^ 5;
    case 4:
        return early_exit(0) + leaf(0);
    case 5:
        return leaf(4) << 2;
    default:
        return 0;
    }
}

FRAME int tail_call(int x)
{
    return early_exit(leaf(x));
}

FRAME __attribute__((cold)) void complain(int x)
{
    sink = x;
}

FRAME int cold_path(int x)
{
    const int y = leaf(x);
    if (x == 0) {
        complain(y);
        complain(x);
        return y + 1;
    }
    return leaf(y) + x;
}

struct pair {
    int values[4];
};

FRAME struct pair make_pair(int x)
{
    return (struct pair){{x, leaf(x), x, x}};
}

FRAME int many_arguments(int count, ...)
{
    __builtin_va_list arguments;
    __builtin_va_start(arguments, count);
    int sum = 0;
    while (count-- > 0)
        sum += leaf(__builtin_va_arg(arguments, int));
    __builtin_va_end(arguments);
    return sum;
}

FRAME int shapes(void)
{
    for (int i = zero; i < 7; i++)
        sink += jump_table(i) + early_exit(i) + cold_path(i);
    sink += large_frame(zero) + variable_frame(zero + 40) + tail_call(zero);
    sink += make_pair(zero).values[1] + many_arguments(9, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    return 0;
}
