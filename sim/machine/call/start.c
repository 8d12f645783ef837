/* Getting a machine to the point where the start stub calls the chosen function. A C library or the
 * dynamic loader first does its setting up, which is not checked. */
#include "machine/call/stubs.h"
#include "machine/firmware/firmware.h"
#include "machine/linux/process.h"

#define MAX_START_UP_STEPS 1000000000U
#define GS_BASE 59
#define X18 18
#define THREAD_AREA ((uint64_t)256 << 10)

static bool run_until(struct wk_machine *machine, uint64_t address, struct wk_error *error)
{
    const char *name = wk_image_module(machine->launch->image, 0).name;
    if (!wk_machine_run_unseen(machine, address & machine->arch->target.code_mask,
                               MAX_START_UP_STEPS))
        return wk_fail(error, "%s: still starting up after %u instructions", name,
                       MAX_START_UP_STEPS);
    if (machine->ending.kind == WK_ENDED_EARLY)
        return wk_fail(error, "%s: while starting up: %s", name, machine->ending.cause.message);
    wk_machine_stop_counting(machine);
    return machine->reached_stop || wk_fail(error, "%s: exited while starting up", name);
}

/* Reports call the first module the program, and for the user that is the library. */
static bool put_library_first(struct wk_machine *machine, struct wk_error *error)
{
    const struct wk_image *image = machine->launch->image;
    const char *path = wk_files_program(machine->process->files);
    WK_EACH (entry, &machine->modules) {
        struct wk_module_entry *library = *entry;
        if (!library->loaded.module.path || strcmp(library->loaded.module.path, path) != 0)
            continue;
        library->loaded.image = image;
        *entry = machine->modules.items[0];
        machine->modules.items[0] = library;
        return true;
    }
    return wk_fail(error, "%s: the dynamic loader did not load it", wk_image_module(image, 0).name);
}

/* The stubs are the program, and are weak so that a library's real dependencies win. */
static bool start_library(struct wk_machine *machine, const struct wk_image *stubs,
                          struct wk_error *error)
{
    /* The real path gives $ORIGIN its meaning, but the loader splits it at these characters. */
    char *path = realpath(wk_image_module(machine->launch->image, 0).path, NULL);
    char *preload =
        wk_format("LD_PRELOAD=%s", path && !strpbrk(path, " :$") ? path : "/proc/self/exe");
    const char *const environment[] = {preload, "LD_DYNAMIC_WEAK=1", NULL};
    const bool started = wk_process_start(machine, stubs, NULL, environment, error);
    free(preload);
    free(path);
    return started && run_until(machine, wk_image_layout(stubs)->entry, error) &&
           put_library_first(machine, error);
}

/* Enough for a stack protector and for thread-local variables that start as zero. */
static void give_thread_area(struct wk_machine *machine)
{
    const uint64_t middle =
        wk_process_allocate(machine, THREAD_AREA, WK_READ_WRITE) + THREAD_AREA / 2;
    wk_machine_write_word(machine, middle, middle);
    wk_emulator_set_thread_pointer(machine->emulator, middle);
    /* Windows has its thread's block in gs or x18, and Apple's x64 in gs. */
    const struct wk_target *target = &machine->arch->target;
    if (target->platform != WK_PLATFORM_LINUX)
        wk_machine_set(machine, target->link == WK_REG_NONE ? GS_BASE : X18, middle);
}

static bool start_program(struct wk_machine *machine, struct wk_error *error)
{
    const struct wk_image *image = machine->launch->image;
    const struct wk_image_layout *layout = wk_image_layout(image);
    if (machine->arch->runs_firmware)
        return wk_firmware_start_call(machine, error);
    if (!wk_process_start(machine, image, NULL, NULL, error))
        return false;
    const uint64_t bias = wk_machine_module(machine, 0)->module.bias;
    const struct wk_symbol *main_function = wk_image_function_named(image, "main");
    if (main_function &&
        (layout->interpreter || wk_image_function_named(image, "__libc_start_main")))
        return run_until(machine, main_function->start + bias, error);
    if (layout->interpreter)
        return run_until(machine, layout->entry + bias, error);
    give_thread_area(machine);
    return true;
}

/* A Mach-O file may import what it defines itself, if another file could replace that. */
static void bind_imports(struct wk_machine *machine)
{
    size_t count;
    const struct wk_fixup *fixups = wk_image_fixups(machine->launch->image, &count);
    const struct wk_loaded *program = wk_machine_module(machine, 0);
    const uint64_t bias = program->module.bias;
    for (size_t i = 0; i < count; i++) {
        if (!fixups[i].import)
            continue;
        const struct wk_symbol *own =
            machine->arch->target.platform == WK_PLATFORM_APPLE
                ? wk_image_function_named(program->image, fixups[i].import)
                : NULL;
        const struct wk_symbol *stub =
            wk_image_function_named(wk_image_companion(program->image), fixups[i].import);
        if (own || stub)
            wk_machine_write_word(machine, fixups[i].address + bias,
                                  own ? own->start + bias : stub->start);
    }
}

