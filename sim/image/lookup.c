/* Searching an image's functions. */
#include "image/reader.h"

static int against_function(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct wk_symbol *function = element;
    return address < function->start ? -1 : address >= function->end;
}

const struct wk_symbol *wk_image_function_at(const struct wk_image *image, uint64_t address)
{
    if (!image->functions.count)
        return NULL;
    return bsearch(&address, image->functions.items, image->functions.count,
                   sizeof *image->functions.items, against_function);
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
