/* The quick step: one walker, no hooks, in scope. */
#ifndef WK_CHECK_QUICK_H
#define WK_CHECK_QUICK_H

#include <stdint.h>

/* The machine's instruction event, with a session as its context. */
void wk_on_instruction(void *engine, uint64_t address, uint32_t size, void *context);

#endif
