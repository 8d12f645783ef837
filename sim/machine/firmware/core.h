/* The inside of the processor model, shared by the files of this folder. */
#ifndef WK_MACHINE_FIRMWARE_CORE_H
#define WK_MACHINE_FIRMWARE_CORE_H

#include "arch/cortex_m/special.h"
#include "base/exception_frame.h"
#include "machine/firmware/firmware.h"

#define WK_SYSTEM_SPACE 0xe000e000U

/* Exceptions, by their place in the vector table. */
enum {
    WK_NMI = 2,
    WK_HARD_FAULT = 3,
    WK_BUS_FAULT = 5,
    WK_USAGE_FAULT = 6,
    WK_SVCALL = 11,
    WK_PENDSV = 14,
    WK_SYSTICK = 15,
    WK_FIRST_IRQ = 16,
    WK_EXCEPTIONS = 256,
};

/* A set of exceptions: bit n % 32 of word n / 32. */
typedef uint32_t wk_exception_set[WK_EXCEPTIONS / 32];

/* The interrupt controller. */
struct wk_nvic {
    wk_exception_set enabled;
    wk_exception_set pending;
    wk_exception_set active;
    uint8_t priorities[WK_EXCEPTIONS];
    uint32_t subpriority_bits; /* PRIGROUP + 1 */
    bool has_request;          /* some exception is both pending and enabled */
};

/* It counts instructions. */
struct wk_systick {
    uint32_t control;
    uint32_t reload;
    uint32_t current;
};

struct wk_firmware {
    struct wk_nvic nvic;
    struct wk_systick systick;
    uint32_t system_words[WK_PAGE / 4]; /* registers that only keep what is written */
    WK_ARRAY(struct wk_device) devices; /* the emulator points at them */

    bool has_vectors;
    uint64_t vectors;      /* VTOR */
    uint64_t only_handler; /* without vectors; 0 if there is none */
    uint64_t first_sp;
    bool is_program; /* not a scenario or one function, so that waiting for ever ends it */

    uint64_t last_pc;
    struct {
        uint64_t pc;
        uint32_t number; /* 0 to wait for an interrupt */
        bool is_asked;
    } pause;              /* why the hook has stopped the emulator */
    struct wk_trap fault; /* the newest that went to a handler */
    struct {
        uint64_t address;
        uint32_t count;
    } poll; /* reads of one peripheral register, with no other access between */

    uint64_t output;          /* bytes so far */
    uint32_t features_offset; /* in semihosting's file of features */
    WK_ARRAY(struct wk_machine_note) notes;
};

static inline bool wk_set_has(const wk_exception_set set, uint32_t number)
{
    return set[number / 32] >> number % 32 & 1;
}

static inline uint32_t wk_running_exception(const struct wk_machine *machine)
{
    return wk_machine_get(machine, WK_REG_STATUS) & WK_XPSR_NUMBER;
}

/* run.c. Notes of one kind are counted under the first one's text. */
__attribute__((format(printf, 3, 4))) void
wk_firmware_note(struct wk_machine *machine, const char *kind, const char *format, ...);

/* nvic.c. `set` is one of the controller's three. */
void wk_nvic_reset(struct wk_nvic *nvic);
void wk_nvic_put(struct wk_nvic *nvic, wk_exception_set set, uint32_t number, bool value);
/* The most urgent exception that is pending and enabled; 0 if there is none. */
uint32_t wk_nvic_request(const struct wk_nvic *nvic);
/* Whether its priority, the active exceptions and the mask registers let it in now. */
bool wk_nvic_admits(const struct wk_machine *machine, uint32_t number);

/* exceptions.c. False, with the run ended, if the frame cannot be written. */
bool wk_exception_push(struct wk_machine *machine, uint32_t number, uint64_t pc);
/* The program is to go on at `pc` when the handler returns. */
void wk_exception_enter(struct wk_machine *machine, uint32_t number, uint64_t pc);
void wk_exception_return(struct wk_machine *machine, uint64_t exception_return);

/* system_space.c. `mask` has the bits of the word that are written. */
void wk_system_reset(struct wk_firmware *firmware);
uint32_t wk_system_read(struct wk_machine *machine, uint32_t offset);
void wk_system_write(struct wk_machine *machine, uint32_t offset, uint32_t value, uint32_t mask);
/* Sets the fault status registers for the machine's trap, and gives the exception for it. */
uint32_t wk_system_record_fault(struct wk_machine *machine);
void wk_systick_count(struct wk_firmware *firmware);
bool wk_systick_interrupts(const struct wk_systick *systick);

/* peripherals.c */
void wk_peripherals_map(struct wk_machine *machine);

/* semihosting.c. Serves the request in r0 and r1. */
void wk_semihost(struct wk_machine *machine);

#endif
