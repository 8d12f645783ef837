/* Which runtime file a real program runs under. */
#include "base/names.h"
#include "base/runtimes.h"
#include "library/check.h"
#include "runtime/runtime_file.h"

/* The stubs' names are those in a snapshot's symbol table. */
static const char dart_file[] = "walkcheck-runtime 1\n"
                                "name dart\n"
                                "show module-of \"stub InvokeDartCode\"\n"
                                "hide function \"stub *\"\n"
                                "entry-stub function \"stub InvokeDartCode\"\n"
                                "check under-entry-stub\n"
                                "thread r14 on x64\n";

static bool is_dart_vm_under_dart_walkers(const struct wk_task *task)
{
    WK_EACH (config, &task->configs)
        if (!wk_list_has(wk_runtimes_of(config->walker), "dart") ||
            wk_list_has(wk_runtimes_of(config->walker), "native"))
            return false;
    return wk_image_function_named(task->input->image, "Dart_Initialize");
}

bool wk_task_runtime_file(const struct wk_options *options, const struct wk_task *task,
                          struct wk_runtime_file **file, struct wk_error *error)
{
    const struct wk_runtime_text *given = &options->runtime_file;
    const bool is_scenario = wk_input_scenario_name(task->input);
    *file = NULL;
    if (given->name && is_scenario)
        return wk_fail(error, "%s: is a scenario, which takes no --runtime-file",
                       task->input->name);
    if (given->name && options->audit)
        return wk_fail(error, "--runtime-file is for a program that runs, not for an audit");
    if (given->name && !options->walkers.count)
        return wk_fail(error, "--runtime-file needs the runtime's walker; name it with --walker");
    if (given->name)
        *file = wk_runtime_file_parse(given->name, given->text, given->size, task->arch, error);
    else if (!is_scenario && !options->audit && is_dart_vm_under_dart_walkers(task))
        *file = wk_runtime_file_parse("the built-in runtime file for a Dart AOT snapshot",
                                      dart_file, strlen(dart_file), task->arch, error);
    else
        return true;
    return *file;
}
