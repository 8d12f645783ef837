/* The files in a machine's memory. */
#include "image/variants.h"
#include "machine/state.h"

static bool map_segment(struct wk_memory *memory, const struct wk_image_segment *segment,
                        uint64_t bias)
{
    struct wk_range pages = {wk_page_down(segment->address + bias),
                             wk_page_up(segment->address + bias + segment->memory_size)};
    const struct wk_region *shared = wk_memory_find(memory, pages.start);
    if (shared) {
        const struct wk_range page = {pages.start, pages.start + WK_PAGE};
        if (!wk_memory_protect(memory, page, shared->permissions | segment->permissions))
            return false;
        pages.start = page.end;
    }
    return wk_memory_add(memory, pages, segment->permissions);
}

bool wk_machine_load(struct wk_machine *machine, const struct wk_image *image, uint64_t bias,
                     struct wk_error *error)
{
    const struct wk_module *module = &wk_machine_add_module(machine, image, bias)->loaded.module;
    if ((module->start < WK_PAGE && !machine->arch->runs_firmware) ||
        !wk_memory_is_free(&machine->memory, (struct wk_range){module->start, module->end}))
        return wk_fail(error, "%s: cannot be loaded at %#" PRIx64, module->name, module->start);
    const struct wk_image_layout *layout = wk_image_layout(image);
    uint64_t mapped_to = wk_page_up(module->start);
    WK_EACH (segment, &layout->segments) {
        /* Holes are reserved, so that nothing mapped later seems to be part of this module. */
        const struct wk_range hole = {mapped_to, wk_page_down(segment->address + bias)};
        mapped_to = wk_page_up(segment->address + bias + segment->memory_size);
        if ((layout->movable && !wk_memory_add(&machine->memory, hole, 0)) ||
            !map_segment(&machine->memory, segment, bias))
            return wk_fail(error, "%s: needs more than the limit of %d mappings or %d GiB",
                           module->name, WK_MAX_REGIONS, (int)(WK_MAX_MAPPED >> 30));
        wk_memory_write(&machine->memory, segment->address + bias, module->file + segment->offset,
                        segment->file_size, 0);
    }
    size_t count;
    const struct wk_fixup *fixups = wk_image_fixups(image, &count);
    for (size_t i = 0; i < count; i++)
        wk_machine_write_word(machine, fixups[i].address + bias,
                              fixups[i].import ? 0 : fixups[i].target + bias);
    return true;
}

struct wk_module_entry *wk_machine_add_module(struct wk_machine *machine,
                                              const struct wk_image *image, uint64_t bias)
{
    struct wk_module_entry *entry = WK_NEW(struct wk_module_entry);
    entry->loaded =
        (struct wk_loaded){wk_image_module(image, bias), image, wk_image_variants(image)};
    const char *slash = strrchr(entry->loaded.module.name, '/');
    if (slash)
        entry->loaded.module.name = slash + 1;
    WK_APPEND(&machine->modules, entry);
    machine->generation++;
    return entry;
}

void wk_machine_remove_modules(struct wk_machine *machine, struct wk_range range)
{
    size_t kept = 0;
    WK_EACH (entry, &machine->modules) {
        const struct wk_module *module = &(*entry)->loaded.module;
        if (kept && module->start >= range.start && module->start < range.end) {
            WK_APPEND(&machine->unloaded, *entry);
            machine->generation++;
        } else {
            machine->modules.items[kept++] = *entry;
        }
    }
    machine->modules.count = kept;
}

void wk_machine_release_modules(struct wk_machine *machine)
{
    WK_EACH (entry, &machine->modules)
        WK_APPEND(&machine->unloaded, *entry);
    WK_EACH (entry, &machine->unloaded) {
        wk_image_destroy((*entry)->owned);
        free(*entry);
    }
    free(machine->modules.items);
    free(machine->unloaded.items);
    free(machine->generated.items);
    wk_map_clear(&machine->texts, free);
}

const struct wk_loaded *wk_machine_module(const struct wk_machine *machine, size_t index)
{
    return index < machine->modules.count ? &machine->modules.items[index]->loaded : NULL;
}

const struct wk_loaded *wk_machine_module_at(const struct wk_machine *machine, uint64_t address)
{
    /* Newest first, since generated code may lie in an older module's data. */
    for (size_t i = machine->modules.count; i-- > 0;) {
        const struct wk_loaded *loaded = &machine->modules.items[i]->loaded;
        if (address >= loaded->module.start && address < loaded->module.end)
            return loaded;
    }
    return NULL;
}

uint64_t wk_machine_generation(const struct wk_machine *machine)
{
    return machine->generation;
}

void wk_machine_remapped(struct wk_machine *machine, struct wk_range range)
{
    if (machine->events && machine->events->remapped)
        machine->events->remapped(machine->events->context, range.start, range.end);
}

const char *wk_machine_keep_text(struct wk_machine *machine, const char *text)
{
    uint64_t key = 0;
    for (const char *letter = text; *letter; letter++)
        key = wk_hash(key, (uint8_t)*letter);
    char *kept;
    while ((kept = wk_map_get(&machine->texts, key)) && strcmp(kept, text) != 0)
        key++;
    if (!kept) {
        kept = wk_strdup(text);
        wk_map_put(&machine->texts, key, kept);
    }
    return kept;
}

bool wk_machine_had_function(const struct wk_machine *machine, const char *name)
{
    WK_EACH (entry, &machine->unloaded)
        if (wk_image_function_named((*entry)->loaded.image, name))
            return true;
    return false;
}
