/* Marks with which an interpreter tells walkcheck of its frames, which are no machine calls. The
 * runtime file must have the line `marks`; docs/your-vm.md has an example.
 *
 * Each is an empty function, so on real hardware it costs a call and does nothing. walkcheck knows
 * them by their symbols, which must not be stripped. Define WK_NO_MARKS to compile them away. */
#ifndef WALKCHECK_MARKS_H
#define WALKCHECK_MARKS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A weak function may be replaced at link time, so no compiler drops or merges its calls. The text
 * differs so that no linker folds two of them into one. */
#ifdef WK_NO_MARKS
#define WK_DEFINE_MARK(name, ...)                                                                  \
    static inline void name(__VA_ARGS__) {}
#else
#define WK_DEFINE_MARK(name, ...)                                                                  \
    void name(__VA_ARGS__);                                                                        \
    __attribute__((weak, noinline, used)) void name(__VA_ARGS__)                                   \
    {                                                                                              \
        __asm__ volatile("" : : "r"(#name) : "memory");                                            \
    }
#endif
#define WK_MARK_UNUSED __attribute__((unused))

// NOLINTBEGIN(misc-definitions-in-headers)
/* A frame is about to be pushed. `id` is what a walker reports as its pc, and `name`, which may be
 * NULL, is for reports. Until the next mark a walk may have the frame or lack it. */
WK_DEFINE_MARK(wk_mark_enter, uintptr_t id WK_MARK_UNUSED, const char *name WK_MARK_UNUSED)
/* The newest frame is about to get another id. Until the next mark a walk may give either. */
WK_DEFINE_MARK(wk_mark_move, uintptr_t id WK_MARK_UNUSED, const char *name WK_MARK_UNUSED)
/* The newest frame is about to be popped. Until the next mark a walk may have it or lack it. */
WK_DEFINE_MARK(wk_mark_leave, void)
/* The change is complete, and only one answer is right. */
WK_DEFINE_MARK(wk_mark_settle, void)
/* For a VM that is marked from its event hooks, which run some way from the push or pop. Until the
 * next mark a walk may lack the newest frame, or have any one frame on top of it. */
WK_DEFINE_MARK(wk_mark_drift, void)
// NOLINTEND(misc-definitions-in-headers)

#ifdef __cplusplus
}
#endif
#endif
