/* A process's life: starting a program as execve does, copying it for a probe, and its end. */
#include "machine/linux/process.h"

#include "machine/linux/file_mappings.h"
#include "machine/linux/open_files.h"
#include "machine/linux/scheduler.h"
#include "machine/linux/signals.h"

#include <stdio.h>

struct address_plan {
    uint64_t program; /* of a position-independent one */
    uint64_t mappings_top;
    uint64_t stack_top;
};

/* The 32-bit plan stays in the lower half, which is all that MIPS gives a program. */
static const struct address_plan plan_32 = {0x20000000, 0x77ff0000, 0x7fff0000};
static const struct address_plan plan_64 = {0x555555550000, 0x7ffff7ff0000, 0x7fffffff0000};

#define LOWEST_MAPPING 0x10000
#define USUAL_UMASK 022

#define STACK_AND_PROBE ((uint64_t)32 << 20)

static struct address_plan plan_for(const struct wk_machine *machine)
{
    const struct wk_range area = machine->area;
    if (area.end)
        return (struct address_plan){area.start, area.end - STACK_AND_PROBE, area.end};
    return wk_word_size(machine) == 8 ? plan_64 : plan_32;
}

uint64_t wk_process_allocate(struct wk_machine *machine, uint64_t size, uint32_t permissions)
{
    if (size > WK_MAX_MAPPED)
        return 0;
    size = wk_page_up(WK_MAX(size, (uint64_t)1));
    /* A call of firmware has no process, and takes its arguments' memory from here too. */
    const struct wk_range mappings =
        machine->process ? machine->process->mappings
                         : (struct wk_range){LOWEST_MAPPING, plan_for(machine).mappings_top};
    const uint64_t gap = wk_memory_find_gap(&machine->memory, mappings, size + 2 * WK_PAGE);
    const struct wk_range range = {gap + WK_PAGE, gap + WK_PAGE + size};
    return gap && wk_memory_add(&machine->memory, range, permissions) ? range.start : 0;
}

static bool load_interpreter(struct wk_machine *machine, const struct wk_module *program,
                             const char *path, struct wk_error *error)
{
    struct wk_process *process = machine->process;
    struct wk_file *file = wk_files_find(process->files, path);
    if (!file)
        return wk_fail(error,
                       "%s: its dynamic loader, %s, is not under %s; install the C library for "
                       "%s, or give --sysroot",
                       program->name, path, wk_files_root(process->files), process->abi->triple);
    const struct wk_image *image = wk_file_image(file, machine->arch, error);
    if (!image)
        return false;
    const struct wk_image_layout *layout = wk_image_layout(image);
    const uint64_t start = wk_page_down(layout->start);
    const uint64_t room =
        wk_memory_find_gap(&machine->memory, process->mappings, wk_page_up(layout->end) - start);
    const uint64_t bias = layout->movable ? room - start : 0;
    if (!wk_machine_load(machine, image, bias, error))
        return false;
    process->interpreter = wk_machine_module(machine, machine->modules.count - 1);
    wk_file_mappings_add_image(process, file, layout, bias);
    machine->resume = layout->entry + bias;
    return true;
}

bool wk_process_load(struct wk_machine *machine, const struct wk_image *program,
                     struct wk_error *error)
{
    const struct address_plan plan = plan_for(machine);
    const struct wk_image_layout *layout = wk_image_layout(program);
    const uint64_t bias = layout->movable ? plan.program - wk_page_down(layout->start) : 0;
    const uint32_t stack_permissions =
        WK_READ_WRITE | (layout->executable_stack ? WK_PROT_EXEC : 0U);
    if (!wk_machine_load(machine, program, bias, error) ||
        !wk_machine_make_stack(machine, plan.stack_top, stack_permissions, error))
        return false;
    const struct wk_module *module = &wk_machine_module(machine, 0)->module;
    struct wk_process *process = machine->process;
    if (module->path && wk_files_program(process->files))
        wk_file_mappings_add_image(
            process, wk_files_find(process->files, wk_files_program(process->files)), layout, bias);
    process->heap = (struct wk_range){wk_page_up(module->end), wk_page_up(module->end)};
    machine->resume = layout->entry + bias;
    return !layout->interpreter || load_interpreter(machine, module, layout->interpreter, error);
}

