/* One row of a DWARF unwind table: how to get from a frame to its caller. */
#ifndef WK_WALKERS_CFI_RULE_H
#define WK_WALKERS_CFI_RULE_H

#include <elfutils/libdw.h>
#include <walkcheck/walker.h>

/* Every target numbers its integer registers below this, except for PowerPC's link register. */
#define WK_CFI_COLUMNS 32
/* Stands for the CFA where a register is expected. */
#define WK_CFI_CFA_COLUMN (-1)

enum wk_cfi_kind {
    WK_CFI_UNDEFINED,
    WK_CFI_REGISTER, /* reg + offset */
    WK_CFI_AT_CFA,   /* the word at CFA + offset */
    WK_CFI_IS_CFA,   /* CFA + offset */
    WK_CFI_AT_EXPRESSION,
    WK_CFI_IS_EXPRESSION,
};

/* Where one value of the caller is. */
struct wk_cfi_location {
    enum wk_cfi_kind kind;
    int32_t column; /* the register that it describes */
    int32_t reg;
    uint32_t op_count;
    int64_t offset;
    const Dwarf_Op *ops;
};

struct wk_cfi_rule {
    struct wk_cfi_location cfa;
    struct wk_cfi_location return_address;
    bool signal_frame; /* the caller was interrupted, so its pc is no return address */
    int32_t pc_column; /* what expressions call the pc, or WK_REG_NONE */
    uint64_t bias;     /* of the module */
    uint32_t count;
    struct wk_cfi_location changed[]; /* registers that are not listed keep their values */
};

/* NULL if the register keeps its value. */
static inline const struct wk_cfi_location *wk_cfi_location_of(const struct wk_cfi_rule *rule,
                                                               int32_t column)
{
    for (uint32_t i = 0; i < rule->count; i++)
        if (rule->changed[i].column == column)
            return &rule->changed[i];
    return NULL;
}

#endif
