/* A snapshot of one module that never runs, so that a reader of tables can be asked about it. */
#ifndef WK_FUZZ_STILL_GUEST_H
#define WK_FUZZ_STILL_GUEST_H

#include "image/image.h"
#include "tables/tables.h"

struct still_guest {
    struct wk_snapshot snapshot; /* first, so that it leads to the rest */
    struct wk_module module;
    const struct wk_image *image; /* its memory; may be NULL */
};

static inline const struct wk_module *still_module(struct wk_snapshot *snapshot, uint64_t address)
{
    (void)address;
    return &((struct still_guest *)snapshot)->module;
}

static inline bool still_read(struct wk_snapshot *snapshot, uint64_t address, void *bytes,
                              size_t size)
{
    const struct wk_image *image = ((struct still_guest *)snapshot)->image;
    size_t available = 0;
    const uint8_t *found = image ? wk_image_bytes_at(image, address, &available) : NULL;
    return found && size <= available && memcpy(bytes, found, size);
}

static inline bool still_function(struct wk_snapshot *snapshot, uint64_t address,
                                  struct wk_function *found)
{
    (void)snapshot, (void)address, (void)found;
    return false;
}

static inline struct still_guest still_guest_with(const struct wk_arch *arch,
                                                  struct wk_module module)
{
    static const struct wk_host host = {.size = sizeof host,
                                        .read = still_read,
                                        .module_at = still_module,
                                        .function_at = still_function};
    return (struct still_guest){.snapshot = {.host = &host, .target = &arch->target},
                                .module = module};
}

static inline struct still_guest still_guest_of(const struct wk_image *image)
{
    struct still_guest guest = still_guest_with(wk_image_arch(image), wk_image_module(image, 0));
    guest.image = image;
    return guest;
}

#endif
