/* libbacktrace, which comes with gcc.
 *
 *     cc -O2 -shared -fPIC guest_libbacktrace.c -lbacktrace -o walker.so
 *     walkcheck run --walker guest:libbacktrace_walk@walker.so --conventions call-sites
 */
#include <backtrace.h>

struct trace {
    void **pcs;
    size_t max;
    size_t count;
};

static int add_frame(void *argument, uintptr_t pc)
{
    struct trace *trace = argument;
    trace->pcs[trace->count++] = (void *)pc;
    return trace->count == trace->max;
}

size_t libbacktrace_walk(void *ucontext, void **pcs, size_t max);

size_t libbacktrace_walk(void *ucontext, void **pcs, size_t max)
{
    static struct backtrace_state *state;
    (void)ucontext;
    if (!state)
        state = backtrace_create_state(NULL, 0, NULL, NULL);
    struct trace trace = {pcs, max, 0};
    backtrace_simple(state, 0, add_frame, NULL, &trace);
    return trace.count;
}
