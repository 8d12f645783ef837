#include "base/file.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

uint8_t *wk_read_file(const char *path, size_t limit, size_t *size, struct wk_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        wk_fail(error, "%s: %s", path, strerror(errno));
        return NULL;
    }
    struct stat status;
    const size_t stated = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    uint8_t *bytes = NULL;
    *size = 0;
    /* A pipe states no size, so the buffer may have to grow. */
    for (size_t room = stated + 1; stated <= limit && *size <= limit; room *= 2) {
        bytes = wk_resize(bytes, room + 1, 1);
        *size += fread(bytes + *size, 1, room - *size, file);
        if (*size < room)
            break;
    }
    bool whole = false;
    if (ferror(file))
        wk_fail(error, "%s: %s", path, strerror(errno));
    else if (!bytes || *size > limit)
        wk_fail(error, "%s: larger than the limit of %zu bytes", path, limit);
    else
        whole = true;
    fclose(file);
    if (!whole) {
        free(bytes);
        return NULL;
    }
    bytes[*size] = 0;
    return bytes;
}

bool wk_write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(descriptor, (const uint8_t *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

static bool write_to(const char *path, int flags, mode_t mode, const void *bytes, size_t size)
{
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC | flags, mode);
    if (descriptor < 0)
        return false;
    const bool written = wk_write_all(descriptor, bytes, size);
    return close(descriptor) == 0 && written;
}

bool wk_write_file(const char *path, const void *bytes, size_t size, mode_t mode,
                   struct wk_error *error)
{
    /* Renaming over a device or a pipe would replace it. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return write_to(path, 0, mode, bytes, size) ||
               wk_fail(error, "%s: %s", path, strerror(errno));

    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    char *draft = wk_format("%s.%d.tmp", target, getpid());
    unlink(draft);
    const bool written =
        write_to(draft, O_CREAT | O_EXCL, mode, bytes, size) && rename(draft, target) == 0;
    if (!written) {
        wk_fail(error, "%s: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    free(resolved);
    return written;
}
