#include "machine/probe/walker_start.h"

#include "machine/probe/stand_in.h"
#include "machine/synthetic.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

#define AREA_ALIGNMENT ((uint64_t)1 << 20)
#define STUB_NOPS 4
#define LOOKUP_ERROR "symbol lookup error: "

/* Clear of where a program's heap and mappings grow first. */
static struct wk_range find_area(const struct wk_machine *program)
{
    const bool is_wide = wk_word_size(program) == 8;
    const uint64_t size = is_wide ? (uint64_t)16 << 30 : (uint64_t)256 << 20;
    const struct wk_range within = {AREA_ALIGNMENT, is_wide ? 0x600000000000 : 0x60000000};
    const uint64_t gap = wk_memory_find_gap(&program->memory, within, size + 2 * AREA_ALIGNMENT);
    const uint64_t start = gap ? (gap + AREA_ALIGNMENT) & -AREA_ALIGNMENT : 0;
    return (struct wk_range){start, start ? start + size : 0};
}

/* The process's main program, which is never run. */
static struct wk_image *build_stub(const struct wk_walker_process *process, struct wk_error *error)
{
    const struct wk_arch *arch = process->machine->arch;
    const char *own_loader = wk_image_layout(process->program->launch->image)->interpreter;
    struct wk_synthetic plan = {
        .name = "[walker]",
        .arch = arch,
        .elf_flags = wk_image_layout(process->library.image)->elf_flags,
        .base = process->area.start,
        .interpreter =
            process->launch.sysroot && own_loader ? own_loader : arch->linux_abi->interpreter,
        /* Otherwise a library that asks for one would have the loader protect the program's. */
        .has_executable_stack = true,
        .spacing = 16};
    struct wk_synthetic_routine start = wk_leaf_routine(arch, "walkcheck_warm_up");
    start.exception_table[0] = 0;
    WK_APPEND(&start.rules, DW_CFA_undefined);
    wk_put_uleb(&start.rules, start.return_column);
    struct wk_code code = {0};
    for (int i = 0; i < STUB_NOPS; i++)
        arch->emit(&code, &(struct wk_op){.kind = WK_OP_NOP});
    wk_put_bytes(&start.code, code.bytes.items, code.bytes.count);
    wk_code_clear(&code);
    WK_APPEND(&plan.routines, start);
    return wk_synthetic_build(&plan, error);
}

static void append(char **list, const char *path)
{
    char *longer = wk_format("%s:%s", *list, path);
    free(*list);
    *list = longer;
}

/* The caller frees it. */
static char *list_preloads(const struct wk_walker_process *process)
{
    char *list = wk_strdup("LD_PRELOAD=");
    const struct wk_loaded *loaded;
    for (size_t i = 0; (loaded = wk_machine_module(process->program, i)); i++) {
        const char *path =
            wk_can_stand_in(loaded)
                ? wk_stand_in_create(process->machine, loaded,
                                     wk_image_layout(process->library.image)->elf_flags)
                : NULL;
        if (path)
            append(&list, path);
    }
    /* The real path gives $ORIGIN its meaning, but the loader splits it at these characters. */
    const char *library = wk_files_program(process->machine->process->files);
    append(&list, library && !strpbrk(library, " :$") ? library : "/proc/self/exe");
    return list;
}

static bool load(struct wk_walker_process *process, struct wk_error *error)
{
    struct wk_machine *machine = process->machine;
    struct wk_image *stub = build_stub(process, error);
    if (!stub)
        return false;
    const bool is_loaded =
        wk_process_create(machine, error) && wk_process_load(machine, stub, error);
    if (!machine->modules.count) {
        wk_image_destroy(stub);
        return false;
    }
    machine->modules.items[0]->owned = stub;
    if (!is_loaded)
        return false;
    const uint64_t vdso = wk_process_map_vdso(machine, error);
    char *preloads = list_preloads(process);
    /* Binding in a walk would be undone, and so be done again in each. */
    const char *const environment[] = {preloads, "LD_BIND_NOW=1", NULL};
    const bool is_ready = vdso && wk_process_fill_stack(machine, NULL, environment, vdso, error);
    free(preloads);
    return is_ready && (wk_memory_mirror(&machine->memory) ||
                        wk_fail(error, "the program leaves it too few mappings"));
}