bool wk_process_create(struct wk_machine *machine, struct wk_error *error)
{
    struct wk_process *process = machine->process = WK_NEW(struct wk_process);
    process->abi = machine->arch->linux_abi;
    process->mappings = (struct wk_range){WK_MAX(machine->area.start, (uint64_t)LOWEST_MAPPING),
                                          plan_for(machine).mappings_top};
    process->umask = USUAL_UMASK;
    process->schedule.state = machine->launch->schedule;
    process->newest_id = WK_GUEST_PID - 1;
    process->thread = wk_thread_create(process);
    snprintf(process->thread->name, sizeof process->thread->name, "%s",
             basename(wk_image_module(machine->launch->image, 0).name));
    wk_descriptor_add(process, wk_open_create(process, WK_OPEN_INPUT, WK_READABLE), 0);
    for (int i = 0; i < 2; i++)
        wk_descriptor_add(process, wk_open_create(process, WK_OPEN_OUTPUT, WK_WRITABLE), 0);
    if (process->abi->uses_kernel_page)
        wk_memory_add(&machine->memory,
                      (struct wk_range){WK_LINUX_KERNEL_PAGE, WK_LINUX_KERNEL_PAGE + WK_PAGE},
                      WK_PROT_READ);
    wk_emulator_enter_linux(machine->emulator);
    process->memory_files = wk_memory_files_create();
    process->files = wk_files_create(machine->launch, error);
    if (process->files)
        process->folder = wk_strdup(wk_files_first_folder(process->files));
    return process->files;
}

bool wk_process_start(struct wk_machine *machine, const struct wk_image *program,
                      const char *const *arguments, const char *const *environment,
                      struct wk_error *error)
{
    if (!wk_process_create(machine, error) || !wk_process_load(machine, program, error))
        return false;
    const uint64_t vdso = wk_process_map_vdso(machine, error);
    if (!vdso || !wk_process_fill_stack(machine, arguments, environment, vdso, error))
        return false;
    machine->process->first_sp = wk_machine_get(machine, machine->arch->target.sp);
    return true;
}

bool wk_process_catch_faults(struct wk_machine *machine, uint64_t handler, struct wk_error *error)
{
    if (!machine->arch->linux_abi)
        return wk_fail(error, "%s has no Linux signals", machine->arch->target.name);
    if (!wk_process_create(machine, error))
        return false;
    struct wk_process *process = machine->process;
    process->actions[wk_signal_for_target(process, SIGSEGV)] = (struct wk_signal_action){
        .handler = handler, .flags = process->abi->numbers->action_siginfo | SA_NODEFER};
    return wk_process_map_vdso(machine, error);
}

/* All that a copy replaces. */
static void release_state(struct wk_process *process)
{
    wk_signal_forget_frames(process);
    wk_descriptors_clear(process);
    WK_EACH (thread, &process->threads)
        wk_thread_destroy(*thread);
    free(process->threads.items);
    free(process->folder);
    free(process->perf_line.items);
    free(process->file_mappings.items);
    free(process->stale_code.items);
    free(process->timers.items);
    free(process->pending.items);
}

void wk_process_destroy(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    if (!process)
        return;
    release_state(process);
    if (!wk_machine_is_probe(machine)) {
        wk_files_destroy(process->files);
        wk_memory_files_destroy(process->memory_files);
    }
    wk_map_clear(&process->known_calls, free);
    free(process->refusals.items);
    free(process);
}

#define FORGET(member) memset(&(member), 0, sizeof(member))

void wk_process_copy(struct wk_process *probe, const struct wk_process *source)
{
    release_state(probe);
    const struct wk_map known_calls = probe->known_calls;
    const __typeof__(probe->refusals) refusals = probe->refusals;
    *probe = *source;
    probe->known_calls = known_calls;
    probe->refusals = refusals;
    FORGET(probe->interrupted);
    FORGET(probe->descriptors);
    FORGET(probe->threads);
    FORGET(probe->perf_line);
    FORGET(probe->file_mappings);
    FORGET(probe->stale_code);
    FORGET(probe->timers);
    FORGET(probe->pending);
    probe->folder = wk_strdup(source->folder);
    wk_descriptors_copy(probe, source);
    WK_EACH (mapping, &source->file_mappings)
        WK_APPEND(&probe->file_mappings, *mapping);
    WK_EACH (mapping, &probe->file_mappings)
        mapping->is_user = false;
    probe->thread = wk_copy(source->thread, sizeof *source->thread);
    FORGET(probe->thread->pending);
    WK_APPEND(&probe->threads, probe->thread);
}

void wk_process_random_bytes(struct wk_process *process, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)wk_random_next(&process->random);
}
