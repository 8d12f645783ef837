/* A bare emulator that runs a few instructions and keeps the whole state before each. */
#ifndef WK_PORT_RIG_H
#define WK_PORT_RIG_H

#include "emulator/emulator.h"
#include "port/checklist.h"

#define WK_RIG_REGISTERS 64
#define WK_RIG_STEPS 40
#define WK_RIG_DATA 0x10000000U
#define WK_RIG_DATA_SIZE 0x1000U

struct wk_state {
    uint64_t pc;
    uint64_t registers[WK_RIG_REGISTERS]; /* in the order of the architecture's table */
    uint64_t unknown;                     /* in a prediction, bit i: registers[i] may be anything */
    /* As the convention lists them. A run does not start from these, but from the rig's own. */
    uint64_t others[WK_MAX_OTHERS][2];
    uint8_t memory[WK_RIG_DATA_SIZE];
};

struct wk_trace {
    const char *error; /* NULL if execution left the code */
    struct wk_trap trap;
    uint32_t count;
    struct wk_state steps[WK_RIG_STEPS];
    struct wk_state end; /* before the first instruction outside the code, or after the error */
};

struct wk_rig;

/* NULL, with a gap in `item`, if the emulator does not open. */
struct wk_rig *wk_rig_create(const struct wk_arch *arch, struct wk_item *item);
void wk_rig_destroy(struct wk_rig *rig);
/* Flags, modes and control registers last from run to run, until this. */
void wk_rig_reset(struct wk_rig *rig);

/* A place where no code has been: the emulator would run its stale translation. */
uint64_t wk_rig_next_origin(struct wk_rig *rig);
/* Somewhere to branch to, before or after the newest origin. */
uint64_t wk_rig_landing(struct wk_rig *rig, bool forward);
/* The result lasts until the next run. */
const struct wk_trace *wk_rig_run(struct wk_rig *rig, const struct wk_code *code,
                                  const struct wk_state *start);

uint64_t wk_state_get(const struct wk_arch *arch, const struct wk_state *state, int32_t number);
void wk_state_set(const struct wk_arch *arch, struct wk_state *state, int32_t number,
                  uint64_t value);
void wk_state_forget(const struct wk_arch *arch, struct wk_state *state, int32_t number);
/* Outside the data page these read 0 and write nothing. */
uint64_t wk_state_load(const struct wk_arch *arch, const struct wk_state *state, uint64_t address);
void wk_state_store(const struct wk_arch *arch, struct wk_state *state, uint64_t address,
                    uint64_t value);
/* Loads or stores one of wk_target.others, at its own size up to 8 bytes. False if it is none. */
bool wk_state_access_other(const struct wk_arch *arch, struct wk_state *state, bool load,
                           int32_t number, uint64_t address);
/* Moves 8 bytes into or out of a callee-saved floating-point register, or a pair from it on. */
void wk_state_access_float(const struct wk_arch *arch, struct wk_state *state, bool load,
                           int32_t number, uint64_t address);
/* The first difference in registers or memory, which the caller frees; NULL if there is none. */
char *wk_state_difference(const struct wk_arch *arch, const struct wk_state *predicted,
                          const struct wk_state *actual);

struct wk_register_list {
    int32_t numbers[WK_MAX_REGISTERS];
    uint32_t count;
};

/* The registers that the descriptor offers to runtimes, without sp and the link register. */
struct wk_register_list wk_general_registers(const struct wk_arch *arch);
bool wk_is_listed(const struct wk_register_list *list, int32_t number);
/* Callee-saved floating-point registers; where two hold one double, the first of the two. */
struct wk_register_list wk_float_registers(const struct wk_arch *arch);
bool wk_is_callee_saved(const struct wk_arch *arch, int32_t number);
const char *wk_register_name(const struct wk_arch *arch, int32_t number);

#endif
