#include "advice/notation.h"

#include "tables/cursor.h"
#include "tables/others.h"

#include <dwarf.h>
#include <inttypes.h>

void wk_join(char **list, const char *separator, char *part)
{
    char *joined = wk_format("%s%s%s", *list ? *list : "", *list ? separator : "", part);
    free(*list);
    free(part);
    *list = joined;
}

void wk_replace(char **field, char *text)
{
    free(*field);
    *field = text;
}

static const char *register_name(const struct wk_arch *arch, int32_t number)
{
    const int32_t dense = number >= 0 ? wk_dense_number(arch, number) : WK_REG_NONE;
    return dense == WK_REG_NONE ? NULL : arch->registers[dense].name;
}

char *wk_register_text(const struct wk_arch *arch, int32_t number)
{
    const char *name = register_name(arch, number);
    return name ? wk_strdup(name) : wk_format("column %" PRId32, number);
}

static char *sum_text(char *base, int64_t offset)
{
    wk_join(&base, "", wk_format("%+" PRId64, offset));
    return base;
}

static char *bracketed(char *address)
{
    char *text = wk_format("[%s]", address);
    free(address);
    return text;
}

/* Spells out the usual forms, which are a base with any dereferences and offsets. */
static char *expression_text(const struct wk_arch *arch, const struct wk_location *location)
{
    struct wk_cursor ops = {.target = &arch->target, .data = location->expression};
    uint64_t op = wk_take_unsigned(&ops, 1);
    if (op < DW_OP_breg0 || op > DW_OP_breg31)
        return wk_strdup("expression");
    char *text = sum_text(wk_register_text(arch, (int32_t)op - DW_OP_breg0), wk_take_sleb(&ops));
    while (wk_cursor_has_more(&ops)) {
        op = wk_take_unsigned(&ops, 1);
        if (op == DW_OP_deref) {
            text = bracketed(text);
        } else if (op == DW_OP_plus_uconst) {
            text = sum_text(text, (int64_t)wk_take_uleb(&ops));
        } else {
            free(text);
            return wk_strdup("expression");
        }
    }
    return text;
}

char *wk_location_text(const struct wk_arch *arch, const struct wk_location *location)
{
    switch (location->kind) {
    case WK_LOCATION_UNCHANGED:
        if (wk_saved_index(&arch->target, location->column) >= 0 ||
            wk_other_part_of(&arch->target, location->column).index >= 0)
            return wk_strdup("same");
        return wk_register_text(arch, location->column);
    case WK_LOCATION_REGISTER:
        if (location->column == WK_CFA_COLUMN)
            return sum_text(wk_register_text(arch, location->reg), location->offset);
        return wk_register_text(arch, location->reg);
    case WK_LOCATION_AT_REGISTER:
        return bracketed(sum_text(wk_register_text(arch, location->reg), location->offset));
    case WK_LOCATION_AT_CFA:
        return bracketed(sum_text(wk_strdup("CFA"), location->offset));
    case WK_LOCATION_IS_CFA:
        return sum_text(wk_strdup("CFA"), location->offset);
    case WK_LOCATION_AT_EXPRESSION:
        return bracketed(expression_text(arch, location));
    case WK_LOCATION_IS_EXPRESSION:
        return expression_text(arch, location);
    case WK_LOCATION_UNDEFINED:
        break;
    }
    return wk_strdup("undefined");
}

static void add_clause(char **text, const struct wk_arch *arch, char *name,
                       const struct wk_location *location)
{
    wk_join(&name, " = ", wk_location_text(arch, location));
    wk_join(text, ", ", name);
}

char *wk_rule_text(const struct wk_arch *arch, const struct wk_rule *rule)
{
    if (rule->text)
        return wk_strdup(rule->text);
    if (rule->is_default)
        return wk_strdup("no entry");
    char *text = NULL;
    add_clause(&text, arch, wk_strdup("CFA"), &rule->cfa);
    add_clause(&text, arch, wk_strdup("ra"), &rule->return_address);
    if (rule->signal_frame) {
        wk_join(&text, ", ", wk_strdup("signal frame"));
        return text;
    }
    for (uint32_t i = 0; i < rule->count; i++)
        if (register_name(arch, rule->columns[i].column))
            add_clause(&text, arch, wk_register_text(arch, rule->columns[i].column),
                       &rule->columns[i]);
    return text;
}