/* Returns the stubs, loaded. */
static const struct wk_image *start(struct wk_machine *machine, const struct wk_symbol *function,
                                    struct wk_error *error)
{
    const struct wk_image *stubs = wk_image_companion(machine->launch->image);
    if (stubs && wk_image_layout(stubs)->interpreter)
        return start_library(machine, stubs, error) ? stubs : NULL;
    if (!start_program(machine, error))
        return NULL;
    if (stubs)
        return wk_machine_load(machine, stubs, 0, error) ? stubs : NULL;
    const struct wk_arch *mode = wk_arch_in_mode(machine->arch, function->mode_bit);
    struct wk_symbol_survey nothing = {.arch = mode, .elf_flags = mode->elf_flags};
    struct wk_image *made = wk_stubs_build(&nothing, NULL, error);
    if (!made)
        return NULL;
    const bool loaded = wk_machine_load(machine, made, 0, error);
    machine->modules.items[machine->modules.count - 1]->owned = made;
    return loaded ? made : NULL;
}

/* Makes the start stub ready to call the code at `address`. */
static void aim_stub(struct wk_machine *machine, const struct wk_image *stubs, uint64_t address)
{
    wk_machine_set(machine, wk_stubs_register(wk_image_arch(stubs)), address);
    size_t count;
    machine->stop = wk_image_functions(stubs, &count)->end;
    wk_machine_jump(machine, wk_image_layout(stubs)->entry);
}

/* Replaces the address of an IFUNC's resolver with its answer. Where glibc gives a resolver any
 * arguments, the first is AT_HWCAP. */
static bool resolve(struct wk_machine *machine, const struct wk_image *stubs, uint64_t *address,
                    struct wk_error *error)
{
    const struct wk_arch *arch = machine->arch;
    if (arch->convention->argument_count)
        wk_machine_set(machine, arch->convention->arguments[0],
                       arch->linux_abi->hardware_capabilities);
    aim_stub(machine, stubs, *address);
    if (!run_until(machine, machine->stop, error))
        return false;
    *address = wk_machine_get(machine, arch->convention->result);
    return true;
}

/* What the C library of a static program does, so that its pointers hold and it can call IFUNCs. */
static bool relocate(struct wk_machine *machine, const struct wk_image *stubs,
                     struct wk_error *error)
{
    wk_own_relocations relocations = wk_image_own_relocations(machine->launch->image);
    const uint64_t bias = wk_machine_module(machine, 0)->module.bias;
    bool done = true;
    /* A resolver may need the pointers. */
    for (int for_ifuncs = 0; for_ifuncs <= 1; for_ifuncs++) {
        WK_EACH (relocation, &relocations) {
            if (relocation->is_ifunc != for_ifuncs)
                continue;
            uint64_t address = relocation->target;
            if (!address)
                wk_machine_read_word(machine, relocation->address + bias, &address);
            address += bias;
            done = done && (!for_ifuncs || resolve(machine, stubs, &address, error));
            wk_machine_write_word(machine, relocation->address + bias, address);
        }
    }
    free(relocations.items);
    return done;
}

/* 0 if the module has no such symbol. */
static uint64_t address_in(const struct wk_loaded *loaded, const char *name)
{
    const struct wk_symbol *function = wk_image_function_named(loaded->image, name);
    const uint64_t address = function ? function->start + function->mode_bit
                                      : wk_image_variable_named(loaded->image, name);
    return function || address ? address + loaded->module.bias : 0;
}

bool wk_call_address_of(struct wk_machine *machine, const char *name, uint64_t *address,
                        struct wk_error *error)
{
    const struct wk_loaded *stubs = wk_machine_module_at(machine, WK_STUBS_BASE);
    const struct wk_loaded *loaded;
    for (size_t i = 0; (loaded = wk_machine_module(machine, i)); i++)
        if (loaded != stubs && (*address = address_in(loaded, name)))
            return !wk_image_is_ifunc(loaded->image, name) ||
                   resolve(machine, stubs->image, address, error);
    *address = address_in(stubs, name);
    return *address ||
           wk_fail(error, "argument '&%s': no such symbol; for a string write str:&%s", name, name);
}

bool wk_call_start(struct wk_machine *machine, struct wk_error *error)
{
    const struct wk_launch *launch = machine->launch;
    const char *file = wk_image_module(launch->image, 0).name;
    const struct wk_spelled spelled = wk_image_functions_spelled(launch->image, launch->call);
    const struct wk_symbol *function = spelled.first;
    if (spelled.other)
        return wk_fail(error, "%s: %s could be %s or %s; give its parameters, or the symbol", file,
                       launch->call, function->name, spelled.other->name);
    if (!function)
        return wk_fail(error, "%s: has no function named %s", file, launch->call);
    const struct wk_image *stubs = start(machine, function, error);
    if (!stubs)
        return false;
    bind_imports(machine);
    wk_call_open_frame(machine);
    /* Unless start-up code ran, nothing has applied the relocations. */
    if (!machine->reached_stop && !relocate(machine, stubs, error))
        return false;
    uint64_t address =
        function->start + function->mode_bit + wk_machine_module(machine, 0)->module.bias;
    if (wk_image_is_ifunc(launch->image, launch->call)) {
        if (!resolve(machine, stubs, &address, error))
            return false;
        const struct wk_region *code = wk_machine_region(machine, address);
        if (!code || !(code->permissions & WK_PROT_EXEC))
            return wk_fail(error, "%s: the resolver of %s gives %#" PRIx64 ", which is not code",
                           file, launch->call, address);
    }
    if (!wk_call_fill_frame(machine, address, error))
        return false;
    aim_stub(machine, stubs, address);
    return true;
}
