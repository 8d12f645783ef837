/* Functions for --call. Nothing defines `missing` or `counter`. */
int missing(int value);
extern int counter;

int weigh(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}

__attribute__((visibility("hidden"))) int copy_and_sum(unsigned char *to, const unsigned char *from)
{
    volatile unsigned char local[64];
    int sum = 0;
    for (int i = 0; from[i]; i++) {
        local[i] = to[i];
        to[i] = from[i];
        sum += local[i] + to[i] + missing(i);
    }
    counter = sum;
    return sum;
}
