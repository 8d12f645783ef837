// Throws through several frames with destructors, rethrows, and throws again while unwinding.
#include <cstdio>

struct Guard {
    const char *name;
    ~Guard()
    {
        std::puts(name);
    }
};

__attribute__((noinline)) static void thrower(int depth)
{
    Guard guard{"unwound"};
    if (depth == 0)
        throw 7;
    thrower(depth - 1);
}

struct CatchesInDestructor {
    ~CatchesInDestructor()
    {
        try {
            thrower(0);
        } catch (int) {
            std::puts("caught inside");
        }
    }
};

__attribute__((noinline)) static void rethrower()
{
    CatchesInDestructor inner;
    try {
        thrower(1);
    } catch (int) {
        std::puts("rethrowing");
        throw;
    }
}

int main()
{
    try {
        rethrower();
    } catch (int value) {
        std::printf("caught %d\n", value);
        return 0;
    }
    return 1;
}
