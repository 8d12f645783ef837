#include "library/input.h"

#include "base/file.h"
#include "machine/call.h"
#include "runtime/runtime.h"
#include "scenario/corpus.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_INPUT_BYTES ((size_t)2 << 30)
#define SNIFFED_BYTES 512U
#define HASHED_BYTES (16U << 20)
#define ARCHIVE_MAGIC "!<arch>\n"

static bool starts_with(const void *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static void disconnect(struct wk_input *input)
{
    if (input->console)
        wk_console_destroy(input->console);
    if (input->descriptor >= 0)
        close(input->descriptor);
    input->console = NULL;
    input->descriptor = -1;
}

static void destroy_input(struct wk_input *input)
{
    disconnect(input);
    wk_survey_destroy(input->survey);
    free(input->refusal);
    if (input->scenario)
        wk_scenario_destroy(input->scenario);
    if (input->image)
        wk_image_destroy(input->image);
    free(input->unread);
    free(input->name);
    free(input->source);
    free(input->call);
    free(input);
}

void wk_inputs_clear(wk_inputs *inputs)
{
    WK_EACH (input, inputs)
        destroy_input(*input);
    free(inputs->items);
    *inputs = (wk_inputs){0};
}

static bool has_suffix(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, WK_SCENARIO_SUFFIX) == 0;
}

static bool add(wk_inputs *inputs, const char *name, const char *path, const char *source,
                const void *bytes, size_t size, struct wk_error *error)
{
    struct wk_input input = {.descriptor = -1};
    if (starts_with(bytes, size, ELFMAG) || starts_with(bytes, size, ARCHIVE_MAGIC) ||
        (!has_suffix(path) && wk_is_foreign_file(bytes, size)))
        input.unread = wk_copy(bytes, input.unread_size = size);
    else if (!has_suffix(path) && (!size || memchr(bytes, 0, WK_MIN(size, SNIFFED_BYTES))))
        wk_fail(error, "%s: %sneither an ELF, PE or Mach-O file nor a scenario", path,
                size ? "" : "empty, so ");
    else
        input.scenario = wk_scenario_parse(path, bytes, size, error);
    if (!input.unread && !input.scenario)
        return false;
    input.name = wk_strdup(name);
    input.source = wk_strdup(source);
    input.hash = wk_hash_bytes(size, bytes, WK_MIN(size, HASHED_BYTES));
    WK_APPEND(inputs, wk_copy(&input, sizeof input));
    return true;
}

bool wk_inputs_add_bytes(wk_inputs *inputs, const char *name, const char *source, const void *bytes,
                         size_t size, struct wk_error *error)
{
    return add(inputs, name, name, source, bytes, size, error);
}

static bool add_built_in(wk_inputs *inputs, const struct wk_corpus_file *file,
                         struct wk_error *error)
{
    char *source = wk_format(WK_CORPUS_PREFIX "%s", file->name);
    const bool added = add(inputs, file->name, file->path, source, file->text, file->size, error);
    free(source);
    return added;
}

bool wk_inputs_add_corpus(wk_inputs *inputs, struct wk_error *error)
{
    for (size_t i = 0; i < wk_corpus_count; i++)
        if (!add_built_in(inputs, &wk_corpus[i], error))
            return false;
    return true;
}

/* One scenario by its name, or those of a theme, which is a folder of corpora/. */
static bool add_from_corpus(wk_inputs *inputs, const char *name, struct wk_error *error)
{
    if (wk_corpus_named(name))
        return add_built_in(inputs, wk_corpus_named(name), error);
    char *folder = wk_format("/%s/", name);
    bool sound = true;
    for (size_t i = 0; sound && i < wk_corpus_count; i++)
        if (strcasestr(wk_corpus[i].path, folder))
            sound = add_built_in(inputs, &wk_corpus[i], error);
    free(folder);
    return sound;
}

static bool add_file(wk_inputs *inputs, const char *path, struct wk_error *error)
{
    size_t size;
    uint8_t *bytes = wk_read_file(path, MAX_INPUT_BYTES, &size, error);
    const bool added = bytes && wk_inputs_add_bytes(inputs, path, path, bytes, size, error);
    free(bytes);
    return added;
}

/* Not by locale, so that every machine numbers its shards alike. */
static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_folder(wk_inputs *inputs, const char *folder, struct wk_error *error)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, NULL, compare_entries);
    if (count < 0)
        return wk_fail(error, "%s: %s", folder, strerror(errno));
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    bool sound = true;
    for (int i = 0; i < count; i++) {
        char *path = wk_format("%s%s%s", folder, separator, entries[i]->d_name);
        struct stat status;
        if (sound && entries[i]->d_name[0] != '.' && lstat(path, &status) == 0) {
            if (S_ISDIR(status.st_mode))
                sound = add_folder(inputs, path, error);
            else if (has_suffix(path))
                sound = add_file(inputs, path, error);
        }
        free(path);
        free(entries[i]);
    }
    free(entries);
    return sound;
}

