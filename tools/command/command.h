/* A subcommand is one file that defines a `struct command`, and one row in main.c. */
#ifndef WK_COMMAND_COMMAND_H
#define WK_COMMAND_COMMAND_H

#include "library/check.h"

struct command_option {
    const char *name;
    const char *argument; /* its name in help; NULL if the option takes none */
    const char *help;
};

/* A command line, parsed. */
struct invocation {
    const char *program;
    const struct command *command;
    struct wk_check *check; /* has the shared options, and the guest's arguments; no inputs yet */
    const char **values;    /* by the command's own options: NULL if absent, "" for a flag */
    wk_words operands;
};

struct command {
    const char *name;
    const char *operands; /* for the usage line */
    const char *summary;
    const char *description;
    const char *examples; /* whole lines */
    /* The options of sim/library/option_table.c that it takes, by name or by group, with commas.
     * An option of its own hides a shared one of the same name. */
    const char *shared;
    const struct command_option *options;
    size_t option_count;
    size_t least_operands;
    size_t most_operands;
    bool takes_guest_arguments;
    enum wk_status (*run)(struct invocation *invocation);
};

/* Parses a subcommand's arguments, which start with its name, and runs it. */
enum wk_status command_main(const struct command *command, const char *program, int count,
                            char **arguments);

bool command_takes(const struct command *command, const struct wk_option *option);
void command_print_help(const struct command *command);

/* Prints "walkcheck: ..." on standard error, as harmless text. Gives WK_STATUS_BAD_INPUT. */
__attribute__((format(printf, 1, 2))) enum wk_status command_fail(const char *format, ...);
/* The same for a remark, where there is no report to hold it. */
void command_note(const char *note);

/* Adds the operands to the check as its inputs. False once it has printed why not. */
bool command_add_inputs(struct invocation *invocation);

/* Adds the inputs, runs the check and reports on it. */
enum wk_status command_check(struct invocation *invocation);

/* How to show results, from --color, --output, NO_COLOR and the terminal. */
struct wk_style command_style(const struct invocation *invocation);
/* Spares the user a long run whose result has nowhere to go, or would replace a file that the
 * command reads or writes otherwise. `path` is an option's own value, not a copy; or NULL. */
bool command_can_write(const struct invocation *invocation, const char *path,
                       struct wk_error *error);
/* Writes to --output, atomically, or else to standard output. False once it has printed why not. */
bool command_write(const struct invocation *invocation, const char *text);
/* Writes the report as --format says, and gives its status. */
enum wk_status command_report(const struct invocation *invocation, const struct wk_report *report);

/* A line on standard error that shows only on long runs. Start it with just `when`. */
struct progress_line {
    enum wk_when when;
    double started;
    double due;
    bool drawn;
};

/* Call as often as you like: it decides when to draw. */
__attribute__((format(printf, 2, 3))) void progress_show(struct progress_line *line,
                                                         const char *format, ...);
void progress_clear(struct progress_line *line);

#endif
