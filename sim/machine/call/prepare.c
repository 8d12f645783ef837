#include "machine/call.h"

#include "machine/call/stubs.h"

#include <elf.h>
#include <glob.h>

/* Compiled code leans on helpers that a stub cannot stand in for, such as Thumb's switch tables.
 * The caller frees the result, which is NULL if the target's gcc is not installed. */
static char *find_libgcc(const struct wk_arch *arch)
{
    char *pattern = wk_format("/usr/lib/gcc*/%s/*/libgcc.a", arch->linux_abi->triple);
    glob_t found = {0};
    char *path =
        glob(pattern, 0, NULL, &found) == 0 ? wk_strdup(found.gl_pathv[found.gl_pathc - 1]) : NULL;
    globfree(&found);
    free(pattern);
    return path;
}

static struct wk_image *prepare_object(struct wk_survey *survey, const char *path,
                                       struct wk_error *error)
{
    if (!survey->defines_symbol) {
        wk_fail(error, "%s: has no function named %s", path, survey->symbol);
        return NULL;
    }
    char *libgcc = find_libgcc(survey->arch);
    if (libgcc)
        wk_survey_file(survey, libgcc, error);
    wk_survey_finish(survey);
    struct wk_image *stubs =
        wk_stubs_build(survey->arch, survey->elf_flags, &survey->wanted, NULL, error);
    struct wk_image *image = stubs ? wk_link(path, libgcc, survey->symbol, stubs, error) : NULL;
    if (image)
        wk_image_adopt_companion(image, stubs);
    else
        wk_image_destroy(stubs);
    free(libgcc);
    return image;
}

static struct wk_image *prepare_linked(struct wk_survey *survey, const char *path,
                                       struct wk_error *error)
{
    struct wk_image *image = wk_image_from_file(path, error);
    if (!image || survey->type != ET_DYN || wk_image_function_named(image, "_start"))
        return image;
    wk_survey_finish(survey);
    struct wk_image *stubs = wk_stubs_build(survey->arch, survey->elf_flags, &survey->wanted,
                                            survey->arch->linux_abi->interpreter, error);
    if (!stubs) {
        wk_image_destroy(image);
        return NULL;
    }
    wk_image_adopt_companion(image, stubs);
    return image;
}

struct wk_image *wk_image_for_call(const char *path, const char *symbol, struct wk_error *error)
{
    struct wk_survey survey = {.symbol = symbol};
    struct wk_image *image = NULL;
    if (wk_survey_file(&survey, path, error)) {
        if (!survey.arch || !survey.arch->linux_abi)
            wk_fail(error, "%s: unsupported architecture", path);
        else if (survey.type == ET_REL)
            image = prepare_object(&survey, path, error);
        else
            image = prepare_linked(&survey, path, error);
    }
    wk_survey_release(&survey);
    return image;
}
