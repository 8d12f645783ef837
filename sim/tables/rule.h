/* One row of an unwind table, whatever its format: how to get from a frame to its caller.
 * Columns are DWARF register numbers. */
#ifndef WK_TABLES_RULE_H
#define WK_TABLES_RULE_H

#include <walkcheck/walker.h>

/* Stands for the CFA where a column is expected. */
#define WK_CFA_COLUMN (-1)

enum wk_location_kind {
    WK_LOCATION_UNCHANGED,
    WK_LOCATION_UNDEFINED,
    WK_LOCATION_REGISTER,      /* reg + offset */
    WK_LOCATION_AT_CFA,        /* [CFA + offset] */
    WK_LOCATION_AT_REGISTER,   /* [reg + offset] */
    WK_LOCATION_IS_CFA,        /* CFA + offset */
    WK_LOCATION_AT_EXPRESSION, /* [expression] */
    WK_LOCATION_IS_EXPRESSION,
};

/* Where one value of the caller is. Members that the kind does not use are zero. */
struct wk_location {
    enum wk_location_kind kind;
    int32_t column; /* the register that it describes */
    int32_t reg;
    int64_t offset;
    struct wk_section expression; /* in DWARF's encoding */
};

/* A rule borrows what it points to, so a copy is cheap. */
struct wk_rule {
    struct wk_location cfa;
    struct wk_location return_address; /* UNCHANGED: still in the register that is its column */
    const struct wk_location *columns; /* registers that are not listed keep their values */
    uint32_t count;
    bool signal_frame; /* the caller was interrupted, so its pc is no return address */
    bool is_signed;    /* the return address, by arm64's pointer authentication */
    bool uses_b_key;
    bool is_program;  /* steps that run in turn, so that one which fails ends the walk */
    bool is_default;  /* there is no entry, and this is what the format assumes then */
    bool is_for_body; /* it stands for a whole function, and ignores prologue and epilogue */
    uint64_t start;   /* the code of its DWARF entry; both 0 in other formats */
    uint64_t end;
    uint64_t argument_size; /* pushed for a call here; a landing pad finds them removed */
    uint64_t bias;          /* of the module, for addresses in expressions */
    const char *text; /* the entry in its format's own notation, if that is not DWARF's; or NULL */
};

/* NULL if the register is not listed. */
static inline const struct wk_location *wk_rule_location(const struct wk_rule *rule, int32_t column)
{
    for (uint32_t i = 0; i < rule->count; i++)
        if (rule->columns[i].column == column)
            return &rule->columns[i];
    return NULL;
}

/* UNCHANGED if the register is not listed. */
static inline struct wk_location wk_rule_column(const struct wk_rule *rule, int32_t column)
{
    const struct wk_location *listed = wk_rule_location(rule, column);
    return listed ? *listed : (struct wk_location){.column = column};
}

/* Whether both name the same place, whichever registers they describe. */
bool wk_same_location(struct wk_location a, struct wk_location b);
bool wk_same_rule(const struct wk_rule *a, const struct wk_rule *b);

#endif
