/* Which functions the entry leads to. A mention is enough, since a runtime may call what it is
 * given, and a planted pointer needs a function to point at. */
#include "scenario/scenario.h"

struct reach_search {
    bool *reached;
    WK_ARRAY(int32_t) pending;
};

static void reach(struct reach_search *search, int32_t function)
{
    if (function < 0 || search->reached[function])
        return;
    search->reached[function] = true;
    WK_APPEND(&search->pending, function);
}

static void follow(struct reach_search *search, const struct wk_form *form,
                   const struct wk_value *values)
{
    for (size_t i = 0; i < form->field_count; i++)
        if (wk_names_function(form, values, i))
            reach(search, values[i].function);
}

static bool follow_statement(void *search, const struct wk_statement *statement)
{
    follow(search, statement->form, statement->values);
    return true;
}

bool *wk_scenario_reached(const struct wk_scenario *scenario)
{
    struct reach_search search = {.reached = wk_zalloc(scenario->functions.count, sizeof(bool))};
    reach(&search, wk_scenario_entry(scenario));
    follow(&search, &scenario->vocabulary->settings, scenario->settings);
    for (size_t i = 0; i < search.pending.count; i++) {
        const struct wk_routine *routine = &scenario->functions.items[search.pending.items[i]];
        follow(&search, &scenario->vocabulary->function, routine->values);
        wk_block_visit(&routine->body, follow_statement, &search);
    }
    free(search.pending.items);
    return search.reached;
}
