/* Names for addresses, and addresses for names. */
#include "base/exception_frame.h"
#include "image/origin.h"
#include "machine/state.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_NAME 256

static const char *bracketed(struct wk_machine *machine, const char *name)
{
    if (name[0] == '[')
        return name;
    char text[MAX_NAME];
    snprintf(text, sizeof text, "[%.250s]", name);
    return wk_machine_keep_text(machine, text);
}

static int against_function(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct wk_function *function = element;
    return address < function->start ? -1 : address >= function->end;
}

static const struct wk_image_section *special_section(const struct wk_loaded *loaded,
                                                      uint64_t address)
{
    const struct wk_image_section *section =
        wk_image_section_at(loaded->image, address - loaded->module.bias);
    return section && strcmp(section->name, ".text") != 0 && strcmp(section->name, "__text") != 0
               ? section
               : NULL;
}

const char *wk_machine_bare_name(struct wk_machine *machine, const struct wk_loaded *loaded,
                                 uint64_t address)
{
    const struct wk_symbol *symbol =
        wk_image_bare_function_at(loaded->image, address - loaded->module.bias);
    const struct wk_image_section *section = special_section(loaded, address);
    return symbol ? symbol->name
                  : bracketed(machine, section ? section->name : loaded->module.name);
}

/* Addresses in the names are the file's own, as objdump shows them. */
static void name_stripped_code(struct wk_machine *machine, uint64_t address, struct wk_place *place)
{
    const struct wk_module *module = &place->loaded->module;
    const uint64_t own = address - module->bias;
    const struct wk_image_section *section = special_section(place->loaded, address);
    const struct wk_range crt = wk_image_unnamed_crt(place->loaded->image);
    struct wk_stretch stretch = wk_image_stretch_at(place->loaded->image, own);
    if (section) {
        place->function = bracketed(machine, section->name);
        stretch = (struct wk_stretch){.start = section->start, .end = section->end};
    } else if (own >= crt.start && own < crt.end) {
        place->function = "[crt]";
        stretch = (struct wk_stretch){.start = crt.start, .end = crt.end};
    } else if (stretch.kind == WK_STRETCH_NO_TABLE) {
        place->function = bracketed(machine, module->name);
        stretch.start = wk_page_down(module->start) - module->bias;
        stretch.end = module->end - module->bias;
    } else {
        if (crt.end > stretch.start && crt.end <= own)
            stretch.start = crt.end;
        char text[MAX_NAME];
        snprintf(text, sizeof text, "[%.230s+0x%" PRIx64 "]", module->name, stretch.start);
        place->function = wk_machine_keep_text(machine, text);
    }
    place->start = stretch.start + module->bias;
    place->end = stretch.end + module->bias;
}

static struct wk_place place_in_memory(struct wk_machine *machine, uint64_t address)
{
    if (wk_is_exception_return(&machine->arch->target, address))
        return (struct wk_place){.function = "[exception]", .start = address, .end = address + 1};
    if (!wk_machine_region(machine, address))
        return (struct wk_place){.function = "[unmapped]"};
    const struct wk_range range = wk_machine_stack(machine, address);
    return (struct wk_place){.function =
                                 range.end == machine->stack.end ? "[stack]" : "[anonymous]",
                             .start = range.start,
                             .end = range.end};
}

struct wk_place wk_machine_place(struct wk_machine *machine, uint64_t address)
{
    const struct wk_loaded *loaded = wk_machine_module_at(machine, address);
    const uint64_t bias = loaded ? loaded->module.bias : 0;
    const char *module =
        loaded && loaded != wk_machine_module(machine, 0) ? loaded->module.name : NULL;
    const struct wk_symbol *symbol =
        loaded ? wk_image_function_at(loaded->image, address - bias) : NULL;
    if (symbol)
        return (struct wk_place){
            symbol->name,        module, symbol->start + bias, symbol->end + bias, true,
            symbol->is_exported, loaded};
    const struct wk_function *generated =
        machine->generated.count
            ? bsearch(&address, machine->generated.items, machine->generated.count,
                      sizeof *generated, against_function)
            : NULL;
    if (generated)
        return (struct wk_place){.function = generated->name,
                                 .start = generated->start,
                                 .end = generated->end,
                                 .is_function = true};
    if (!loaded)
        return place_in_memory(machine, address);
    struct wk_place place = {.module = module, .loaded = loaded};
    name_stripped_code(machine, address, &place);
    return place;
}

char *wk_which_function(const struct wk_place *place)
{
    const struct wk_loaded *loaded = place->is_function ? place->loaded : NULL;
    const struct wk_symbol *symbol =
        loaded ? wk_image_function_at(loaded->image, place->start - loaded->module.bias) : NULL;
    if (!symbol || !wk_image_has_namesake(loaded->image, symbol))
        return NULL;
    return symbol->file ? wk_format("%s, 0x%" PRIx64, symbol->file, symbol->start)
                        : wk_format("0x%" PRIx64, symbol->start);
}

/* ld.so's debug file names its private copies of functions that libc exports. */
static const struct wk_symbol *named_by_file(const struct wk_image *image, const char *name)
{
    const struct wk_symbol *symbol = wk_image_function_named(image, name);
    return symbol && wk_image_bare_function_at(image, symbol->start) ? symbol : NULL;
}

static const struct wk_symbol *spelled(const struct wk_image *image, const char *name)
{
    return wk_image_functions_spelled(image, name).first;
}

static bool search_modules(struct wk_machine *machine, const char *name,
                           const struct wk_symbol *(*search)(const struct wk_image *, const char *),
                           struct wk_function *found)
{
    WK_EACH (entry, &machine->modules) {
        const struct wk_symbol *symbol = search((*entry)->loaded.image, name);
        const uint64_t bias = (*entry)->loaded.module.bias;
        if (symbol) {
            *found = (struct wk_function){symbol->name, symbol->start + bias, symbol->end + bias};
            return true;
        }
    }
    return false;
}

bool wk_machine_function_named(struct wk_machine *machine, const char *name,
                               struct wk_function *found)
{
    if (search_modules(machine, name, named_by_file, found))
        return true;
    WK_EACH (function, &machine->generated) {
        if (strcmp(function->name, name) == 0) {
            *found = *function;
            return true;
        }
    }
    return search_modules(machine, name, spelled, found);
}
