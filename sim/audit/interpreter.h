/* Runs an instruction's micro-code in a sandbox, in the emulator's place. */
#ifndef WK_AUDIT_INTERPRETER_H
#define WK_AUDIT_INTERPRETER_H

#include "audit/sandbox.h"

/* False, with nothing done, if it is the emulator's to run: it has no micro-code, or it may move
 * what a rule could want into or out of a vector register. Its stores have yet to be settled.
 * `is_taken` is for a conditional branch. */
bool wk_interpret(struct wk_sandbox *sandbox, const struct wk_stand_in *stand_in, bool *is_taken);

#endif
