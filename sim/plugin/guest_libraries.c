#include "plugin/guest_libraries.h"

#include <string.h>
#include <unistd.h>

#define PLACEHOLDER "{arch}"

/* The caller frees it. */
static char *path_for(const char *pattern, const char *arch)
{
    const char *place = strstr(pattern, PLACEHOLDER);
    if (!place)
        return wk_strdup(pattern);
    char *rest = path_for(place + strlen(PLACEHOLDER), arch);
    char *path = wk_format("%.*s%s%s", (int)(place - pattern), pattern, arch, rest);
    free(rest);
    return path;
}

static bool is_fit(const struct wk_image *image, const char *path, const char *symbol,
                   struct wk_error *error)
{
    const struct wk_image_layout *layout = wk_image_layout(image);
    if (wk_image_arch(image)->target.platform != WK_PLATFORM_LINUX || !layout->movable ||
        (layout->interpreter && wk_image_function_named(image, "_start")))
        return wk_fail(error, "%s: is not a shared library for Linux; build it with -shared -fPIC",
                       path);
    return wk_image_function_named(image, symbol) ||
           wk_fail(error, "%s: no function is named %s; in C++ it needs extern \"C\"", path,
                   symbol);
}

static bool add_file(wk_guest_libraries *libraries, const char *path, const char *symbol,
                     const struct wk_arch *expected, struct wk_error *error)
{
    struct wk_image *image = wk_image_from_file(path, error);
    if (!image)
        return false;
    const struct wk_arch *arch = wk_image_arch(image);
    WK_APPEND(libraries, (struct wk_guest_library){expected ? expected : arch, image, NULL});
    if (expected && expected->linux_abi != arch->linux_abi)
        return wk_fail(error, "%s: is for %s, not %s", path, arch->target.name,
                       expected->target.name);
    return is_fit(image, path, symbol, error);
}

bool wk_guest_libraries_read(wk_guest_libraries *libraries, const char *path, const char *symbol,
                             struct wk_error *error)
{
    const bool is_pattern = strstr(path, PLACEHOLDER);
    bool sound = is_pattern || add_file(libraries, path, symbol, NULL, error);
    bool any = !is_pattern;
    for (size_t i = 0; sound && i < wk_arch_count(); i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        char *file = path_for(path, arch->target.name);
        if (is_pattern && access(file, F_OK) == 0) {
            any = true;
            sound = add_file(libraries, file, symbol, arch, error);
        } else {
            char *absence =
                is_pattern ? wk_format("there is no %s", file)
                           : wk_format("%s is for %s", path, libraries->items[0].arch->target.name);
            WK_APPEND(libraries, (struct wk_guest_library){arch, NULL, absence});
        }
        free(file);
    }
    return sound && (any || wk_fail(error, "%s: there is no such file for any target", path));
}

void wk_guest_libraries_clear(wk_guest_libraries *libraries)
{
    WK_EACH (library, libraries) {
        wk_image_destroy(library->image);
        free(library->absence);
    }
    free(libraries->items);
}

const struct wk_image *wk_guest_library_for(const wk_guest_libraries *libraries,
                                            const struct wk_target *target, const char **absence)
{
    const struct wk_arch *arch = wk_arch_named(target->name);
    const struct wk_image *found = NULL;
    *absence = "a walker in the guest runs only beside a Linux program";
    if (!arch || target->platform != WK_PLATFORM_LINUX)
        return NULL;
    WK_EACH (library, libraries) {
        if (library->image && library->arch->linux_abi == arch->linux_abi &&
            (!found || library->arch == arch))
            found = library->image;
        if (library->absence && library->arch == arch)
            *absence = library->absence;
    }
    return found;
}
