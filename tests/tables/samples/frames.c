/* Functions with frames of many shapes, for any compiler and no system. `all_frames` runs each.
 * SMALL leaves some out. With ALONE the file imports nothing. */
#define KEPT __attribute__((noinline))

#ifdef ALONE
int _fltused;
KEPT long long imported(long long n)
{
    return n & 1;
}
#else
long long imported(long long n);
#endif

volatile long long sink;
volatile double real_sink;
static volatile long long constants[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3};

KEPT long long leaf(long long n)
{
    return sink += n;
}

KEPT static void fill(volatile char *bytes, long long size)
{
    bytes[0] = bytes[size - 1] = 1;
}

#define FRAME(size)                                                                                \
    KEPT long long frame_##size(long long n)                                                       \
    {                                                                                              \
        volatile char bytes[size];                                                                 \
        fill(bytes, size);                                                                         \
        return bytes[0] + n;                                                                       \
    }
FRAME(40)
FRAME(600)
FRAME(3000)

/* These keep as many values across a call as their names say. */
#define KEEPS(count, type, source)                                                                 \
    KEPT type keeps_##count##_##source(void)                                                       \
    {                                                                                              \
        type values[count];                                                                        \
        _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++) values[i] = source;             \
        leaf(1);                                                                                   \
        _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)(source) = values[i];            \
        return values[0];                                                                          \
    }
KEEPS(1, long long, sink)
KEEPS(2, long long, sink)
KEEPS(3, long long, sink)
KEEPS(5, long long, sink)
KEEPS(12, long long, sink)
KEEPS(1, double, real_sink)
KEEPS(3, double, real_sink)
KEEPS(10, double, real_sink)

KEPT long long ends_in_a_jump(long long n)
{
    return leaf(leaf(n) + n);
}

KEPT long long chooses(long long n)
{
    switch (n) {
    case 0:
        return leaf(7) + n;
    case 1:
        return constants[sink & 7];
    case 2:
        return frame_40(n) * 3;
    case 3:
        return imported(n) + 1;
    case 4:
        return ends_in_a_jump(n);
    default:
        return 0;
    }
}

long long (*volatile pointers[])(long long) = {leaf, chooses, imported};

#ifndef SMALL
FRAME(70000)

KEPT long long grows(long long n)
{
    fill(__builtin_alloca(n + 1), n + 1);
    return leaf(n) + n;
}

KEPT long long is_aligned(long long n)
{
    _Alignas(64) volatile char bytes[64];
    fill(bytes, 64);
    return leaf(n) + n;
}

KEPT long long is_variadic(int count, ...)
{
    __builtin_va_list rest;
    __builtin_va_start(rest, count);
    const long long first = leaf(__builtin_va_arg(rest, long long));
    __builtin_va_end(rest);
    return first + count;
}
#endif

long long all_frames(void)
{
    long long sum = frame_600(1) + frame_3000(2) + keeps_1_sink() + keeps_2_sink() +
                    keeps_3_sink() + keeps_5_sink() + keeps_12_sink();
    real_sink = keeps_1_real_sink() + keeps_3_real_sink() + keeps_10_real_sink();
    for (int i = 0; i < 6; i++)
        sum += chooses(i) + pointers[i % 3](i);
#ifndef SMALL
    sum += frame_70000(3) + grows(100) + is_aligned(4) + is_variadic(1, 2LL);
#endif
    return sum;
}