bool wk_inputs_add_path(wk_inputs *inputs, const char *path, struct wk_error *error)
{
    const size_t before = inputs->count;
    const bool built_in = starts_with(path, strlen(path), WK_CORPUS_PREFIX);
    struct stat status;
    if (!built_in && stat(path, &status) == 0) {
        if (!S_ISDIR(status.st_mode))
            return add_file(inputs, path, error);
        return add_folder(inputs, path, error) &&
               (inputs->count > before ||
                wk_fail(error, "%s: no scenario (*" WK_SCENARIO_SUFFIX ") in this folder", path));
    }
    if (!built_in && (errno != ENOENT || strpbrk(path, "/.")))
        return wk_fail(error, "%s: %s", path, strerror(errno));
    return add_from_corpus(inputs, built_in ? path + strlen(WK_CORPUS_PREFIX) : path, error) &&
           (inputs->count > before ||
            wk_fail(error, "%s: no such %sbuilt-in scenario; `walkcheck list` names those", path,
                    built_in ? "" : "file or "));
}

static bool needs_libraries(const struct wk_input *input)
{
    Elf *elf = elf_memory((char *)input->unread, input->unread_size);
    bool needs = false;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_DYNAMIC)
            continue;
        Elf_Data *entries =
            elf_getdata_rawchunk(elf, (int64_t)header.p_offset, header.p_filesz, ELF_T_DYN);
        GElf_Dyn entry;
        for (int n = 0; gelf_getdyn(entries, n, &entry) && entry.d_tag != DT_NULL; n++)
            needs |= entry.d_tag == DT_NEEDED;
    }
    elf_end(elf);
    return needs;
}

/* Older linkers give every library an entry point, but no loader to bring what it needs. */
static bool is_only_a_library(const struct wk_input *input, const struct wk_image *image)
{
    const struct wk_image_layout *layout = wk_image_layout(image);
    return layout->movable && (!layout->entry || (!layout->interpreter && needs_libraries(input)));
}

static bool read_image(struct wk_input *input, const struct wk_launch *launch,
                       struct wk_error *error)
{
    const char *call = launch->call;
    struct wk_image *image;
    if (call && input->source)
        image = wk_image_for_call(input->source, call, launch->arguments, error);
    else if (!input->unread)
        return true;
    else if (starts_with(input->unread, input->unread_size, ARCHIVE_MAGIC))
        return wk_fail(error, "%s: is an archive; name a function in it with --call", input->name);
    else
        image = wk_image_from_bytes(input->name, input->unread, input->unread_size, error);
    if (!image)
        return false;
    if (!call && input->source)
        wk_image_set_path(image, input->source);
    if (!call && wk_image_arch(image)->target.platform != WK_PLATFORM_LINUX) {
        wk_image_destroy(image);
        return wk_fail(error,
                       "%s: only Linux programs can be run; use `walkcheck audit`, or name a "
                       "function in it with --call",
                       input->name);
    }
    if (!call && !input->call && is_only_a_library(input, image)) {
        wk_image_destroy(image);
        return wk_fail(error,
                       "%s: is a shared library; name a function in it with --call, check it all "
                       "with `walkcheck audit`, or load a plug-in with --walker",
                       input->name);
    }
    if (input->image)
        wk_image_destroy(input->image);
    input->image = image;
    free(input->unread);
    input->unread = NULL;
    return true;
}

bool wk_input_open(struct wk_input *input, const struct wk_options *options, struct wk_error *error)
{
    if (!input->scenario && !read_image(input, &options->launch, error))
        return false;
    if (wk_input_scenario_name(input))
        return true;
    disconnect(input);
    const char *path = options->standard_input;
    if (path && (input->descriptor = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return wk_fail(error, "--stdin: %s: %s", path, strerror(errno));
    input->console = wk_console_create(path ? input->descriptor : STDIN_FILENO, STDERR_FILENO);
    return true;
}

const char *wk_input_scenario_name(const struct wk_input *input)
{
    if (input->scenario)
        return input->scenario->name;
    return input->image && wk_image_notes(input->image) ? wk_image_notes(input->image)->name : NULL;
}

const char *wk_input_runtime(const struct wk_input *input)
{
    if (input->scenario)
        return input->scenario->vocabulary->runtime;
    return input->image && wk_image_notes(input->image)
               ? wk_image_notes(input->image)->annotations.runtime
               : "native";
}
