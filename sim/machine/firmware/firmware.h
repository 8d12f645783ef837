/* A Cortex-M with no operating system: what the rest of the machine asks of this folder. */
#ifndef WK_MACHINE_FIRMWARE_FIRMWARE_H
#define WK_MACHINE_FIRMWARE_FIRMWARE_H

#include "machine/probe/probe.h"
#include "machine/state.h"

/* Loads the image and resets the processor, as its vector table says. */
bool wk_firmware_start(struct wk_machine *machine, struct wk_error *error);
/* For a scenario, which has no vector table: each svc goes to `handler`, however deeply nested. */
void wk_firmware_catch_calls(struct wk_machine *machine, uint64_t handler);
/* For a call of one function: loads the image, with a stack and a handler that only returns. */
bool wk_firmware_start_call(struct wk_machine *machine, struct wk_error *error);
void wk_firmware_destroy(struct wk_firmware *firmware);

/* Stands before the instruction hook of `events`, to take interrupts. `context` is the machine. */
void wk_firmware_step(struct wk_engine *engine, uint64_t pc, uint32_t size, void *context);
/* Goes on from the machine's newest trap, or ends the run. */
void wk_firmware_serve(struct wk_machine *machine);
/* wk_machine_interrupt, with the number of an exception. */
bool wk_firmware_interrupt(struct wk_machine *machine, uint64_t pc, uint32_t number);
/* wk_machine_probe. */
enum wk_probe_ending wk_firmware_probe(struct wk_machine *machine, struct wk_probe_call *call);

#endif