static bool run_to(struct wk_machine *machine, uint64_t address, struct wk_error *error)
{
    if (!wk_machine_run_unseen(machine, address & machine->arch->target.code_mask,
                               WK_WALKER_START_STEPS))
        return wk_fail(error, "still starting after %u instructions", WK_WALKER_START_STEPS);
    if (machine->ending.kind == WK_ENDED_EARLY)
        return wk_fail(error, "while starting: %s", machine->ending.cause.message);
    machine->resume = address | wk_machine_mode(machine)->mode_bit;
    return machine->reached_stop || wk_fail(error, "it did not start");
}

/* glibc finds the main thread's stack from this variable. The loader has set it by the time that it
 * first calls its hook for debuggers, and no constructor has run then. */
static bool adopt_stack(const struct wk_walker_process *process, struct wk_error *error)
{
    struct wk_machine *machine = process->machine;
    const struct wk_loaded *loader = machine->process->interpreter;
    const struct wk_symbol *hook = wk_image_function_named(loader->image, "_dl_debug_state");
    const uint64_t variable = wk_image_variable_named(loader->image, "__libc_stack_end");
    if (!hook || !variable)
        return true;
    if (!run_to(machine, hook->start + loader->module.bias, error))
        return false;
    wk_machine_write_word(machine, variable + loader->module.bias,
                          process->program->stack.end - wk_word_size(machine));
    return true;
}

static bool find_function(struct wk_walker_process *process, struct wk_error *error)
{
    const char *path = wk_files_program(process->machine->process->files);
    const struct wk_symbol *symbol =
        wk_image_function_named(process->library.image, process->library.symbol);
    const struct wk_loaded *loaded;
    for (size_t i = 0; path && (loaded = wk_machine_module(process->machine, i)); i++) {
        if (loaded->module.path && strcmp(loaded->module.path, path) == 0) {
            process->function = symbol->start + loaded->module.bias;
            return true;
        }
    }
    return wk_fail(error, "the dynamic loader did not load it");
}

/* With zeros wherever a walker might look for a caller. */
static void stand_in_outermost_frame(struct wk_machine *machine)
{
    const struct wk_target *target = &machine->arch->target;
    const uint64_t sp = wk_page_down(wk_machine_get(machine, target->sp)) - WK_PAGE;
    wk_memory_write(&machine->memory, sp, NULL, WK_PAGE, 0);
    for (uint32_t i = 0; i < target->saved_count; i++)
        wk_machine_set(machine, target->saved[i], 0);
    wk_machine_set(machine, target->link, 0);
    wk_machine_set(machine, target->sp, sp);
}

/* The loader says on standard error what it lacks. */
static void add_output(int output, struct wk_error *error)
{
    char text[400] = {0};
    if (pread(output, text, sizeof text - 1, 0) <= 0)
        return;
    text[strcspn(text, "\n")] = '\0';
    /* The usual advice, on where libraries are found, would mislead here. */
    const char *lookup = strstr(text, LOOKUP_ERROR);
    if (lookup)
        wk_fail(error, "%s; link it with what defines that, and with -Wl,-z,defs",
                lookup + strlen(LOOKUP_ERROR));
    else
        wk_fail(error, "%s: %s", error->message, text);
}

bool wk_walker_process_start(struct wk_walker_process *process, struct wk_error *error)
{
    struct wk_machine *machine = process->machine = WK_NEW(struct wk_machine);
    machine->launch = &process->launch;
    machine->arch = wk_arch_in_mode(process->program->arch, 0);
    machine->area = process->area = find_area(process->program);
    if (!process->area.end)
        return wk_fail(error, "the program leaves it no room");
    machine->emulator = wk_emulator_open(machine->arch, error);
    if (!machine->emulator)
        return false;
    wk_memory_open(&machine->memory, machine->emulator);
    wk_memory_borrow(&machine->memory, &process->program->memory, process->area);
    if (machine->arch->linux_abi->uses_kernel_page)
        machine->memory.own[1] =
            (struct wk_range){WK_LINUX_KERNEL_PAGE, WK_LINUX_KERNEL_PAGE + WK_PAGE};

    const int output = memfd_create("walker-output", MFD_CLOEXEC);
    machine->console = wk_console_create(-1, output);
    const bool has_started =
        load(process, error) && adopt_stack(process, error) &&
        run_to(machine, wk_image_layout(wk_machine_module(machine, 0)->image)->entry, error) &&
        find_function(process, error);
    if (has_started)
        stand_in_outermost_frame(machine);
    else
        add_output(output, error);
    wk_console_destroy(machine->console);
    machine->console = NULL;
    close(output);
    return has_started;
}
