/* From a task to a job. */
#include "library/check.h"
#include "result/text.h"
#include "runtime/runtime_file.h"

#include <sys/stat.h>

enum wk_build_status wk_build_named_image(const char *name, const struct wk_scenario *scenario,
                                          const struct wk_arch *arch, struct wk_image **image,
                                          struct wk_error *error)
{
    uint8_t *elf = NULL;
    size_t size = 0;
    const enum wk_build_status status = wk_scenario_build(scenario, arch, &elf, &size, error);
    if (status != WK_BUILD_DONE)
        return status;
    *image = wk_image_from_bytes(name, elf, size, error);
    free(elf);
    return *image ? WK_BUILD_DONE : WK_BUILD_FAILED;
}

bool wk_task_prepare(const struct wk_check *check, const struct wk_task *task,
                     struct wk_prepared *prepared, struct wk_error *error)
{
    const struct wk_options *options = &check->options;
    const struct wk_input *input = task->input;
    *prepared = (struct wk_prepared){.job = {.input = input->name,
                                             .launch = options->launch,
                                             .settings = options->settings,
                                             .configs = task->configs.items,
                                             .config_count = task->configs.count}};
    if (!wk_task_runtime_file(options, task, &prepared->runtime_file, error))
        return false;
    prepared->job.runtime_file = prepared->runtime_file;
    if (prepared->runtime_file)
        prepared->job.launch.annotations = &prepared->runtime_file->annotations;
    const enum wk_build_status status =
        input->scenario ? wk_build_named_image(input->name, input->scenario, task->arch,
                                               &prepared->built, error)
                        : WK_BUILD_DONE;
    if (status == WK_BUILD_FAILED)
        return false;
    if (status == WK_BUILD_NOT_APPLICABLE)
        prepared->not_applicable = wk_strdup(error->message);
    prepared->job.launch.image = input->scenario ? prepared->built : input->image;
    prepared->job.launch.console = input->console;
    if (!options->launch.call)
        prepared->job.launch.call = input->call;
    prepared->job.launch.tables_only = true;
    WK_EACH (config, &task->configs)
        prepared->job.launch.tables_only &= (config->walker->features & WK_READS_TABLES) != 0;
    /* These go by what was wrong, which only advice tells. */
    if (options->settings.detail == WK_DETAIL_NONE &&
        (options->ignored.count ||
         (!input->scenario && (options->baseline || options->write_baseline))))
        prepared->job.settings.detail = WK_DETAIL_UNEXPECTED;
    if (options->show_expected || options->format == WK_FORMAT_HTML)
        prepared->job.settings.detail = WK_DETAIL_ALL;
    if (input->survey)
        prepared->audit = wk_audit_create(input->survey, task->part, &prepared->job);
    return true;
}

void wk_prepared_release(struct wk_prepared *prepared)
{
    if (prepared->built)
        wk_image_destroy(prepared->built);
    wk_audit_destroy(prepared->audit);
    wk_runtime_file_destroy(prepared->runtime_file);
    free(prepared->not_applicable);
}

struct wk_run *wk_task_empty_run(const struct wk_task *task, size_t config,
                                 enum wk_run_status status, const char *reason)
{
    struct wk_run *run = WK_NEW(struct wk_run);
    run->input = wk_strdup(task->input->name);
    run->arch = wk_strdup(task->input->refusal ? "unknown" : task->arch->target.name);
    run->runtime = wk_strdup(wk_input_runtime(task->input));
    run->walker = wk_strdup(task->configs.items[config].name);
    run->status = status;
    run->reason = wk_strdup(reason);
    return run;
}

static void put_option(FILE *out, const char *name, const char *value)
{
    fprintf(out, " --%s", name);
    if (value)
        wk_put_shell_word(out, " ", value);
}

/* A replay needs the same input. Where the shell gave it from a file, that file can be named. */
static void put_redirected_input(FILE *out)
{
    struct stat status;
    char *path = realpath("/dev/stdin", NULL);
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        put_option(out, "stdin", path);
    free(path);
}

char *wk_replay_arguments(const struct wk_check *check, const struct wk_task *task, size_t config)
{
    const struct wk_options *options = &check->options;
    const struct wk_walker_config *walker = &task->configs.items[config];
    const char *spec = options->walkers.count ? options->walkers.items[config].spec : walker->name;
    const char *source = task->input->source;
    if (!spec || !source || options->runtime_file.is_in_memory)
        return NULL;
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    wk_put_shell_word(out, *source == '-' ? "./" : "", source);
    if (task->input->scenario)
        put_option(out, "arch", task->arch->target.name);
    put_option(out, "walker", spec);
    if (walker->options)
        put_option(out, "walker-options", walker->options);
    if (walker->conventions)
        put_option(out, "conventions", options->walkers.items[config].conventions);
    WK_EACH (given, &options->given)
        if (given->option->reach == WK_AFFECTS_REPLAY)
            put_option(out, given->option->name, given->value);
    if (task->input->console && !options->standard_input)
        put_redirected_input(out);
    WK_EACH (argument, &options->arguments)
        wk_put_shell_word(out, argument == options->arguments.items ? " -- " : " ", *argument);
    return wk_text_stream_close(&stream);
}
