/* Flash, RAM and the vector table, as far as an ELF file tells of them. */
#include "machine/firmware/core.h"
#include "machine/synthetic.h"

/* Chips put each memory at a multiple of this. */
#define MEMORY_SPACING ((uint64_t)16 << 20)
/* Of RAM, where nothing shows its end. */
#define HEAP_ROOM ((uint64_t)1 << 20)
#define SRAM ((struct wk_range){0x20000000, 0x40000000})
#define CALL_STACK_TOP 0x7fff0000U
#define HANDLER_BASE 0x7ffff000U

static struct wk_firmware *create(struct wk_machine *machine)
{
    machine->firmware = WK_NEW(struct wk_firmware);
    wk_system_reset(machine->firmware);
    return machine->firmware;
}

void wk_firmware_destroy(struct wk_firmware *firmware)
{
    if (!firmware)
        return;
    free(firmware->notes.items);
    free(firmware->devices.items);
    free(firmware);
}

/* Maps whatever part of the range is not mapped yet. */
static bool fill_gaps(struct wk_memory *memory, struct wk_range range, uint32_t permissions)
{
    for (uint64_t at = wk_page_down(range.start); at < range.end;) {
        const size_t index = wk_memory_index(memory, at);
        const struct wk_region *next =
            index < memory->regions.count ? memory->regions.items[index] : NULL;
        const uint64_t end = WK_MIN(wk_page_up(range.end), next ? next->start : UINT64_MAX);
        const uint64_t after = next ? next->end : UINT64_MAX;
        if (at < end && !wk_memory_add(memory, (struct wk_range){at, end}, permissions))
            return false;
        at = after;
    }
    return true;
}

/* Start-up code copies initialised data from where it lies in flash. */
static bool load_flash_copies(struct wk_machine *machine)
{
    const struct wk_image *image = machine->launch->image;
    WK_EACH (copy, &wk_image_layout(image)->flash_copies) {
        const struct wk_range range = {copy->address, copy->address + copy->file_size};
        if (range.end > WK_SYSTEM_SPACE || !fill_gaps(&machine->memory, range, copy->permissions))
            return false;
        wk_memory_write(&machine->memory, range.start,
                        wk_image_module(image, 0).file + copy->offset, copy->file_size, 0);
    }
    return true;
}

/* The memory that holds the first stack. That ends it, unless the image goes on above. Data in
 * another bank of SRAM may have the heap after it. */
static bool map_ram(struct wk_machine *machine, uint64_t sp)
{
    const struct wk_image_layout *layout = wk_image_layout(machine->launch->image);
    const uint64_t base = (sp - 1) / MEMORY_SPACING * MEMORY_SPACING;
    struct wk_range ram = {base ? base : WK_MAX(layout->start, WK_PAGE), sp};
    WK_EACH (segment, &layout->segments) {
        const uint64_t end = segment->address + segment->memory_size;
        const struct wk_range heap = {end, wk_round_up(end + 1, HEAP_ROOM)};
        if (segment->address - base < MEMORY_SPACING)
            ram.end = end >= sp ? heap.end : ram.end;
        else if (end > SRAM.start && end < SRAM.end && (segment->permissions & WK_PROT_WRITE) &&
                 !fill_gaps(&machine->memory, heap, WK_READ_WRITE))
            return false;
    }
    return fill_gaps(&machine->memory, ram, WK_READ_WRITE);
}

/* A table starts with sp and the address of the reset handler. Anything else that does is taken for
 * one only if it leads to the file's entry, or `is_likely`. */
static bool take_vectors_at(struct wk_machine *machine, uint64_t address, bool is_likely)
{
    uint32_t words[2];
    if (!wk_machine_read(machine, address, words, sizeof words) || !words[0] || words[0] % 4 ||
        !(words[1] & 1))
        return false;
    const struct wk_region *code = wk_machine_region(machine, words[1]);
    if (!code || !(code->permissions & WK_PROT_EXEC) ||
        !(is_likely || words[1] == (wk_image_layout(machine->launch->image)->entry | 1)))
        return false;
    machine->firmware->has_vectors = true;
    machine->firmware->vectors = address;
    machine->firmware->first_sp = words[0];
    machine->resume = words[1];
    return true;
}

