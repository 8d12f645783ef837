/* A guest that spoils the frames of its outer functions in several ways, and mends them each time.
 */
#include <stdint.h>
#include <string.h>
#include <sys/random.h>

struct block {
    uintptr_t words[32];
};

static volatile int sink;
static volatile size_t length = sizeof(struct block);
static struct block kept, junk;

static void spin(void)
{
    for (int i = 0; i < 20; i++)
        sink++;
}

__attribute__((noinline)) static void spoil(struct block *frames, int way)
{
    memcpy(&kept, frames, length);
    spin();
    switch (way) {
    case 0:
        for (size_t i = 0; i < length; i++)
            ((volatile char *)frames)[i] = 1;
        break;
    case 1:
        for (size_t i = 0; i < length / sizeof(uintptr_t); i++)
            __atomic_exchange_n(&frames->words[i], 1, __ATOMIC_SEQ_CST);
        break;
    case 2:
        *(volatile struct block *)frames = junk;
        break;
    case 3:
        memset(frames, 0, length);
        break;
    default:
        sink = (int)getrandom(frames, length, 0);
    }
    spin();
    memcpy(frames, &kept, length);
    spin();
}

/* The frames above the deepest one's local are enough to hold a block. */
__attribute__((noinline)) static void descend(int depth, int way)
{
    _Alignas(16) volatile char local = 0;
    struct block *volatile frames = (struct block *)&local;
    if (depth)
        descend(depth - 1, way);
    else
        spoil(frames, way);
    sink += local;
}

int main(void)
{
    for (int way = 0; way < 5; way++)
        descend(20, way);
    return 0;
}
