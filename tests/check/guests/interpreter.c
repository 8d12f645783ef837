/* An interpreter whose frames are in an array, with walkers of them that run in the guest. Its
 * first argument plants a fault, or uses a second thread. */
#include <pthread.h>
#include <string.h>
#include <walkcheck/marks.h>

struct method {
    uintptr_t id;
    const char *name;
};

static __thread volatile uintptr_t ids[16];
static __thread volatile size_t depth;
static const char *mode = "";
static int publishes_early, drifts;
uintptr_t vm_state[2];

__attribute__((noipa)) void on_call(const struct method *method)
{
    wk_mark_enter(method->id, method->name);
}

__attribute__((noipa)) void push(const struct method *method)
{
    if (drifts)
        wk_mark_drift();
    else
        on_call(method);
    ids[depth] = 0x999;
    if (publishes_early)
        depth++;
    ids[depth - publishes_early] = method->id;
    if (!publishes_early)
        depth++;
    if (drifts)
        on_call(method);
    wk_mark_settle();
}

__attribute__((noipa)) void pop(void)
{
    wk_mark_leave();
    depth--;
    wk_mark_settle();
}

__attribute__((noipa)) void *interpret(void *other_thread)
{
    static const struct method methods[] = {{0x100, "first"}, {0x200, "second"}};
    push(&methods[0]);
    push(&methods[1]);
    wk_mark_move(0x201, "second, further on");
    ids[1] = 0x201;
    wk_mark_settle();
    pthread_t thread;
    if (other_thread && !pthread_create(&thread, NULL, interpret, NULL))
        pthread_join(thread, NULL);
    pop();
    pop();
    if (strcmp(mode, "underflow") == 0)
        wk_mark_leave();
    return NULL;
}

size_t walk(void *ucontext, uintptr_t *pcs, size_t max)
{
    for (size_t i = 0; i < depth; i++)
        pcs[i] = ids[depth - 1 - i];
    return depth;
}

size_t walk_late(void *ucontext, uintptr_t *pcs, size_t max)
{
    for (size_t i = 1; i < depth; i++)
        pcs[i - 1] = ids[depth - 1 - i];
    return depth ? depth - 1 : 0;
}

int main(int count, char **arguments)
{
    mode = count > 1 ? arguments[1] : "";
    publishes_early = strcmp(mode, "early") == 0;
    drifts = strcmp(mode, "drift") == 0;
    return interpret(strcmp(mode, "threads") == 0 ? &count : NULL) != NULL;
}
