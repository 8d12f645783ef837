#include "port/soundness.h"
#include "port/sweep.h"
#include "worker/interrupt.h"

#define OPERAND_ROUNDS 200
#define RANDOM_ENCODINGS 5000
/* Not --seed: among all encodings, a few that no assembler accepts make the emulator abort. */
#define ENCODINGS_SEED 1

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

/* Nothing here comes from the user, so a scenario that does not even build is the port's gap. */
static void add_own_sweep(const struct wk_port *port, wk_checklist *checklist,
                          const struct wk_walker_request *walker, bool (*run)(struct wk_sweep *),
                          const char *title)
{
    struct wk_error error;
    struct wk_sweep sweep = {.port = port, .walker = walker, .error = &error};
    sweep.item = add_item(checklist, wk_strdup(title));
    if (!run(&sweep))
        wk_add_gap(sweep.item, "%s", error.message);
}

/* Ctrl-C reaches the compiler too, and its death is no gap. */
static void add_compiled(const struct wk_port *port, wk_checklist *checklist,
                         void (*check)(const struct wk_arch *arch, struct wk_item *item))
{
    struct wk_item *item = add_item(checklist, NULL);
    check(port->arch, item);
    if (!wk_is_interrupted())
        return;
    const struct wk_item unchecked = {
        .title = wk_strdup(item->title), .unit = item->unit, .was_interrupted = true};
    wk_item_clear(item);
    *item = unchecked;
}

static void check_simulator(const struct wk_port *port, wk_checklist *checklist)
{
    wk_check_registers(port->arch, add_item(checklist, NULL));
    wk_check_operations(port->arch, port->seed, OPERAND_ROUNDS, add_item(checklist, NULL));
    struct wk_item *classifier = add_item(checklist, NULL);
    wk_check_samples(port->arch, classifier);
    wk_check_encodings(port->arch, ENCODINGS_SEED, RANDOM_ENCODINGS, classifier);
    add_compiled(port, checklist, wk_check_callee_saved);
    if (!port->arch->runs_firmware)
        add_compiled(port, checklist, wk_check_linux);
    add_own_sweep(port, checklist, NULL, wk_sweep_corpus,
                  "The corpus gives what it expects of `cfi` and the other built-in walkers");
    const struct wk_walker_request cfi = {.spec = "cfi"};
    add_own_sweep(port, checklist, &cfi, wk_sweep_generated,
                  "`cfi` is exact on generated programs");
}

static bool check_walker(const struct wk_port *port, wk_checklist *checklist,
                         struct wk_error *error)
{
    const struct wk_walker_request *request = &port->check->options.walkers.items[0];
    const char *name = port->check->configs.items[0].name;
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
    if (!wk_check_resolve(port->check, error))
        return false;
    check_simulator(port, checklist);
    if (wk_checklist_status(checklist) == WK_STATUS_OK)
        return check_walker(port, checklist, error);
    struct wk_item *item = add_item(checklist, wk_strdup("The walker"));
    item->unit = "runs";
    item->was_interrupted = wk_is_interrupted();
    WK_APPEND(&item->notes,
              wk_strdup("its verdicts would mean nothing until the items above pass"));
    return true;
}
