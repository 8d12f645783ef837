#ifndef WK_IMAGE_VARIANTS_H
#define WK_IMAGE_VARIANTS_H

#include "image/image.h"

/* The set of `enum wk_variant` that the file's flags and attributes declare. */
uint32_t wk_image_variants(const struct wk_image *image);

#endif
