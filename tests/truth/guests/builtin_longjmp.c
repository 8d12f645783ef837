/* The compiler's own long jump lands on a label that is no call's return address. It leaves two of
 * three activations of one function. */
void probe(void);

static void *buffer[5];
static volatile int sink, depth = 2;

__attribute__((noipa)) static void leave(void)
{
    probe();
    __builtin_longjmp(buffer, 1);
}

__attribute__((noipa)) static void descend(int levels)
{
    volatile unsigned char locals[2000];
    locals[0] = 0;
    if (levels == 2 && __builtin_setjmp(buffer)) {
        probe();
    } else if (levels) {
        descend(levels - 1);
    } else if (depth) {
        leave();
    }
    sink = locals[0];
}

int main(void)
{
    descend(depth);
    probe();
    return sink;
}
