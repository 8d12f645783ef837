#include "port/soundness.h"
#include "port/sweep.h"
#include "walkers/builtin.h"

#define OPERAND_ROUNDS 200
#define REFERENCE_WALKER "cfi"

static struct wk_item *add_item(wk_checklist *checklist, char *title)
{
    WK_APPEND(checklist, (struct wk_item){.title = title});
    return &checklist->items[checklist->count - 1];
}

static bool add_sweep(wk_checklist *checklist, struct wk_sweep sweep,
                      bool (*run)(struct wk_sweep *), char *title)
{
    sweep.item = add_item(checklist, title);
    return run(&sweep);
}

static bool check_simulator(const struct wk_port *port, wk_checklist *checklist,
                            struct wk_error *error)
{
    wk_check_registers(port->arch, add_item(checklist, NULL));
    wk_check_operations(port->arch, port->seed, OPERAND_ROUNDS, add_item(checklist, NULL));
    wk_check_samples(port->arch, add_item(checklist, NULL));

    const struct wk_walker_request cfi = {.spec = REFERENCE_WALKER,
                                          .walker = wk_builtin_named(REFERENCE_WALKER)};
    const struct wk_sweep usual = {.port = port, .error = error};
    const struct wk_sweep reference = {.port = port, .walker = &cfi, .error = error};
    return add_sweep(checklist, usual, wk_sweep_corpus,
                     wk_strdup("The corpus gives what it expects of `cfi` and the other built-in "
                               "walkers")) &&
           add_sweep(checklist, reference, wk_sweep_generated,
                     wk_strdup("`cfi` is exact on generated programs"));
}

static bool check_walker(const struct wk_port *port, wk_checklist *checklist,
                         struct wk_error *error)
{
    const struct wk_walker_request *request = &port->check->options.walkers.items[0];
    const char *name = port->check->subjects.items[0].name;
    const struct wk_sweep sweep = {
        .port = port, .walker = request, .against = port->against, .error = error};
    if (!port->against)
        return add_sweep(checklist, sweep, wk_sweep_corpus,
                         wk_format("`%s` has no unexpected finding in the corpus", name));
    const char *trusted = port->against->target.name;
    return add_sweep(checklist, sweep, wk_sweep_corpus,
                     wk_format("`%s` is as good as on %s over the corpus", name, trusted)) &&
           add_sweep(checklist, sweep, wk_sweep_generated,
                     wk_format("`%s` is as good as on %s over generated programs", name, trusted));
}

bool wk_port_validate(const struct wk_port *port, wk_checklist *checklist, struct wk_error *error)
{
    if (port->check->options.walkers.count != 1)
        return wk_fail(error, "--walker: a port is validated for one walker");
    if (port->against == port->arch)
        return wk_fail(error, "--against: %s would be compared with itself",
                       port->arch->target.name);
    return wk_check_resolve(port->check, error) && check_simulator(port, checklist, error) &&
           check_walker(port, checklist, error);
}
