/* The public face of a check. */
#include "library/check.h"

#include "runtime/runtime_file.h"

const char *wk_version(void)
{
    return WK_VERSION;
}

struct wk_check *wk_check_create(void)
{
    struct wk_check *check = WK_NEW(struct wk_check);
    wk_options_init(&check->options);
    return check;
}

void wk_check_destroy(struct wk_check *check)
{
    if (!check)
        return;
    wk_inputs_clear(&check->inputs);
    free(check->configs.items);
    WK_EACH (adapter, &check->adapters)
        (*adapter)->destroy(*adapter);
    free(check->adapters.items);
    wk_options_release(&check->options);
    free(check);
}

const char *wk_check_error(const struct wk_check *check)
{
    return check->failed ? check->error.message : NULL;
}

/* Keeps the first failure. */
static bool record(struct wk_check *check, bool succeeded, const struct wk_error *error)
{
    if (!succeeded && !check->failed) {
        check->failed = true;
        check->error = *error;
    }
    return succeeded;
}

bool wk_check_set(struct wk_check *check, const char *name, const char *value)
{
    struct wk_error error;
    return record(check, wk_options_set(&check->options, name, value, &error), &error);
}

bool wk_check_add_input(struct wk_check *check, const char *path)
{
    struct wk_error error;
    if (!check->options.audit)
        return record(check, wk_inputs_add_path(&check->inputs, path, &error), &error);
    wk_inputs_add_audited(&check->inputs, path);
    return true;
}

bool wk_check_add_audit(struct wk_check *check, const char *path)
{
    return wk_check_set(check, "audit", NULL) && wk_check_add_input(check, path);
}

bool wk_check_add_scenario(struct wk_check *check, const char *name, const char *text)
{
    struct wk_error error;
    return record(
        check, wk_inputs_add_bytes(&check->inputs, name, NULL, text, strlen(text), &error), &error);
}

bool wk_check_add_code(struct wk_check *check, const struct wk_raw_code *code)
{
    struct wk_error error;
    return record(check, wk_inputs_add_code(&check->inputs, code, &error), &error);
}

bool wk_check_set_runtime(struct wk_check *check, const char *name, const char *text)
{
    struct wk_error error;
    struct wk_options *options = &check->options;
    if (strlen(text) > WK_MAX_RUNTIME_FILE)
        return record(
            check,
            wk_fail(&error, "%s: is longer than the limit of %zu bytes", name, WK_MAX_RUNTIME_FILE),
            &error);
    options->runtime_file = (struct wk_runtime_text){
        wk_options_keep(options, name), wk_options_keep(options, text), strlen(text), true};
    return true;
}

void wk_check_add_argument(struct wk_check *check, const char *argument)
{
    wk_options_add_argument(&check->options, argument);
}

bool wk_check_add_walker(struct wk_check *check, const struct wk_walker *walker)
{
    struct wk_error error;
    if (!walker)
        return record(check, wk_fail(&error, "wk_check_add_walker: the walker is NULL"), &error);
    struct wk_options *options = &check->options;
    struct wk_walker_request request = options->walker_presets;
    request.walker = walker;
    options->newest_walkers = options->walkers.count;
    WK_APPEND(&options->walkers, request);
    struct wk_walker_config config;
    return record(check, wk_check_find_walker(check, &request, &config, &error), &error);
}

void wk_check_watch(struct wk_check *check,
                    bool (*watch)(void *context, const struct wk_progress *progress), void *context)
{
    check->watch = watch;
    check->watch_context = context;
}
