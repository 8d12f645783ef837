/* An ELF file, read and checked. Addresses are the file's own, without any mode bit. */
#ifndef WK_IMAGE_IMAGE_H
#define WK_IMAGE_IMAGE_H

#include "arch/arch.h"
#include "image/notes.h"

struct wk_symbol {
    const char *name;
    uint64_t start;
    uint64_t end;
    uint32_t mode_bit;
};

struct wk_image;

/* `name` is for messages. The bytes are copied. */
struct wk_image *wk_image_from_bytes(const char *name, const uint8_t *bytes, size_t size,
                                     struct wk_error *error);
struct wk_image *wk_image_from_file(const char *path, struct wk_error *error);
void wk_image_destroy(struct wk_image *image);

const struct wk_arch *wk_image_arch(const struct wk_image *image);
/* NULL unless walkcheck built the image. */
const struct wk_notes *wk_image_notes(const struct wk_image *image);

/* The function that covers the address; NULL if none does. One function is always one pointer. */
const struct wk_symbol *wk_image_function_at(const struct wk_image *image, uint64_t address);
/* Finds aliases too. */
const struct wk_symbol *wk_image_function_named(const struct wk_image *image, const char *name);
/* Every function, by address. */
const struct wk_symbol *wk_image_functions(const struct wk_image *image, size_t *count);

/* "file:line", which the caller frees; NULL if unknown. */
char *wk_image_source_line(const struct wk_image *image, uint64_t address);

#endif
