/* Statements with `times` run a bounded number of times in the whole program, so they are costed
 * apart. What remains must be free of cycles, and its cost adds up from the leaves. */
#include "scenario/termination.h"

struct costing {
    const struct wk_scenario *scenario;
    uint64_t *costs; /* of each function: 0 until known */
    bool *entered;
    const struct wk_statement *cycle;
    uint64_t bounded; /* of all statements with `times` */
};

static uint64_t sum(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static uint64_t product(uint64_t a, uint64_t b)
{
    return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

static uint64_t block_cost(struct costing *costing, const struct wk_block *block);

static uint64_t function_cost(struct costing *costing, int32_t function)
{
    if (!costing->entered[function]) {
        costing->entered[function] = true;
        costing->costs[function] =
            sum(1, block_cost(costing, &costing->scenario->functions.items[function].body));
    }
    return costing->costs[function];
}

static uint64_t statement_cost(struct costing *costing, const struct wk_statement *statement)
{
    const struct wk_form *form = statement->form;
    const uint64_t count = (uint64_t)statement->values[0].number;
    if (form == &wk_work_form)
        return count;
    uint64_t cost = sum(1 + form->extra_cost, block_cost(costing, &statement->block));
    for (size_t i = 0; i < form->field_count; i++) {
        if (form->fields[i].type != WK_FIELD_CALLEE ||
            !wk_names_function(form, statement->values, i))
            continue;
        const uint64_t callee = function_cost(costing, statement->values[i].function);
        if (!callee && !costing->cycle)
            costing->cycle = statement;
        cost = sum(cost, callee);
    }
    return form == &wk_loop_form ? product(cost, count) : cost;
}

static uint64_t block_cost(struct costing *costing, const struct wk_block *block)
{
    uint64_t cost = 0;
    WK_EACH (statement, block)
        cost = sum(cost, statement->times ? 1 : statement_cost(costing, statement));
    return cost;
}

static bool add_bounded(void *context, const struct wk_statement *statement)
{
    struct costing *costing = context;
    if (statement->times)
        costing->bounded =
            sum(costing->bounded, product(statement->times, statement_cost(costing, statement)));
    return true;
}

static uint64_t total_cost(const struct wk_scenario *scenario, const struct wk_statement **cycle)
{
    const size_t count = scenario->functions.count;
    struct costing costing = {
        .scenario = scenario,
        .costs = wk_zalloc(count, sizeof *costing.costs),
        .entered = wk_zalloc(count, sizeof *costing.entered),
    };
    const uint64_t entry = function_cost(&costing, wk_scenario_entry(scenario));
    for (size_t i = 0; i < count; i++)
        function_cost(&costing, (int32_t)i);
    WK_EACH (routine, &scenario->functions)
        wk_block_visit(&routine->body, add_bounded, &costing);
    free(costing.costs);
    free(costing.entered);
    *cycle = costing.cycle;
    return sum(entry, costing.bounded);
}

uint64_t wk_scenario_cost(const struct wk_scenario *scenario)
{
    const struct wk_statement *cycle = NULL;
    return total_cost(scenario, &cycle);
}

bool wk_check_termination(const struct wk_scenario *scenario, struct wk_error *error)
{
    const struct wk_statement *cycle = NULL;
    total_cost(scenario, &cycle);
    return !cycle || wk_scenario_fail(scenario, cycle->position, error,
                                      "this `%s` recurses without end; bound it with `times=N`",
                                      cycle->form->keyword);
}
