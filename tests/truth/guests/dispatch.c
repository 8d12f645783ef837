/* A jump table, computed gotos and a call through a pointer, each in a frame that alloca has grown.
 */
void probe(void);

static volatile int sink, size = 3000, zero;
static char *volatile escaped;

__attribute__((noinline)) static void by_table(int which)
{
    escaped = __builtin_alloca(size);
    switch (which) {
    case 0:
        sink += 3;
        break;
    case 1:
        sink ^= 5;
        break;
    case 2:
        probe();
        break;
    case 3:
        by_table(zero + 2);
        break;
    case 4:
        sink <<= 1;
        break;
    case 5:
        sink |= 9;
        break;
    case 6:
        sink -= size;
        break;
    case 7:
        sink &= size;
        break;
    }
    sink++;
}

__attribute__((noinline)) static void by_goto(void)
{
    static void *const volatile program[] = {&&grow, &&look, &&grow, &&look, &&stop};
    int next = zero;
    goto *program[next++];
grow:
    escaped = __builtin_alloca(size);
    goto *program[next++];
look:
    probe();
    goto *program[next++];
stop:
    sink++;
}

static void pointee(void)
{
    probe();
    sink++;
}

static void (*volatile pointer)(void) = pointee;

__attribute__((noinline)) static void by_pointer(void)
{
    escaped = __builtin_alloca(size);
    pointer();
    sink++;
}

int main(void)
{
    by_table(zero + 3);
    by_goto();
    by_pointer();
    probe();
    return zero;
}
