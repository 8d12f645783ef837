/* A scenario as a plain tree, which anyone may edit and then validate. It owns its strings and
 * arrays. docs/scenarios.md describes the text. */
#ifndef WK_SCENARIO_SCENARIO_H
#define WK_SCENARIO_SCENARIO_H

#include "arch/arch.h"
#include "image/notes.h"
#include "scenario/vocabulary.h"

#define WK_SCENARIO_VERSION 1
#define WK_SCENARIO_SUFFIX ".wk"
#define WK_START_SYMBOL "_start"

#define WK_MAX_SCENARIO_BYTES (4U << 20)
#define WK_MAX_FUNCTIONS 4096
#define WK_MAX_STATEMENTS 50000
#define WK_MAX_EXPECTATIONS 10000
#define WK_MAX_NESTING 16
#define WK_MAX_NAME 255
#define WK_MAX_REPEATS 1000000
#define WK_MAX_STACK_WORDS 1024 /* in a value such as sp+2 */

/* Where it stands in the text, from 1; zeros for a part that was never text. */
struct wk_position {
    uint32_t line;
    uint32_t column;
};

enum wk_value_kind {
    WK_VALUE_NUMBER, /* also flags and choices */
    WK_VALUE_ENTRY,  /* `function` itself; as a word, a pointer to it: &f */
    WK_VALUE_INSIDE, /* inside:f, the return address of its first call, or else its middle */
    WK_VALUE_STACK,  /* sp+N, the address `number` words above the runtime's stack register */
};

/* The `function` that means wk_vocabulary.stubs[index], and the reverse. */
#define WK_STUB(index) (-1 - (index))

struct wk_value {
    enum wk_value_kind kind;
    int32_t function; /* an index into wk_scenario.functions, or a WK_STUB */
    int64_t number;
};

struct wk_statement;

struct wk_block { /* works as a WK_ARRAY */
    struct wk_statement *items;
    size_t count;
    size_t capacity;
};

/* A place in a block: that of a statement, or the end. */
struct wk_spot {
    struct wk_block *block;
    size_t index;
};

/* Any statement may have `after=N`, which passes it over the first N times that it is reached, and
 * `times=N`, which then runs it at most N times. Both count over the whole run.
 *
 * Every valid scenario ends: loops are counted, and each cycle of calls must pass through a
 * statement or block with `times`. */
struct wk_statement {
    const struct wk_form *form;
    struct wk_value values[WK_MAX_FIELDS];
    uint32_t after;
    uint32_t times; /* 0 for no limit */
    struct wk_block block;
    struct wk_position position;
};

struct wk_routine {
    char *name;
    struct wk_value values[WK_MAX_FIELDS]; /* by wk_vocabulary.function */
    struct wk_block body;
    struct wk_position position;
};

/* One `expect` or `allow`. A line with lists in it becomes one of these for each combination. */
struct wk_claim {
    struct wk_expectation expectation; /* `origin` is unused */
    char *on;                          /* architectures, separated by commas; NULL for all */
    char *except;
    struct wk_position position;
};

struct wk_scenario {
    char *path;    /* for messages */
    char *name;    /* in reports: the file's name without folder and suffix */
    char *comment; /* the opening comment, without its `#`s; or NULL */
    const struct wk_vocabulary *vocabulary;
    char *on; /* an `only` line: the architectures that it is meant for; NULL for all */
    char *except;
    struct wk_value common[WK_MAX_FIELDS];   /* by wk_common_settings */
    struct wk_value settings[WK_MAX_FIELDS]; /* by wk_vocabulary.settings */
    WK_ARRAY(struct wk_routine) functions;
    WK_ARRAY(struct wk_claim) claims;
};

struct wk_scenario *wk_scenario_create(const char *path, const struct wk_vocabulary *vocabulary);
struct wk_scenario *wk_scenario_copy(const struct wk_scenario *scenario);
void wk_scenario_destroy(struct wk_scenario *scenario);

/* Validates too. NULL on failure, with "path:line:column: cause". */
struct wk_scenario *wk_language_parse(const struct wk_language *language, const char *path,
                                      const char *text, size_t size, struct wk_error *error);
bool wk_scenario_validate(const struct wk_scenario *scenario, struct wk_error *error);
/* Text that parses to the same tree. The caller frees it. */
char *wk_scenario_print(const struct wk_scenario *scenario);
/* The claim as one line, without a newline. The caller frees it. */
char *wk_claim_print(const struct wk_claim *claim);

/* Always false. */
__attribute__((format(printf, 4, 5))) bool wk_scenario_fail(const struct wk_scenario *scenario,
                                                            struct wk_position position,
                                                            struct wk_error *error,
                                                            const char *format, ...);

/* The function that runs first: `main`, or else the first one. */
int32_t wk_scenario_entry(const struct wk_scenario *scenario);
/* For each function, whether the entry leads to it by calls or mentions. The caller frees it. */
bool *wk_scenario_reached(const struct wk_scenario *scenario);
/* The name of a function or WK_STUB. */
const char *wk_scenario_function_name(const struct wk_scenario *scenario, int32_t function);
/* At most this many statements and function entries run, with `work N` counted as N and
 * each wk_form.extra_cost added. Saturates. The scenario is valid. */
uint64_t wk_scenario_cost(const struct wk_scenario *scenario);

/* Editing. New parts have their fields' presets. Pointers into the edited array go stale. */
struct wk_routine *wk_scenario_add_function(struct wk_scenario *scenario, const char *name);
/* Also removes the statements and claims that name it, and renumbers the rest. */
void wk_scenario_remove_function(struct wk_scenario *scenario, int32_t function);
/* Copies the claim's strings. */
void wk_scenario_add_claim(struct wk_scenario *scenario, const struct wk_claim *claim);
void wk_scenario_remove_claim(struct wk_scenario *scenario, size_t index);
struct wk_statement *wk_block_insert(struct wk_block *block, size_t index,
                                     const struct wk_form *form);
void wk_block_remove(struct wk_block *block, size_t index);
/* Replaces a statement with the contents of its block. */
void wk_block_unwrap(struct wk_block *block, size_t index);
void wk_values_preset(struct wk_value values[WK_MAX_FIELDS], const struct wk_form *form);

/* Whether field `index` of the form holds a function. */
bool wk_names_function(const struct wk_form *form, const struct wk_value *values, size_t index);

/* Calls `visit` on every statement, nested ones too, in order, until it returns false. */
bool wk_block_visit(const struct wk_block *block,
                    bool (*visit)(void *context, const struct wk_statement *statement),
                    void *context);
/* The first statement of that form, at any depth; NULL if there is none. */
const struct wk_statement *wk_block_find(const struct wk_block *block, const struct wk_form *form);

#endif
