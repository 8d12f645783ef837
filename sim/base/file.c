#include "base/file.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LINKS 40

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

static bool write_and_close(int descriptor, const void *bytes, size_t size)
{
    if (descriptor < 0)
        return false;
    const bool written = wk_write_all(descriptor, bytes, size);
    return close(descriptor) == 0 && written;
}

/* The descriptor of this process that a path leads to, as /dev/stdout and /dev/fd/3 do; or -1. */
static int descriptor_named(const char *path)
{
    char own[PATH_MAX];
    char *link = realpath("/proc/self/fd", own) ? wk_strdup(path) : NULL;
    int descriptor = -1;
    for (uint32_t depth = 0; link && depth < MAX_LINKS; depth++) {
        char target[PATH_MAX] = "";
        char folder[PATH_MAX];
        if (readlink(link, target, sizeof target - 1) < 0)
            break;
        const char *slash = strrchr(link, '/');
        const int number = (int)strtol(slash ? slash + 1 : link, NULL, 10);
        if (!realpath(dirname(link), folder))
            break;
        if (strcmp(folder, own) == 0) {
            descriptor = number;
            break;
        }
        free(link);
        link = *target == '/' ? wk_strdup(target) : wk_format("%s/%s", folder, target);
    }
    free(link);
    return descriptor;
}

/* `old` is the file that the draft will replace, or NULL. */
static int create_draft(const char *path, mode_t mode, const struct stat *old)
{
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, old ? 0600 : mode);
    if (descriptor < 0 || !old)
        return descriptor;
    /* Only root can give a file away, but anyone can keep a group that they belong to. */
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0)
        (void)!fchown(descriptor, (uid_t)-1, old->st_gid);
    const mode_t readers_may_run = (old->st_mode & 0444) >> 2 & mode;
    fchmod(descriptor, (old->st_mode & 0777) | readers_may_run);
    return descriptor;
}

static bool replace(const char *path, const void *bytes, size_t size, mode_t mode,
                    const struct stat *old, struct wk_error *error)
{
    char *resolved = realpath(path, NULL);
    const char *target = resolved ? resolved : path;
    char *draft = wk_format("%s.%d.tmp", target, getpid());
    unlink(draft);
    const bool written =
        write_and_close(create_draft(draft, mode, old), bytes, size) && rename(draft, target) == 0;
    if (!written) {
        wk_fail(error, "%s: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    free(resolved);
    return written;
}

bool wk_write_file(const char *path, const void *bytes, size_t size, mode_t mode,
                   struct wk_error *error)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    const int descriptor = descriptor_named(path);
    if (descriptor < 0 && (!exists || S_ISREG(old.st_mode)))
        return replace(path, bytes, size, mode, exists ? &old : NULL, error);
    /* Opening a descriptor's file again would write over what is in it, from the start. */
    fflush(stdout);
    const int opened =
        descriptor < 0 ? open(path, O_WRONLY | O_CLOEXEC) : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return write_and_close(opened, bytes, size) || wk_fail(error, "%s: %s", path, strerror(errno));
}
