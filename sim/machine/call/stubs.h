/* The parts of calling a function, shared by the files of this folder. */
#ifndef WK_MACHINE_CALL_STUBS_H
#define WK_MACHINE_CALL_STUBS_H

#include "machine/state.h"

#define WK_STUBS_BASE 0x60000000U

#define WK_MAX_CALL_ARGUMENTS 32

typedef WK_ARRAY(char *) wk_name_list;

/* What the symbol tables of a file, or of an archive's members, say. */
struct wk_symbol_survey {
    const char *symbol;           /* the function to call; NULL for an audit */
    const char *const *arguments; /* for it; may be NULL */
    bool is_pie;                  /* a program, though its type is a shared object's */
    const struct wk_arch *arch;   /* in that function's mode */
    uint32_t type;                /* ET_... */
    uint32_t elf_flags;
    const char *lacking_abi; /* see wk_elf_lacking_abi */
    char *found;             /* the symbol of that function; NULL if none is defined */
    wk_name_list defined;
    wk_name_list exported; /* those of `defined` whose callers are promised the ABI */
    wk_name_list wanted;
};

/* Adds one file to the survey. */
bool wk_survey_file(struct wk_symbol_survey *survey, const char *path, struct wk_error *error);
void wk_survey_release(struct wk_symbol_survey *survey);

/* A program whose entry calls the function in wk_stubs_register and then runs off its end, with a
 * returning stub for each name that the survey wants and does not define. */
struct wk_image *wk_stubs_build(struct wk_symbol_survey *survey, const char *interpreter,
                                struct wk_error *error);
int32_t wk_stubs_register(const struct wk_arch *arch);

/* `library` may be NULL. With no `symbol`, all of the file is linked, as far as it can be. */
struct wk_image *wk_link(const char *path, const char *library, const char *symbol,
                         const char *const *arguments, const struct wk_image *stubs,
                         struct wk_error *error);

struct wk_call_argument {
    uint64_t bits;
    uint32_t float_size; /* 0 for an integer or a pointer */
};

struct wk_call_arguments {
    struct wk_call_argument items[WK_MAX_CALL_ARGUMENTS];
    size_t count;
};

/* The NAME of an argument of the form &NAME; NULL for any other. */
const char *wk_call_symbol_in(const char *text);
/* Turns the launch's words into values, making room in the guest for any bytes. It may run an
 * IFUNC's resolver. */
bool wk_call_read_arguments(struct wk_machine *machine, struct wk_call_arguments *arguments,
                            struct wk_error *error);
/* Of a function, with its mode bit, or a variable, in any module. */
bool wk_call_address_of(struct wk_machine *machine, const char *name, uint64_t *address,
                        struct wk_error *error);
void wk_call_pass(struct wk_machine *machine, const struct wk_call_arguments *arguments);
/* Moves sp down, to give the start stub a frame. */
void wk_call_open_frame(struct wk_machine *machine);
/* Sets the arguments, the other registers and the stack for a call of the code at `address`. */
bool wk_call_fill_frame(struct wk_machine *machine, uint64_t address, struct wk_error *error);
/* Leaves the machine at the start stub. */
bool wk_call_start(struct wk_machine *machine, struct wk_error *error);

#endif
