/* Compiled code with right tables, in the shapes that could mislead forced execution. */
struct pair {
    long first, second, third;
};

long wide(long, long, long, long, long, long, long, long, long, long, long);
void keep(void *);
__attribute__((noreturn)) void fatal(long, long, long, long, long, long, long, long, long);
struct pair make_pair(long);

long passes_loads(long **table)
{
    return wide(**table, 1, 2, 3, 4, 5, 6, 7, table[1][2], table[3][4], table[5][6]) ^ 1;
}

long calls_what_never_returns(long a, long b)
{
    if (a == 7)
        fatal(a, b, 1, 2, 3, 4, 5, 6, 7);
    if (b < 0)
        return wide(a, a, a, a, a, a, a, a, a, a, a) + b;
    return a;
}

/* Whichever index is invented, one of these stores is aimed at a saved register. */
long stores_around_its_array(long at, long value)
{
    volatile char bytes[16];
    keep((void *)bytes);
#pragma GCC unroll 32
    for (int distance = -64; distance < 64; distance += 4)
        bytes[(at & 1) + distance] = (char)value;
    keep((void *)bytes);
    return at + value;
}

long probes_its_frame(long at)
{
    char large[300000];
    keep(large);
    return large[at];
}

long allocates_too_much(long a, long b)
{
    char *block = __builtin_alloca(a - b * b * b * b);
    keep(block);
    return wide(a, b, 1, 2, 3, 4, 5, 6, 7, 8, *block) + a;
}

/* On ia32 the callee removes the pointer to its result. */
long gets_structures(long a)
{
    const struct pair one = make_pair(a);
    return one.first + make_pair(one.third).second;
}

long switches_twice(unsigned kind, long a, long b)
{
    switch (kind) {
    case 0:
        return a + 3;
    case 1:
        return a * b;
    case 2:
        return a ^ b;
    case 3:
        return a >> 2;
    case 4:
        return b - 9;
    case 5:
        return ~a;
    case 6:
        break;
    default:
        return 0;
    }
    keep(&a);
    switch (a) {
    case 0:
        keep(0);
        return b;
    case 1:
        fatal(b, b, b, b, b, b, b, b, b);
    case 2:
        return wide(b, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10) + b;
    case 3:
        keep(&b);
        return 5;
    case 4:
        return b * 11;
    case 5:
        return b | 64;
    case 6:
        return b + kind;
    }
    return a;
}

long is_threaded(const unsigned char *code, long sum)
{
    static void *const handlers[] = {&&add, &&call, &&stop};
    goto *handlers[*code++];
add:
    sum += *code++;
    goto *handlers[*code++];
call:
    keep(&sum);
    goto *handlers[*code++];
stop:
    return sum;
}
