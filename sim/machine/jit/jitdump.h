/* Names for generated code from perf's jitdump format. */
#ifndef WK_MACHINE_JIT_JITDUMP_H
#define WK_MACHINE_JIT_JITDUMP_H

#include "machine/linux/files.h"

/* Whether the bytes start as a jitdump does, in the target's byte order. */
bool wk_is_jitdump(const struct wk_target *target, const uint8_t *bytes, size_t size);
/* Takes in the whole records of a file's bytes, and returns where they end. */
size_t wk_jitdump_read(struct wk_machine *machine, const uint8_t *bytes, size_t size);
/* After the guest has written to a file: if it is a jit-PID.dump, takes in its new records. */
void wk_jitdump_follow(struct wk_machine *machine, struct wk_file *file);

#endif
