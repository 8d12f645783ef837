#include "tables/rule.h"

bool wk_same_location(struct wk_location a, struct wk_location b)
{
    return a.kind == b.kind && a.reg == b.reg && a.offset == b.offset &&
           a.expression.size == b.expression.size &&
           (!a.expression.size ||
            memcmp(a.expression.bytes, b.expression.bytes, a.expression.size) == 0);
}

static bool agrees_on_columns_of(const struct wk_rule *rule, const struct wk_rule *other)
{
    for (uint32_t i = 0; i < other->count; i++)
        if (!wk_same_location(other->columns[i], wk_rule_column(rule, other->columns[i].column)))
            return false;
    return true;
}

bool wk_same_rule(const struct wk_rule *a, const struct wk_rule *b)
{
    return a->signal_frame == b->signal_frame && a->is_signed == b->is_signed &&
           a->uses_b_key == b->uses_b_key && wk_same_location(a->cfa, b->cfa) &&
           wk_same_location(a->return_address, b->return_address) &&
           ((a->columns == b->columns && a->count == b->count) ||
            (agrees_on_columns_of(a, b) && agrees_on_columns_of(b, a)));
}
