/* What the reader and the writer of SFrame share. */
#ifndef WK_TABLES_SFRAME_H
#define WK_TABLES_SFRAME_H

#include "tables/rule.h"

enum {
    WK_SFRAME_SEGMENT = 0x6474e554, /* PT_GNU_SFRAME, which older C libraries lack */
    WK_SFRAME_MAGIC = 0xdee2,
    WK_SFRAME_HEADER_SIZE = 28,
    WK_SFRAME_SORTED = 1 << 0,
    WK_SFRAME_PC_RELATIVE = 1 << 2, /* a function's start counts from its field, not the section */
};

/* The format's facts about one target. */
struct wk_sframe_abi {
    uint32_t elf_machine;
    uint8_t identifier;
    int32_t fp;
    int8_t fixed_return_offset; /* 0 if rows give it */
    int32_t cfa_unit; /* a row holds the CFA's offset, less wk_target.cfa_offset, in these */
    bool has_register_places; /* in version 2, an odd offset stands for a register */
};

/* NULL if the format is not defined for the target. */
const struct wk_sframe_abi *wk_sframe_abi_of(const struct wk_target *target);

/* Whether the header is whole, for this target, and of a known version. */
bool wk_sframe_is_readable(const struct wk_target *target, struct wk_section section);

/* Whether a plain row can say what the rule does of the CFA, the return address and fp. */
bool wk_sframe_can_say(const struct wk_target *target, const struct wk_rule *rule);

#endif
