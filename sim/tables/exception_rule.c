#include "tables/exception_rule.h"

#include <dwarf.h>

enum {
    R12 = 12,
    SP = 13,
    LR = 14,
    PC = 15,
};

// clang-format off
/* Both numbers are in two bytes of LEB128. */
#define PLUS(base, offset) DW_OP_bregx, 0x80 | ((base) & 0x7f), (base) >> 7, 0x80 | (offset), 0

/* CFA = base + size + ([base + WK_STACKED_XPSR] >> 7 & 4), which makes 4 of WK_XPSR_PADDED. */
#define CFA(base, size) {PLUS(base, WK_STACKED_XPSR), DW_OP_deref, DW_OP_lit7, DW_OP_shr, \
                         DW_OP_lit4, DW_OP_and, PLUS(base, size), DW_OP_plus}
static const uint8_t cfas[][16] = {
    CFA(SP, WK_EXTENDED_FRAME), CFA(WK_REG_PSP, WK_EXTENDED_FRAME),
    CFA(SP, WK_BASIC_FRAME),    CFA(WK_REG_PSP, WK_BASIC_FRAME),
};

#define AT(number, base, at) {WK_LOCATION_AT_REGISTER, .column = (number), .reg = (base), .offset = (at)}
#define COLUMNS(base) {AT(0, base, 0), AT(1, base, 4), AT(2, base, 8), AT(3, base, 12), \
                       AT(R12, base, WK_STACKED_R12), AT(LR, base, WK_STACKED_LR)}
static const struct wk_location columns[][6] = {COLUMNS(SP), COLUMNS(WK_REG_PSP)};

#define RULE(index, base) { \
    .cfa = {WK_LOCATION_IS_EXPRESSION, WK_CFA_COLUMN, .expression = {cfas[index], sizeof cfas[0], 0}}, \
    .return_address = AT(PC, base, WK_STACKED_PC), \
    .columns = columns[(index) % 2], \
    .count = 6, \
    .signal_frame = true, \
    .text = "the processor's exception frame", \
}
static const struct wk_rule rules[] = {
    RULE(0, SP), RULE(1, WK_REG_PSP), RULE(2, SP), RULE(3, WK_REG_PSP),
};
// clang-format on

/* A handler runs on the main stack, so a frame there lies at the sp that the walk has reached. */
const struct wk_rule *wk_exception_rule(uint64_t exception_return)
{
    return &rules[(exception_return & WK_RETURN_BASIC ? 2 : 0) +
                  (exception_return & WK_RETURN_PROCESS_STACK ? 1 : 0)];
}
