#include "machine/jit/announcements.h"

#include "machine/jit/table_module.h"

#include <elf.h>

enum {
    JIT_REGISTER = 1, /* gdb's jit_actions_t */
    JIT_UNREGISTER,
    FIELD_SIZE = 4, /* of an entry's length, and of its pointer to a CIE */
};

/* 0 if it cannot be read. */
static uint64_t integer_at(struct wk_machine *machine, uint64_t address, size_t size)
{
    uint8_t bytes[sizeof(uint64_t)];
    return wk_machine_read(machine, address, bytes, size)
               ? wk_load_integer(&machine->arch->target, bytes, size)
               : 0;
}

/* NULL if they are too many, or cannot be read. The caller frees them. */
static uint8_t *bytes_at(struct wk_machine *machine, uint64_t address, uint64_t size)
{
    uint8_t *bytes = size && size <= WK_MAX_JIT_TABLE ? wk_zalloc(size, 1) : NULL;
    if (bytes && wk_machine_read(machine, address, bytes, size))
        return bytes;
    free(bytes);
    return NULL;
}

static uint64_t first_argument(struct wk_machine *machine)
{
    const struct wk_arch *arch = machine->arch;
    const uint32_t word = arch->target.word_size;
    return arch->convention->argument_count
               ? wk_machine_get(machine, arch->convention->arguments[0])
               : integer_at(machine, wk_machine_get(machine, arch->target.sp) + word, word);
}

static void deregister_table(struct wk_machine *machine, uint64_t function)
{
    (void)function;
    if (first_argument(machine))
        wk_drop_jit_table(machine, first_argument(machine), 0);
}

/* libgcc takes entries up to one of length zero. LLVM's libunwind takes a single FDE. */
static struct wk_range extent_of_table(struct wk_machine *machine, uint64_t address)
{
    const uint64_t cie = integer_at(machine, address + FIELD_SIZE, FIELD_SIZE);
    uint64_t end = address;
    for (uint64_t length; (length = integer_at(machine, end, FIELD_SIZE)) &&
                          end - address <= WK_MAX_JIT_TABLE && !(cie && end > address);)
        end += FIELD_SIZE + length;
    return (struct wk_range){cie ? address + FIELD_SIZE - cie : address, end};
}

static void register_table(struct wk_machine *machine, uint64_t function)
{
    const uint64_t address = first_argument(machine);
    const struct wk_loaded *home = wk_machine_module_at(machine, address);
    /* A static program registers its own .eh_frame. */
    if (!address || (home && address - home->module.eh_frame.address < home->module.eh_frame.size &&
                     strcmp(home->module.name, WK_JIT_MODULE) != 0))
        return;
    deregister_table(machine, function);
    const struct wk_range extent = extent_of_table(machine, address);
    uint8_t *bytes = bytes_at(machine, extent.start, extent.end - extent.start);
    if (bytes)
        wk_add_jit_table(machine, &(struct wk_jit_table){
                                      .section = {bytes, extent.end - extent.start, extent.start},
                                      .is_eh_frame = true,
                                      .first_entry = address - extent.start,
                                      .registered_table = address});
    free(bytes);
}

static uint64_t find_descriptor(struct wk_machine *machine, uint64_t function)
{
    const struct wk_loaded *home = wk_machine_module_at(machine, function);
    if (home && machine->jit_interface.function != function) {
        const uint64_t address = wk_image_variable_named(home->image, "__jit_debug_descriptor");
        machine->jit_interface.function = function;
        machine->jit_interface.descriptor = address ? address + home->module.bias : 0;
    }
    return machine->jit_interface.descriptor;
}

/* A descriptor holds a version, an action and the entry that is meant. An entry holds two links,
 * the address of an object file, and its size in 64 bits, which only ia32 does not align. */
static void follow_jit_interface(struct wk_machine *machine, uint64_t function)
{
    const struct wk_target *target = &machine->arch->target;
    const uint32_t word = target->word_size;
    const uint64_t descriptor = find_descriptor(machine, function);
    const uint64_t action = integer_at(machine, descriptor + 4, 4);
    const uint64_t entry = integer_at(machine, descriptor + 8, word);
    if (!entry || (action != JIT_REGISTER && action != JIT_UNREGISTER))
        return;
    wk_drop_jit_table(machine, 0, entry);
    const uint64_t size_at = target->elf_machine == EM_386 || word == 8 ? 3 * word : 4 * word;
    const uint64_t size = integer_at(machine, entry + size_at, sizeof(uint64_t));
    uint8_t *file = action == JIT_REGISTER
                        ? bytes_at(machine, integer_at(machine, entry + 2 * word, word), size)
                        : NULL;
    if (file)
        wk_add_jit_object(machine, entry, file, size);
    free(file);
}

static const struct announcement {
    const char *function;
    void (*hear)(struct wk_machine *machine, uint64_t function);
} announcements[] = {
    {"__register_frame", register_table},
    {"__register_frame_info", register_table},
    {"__register_frame_info_bases", register_table},
    {"__unw_add_dynamic_fde", register_table},
    {"__unw_add_dynamic_eh_frame_section", register_table},
    {"__deregister_frame", deregister_table},
    {"__deregister_frame_info", deregister_table},
    {"__deregister_frame_info_bases", deregister_table},
    {"__unw_remove_dynamic_fde", deregister_table},
    {"__unw_remove_dynamic_eh_frame_section", deregister_table},
    {"__jit_debug_register_code", follow_jit_interface},
};

static const struct announcement *announcement_at(const struct wk_place *place)
{
    for (size_t i = 0; i < WK_COUNT(announcements); i++)
        if (strcmp(announcements[i].function, place->function) == 0)
            return &announcements[i];
    return NULL;
}

bool wk_is_announcement(const struct wk_place *place, uint64_t address)
{
    return place->is_function && place->start == address && announcement_at(place);
}

void wk_machine_hear(struct wk_machine *machine, const struct wk_place *place)
{
    announcement_at(place)->hear(machine, place->start);
}
