/* An audit's inputs, and the adding up of its parts. */
#include "library/check.h"

#include "machine/call.h"
#include "result/run.h"

void wk_inputs_add_audited(wk_inputs *inputs, const char *path)
{
    const struct wk_input input = {
        .name = wk_strdup(path), .source = wk_strdup(path), .descriptor = -1};
    WK_APPEND(inputs, wk_copy(&input, sizeof input));
}

static bool survey(struct wk_input *input, const struct wk_options *options, struct wk_error *error)
{
    enum {
        HASHED_BYTES = 16 << 20
    };
    if (input->scenario || !input->source)
        return wk_fail(error, "%s: only a file of machine code can be audited", input->name);
    if (!input->image && !(input->image = wk_image_for_audit(input->source, error)))
        return false;
    if (wk_image_notes(input->image))
        return wk_fail(error, "%s: is a built scenario, which `walkcheck run` checks", input->name);
    if (options->suggest && wk_image_arch(input->image)->target.platform == WK_PLATFORM_WINDOWS)
        return wk_fail(error,
                       "%s: --suggest writes .cfi directives, which Windows does not use; without "
                       "it, each finding gives its .seh ones",
                       input->name);
    const struct wk_module module = wk_image_module(input->image, 0);
    input->hash = wk_hash_bytes(module.file_size, module.file,
                                WK_MIN(module.file_size, (uint64_t)HASHED_BYTES));
    input->survey = wk_survey_create(input->image, options->toolchain, error);
    return input->survey;
}

void wk_input_open_for_audit(struct wk_input *input, const struct wk_options *options)
{
    struct wk_error error;
    wk_survey_destroy(input->survey);
    free(input->refusal);
    input->survey = NULL;
    input->refusal = survey(input, options, &error) ? NULL : wk_strdup(error.message);
}

void wk_add_up_parts(const struct wk_plan *plan, struct wk_report *report)
{
    struct wk_run **runs = report->runs.items;
    size_t kept = 0;
    size_t next = 0;
    WK_EACH (task, &plan->tasks) {
        const size_t first = kept - task->configs.count;
        for (size_t i = 0; i < task->configs.count; i++, next++) {
            if (task->part)
                wk_audit_add_part(runs[first + i], runs[next]);
            else
                runs[kept++] = runs[next];
        }
    }
    report->runs.count = kept;
}
