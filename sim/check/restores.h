/* Tells a callee that restores a register from one that only happens to leave it at its old value.
 * A further run changes the register as the callee starts, and sees whether that value comes back.
 */
#ifndef WK_CHECK_RESTORES_H
#define WK_CHECK_RESTORES_H

#include "check/session.h"

/* Tries each callee that was blamed for a register with no rule. True if that has added to the
 * session's foresight, so that a new session would judge otherwise. */
bool wk_try_restores(const struct wk_session *session);

/* The promised bits, among the low 64, of the register with this bit in a mask of a frame's values.
 */
uint64_t wk_read_preserved(const struct wk_registers *registers, int bit);
void wk_write_preserved(struct wk_registers *registers, int bit, uint64_t bits);

#endif
