/* The quick step: one walker, no hooks, in scope. */
#ifndef WK_CHECK_QUICK_H
#define WK_CHECK_QUICK_H

#include "emulator/emulator.h"

/* The machine's instruction event, with a session as its context. */
wk_instruction_hook wk_on_instruction;

#endif
