/* Guest: `spin` loops under DEPTH frames of recursion. */
#ifndef DEPTH
#define DEPTH 100
#define ROUNDS 1000
#endif

static volatile unsigned sink;

__attribute__((noinline)) static void spin(void)
{
    for (unsigned i = 0; i < ROUNDS; i++)
        sink = i;
}

__attribute__((noinline)) static void descend(unsigned depth)
{
    if (depth)
        descend(depth - 1);
    else
        spin();
    sink = depth;
}

/* With NO_FRAME, a frame-pointer walk goes wrong at this end of the recursion too. */
#ifdef NO_FRAME
__attribute__((optimize("omit-frame-pointer")))
#endif
__attribute__((noinline)) static void
begin(void)
{
    descend(DEPTH);
    sink = 0;
}

int main(void)
{
    begin();
    return 0;
}
