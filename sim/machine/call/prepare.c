#include "machine/call.h"

#include "image/reader.h"
#include "machine/call/stubs.h"

#include <elf.h>
#include <glob.h>
#include <stdio.h>

/* Compiled code leans on helpers that a stub cannot stand in for, such as Thumb's switch tables.
 * The caller frees the result, which is NULL if the target's gcc is not installed. */
static char *find_libgcc(const struct wk_arch *arch)
{
    const char *folder = arch->linux_abi->libgcc_folder;
    char *pattern =
        wk_format("/usr/lib/gcc*/%s/*/%s/libgcc.a", arch->linux_abi->triple, folder ? folder : ".");
    glob_t found = {0};
    char *path =
        glob(pattern, 0, NULL, &found) == 0 ? wk_strdup(found.gl_pathv[found.gl_pathc - 1]) : NULL;
    globfree(&found);
    free(pattern);
    return path;
}

/* An audit would take libgcc's code for the user's, so it gets only what builds and takes down
 * frames. */
static bool needs_libgcc(const struct wk_symbol_survey *survey)
{
    WK_EACH (name, &survey->wanted)
        if (!wk_elf_symbol_is_public(&(GElf_Sym){.st_info = GELF_ST_INFO(STB_GLOBAL, 0)}, *name))
            return true;
    return survey->symbol != NULL;
}

static struct wk_image *prepare_object(struct wk_symbol_survey *survey, const char *path,
                                       struct wk_error *error)
{
    const size_t own_exports = survey->exported.count;
    char *libgcc = needs_libgcc(survey) ? find_libgcc(survey->arch) : NULL;
    if (libgcc)
        wk_survey_file(survey, libgcc, error);
    struct wk_image *stubs = wk_stubs_build(survey, NULL, error);
    struct wk_image *image =
        stubs ? wk_link(path, libgcc, survey->found, survey->arguments, stubs, error) : NULL;
    for (size_t i = 0; image && i < own_exports; i++)
        wk_image_export(image, survey->exported.items[i]);
    if (image)
        image->has_libgcc = libgcc;
    free(libgcc);
    return wk_image_with_companion(image, stubs);
}

static struct wk_image *prepare_linked(struct wk_symbol_survey *survey, const char *path,
                                       struct wk_error *error)
{
    struct wk_image *image = wk_image_from_file(path, error);
    if (image && !survey->symbol) {
        struct wk_symbol_survey nothing = {.arch = survey->arch, .elf_flags = survey->elf_flags};
        return wk_image_with_companion(image, wk_stubs_build(&nothing, NULL, error));
    }
    if (!image || survey->type != ET_DYN || survey->is_pie ||
        wk_image_function_named(image, "_start"))
        return image;
    const char *interpreter = survey->arch->linux_abi->interpreter;
    return wk_image_with_companion(image, wk_stubs_build(survey, interpreter, error));
}

static bool is_foreign(const char *path)
{
    uint8_t start[8];
    FILE *file = fopen(path, "rbe");
    const size_t size = file ? fread(start, 1, sizeof start, file) : 0;
    if (file)
        fclose(file);
    return wk_is_foreign_file(start, size);
}

/* There is no system to supply anything, so every import gets a stub. */
static struct wk_image *prepare_foreign(const char *path, struct wk_error *error)
{
    struct wk_image *image = wk_image_from_file(path, error);
    if (!image)
        return NULL;
    struct wk_symbol_survey survey = {.arch = wk_image_arch(image)};
    size_t count;
    const struct wk_fixup *fixups = wk_image_fixups(image, &count);
    for (size_t i = 0; i < count; i++)
        if (fixups[i].import)
            WK_APPEND(&survey.wanted, wk_strdup(fixups[i].import));
    struct wk_image *stubs = wk_stubs_build(&survey, NULL, error);
    wk_survey_release(&survey);
    return wk_image_with_companion(image, stubs);
}

struct wk_image *wk_image_for_call(const char *path, const char *symbol,
                                   const char *const *arguments, struct wk_error *error)
{
    if (is_foreign(path))
        return prepare_foreign(path, error);
    struct wk_symbol_survey survey = {.symbol = symbol, .arguments = arguments};
    struct wk_image *image = NULL;
    if (wk_survey_file(&survey, path, error)) {
        if (survey.lacking_abi)
            wk_fail(error, "%s: is for %s, which is not supported", path, survey.lacking_abi);
        else if (!survey.arch || !survey.arch->linux_abi)
            wk_fail(error, "%s: unsupported architecture", path);
        else if (survey.type == ET_REL && symbol && !survey.found)
            wk_fail(error, "%s: has no function named %s", path, symbol);
        else if (survey.type == ET_REL)
            image = prepare_object(&survey, path, error);
        else
            image = prepare_linked(&survey, path, error);
    }
    wk_survey_release(&survey);
    return image;
}

struct wk_image *wk_image_for_audit(const char *path, struct wk_error *error)
{
    return wk_image_for_call(path, NULL, NULL, error);
}
