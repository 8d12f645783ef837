#include "machine/probe/walker_process.h"

#include "machine/probe/handler.h"
#include "machine/probe/walker_start.h"

#include <glob.h>

enum {
    WARM_UP_FRAMES = 64,
    WARM_UP_STEPS = 200000000,
    END_MARK_SIZE = 4,
};

/* The libraries that it needs may lie beside it. */
static void allow_neighbours(struct wk_walker_process *process)
{
    char *path = realpath(wk_image_module(process->library.image, 0).path, NULL);
    char *pattern =
        wk_format("%.*s/*.so*", path ? (int)(strrchr(path, '/') - path) : 0, path ? path : "");
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *real = realpath(found.gl_pathv[i], NULL);
        if (real)
            WK_APPEND(&process->readable, real);
    }
    globfree(&found);
    free(pattern);
    free(path);
}

struct wk_walker_process *wk_walker_process_create(struct wk_machine *program,
                                                   struct wk_walker_library library)
{
    struct wk_walker_process *process = WK_NEW(struct wk_walker_process);
    process->program = program;
    process->library = library;
    const struct wk_launch *given = program->launch;
    for (const char *const *path = given->readable; path && *path; path++)
        WK_APPEND(&process->readable, wk_strdup(*path));
    allow_neighbours(process);
    WK_APPEND(&process->readable, NULL);
    process->launch = (struct wk_launch){.image = library.image,
                                         .environment = given->environment,
                                         .sysroot = given->sysroot,
                                         .readable = process->readable.items};
    return process;
}

void wk_walker_process_destroy(struct wk_walker_process *process)
{
    if (!process)
        return;
    wk_machine_destroy(process->machine);
    WK_EACH (path, &process->readable)
        free((char *)*path);
    free(process->readable.items);
    free(process->known.items);
    free(process);
}

static uint64_t resting_pc(const struct wk_machine *machine)
{
    size_t count;
    const struct wk_symbol *stub = wk_image_functions(wk_machine_module(machine, 0)->image, &count);
    return (stub->start + stub->end) / 2;
}

/* What the function does to memory is kept. With `takes_context`, that is its first argument. */
static bool call_for_good(struct wk_machine *machine, uint64_t function, uint64_t *arguments,
                          bool takes_context)
{
    struct wk_checkpoint *registers = wk_emulator_save(machine->emulator);
    struct wk_signal_action action = wk_handler_action(machine, function);
    action.restorer = machine->probe ? machine->probe->restorer : 0;
    action.flags |= WK_HAS_RESTORER;
    const uint64_t frame = wk_handler_enter(machine, machine, resting_pc(machine), &action);
    if (takes_context)
        arguments[0] = frame + machine->process->abi->info_frame.context;
    const bool has_returned =
        wk_handler_run(machine, frame, &action, arguments, WK_WALKER_START_STEPS) &&
        machine->reached_stop;
    wk_emulator_restore(machine->emulator, registers);
    wk_checkpoint_destroy(registers);
    return has_returned;
}

/* Nothing that a walk writes is kept, so first-time work would be repeated in each. The walk is of
 * the process's own stack, so that it does not matter at which step checking began. A walker that
 * would not come back from it stays cold. */
static void warm_up(struct wk_walker_process *process)
{
    struct wk_machine *machine = process->machine;
    const size_t words = WARM_UP_FRAMES * process->library.frame_words;
    struct wk_probe_call trial = {.function = process->function,
                                  .pc = resting_pc(machine),
                                  .words = wk_zalloc(words, sizeof(uint64_t)),
                                  .frame_words = process->library.frame_words,
                                  .max = WARM_UP_FRAMES,
                                  .max_steps = WARM_UP_STEPS};
    /* The frames go at the far end of its stack. */
    uint64_t arguments[] = {0, machine->stack.start, WARM_UP_FRAMES};
    if (wk_machine_probe(machine, &trial) == WK_PROBE_RETURNED)
        call_for_good(machine, process->function, arguments, true);
    free(trial.words);
}

/* What the program gave to __register_frame, or would as it starts; otherwise 0. */
static uint64_t table_to_register(const struct wk_module_entry *entry)
{
    static const uint8_t end_mark[END_MARK_SIZE];
    const struct wk_module *module = &entry->loaded.module;
    const struct wk_section *table = &module->eh_frame;
    if (entry->registered_table || entry->jit_entry)
        return entry->registered_table;
    return !module->eh_frame_hdr.size && table->size > END_MARK_SIZE &&
                   memcmp(table->bytes + table->size - END_MARK_SIZE, end_mark, END_MARK_SIZE) == 0
               ? table->address
               : 0;
}

/* With every unwinder in the process, since any may be the walker's. */
static bool register_table(struct wk_machine *machine, uint64_t table)
{
    for (size_t i = 0; i < machine->modules.count; i++) {
        const struct wk_loaded *loaded = wk_machine_module(machine, i);
        const struct wk_symbol *function =
            wk_image_function_named(loaded->image, "__register_frame");
        if (function && !call_for_good(machine, function->start + loaded->module.bias,
                                       (uint64_t[]){table, 0, 0}, false))
            return false;
    }
    return true;
}

static bool register_new_tables(struct wk_walker_process *process, struct wk_error *error)
{
    uint64_t last = 0;
    while (process->known.count < process->program->modules.count) {
        const struct wk_module_entry *entry = process->program->modules.items[process->known.count];
        const uint64_t table = table_to_register(entry);
        WK_APPEND(&process->known, &entry->loaded);
        if (table && table != last && !register_table(process->machine, table))
            return wk_fail(error, "__register_frame did not return: %s",
                           process->machine->ending.cause.message);
        last = table ? table : last;
    }
    if (last)
        warm_up(process);
    return true;
}

/* It can only if the program has done no more than add tables. */
static bool can_go_on(const struct wk_walker_process *process)
{
    const struct wk_machine *program = process->program;
    if (!process->machine || !wk_memory_is_free(&program->memory, process->area) ||
        program->modules.count < process->known.count)
        return false;
    for (size_t i = 0; i < program->modules.count; i++) {
        const struct wk_module_entry *entry = program->modules.items[i];
        if (i < process->known.count ? process->known.items[i] != &entry->loaded
                                     : !entry->registered_table && !entry->jit_entry)
            return false;
    }
    return true;
}

bool wk_walker_process_is_current(const struct wk_walker_process *process)
{
    return process->machine && process->generation == process->program->generation &&
           wk_memory_is_free(&process->program->memory, process->area);
}

bool wk_walker_process_update(struct wk_walker_process *process, struct wk_error *error)
{
    process->generation = process->program->generation;
    if (!can_go_on(process)) {
        wk_machine_destroy(process->machine);
        process->known.count = 0;
        if (!wk_walker_process_start(process, error))
            return false;
        warm_up(process);
    }
    wk_memory_mirror(&process->machine->memory);
    return register_new_tables(process, error);
}
