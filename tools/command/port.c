#include "port/port.h"
#include "command.h"
#include "worker/interrupt.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#define MAX_PROGRAMS 100000000

enum {
    ARCH,
    AGAINST,
    WALKER,
    SEED,
    PROGRAMS,
    OUT,
    FORMAT,
};

static const struct command_option options[] = {
    [ARCH] = {"arch", "ARCH", "the port to validate"},
    [AGAINST] = {"against", "ARCH", "a port on which you trust the walker"},
    [WALKER] = {"walker", "WALKER", "a built-in walker, or your own, as for `run`"},
    [SEED] = {"seed", "N", "for operands and generated programs (default: 1)"},
    [PROGRAMS] = {"programs", "N", "programs to generate (default: 200)"},
    [OUT] = {"out", "DIR", "write generated reproducers here, instead of printing them"},
    [FORMAT] = {"format", "FORMAT", "text (default) or json"},
};

static bool read_arch(const struct invocation *invocation, size_t index,
                      const struct wk_arch **arch, struct wk_error *error)
{
    const char *name = invocation->values[index];
    if (!name || (*arch = wk_arch_named(name)))
        return true;
    wk_fail(error, "--%s: '%s' is not one of:", options[index].name, name);
    for (size_t i = 0; i < wk_arch_count(); i++)
        wk_fail(error, "%s %s", error->message, wk_arch_at(i)->target.name);
    return false;
}

static bool read_number(const struct invocation *invocation, size_t index, uint64_t least,
                        uint64_t most, uint64_t *number, struct wk_error *error)
{
    const char *text = invocation->values[index];
    return !text || wk_parse_number(text, least, most, number, error) ||
           wk_fail(error, "--%s: %s", options[index].name, error->message);
}

static bool read_format(const struct invocation *invocation, struct wk_error *error)
{
    struct wk_options *shared = &invocation->check->options;
    const char *text = invocation->values[FORMAT];
    return !text ||
           (wk_options_set(shared, "format", text, error) && shared->format <= WK_FORMAT_JSON) ||
           wk_fail(error, "--format: '%s' is not text or json", text);
}

static bool make_folder(const char *path, struct wk_error *error)
{
    struct stat status;
    if (!path || mkdir(path, 0777) == 0 || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return true;
    return wk_fail(error, "--out: %s: %s", path, strerror(errno == EEXIST ? ENOTDIR : errno));
}

static bool read_options(const struct invocation *invocation, struct wk_port *port,
                         struct wk_error *error)
{
    if (!invocation->values[ARCH] || !invocation->values[WALKER])
        return wk_fail(error, "`port` needs --arch ARCH and --walker WALKER");
    return read_arch(invocation, ARCH, &port->arch, error) &&
           read_arch(invocation, AGAINST, &port->against, error) &&
           wk_options_set(&port->check->options, "walker", invocation->values[WALKER], error) &&
           read_number(invocation, SEED, 0, UINT64_MAX, &port->seed, error) &&
           read_number(invocation, PROGRAMS, 1, MAX_PROGRAMS, &port->programs, error) &&
           read_format(invocation, error) && make_folder(port->out, error);
}

struct watcher {
    struct progress_line line;
    const wk_checklist *checklist;
};

static bool show_progress(void *context, const struct wk_progress *progress)
{
    (void)progress;
    struct watcher *watcher = context;
    const struct wk_item *item = &watcher->checklist->items[watcher->checklist->count - 1];
    progress_show(&watcher->line, "item %zu: %" PRIu64 " %s done", watcher->checklist->count,
                  item->checked, item->unit);
    return true;
}

static enum wk_status report(const struct invocation *invocation, const struct wk_port *port,
                             const wk_checklist *checklist)
{
    const struct wk_style style = command_style(invocation);
    char *text = port->check->options.format == WK_FORMAT_JSON
                     ? wk_port_json(port, checklist)
                     : wk_port_text(port, checklist, &style);
    const bool written = command_write(invocation, text);
    free(text);
    return written ? wk_checklist_status(checklist) : WK_STATUS_BAD_INPUT;
}

static enum wk_status run(struct invocation *invocation)
{
    struct wk_port port = {.check = invocation->check,
                           .seed = 1,
                           .programs = WK_PORT_DEFAULT_PROGRAMS,
                           .program = invocation->program,
                           .out = invocation->values[OUT]};
    wk_checklist checklist = {0};
    struct watcher watcher = {{.when = port.check->options.progress}, &checklist};
    wk_check_watch(port.check, show_progress, &watcher);
    wk_catch_interrupts(WK_WORKERS_TOO);
    struct wk_error error;
    const bool sound =
        read_options(invocation, &port, &error) && wk_port_validate(&port, &checklist, &error);
    progress_clear(&watcher.line);
    const enum wk_status status =
        sound ? report(invocation, &port, &checklist) : command_fail("%s", error.message);
    wk_checklist_clear(&checklist);
    return status;
}

const struct command port_command = {
    .name = "port",
    .operands = "--arch ARCH --walker WALKER [--against ARCH] [OPTIONS]",
    .summary = "validate one architecture: the simulator's port, and a walker's",
    .description =
        "Checks that the simulator is sound on ARCH, and then the walker. With --against, lists\n"
        "each shape and phase that the walker gets right there and wrong on ARCH; without it,\n"
        "each unexpected finding in the corpus. Exits 0 only when there is no gap.",
    .examples = "  walkcheck port --arch riscv64 --walker cfi\n"
                "  walkcheck port --arch riscv64 --walker ./mine.so --against arm64 --out gaps\n",
    .shared = "walker-options, expect-as, conventions, walk-timeout, jobs, output, max-shown, "
              "color, progress",
    .options = options,
    .option_count = WK_COUNT(options),
    .run = run,
};
