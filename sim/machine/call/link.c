/* Running a linker, without a shell, in a folder of its own. */
#include "base/file.h"
#include "machine/call/stubs.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LOG ((size_t)16 << 20)
#define SEGMENT_ALIGNMENT 0x10000U

struct linkage {
    const struct wk_image *stubs;
    const char *path;
    const char *library;
    const char *symbol;
    const char *const *arguments;
    char *stubs_file;
    char *output;
    char *log;
};

/* The exit status, or -1 if the linker cannot be started. */
static int run_linker(const struct linkage *linkage, const char *linker)
{
    const uint64_t base =
        (wk_image_layout(linkage->stubs)->end / SEGMENT_ALIGNMENT + 1) * SEGMENT_ALIGNMENT;
    /* Straight after the stubs, within reach of every target's branches. */
    char *placement =
        wk_format("%s=0x%" PRIx64, strstr(linker, "lld") ? "--image-base" : "-Ttext-segment", base);
    char *wanted = linkage->symbol ? wk_format("--undefined=%s", linkage->symbol)
                                   : wk_strdup("--whole-archive");
    char *stubs = wk_format("--just-symbols=%s", linkage->stubs_file);
    /* With "./" no linker takes the name for an option or a response file. */
    char *input = wk_format("%s%s", linkage->path[0] == '/' ? "" : "./", linkage->path);
    const char *const fixed[] = {
        linker,
        "-m",
        wk_image_arch(linkage->stubs)->linux_abi->linker_emulation,
        "-static",
        "--no-relax",
        "--no-warn-mismatch",
        "--eh-frame-hdr",
        "-znoexecstack",
        "--entry=0",
        placement,
        wanted,
        "-o",
        linkage->output,
    };
    WK_ARRAY(const char *) arguments = {0};
    for (size_t i = 0; i < WK_COUNT(fixed); i++)
        WK_APPEND(&arguments, fixed[i]);
    for (const char *const *text = linkage->arguments; text && *text; text++) {
        if (wk_call_symbol_in(*text)) {
            WK_APPEND(&arguments, "-u");
            WK_APPEND(&arguments, wk_call_symbol_in(*text));
        }
    }
    if (!linkage->symbol) {
        WK_APPEND(&arguments, "--allow-multiple-definition");
        WK_APPEND(&arguments, "--noinhibit-exec");
    }
    /* A group, since libgcc may need a member of the input in its turn. */
    const char *const inputs[] = {"--start-group",  input,        "--no-whole-archive", stubs,
                                  linkage->library, "--end-group"};
    for (size_t i = 0; i < WK_COUNT(inputs); i++)
        if (inputs[i])
            WK_APPEND(&arguments, inputs[i]);
    WK_APPEND(&arguments, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, linkage->log,
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    int status = -1;
    if (posix_spawnp(&child, linker, &actions, NULL, (char *const *)arguments.items, environ) == 0)
        (void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    posix_spawn_file_actions_destroy(&actions);
    free(placement);
    free(wanted);
    free(arguments.items);
    free(stubs);
    free(input);
    return status;
}

static bool report_log(const struct linkage *linkage, const char *linker, struct wk_error *error)
{
    size_t size;
    char *log = (char *)wk_read_file(linkage->log, MAX_LOG, &size, error);
    for (char *end = log; end && (end = strchr(end, '\n'));)
        *end = end[1] ? ' ' : '\0';
    wk_fail(error, "%s: %s cannot link it: %.600s", linkage->path, linker, log ? log : "");
    free(log);
    return false;
}

static bool link_with_any(const struct linkage *linkage, struct wk_error *error)
{
    char *own = wk_format("%s-ld", wk_image_arch(linkage->stubs)->linux_abi->triple);
    const char *const linkers[] = {own, "ld.lld", "ld"};
    int status = -1;
    size_t tried = 0;
    while (status == -1 && tried < WK_COUNT(linkers))
        status = run_linker(linkage, linkers[tried++]);
    if (status == -1)
        wk_fail(error, "%s: linking it needs %s or ld.lld, and neither is installed", linkage->path,
                own);
    else if (status != 0)
        report_log(linkage, linkers[tried - 1], error);
    free(own);
    return status == 0;
}

static struct wk_image *link_and_read(const struct linkage *linkage, struct wk_error *error)
{
    const struct wk_module stubs = wk_image_module(linkage->stubs, 0);
    if (!wk_write_file(linkage->stubs_file, stubs.file, stubs.file_size, 0600, error) ||
        !link_with_any(linkage, error))
        return NULL;
    size_t size;
    uint8_t *bytes = wk_read_file(linkage->output, WK_MAX_IMAGE_SIZE, &size, error);
    struct wk_image *image = bytes ? wk_image_from_bytes(linkage->path, bytes, size, error) : NULL;
    free(bytes);
    return image;
}

struct wk_image *wk_link(const char *path, const char *library, const char *symbol,
                         const char *const *arguments, const struct wk_image *stubs,
                         struct wk_error *error)
{
    const char *temporary = getenv("TMPDIR");
    char *folder =
        wk_format("%s/walkcheck-XXXXXX", temporary && temporary[0] == '/' ? temporary : "/tmp");
    if (!mkdtemp(folder)) {
        wk_fail(error, "%s: %s", folder, strerror(errno));
        free(folder);
        return NULL;
    }
    char *files[] = {wk_format("%s/stubs", folder), wk_format("%s/linked", folder),
                     wk_format("%s/log", folder)};
    const struct linkage linkage = {stubs,     path,     library,  symbol,
                                    arguments, files[0], files[1], files[2]};
    struct wk_image *image = link_and_read(&linkage, error);
    for (size_t i = 0; i < WK_COUNT(files); i++) {
        unlink(files[i]);
        free(files[i]);
    }
    rmdir(folder);
    free(folder);
    return image;
}
