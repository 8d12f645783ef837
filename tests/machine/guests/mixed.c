/* Functions for --call. Each result has a bit for every argument that arrived. */
int seven = 7;

int negate(int value)
{
    return -value;
}

int apply(int (*function)(int), const int *value)
{
    return function(*value);
}

int leading(float a, double b, int c, double d)
{
    return (a == 0.5f) | (b == 1) << 1 | (c == 3) << 2 | (d == 2) << 3;
}

/* More of each kind than any target has registers for. */
int crowded(long a, double b, float c, double d, float e, double f, double g, long h, double i,
            double j, double k, float l, double m, long n, long o, long p, long q, long r, long s,
            double t, float u, long v)
{
    const int arrived[] = {a == 1,   b == 1,  c == 1.5f,  d == 2,  e == 2.5f, f == 3,
                           g == 3.5, h == 8,  i == 4.5,   j == 5,  k == 5.5,  l == 6,
                           m == 6.5, n == 14, o == 15,    p == 16, q == 17,   r == 18,
                           s == 19,  t == 10, u == 10.5f, v == 22};
    int bits = 0;
    for (int bit = 0; bit < 22; bit++)
        bits |= arrived[bit] << bit;
    return bits;
}
