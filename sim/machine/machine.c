#include "image/variants.h"
#include "machine/call/stubs.h"
#include "machine/firmware/firmware.h"
#include "machine/linux/process.h"
#include "machine/perf_map.h"

/* Above sp, room for an s390x register save area and for arguments; then unmapped memory. */
#define BUILT_STACK_HEADROOM 256
#define BUILT_STACK_TOP_32 0x7fff0000U
#define BUILT_STACK_TOP_64 0x7fffffff0000U

static bool start_built_image(struct wk_machine *machine, struct wk_error *error)
{
    const struct wk_image *image = machine->launch->image;
    const struct wk_target *target = &machine->arch->target;
    const uint64_t top = wk_idle_stack_top(machine->arch);
    if (!wk_machine_load(machine, image, 0, error) ||
        !wk_machine_make_stack(machine, top, WK_READ_WRITE, error))
        return false;
    wk_machine_set(machine, target->sp, top - BUILT_STACK_HEADROOM);
    machine->resume = wk_image_layout(image)->entry | machine->arch->mode_bit;
    machine->stop = wk_image_notes(image)->stop;
    uint64_t handler = 0;
    WK_EACH (span, &wk_image_notes(image)->annotations.spans)
        if (!handler && span->flags & WK_SPAN_SIGNAL_HANDLER)
            handler = span->start | machine->arch->mode_bit;
    if (machine->arch->runs_firmware)
        wk_firmware_catch_calls(machine, handler);
    return machine->firmware || !handler || wk_process_catch_faults(machine, handler, error);
}

uint64_t wk_idle_bias(const struct wk_image *image)
{
    enum {
        BASE = 0x10000000
    };
    const struct wk_image_layout *layout = wk_image_layout(image);
    return layout->movable && layout->start < BASE ? BASE : 0;
}

uint64_t wk_idle_stack_top(const struct wk_arch *arch)
{
    return arch->target.word_size == 8 ? BUILT_STACK_TOP_64 : BUILT_STACK_TOP_32;
}

static bool start_idle(struct wk_machine *machine, struct wk_error *error)
{
    const struct wk_image *image = machine->launch->image;
    return wk_machine_load(machine, image, wk_idle_bias(image), error) &&
           wk_machine_load(machine, wk_image_companion(image), 0, error) &&
           wk_machine_make_stack(machine, wk_idle_stack_top(machine->arch), WK_READ_WRITE, error);
}

static bool start(struct wk_machine *machine, struct wk_error *error)
{
    const struct wk_launch *launch = machine->launch;
    machine->emulator = wk_emulator_open(machine->arch, error);
    if (!machine->emulator || !wk_emulator_set_model(machine->emulator, launch->model, error))
        return false;
    machine->variants = wk_image_variants(launch->image);
    wk_emulator_adapt(machine->emulator, machine->variants);
    wk_memory_open(&machine->memory, machine->emulator);
    if (launch->perf_map && !wk_perf_map_read(machine, launch->perf_map, error))
        return false;
    if (launch->driver)
        return start_idle(machine, error);
    if (wk_image_notes(launch->image) && !launch->call)
        return start_built_image(machine, error);
    if (!machine->arch->linux_abi)
        return wk_fail(error, "Linux programs do not run on %s", machine->arch->target.name);
    if (launch->call)
        return wk_call_start(machine, error);
    if (machine->arch->runs_firmware)
        return wk_firmware_start(machine, error);
    return wk_process_start(machine, launch->image, launch->arguments, NULL, error);
}

struct wk_machine *wk_machine_create(const struct wk_launch *launch, struct wk_error *error)
{
    struct wk_machine *machine = WK_NEW(struct wk_machine);
    machine->launch = launch;
    machine->console = launch->console;
    machine->arch = wk_image_arch(launch->image);
    if (start(machine, error))
        return machine;
    wk_machine_destroy(machine);
    return NULL;
}

void wk_machine_destroy(struct wk_machine *machine)
{
    if (!machine)
        return;
    wk_machine_destroy(machine->probe);
    wk_process_destroy(machine);
    wk_emulator_close(machine->emulator);
    wk_firmware_destroy(machine->firmware);
    wk_memory_close(&machine->memory);
    wk_machine_release_modules(machine);
    free(machine);
}

void wk_machine_mute(struct wk_machine *machine)
{
    machine->is_muted = true;
}

struct wk_emulator *wk_machine_emulator(const struct wk_machine *machine)
{
    return machine->emulator;
}

const struct wk_convention *wk_machine_convention(const struct wk_machine *machine)
{
    return wk_arch_convention(machine->arch, machine->variants);
}
