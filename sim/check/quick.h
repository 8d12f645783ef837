/* The quick step: it stands in for the general one while no hook has work to do. */
#ifndef WK_CHECK_QUICK_H
#define WK_CHECK_QUICK_H

#include "emulator/emulator.h"

/* The machine's instruction event, with a session as its context. */
wk_instruction_hook wk_on_instruction;

#endif
