/* What a runtime's scenarios may say, as data. The parser, the printer, the validator and the
 * fuzzer all work from these tables, and know no runtime. */
#ifndef WK_SCENARIO_VOCABULARY_H
#define WK_SCENARIO_VOCABULARY_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define WK_MAX_FIELDS 16

enum wk_field_type {
    WK_FIELD_FLAG,     /* written as its bare name; 0 or 1 */
    WK_FIELD_NUMBER,   /* from `least` to `most` */
    WK_FIELD_CHOICE,   /* an index into `choices` */
    WK_FIELD_CALLEE,   /* a function that this line may run: it counts for the rule on recursion */
    WK_FIELD_FUNCTION, /* a function or stub that is only mentioned */
    WK_FIELD_VALUE,    /* a word to plant: 42, &f, inside:f, sp+2 */
};

struct wk_field {
    const char *name;
    enum wk_field_type type;
    bool positional; /* required, and written without `name=`; such fields come first */
    int64_t least;
    int64_t most;
    int64_t preset;             /* of a number or choice that is left out */
    const char *const *choices; /* ends with NULL */
    const char *partner;        /* a statement without which it does nothing; or NULL */
};

/* The fields of one kind of line. Values are stored in this order, so give it an enum. */
struct wk_form {
    const char *keyword;
    const struct wk_field *fields;
    size_t field_count;
    bool has_block;      /* statements follow, up to `end` */
    const char *partner; /* as a field's */
    uint32_t extra_cost; /* for wk_scenario_cost, if it runs far longer than most */
};

#define WK_FIELDS(array) .fields = (array), .field_count = sizeof(array) / sizeof((array)[0])

struct wk_scenario;

struct wk_vocabulary {
    const char *runtime;
    struct wk_form settings; /* of `set` lines, besides the common ones */
    struct wk_form function; /* attributes of `func` lines */
    const struct wk_form *statements;
    size_t statement_count;
    /* Symbols that the runtime adds, which values and expectations may name. Ends with NULL, or is
     * NULL. `_start` need not be listed. */
    const char *const *stubs;
    const char *fragment_suffix; /* such as ".cold", if functions can have a second part */
    /* More parts, such as ".op" for f.op1; ends with NULL, or is NULL. Expectations may name these
     * and the helpers, but the names are not reserved: stored scenarios may have taken them. */
    const char *const *numbered_suffixes;
    bool (*is_helper)(const char *symbol); /* optional */
    /* Optional: rules beyond the tables, for every architecture. Reports with wk_scenario_fail. */
    bool (*validate)(const struct wk_scenario *scenario, struct wk_error *error);
};

/* In every runtime: `work N` is N plain instructions; `loop N` runs its block N times. */
extern const struct wk_form wk_work_form;
extern const struct wk_form wk_loop_form;

/* In every runtime: `set stack-fill=zero|poison|stale clobber-below-sp`. */
enum wk_common_setting {
    WK_SET_STACK_FILL, /* 0 leaves the choice to the command line */
    WK_SET_CLOBBER,
};
extern const struct wk_form wk_common_settings;

/* After any statement: `after=N times=N`. */
enum wk_condition {
    WK_AFTER,
    WK_TIMES,
};
extern const struct wk_form wk_conditions;

struct wk_arch;

/* A name that may stand in a list of architectures. */
struct wk_arch_group {
    const char *name;
    bool (*has)(const struct wk_arch *arch);
};

/* What the runtimes add to the language. Both return NULL past the last item. */
struct wk_language {
    const struct wk_vocabulary *(*vocabulary_at)(size_t index); /* the first is the default */
    const struct wk_arch_group *(*arch_group_at)(size_t index);
};

size_t wk_stub_count(const struct wk_vocabulary *vocabulary);
/* The length of the function's name in that of a fragment, such as f.cold; 0 for other symbols. */
size_t wk_parent_length(const struct wk_vocabulary *vocabulary, const char *symbol);
/* Whether the symbol is the function's, or one of its fragments'. */
bool wk_is_part_of(const struct wk_vocabulary *vocabulary, const char *symbol,
                   const char *function);
/* Finds `work` and `loop` too. */
const struct wk_form *wk_statement_form(const struct wk_vocabulary *vocabulary,
                                        const char *keyword);
/* -1 if the form has no such field. */
int32_t wk_field_index(const struct wk_form *form, const char *name);

#endif
