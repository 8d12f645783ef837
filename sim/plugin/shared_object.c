/* --walker ./mine.so. Its own structure goes to the check, so a walk costs no extra call. */
#include "base/alloc.h"
#include "plugin/adapter.h"
#include "plugin/child.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LOAD_TIMEOUTS = 6
};

struct shared_object {
    struct wk_adapter adapter;
    void *handle;
};

static void explain_refusal(const char *path, const char *cause, struct wk_error *error)
{
    /* dlopen passes over a file for another machine as if it were not there. */
    const bool is_foreign = access(path, R_OK) == 0 && strncmp(cause, path, strlen(path)) == 0 &&
                            (strstr(cause, strerror(ENOENT)) || strstr(cause, "ELF class"));
    if (is_foreign)
        wk_fail(error, "it is built for another machine; a plug-in runs on the host, whichever "
                       "architecture it walks");
    else
        wk_fail(error, "cannot load it: %s", cause);
}

static const struct wk_walker *load(const char *path, void **handle, struct wk_error *error)
{
    *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!*handle) {
        explain_refusal(path, dlerror(), error);
        return NULL;
    }
    const struct wk_walker *(*entry)(void) = dlsym(*handle, "wk_plugin");
    const struct wk_walker *walker = entry ? entry() : NULL;
    if (!entry)
        wk_fail(error, "it exports no function wk_plugin; see <walkcheck/walker.h>, or name an "
                       "in-process unwinder as guest:SYMBOL@LIBRARY");
    else if (!walker)
        wk_fail(error, "wk_plugin returned NULL");
    return walker && wk_walker_is_sound(walker, error) ? walker : NULL;
}

static void leave_at_once(int status, void *unused)
{
    (void)unused;
    _exit(status);
}

/* In a child: does all that the command itself will do with the plug-in. */
static int rehearse(const void *path, int socket)
{
    on_exit(leave_at_once, NULL);
    if (!freopen("/dev/null", "w", stdout))
        return EXIT_FAILURE;
    void *handle;
    struct wk_error error;
    const struct wk_walker *walker = load(path, &handle, &error);
    if (walker) {
        free(wk_format("%s%s", walker->name, walker->runtimes ? walker->runtimes : ""));
        dlclose(handle);
    }
    dprintf(socket, "%s\n", walker ? "" : error.message);
    return EXIT_SUCCESS;
}

static bool is_safe_to_load(const char *path, uint32_t timeout_ms, struct wk_error *error)
{
    struct wk_child child = {0};
    wk_child_allow(&child, (uint64_t)LOAD_TIMEOUTS * timeout_ms);
    const char *complaint =
        wk_child_start(&child, rehearse, path) ? wk_child_receive(&child) : NULL;
    wk_child_stop(&child);
    if (!complaint)
        return wk_fail(error, "it did not survive being loaded and unloaded: %s",
                       child.failure.message);
    return !*complaint || wk_fail(error, "%s", complaint);
}

/* What constructors and destructors print must stay out of the report. */
static int divert_output(void)
{
    fflush(stdout);
    const int original = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return original;
}

static void restore_output(int original)
{
    fflush(stdout);
    dup2(original, STDOUT_FILENO);
    close(original);
}

static void destroy(struct wk_adapter *adapter)
{
    struct shared_object *object = (struct shared_object *)adapter;
    const int output = divert_output();
    if (object->handle)
        dlclose(object->handle);
    restore_output(output);
    free(object);
}

static struct wk_adapter *create(const char *path, struct wk_error *error)
{
    struct shared_object *object = WK_NEW(struct shared_object);
    const int output = divert_output();
    object->adapter = (struct wk_adapter){load(path, &object->handle, error), destroy};
    restore_output(output);
    if (object->adapter.walker)
        return &object->adapter;
    destroy(&object->adapter);
    return NULL;
}

struct wk_adapter *wk_shared_object_create(const char *path, uint32_t timeout_ms,
                                           struct wk_error *error)
{
    /* Without a slash, dlopen would search the system's folders and not the current one. */
    char *file = wk_format("%s%s", strchr(path, '/') ? "" : "./", path);
    struct wk_adapter *adapter =
        is_safe_to_load(file, timeout_ms, error) ? create(file, error) : NULL;
    free(file);
    return adapter;
}
