/* Searching an image's functions. */
#include "base/demangle.h"
#include "image/reader.h"

#define MAX_REMEMBERED_NAMES 256

static int against_function(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct wk_symbol *function = element;
    return address < function->start ? -1 : address >= function->end;
}

static const struct wk_symbol *covering(const wk_symbols *functions, uint64_t address)
{
    if (!functions->count)
        return NULL;
    return bsearch(&address, functions->items, functions->count, sizeof *functions->items,
                   against_function);
}

const struct wk_symbol *wk_image_function_at(const struct wk_image *image, uint64_t address)
{
    return covering(&image->functions, address);
}

const struct wk_symbol *wk_image_bare_function_at(const struct wk_image *image, uint64_t address)
{
    return covering(image->debug_file ? &image->bare_functions : &image->functions, address);
}

static const struct wk_symbol_name *find_name(const struct wk_image *image, const char *name)
{
    size_t low = 0;
    for (size_t high = image->names.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(image->names.items[middle].symbol.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == image->names.count || strcmp(image->names.items[low].symbol.name, name) != 0)
        return NULL;
    return &image->names.items[low];
}

const struct wk_symbol *wk_image_function_named(const struct wk_image *image, const char *name)
{
    const struct wk_symbol_name *found = find_name(image, name);
    if (!found)
        return NULL;
    const struct wk_symbol *function = wk_image_function_at(image, found->symbol.start);
    return function->start == found->symbol.start ? function : &found->symbol;
}

/* A plain identifier stands in the symbol as it is, which spares demangling most others. */
static struct wk_spelled search_demangled(const struct wk_image *image, const char *name)
{
    const bool is_identifier = !strpbrk(name, ":(< ");
    struct wk_spelled found = {0};
    WK_EACH (function, &image->functions) {
        if (!wk_looks_mangled(function->name) || strstr(function->name, ".cold") ||
            (is_identifier && !strstr(function->name, name)) || !wk_symbol_is(name, function->name))
            continue;
        if (found.first)
            return (struct wk_spelled){found.first, function};
        found.first = function;
    }
    return found;
}

/* An option's name is asked for again and again, as a run meets new code. */
struct wk_spelled wk_image_functions_spelled(const struct wk_image *image, const char *name)
{
    const struct wk_symbol *exact = wk_image_function_named(image, name);
    if (exact)
        return (struct wk_spelled){exact, NULL};
    WK_EACH (remembered, &image->cache->names)
        if (strcmp(remembered->name, name) == 0)
            return remembered->functions;
    const struct wk_spelled found = search_demangled(image, name);
    if (image->cache->names.count < MAX_REMEMBERED_NAMES)
        WK_APPEND(&image->cache->names, (struct wk_remembered_name){wk_strdup(name), found});
    return found;
}

bool wk_image_has_namesake(const struct wk_image *image, const struct wk_symbol *function)
{
    const struct wk_symbol_name *end = image->names.items + image->names.count;
    for (const struct wk_symbol_name *other = find_name(image, function->name);
         other && other < end && strcmp(other->symbol.name, function->name) == 0; other++)
        if (other->symbol.start != function->start)
            return true;
    return false;
}

/* When a static PowerPC program calls an IFUNC, GNU ld moves its symbol to the PLT stub, and
 * leaves the type as it was. */
static bool is_plt_stub(const struct wk_image *image, uint64_t address)
{
    static const uint8_t mtctr_bctr[] = {0x7d, 0x69, 0x03, 0xa6, 0x4e, 0x80, 0x04, 0x20};
    size_t available;
    const uint8_t *code = wk_image_bytes_at(image, address + 8, &available);
    return image->arch->target.elf_machine == EM_PPC && available >= sizeof mtctr_bctr &&
           memcmp(code, mtctr_bctr, sizeof mtctr_bctr) == 0;
}

bool wk_image_is_ifunc(const struct wk_image *image, const char *name)
{
    const struct wk_symbol_name *found = find_name(image, name);
    return found && found->is_ifunc && !is_plt_stub(image, found->symbol.start);
}

void wk_image_export(struct wk_image *image, const char *name)
{
    struct wk_symbol *function = (struct wk_symbol *)wk_image_function_named(image, name);
    if (function)
        function->is_exported = true;
}

const struct wk_symbol *wk_image_functions(const struct wk_image *image, size_t *count)
{
    *count = image->functions.count;
    return image->functions.items;
}

enum wk_content wk_image_content_at(const struct wk_image *image, uint64_t address)
{
    size_t after = 0;
    for (size_t high = image->contents.count; after < high;) {
        const size_t middle = after + (high - after) / 2;
        if (image->contents.items[middle].address <= address)
            after = middle + 1;
        else
            high = middle;
    }
    return after ? image->contents.items[after - 1].content : WK_CONTENT_UNMARKED;
}
