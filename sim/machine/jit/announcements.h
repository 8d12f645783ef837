/* The functions through which a program tells unwinders and debuggers of code that it has made. */
#ifndef WK_MACHINE_JIT_ANNOUNCEMENTS_H
#define WK_MACHINE_JIT_ANNOUNCEMENTS_H

#include "machine/machine.h"

#define WK_JIT_MODULE "[jit]"

/* Whether `address`, which is at `place`, is the first instruction of one of them. */
bool wk_is_announcement(const struct wk_place *place, uint64_t address);
/* For the instruction hook, at such an instruction: adds or drops modules and names. */
void wk_machine_hear(struct wk_machine *machine, const struct wk_place *place);

#endif
