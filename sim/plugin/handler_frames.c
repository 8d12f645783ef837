#include "plugin/handler_frames.h"

/* How far short of the trampoline a walker that gives call sites may put it. */
#define CALL_SITE_SLACK 4

/* `count` if it is not there. */
static size_t index_of(uint64_t pc, uint64_t slack, uint64_t mask, const uint64_t *pcs,
                       size_t count)
{
    size_t index = 0;
    while (index < count && pc - (pcs[index] & mask) > slack)
        index++;
    return index;
}

size_t wk_handler_frames(const struct wk_handler *handler, const uint64_t *pcs, size_t count)
{
    const size_t trampoline =
        index_of(handler->trampoline, CALL_SITE_SLACK, handler->code_mask, pcs, count);
    const size_t interrupted = index_of(handler->interrupted, 0, handler->code_mask, pcs, count);
    if (trampoline + 1 < count &&
        (pcs[trampoline + 1] & handler->code_mask) == handler->interrupted)
        return trampoline + 1;
    /* It began at the ucontext, or hides the trampoline. One further out is the program's own. */
    if (interrupted < trampoline || interrupted == 0)
        return interrupted;
    if (trampoline < count)
        return trampoline + 1;
    /* A walk that began in the handler and met neither never got across. */
    return pcs[0] > handler->start && pcs[0] <= handler->end ? count : 0;
}
