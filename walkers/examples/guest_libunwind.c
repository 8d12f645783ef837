/* libunwind, from the ucontext: once with pcs alone, and once claiming sp and registers.
 *
 *     cc -O2 -shared -fPIC guest_libunwind.c -lunwind -o walker.so
 *     walkcheck run --walker guest:libunwind_walk@walker.so
 *     walkcheck run --walker guest-frames:libunwind_frames@walker.so
 */
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <walkcheck/guest.h>

wk_guest_walker libunwind_walk;
wk_guest_frame_walker libunwind_frames;

size_t libunwind_walk(void *ucontext, void **pcs, size_t max)
{
    unw_cursor_t cursor;
    size_t count = 0;
    unw_init_local2(&cursor, ucontext, UNW_INIT_SIGNAL_FRAME);
    do
        unw_get_reg(&cursor, UNW_REG_IP, (unw_word_t *)&pcs[count++]);
    while (count < max && unw_step(&cursor) > 0);
    return count;
}

/* On x64, libunwind's register numbers are DWARF's. */
size_t libunwind_frames(void *ucontext, struct wk_guest_frame *frames, size_t max)
{
    unw_cursor_t cursor;
    size_t count = 0;
    unw_init_local2(&cursor, ucontext, UNW_INIT_SIGNAL_FRAME);
    do {
        struct wk_guest_frame *frame = &frames[count++];
        unw_get_reg(&cursor, UNW_REG_IP, &frame->pc);
        unw_get_reg(&cursor, UNW_REG_SP, &frame->sp);
        for (int number = 0; number < UNW_REG_IP; number++)
            if (unw_get_reg(&cursor, number, &frame->registers[number]) == 0)
                frame->known |= (uintptr_t)1 << number;
    } while (count < max && unw_step(&cursor) > 0);
    return count;
}
