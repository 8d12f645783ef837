/* Whether a file may be written without destroying another that the command line names. */
#include "base/names.h"
#include "command.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_inode(const char *a, const char *b)
{
    struct stat left;
    struct stat right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

static char *folder_of(const char *path)
{
    char *copy = wk_strdup(path);
    char *folder = wk_strdup(dirname(copy));
    free(copy);
    return folder;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Neither need exist yet. */
static bool is_same_file(const char *a, const char *b)
{
    char *folders[] = {folder_of(a), folder_of(b)};
    const bool same = is_same_inode(a, b) || (strcmp(last_part(a), last_part(b)) == 0 &&
                                              is_same_inode(folders[0], folders[1]));
    free(folders[0]);
    free(folders[1]);
    return same;
}

/* As a plug-in, or as a word of an exec: command. */
static bool is_among_walkers(const char *list, const char *path)
{
    char *copy = wk_strdup(list);
    char *command = strstr(copy, "exec:");
    bool found = false;
    if (command) {
        *command = 0;
        command += strlen("exec:");
    }
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        found |= wk_names_adapter(item) && is_same_inode(item + strspn(item, " "), path);
    for (const char *word; (word = strsep(&command, " \t'\""));)
        found |= is_same_inode(word, path);
    free(copy);
    return found;
}

static bool is_spared_by(const char *option, const char *argument, const char *value,
                         const char *path, struct wk_error *error)
{
    if (!argument || !value || value == path)
        return true;
    const bool named = strcmp(option, "walker") == 0
                           ? is_among_walkers(value, path)
                           : wk_list_has("FILE, PATH", argument) && is_same_file(value, path);
    return !named ||
           wk_fail(error, "%s: is also named by --%s, and would be overwritten", path, option);
}

static bool is_no_other_option(const struct invocation *invocation, const char *path,
                               struct wk_error *error)
{
    const struct wk_options *options = &invocation->check->options;
    WK_EACH (given, &options->given) {
        const bool is_update = path == options->write_baseline && given->value == options->baseline;
        if (!is_update &&
            !is_spared_by(given->option->name, given->option->argument, given->value, path, error))
            return false;
    }
    for (size_t i = 0; i < invocation->command->option_count; i++) {
        const struct command_option *option = &invocation->command->options[i];
        if (!is_spared_by(option->name, option->argument, invocation->values[i], path, error))
            return false;
    }
    return true;
}

static bool is_input(const struct invocation *invocation, const char *path)
{
    WK_EACH (operand, &invocation->operands)
        if (is_same_inode(*operand, path))
            return true;
    WK_EACH (input, &invocation->check->inputs)
        if ((*input)->source && is_same_inode((*input)->source, path))
            return true;
    return false;
}

static bool can_create(const char *path, struct wk_error *error)
{
    char *folder = folder_of(path);
    const bool writable =
        access(folder, W_OK) == 0 || wk_fail(error, "%s: %s", path, strerror(errno));
    free(folder);
    return writable;
}

bool command_can_write(const struct invocation *invocation, const char *path,
                       struct wk_error *error)
{
    if (!path || strcmp(path, "-") == 0)
        return true;
    struct stat file;
    if (stat(path, &file) != 0)
        return can_create(path, error) && is_no_other_option(invocation, path, error);
    if (S_ISDIR(file.st_mode))
        return wk_fail(error, "%s: %s", path, strerror(EISDIR));
    if (is_input(invocation, path))
        return wk_fail(error, "%s: is an input, and would be overwritten", path);
    return !S_ISREG(file.st_mode) || is_no_other_option(invocation, path, error);
}
