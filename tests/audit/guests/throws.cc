// Most of this is reached only by exceptions, and gcc moves that to a fragment of its own.
struct Lock {
    ~Lock();
};
long risky(long, long, long, long, long, long, long, long, long, long);

static long __attribute__((noinline)) cleans_up(long a)
{
    Lock outer;
    try {
        Lock inner;
        return risky(a, 1, 2, 3, 4, 5, 6, 7, 8, 9) * a;
    } catch (long thrown) {
        return thrown;
    }
}

long (*pointer)(long) = cleans_up;