static bool find_vectors(struct wk_machine *machine)
{
    const struct wk_image_layout *layout = wk_image_layout(machine->launch->image);
    uint64_t lowest = layout->sections.count ? UINT64_MAX : layout->start;
    WK_EACH (section, &layout->sections) {
        lowest = WK_MIN(lowest, section->start);
        if (take_vectors_at(machine, section->start, strcasestr(section->name, "vector")))
            return true;
    }
    return take_vectors_at(machine, lowest, true);
}

bool wk_firmware_start(struct wk_machine *machine, struct wk_error *error)
{
    const struct wk_image *image = machine->launch->image;
    const struct wk_image_layout *layout = wk_image_layout(image);
    const char *name = wk_image_module(image, 0).name;
    if (layout->movable)
        return wk_fail(error, "%s: is a shared object for Cortex-M; name a function with --call",
                       name);
    if (machine->launch->arguments && *machine->launch->arguments)
        return wk_fail(error, "%s: is firmware, which takes no arguments", name);
    struct wk_firmware *firmware = create(machine);
    firmware->is_program = true;
    if (!wk_machine_load(machine, image, 0, error))
        return false;
    const bool is_loaded = load_flash_copies(machine);
    if (!find_vectors(machine)) {
        firmware->first_sp = wk_round_up(layout->end, HEAP_ROOM) + HEAP_ROOM;
        machine->resume = layout->entry | 1;
    }
    if (!is_loaded || firmware->first_sp > WK_SYSTEM_SPACE || !map_ram(machine, firmware->first_sp))
        return wk_fail(error, "%s: its flash, or RAM below sp 0x%" PRIx64 ", cannot be mapped",
                       name, firmware->first_sp);
    wk_peripherals_map(machine);
    wk_machine_set(machine, machine->arch->target.sp, firmware->first_sp);
    wk_machine_set(machine, machine->arch->target.link, UINT32_MAX);
    return true;
}

void wk_firmware_catch_calls(struct wk_machine *machine, uint64_t handler)
{
    create(machine)->only_handler = handler;
}

static struct wk_image *build_handler(const struct wk_arch *arch, struct wk_error *error)
{
    struct wk_synthetic plan = {.name = "[vectors]",
                                .arch = arch,
                                .elf_flags = arch->elf_flags,
                                .base = HANDLER_BASE,
                                .spacing = arch->instruction_alignment};
    struct wk_synthetic_routine routine = wk_leaf_routine(arch, "walkcheck_handler");
    struct wk_code code = {0};
    arch->emit(&code, &(struct wk_op){.kind = WK_OP_RETURN});
    wk_put_bytes(&routine.code, code.bytes.items, code.bytes.count);
    wk_code_clear(&code);
    WK_APPEND(&plan.routines, routine);
    return wk_synthetic_build(&plan, error);
}

bool wk_firmware_start_call(struct wk_machine *machine, struct wk_error *error)
{
    if (!wk_machine_load(machine, machine->launch->image, 0, error) ||
        !wk_machine_make_stack(machine, CALL_STACK_TOP, WK_READ_WRITE, error))
        return false;
    struct wk_image *handler = build_handler(machine->arch, error);
    if (!handler)
        return false;
    const bool is_loaded = wk_machine_load(machine, handler, 0, error);
    machine->modules.items[machine->modules.count - 1]->owned = handler;
    wk_firmware_catch_calls(machine, wk_image_layout(handler)->entry);
    wk_peripherals_map(machine);
    wk_machine_set(machine, machine->arch->target.sp, CALL_STACK_TOP);
    return is_loaded;
}
