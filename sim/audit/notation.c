#include "audit/notation.h"

#include "walkers/common/words.h"

#include <dwarf.h>
#include <inttypes.h>

void wk_join(char **list, const char *separator, char *part)
{
    char *joined = wk_format("%s%s%s", *list ? *list : "", *list ? separator : "", part);
    free(*list);
    free(part);
    *list = joined;
}

char *wk_register_text(const struct wk_arch *arch, int32_t number)
{
    const struct wk_register *reg = number >= 0 ? wk_arch_register(arch, number) : NULL;
    return reg ? wk_strdup(reg->name) : wk_format("column %" PRId32, number);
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
static char *expression_text(const struct wk_arch *arch, const struct wk_cfi_location *location)
{
    const Dwarf_Op *op = location->ops;
    const Dwarf_Op *const end = op + location->op_count;
    op += op < end && op->atom == DW_OP_call_frame_cfa;
    if (op == end || op->atom < DW_OP_breg0 || op->atom > DW_OP_breg31)
        return wk_strdup("expression");
    char *text = sum_text(wk_register_text(arch, op->atom - DW_OP_breg0), (int64_t)op->number);
    while (++op < end) {
        if (op->atom == DW_OP_deref) {
            text = bracketed(text);
        } else if (op->atom == DW_OP_plus_uconst) {
            text = sum_text(text, (int64_t)op->number);
        } else {
            free(text);
            return wk_strdup("expression");
        }
    }
    return text;
}

char *wk_location_text(const struct wk_arch *arch, const struct wk_cfi_location *location)
{
    switch (location->kind) {
    case WK_CFI_REGISTER:
        if (location->column == WK_CFI_CFA_COLUMN)
            return sum_text(wk_register_text(arch, location->reg), location->offset);
        if (location->column == location->reg && wk_saved_index(&arch->target, location->reg) >= 0)
            return wk_strdup("same");
        return wk_register_text(arch, location->reg);
    case WK_CFI_AT_CFA:
        return bracketed(sum_text(wk_strdup("CFA"), location->offset));
    case WK_CFI_IS_CFA:
        return sum_text(wk_strdup("CFA"), location->offset);
    case WK_CFI_AT_EXPRESSION:
        return bracketed(expression_text(arch, location));
    case WK_CFI_IS_EXPRESSION:
        return expression_text(arch, location);
    case WK_CFI_UNDEFINED:
        break;
    }
    return wk_strdup("undefined");
}

static void add_clause(char **text, const struct wk_arch *arch, char *name,
                       const struct wk_cfi_location *location)
{
    wk_join(&name, " = ", wk_location_text(arch, location));
    wk_join(text, ", ", name);
}

char *wk_cfi_rule_text(const struct wk_arch *arch, const struct wk_cfi_rule *rule)
{
    char *text = NULL;
    add_clause(&text, arch, wk_strdup("CFA"), &rule->cfa);
    add_clause(&text, arch, wk_strdup("ra"), &rule->return_address);
    if (rule->signal_frame) {
        wk_join(&text, ", ", wk_strdup("signal frame"));
        return text;
    }
    for (uint32_t i = 0; i < rule->count; i++)
        if (wk_arch_register(arch, rule->changed[i].column))
            add_clause(&text, arch, wk_register_text(arch, rule->changed[i].column),
                       &rule->changed[i]);
    return text;
}

static char *step_text(const struct wk_arch *arch, const struct wk_exidx_step *step)
{
    if (step->kind == WK_EXIDX_ADD)
        return wk_format("vsp = vsp%+" PRId32, (int32_t)step->operand);
    char *names = NULL;
    for (int32_t i = 0; i < 16; i++)
        if (step->kind == WK_EXIDX_SET ? (uint32_t)i == step->operand : step->operand >> i & 1)
            wk_join(&names, ", ", i == 15 ? wk_strdup("pc") : wk_register_text(arch, i));
    char *text = wk_format(step->kind == WK_EXIDX_SET ? "vsp = %s" : "pop {%s}", names);
    free(names);
    return text;
}

char *wk_exidx_entry_text(const struct wk_arch *arch, const struct wk_exidx_entry *entry)
{
    char *text = NULL;
    for (uint32_t i = 0; i < entry->count; i++)
        wk_join(&text, "; ", step_text(arch, &entry->steps[i]));
    return text ? text : wk_strdup("finish");
}
