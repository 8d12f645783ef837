/* gperftools' walker, as its CPU profiler calls it.
 *
 *     c++ -O2 -shared -fPIC guest_gperftools.cc -lprofiler -o walker.so
 *     walkcheck run --walker guest:gperftools_walk@walker.so
 */
#include <gperftools/stacktrace.h>
#include <stddef.h>

extern "C" size_t gperftools_walk(void *ucontext, void **pcs, size_t max)
{
    return GetStackTraceWithContext(pcs, static_cast<int>(max), 0, ucontext);
}
