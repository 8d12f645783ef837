/* Whose code lies at an address of a file: the user's, or what the toolchain linked in. */
#ifndef WK_IMAGE_ORIGIN_H
#define WK_IMAGE_ORIGIN_H

#include "image/image.h"

#include <walkcheck/result.h>

/* WK_SYSTEM_CODE here means the C library within a static program. */
enum wk_code_origin wk_image_origin(const struct wk_image *image, uint64_t address);

/* The code of crt1.o and crtbegin.o in a stripped file; empty if it has symbols, or was not found.
 */
struct wk_range wk_image_unnamed_crt(const struct wk_image *image);

/* The symbol that the PLT entry at this address leads to; NULL if that is not known. */
const char *wk_image_plt_import(const struct wk_image *image, uint64_t address);

#endif
