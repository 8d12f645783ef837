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

const struct wk_symbol *wk_image_function_named(const struct wk_image *image, const char *name)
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
    const struct wk_symbol *symbol = &image->names.items[low].symbol;
    const struct wk_symbol *function = wk_image_function_at(image, symbol->start);
    return function->start == symbol->start ? function : symbol;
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
