/* glibc's backtrace, which loads libgcc's unwinder.
 *
 *     cc -O2 -shared -fPIC guest_backtrace.c -o walker.so
 *     walkcheck run --walker guest:backtrace_walk@walker.so
 */
#include <execinfo.h>
#include <stddef.h>

size_t backtrace_walk(void *ucontext, void **pcs, size_t max);

size_t backtrace_walk(void *ucontext, void **pcs, size_t max)
{
    (void)ucontext;
    return (size_t)backtrace(pcs, (int)max);
}
