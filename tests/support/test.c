#include "support/test.h"

#include "base/alloc.h"
#include "base/file.h"

#include <ftw.h>
#include <sys/wait.h>
#include <unistd.h>

static WK_ARRAY(char *) kept;
static char folder[] = "/tmp/walkcheck-test-XXXXXX";
static pid_t folder_owner;

static char *keep(char *text)
{
    return WK_APPEND(&kept, text);
}

#define FORMATTED(text, format)                                                                    \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        assert_true(vasprintf(&(text), format, arguments) >= 0);                                   \
        va_end(arguments);                                                                         \
        keep(text);                                                                                \
    } while (0)

char *text_of(const char *format, ...)
{
    char *text;
    FORMATTED(text, format);
    return text;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *at)
{
    return remove(path);
}

static void remove_folder(void)
{
    if (getpid() == folder_owner)
        nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

char *scratch_path(const char *name)
{
    if (!folder_owner) {
        assert_non_null(mkdtemp(folder));
        folder_owner = getpid();
        atexit(remove_folder);
    }
    return text_of("%s/%s", folder, name);
}

char *scratch_file(const char *name, const char *contents)
{
    char *path = scratch_path(name);
    struct wk_error error;
    if (!wk_write_file(path, contents, strlen(contents), 0777, &error))
        fail_msg("%s", error.message);
    return path;
}

static char *contents_of(const char *path)
{
    size_t size;
    struct wk_error error;
    char *text = (char *)wk_read_file(path, SIZE_MAX / 4, &size, &error);
    if (!text)
        fail_msg("%s", error.message);
    return keep(text);
}

struct shell_result shell(const char *format, ...)
{
    char *command;
    FORMATTED(command, format);
    const char *out = scratch_path(".out");
    const char *err = scratch_path(".err");
    const int status = system(text_of("(%s\n) </dev/null >%s 2>%s", command, out, err));
    return (struct shell_result){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                                 contents_of(out), contents_of(err)};
}

char *must_run(const char *format, ...)
{
    char *command;
    FORMATTED(command, format);
    const struct shell_result result = shell("%s", command);
    if (result.status != 0)
        fail_msg("%s\nexited with %d:\n%s%s", command, result.status, result.out, result.err);
    return result.out;
}

void need_program(const char *name)
{
    if (shell("command -v %s", name).status == 0)
        return;
    if (getenv("CI"))
        fail_msg("%s is not installed", name);
    print_message("skipped: %s is not installed\n", name);
    skip();
}
