/* _Unwind_Backtrace: libgcc's, or LLVM's if its libunwind is linked first.
 *
 *     cc -O2 -shared -fPIC guest_libgcc.c -o walker.so
 *     walkcheck run --walker guest:libgcc_walk@walker.so
 *
 * It can also be linked into a program, and is then guest:libgcc_walk.
 */
#include <stddef.h>
#include <unwind.h>

struct trace {
    void **pcs;
    size_t max;
    size_t count;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct trace *trace = argument;
    if (trace->count == trace->max)
        return _URC_END_OF_STACK;
    trace->pcs[trace->count++] = (void *)_Unwind_GetIP(context);
    return _URC_NO_REASON;
}

size_t libgcc_walk(void *ucontext, void **pcs, size_t max);

size_t libgcc_walk(void *ucontext, void **pcs, size_t max)
{
    (void)ucontext;
    struct trace trace = {pcs, max, 0};
    _Unwind_Backtrace(add_frame, &trace);
    return trace.count;
}

/* Only a walker that is linked in needs this: libgcc would sort its tables in every walk. */
__attribute__((constructor)) static void warm_up(void)
{
    void *pcs[4];
    libgcc_walk(NULL, pcs, 4);
}
