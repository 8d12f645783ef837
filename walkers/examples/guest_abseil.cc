/* Abseil's walker, which follows frame pointers.
 *
 *     c++ -fno-omit-frame-pointer -O2 -shared -fPIC guest_abseil.cc \
 *         -labsl_stacktrace -o walker.so
 *     walkcheck run --walker guest:abseil_walk@walker.so --conventions no-frame-0
 */
#include <absl/debugging/stacktrace.h>
#include <stddef.h>

extern "C" size_t abseil_walk(void *ucontext, void **pcs, size_t max)
{
    return absl::GetStackTraceWithContext(pcs, static_cast<int>(max), 0, ucontext, nullptr);
}
