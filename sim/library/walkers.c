/* From what --walker says to walkers. */
#include "base/names.h"
#include "judge/conventions.h"
#include "library/check.h"
#include "walkers/builtin.h"

#include <strings.h>

static bool unknown_walker(const char *name, struct wk_error *error)
{
    wk_fail(
        error,
        "--walker: '%s' is not ./plugin.so, exec:COMMAND, guest:SYMBOL[@LIBRARY] or one of:", name);
    for (size_t i = 0; i < wk_builtin_count(); i++)
        wk_fail(error, "%s %s", error->message, wk_builtin_at(i)->name);
    return false;
}

static bool has_guest_walker(const struct wk_input *input, const char *symbol,
                             struct wk_error *error)
{
    if (wk_input_scenario_name(input))
        return wk_fail(error,
                       "%s: is a scenario, but guest:%s must be linked into a program; or name its "
                       "shared library: guest:%s@LIBRARY",
                       input->name, symbol, symbol);
    /* In a dynamically linked program it may come with a library. */
    const struct wk_image_layout *layout = wk_image_layout(input->image);
    return layout->interpreter || wk_image_function_named(input->image, symbol) ||
           wk_fail(error, "%s: no function is named %s; link the walker into the program",
                   input->name, symbol);
}

static bool guest_walker_can_run(const struct wk_check *check, const char *symbol,
                                 struct wk_error *error)
{
    if (!check->inputs.count)
        return wk_fail(error,
                       "--walker guest:%s needs a program that it is linked into; or name its "
                       "shared library: guest:%s@LIBRARY",
                       symbol, symbol);
    bool is_firmware = true; /* whose fault handler may be needed from the first instruction */
    WK_EACH (input, &check->inputs) {
        if (!wk_input_open(*input, &check->options, error) ||
            !has_guest_walker(*input, symbol, error))
            return false;
        is_firmware &= wk_image_arch((*input)->image)->runs_firmware;
    }
    return is_firmware || check->options.settings.within || check->options.launch.call ||
           wk_fail(error,
                   "--walker guest:%s cannot run before the program has started up; "
                   "add --within main, or name another function",
                   symbol);
}

static const struct wk_walker *walker_named(struct wk_check *check, const char *spec,
                                            struct wk_error *error)
{
    if (!wk_names_adapter(spec)) {
        const struct wk_walker *walker = wk_builtin_named(spec);
        if (!walker)
            unknown_walker(spec, error);
        return walker;
    }
    struct wk_adapter *adapter = wk_adapter_create(spec, check->options.walk_timeout_ms, error);
    if (!adapter)
        return NULL;
    WK_APPEND(&check->adapters, adapter);
    const char *symbol = wk_linked_symbol(spec);
    return !symbol || guest_walker_can_run(check, symbol, error) ? adapter->walker : NULL;
}

static bool is_built_in(const struct wk_walker_request *request)
{
    return request->spec && !wk_names_adapter(request->spec);
}

/* One --walker-options may reach several walkers, and is in order if any is the user's. */
static bool options_have_a_taker(const struct wk_options *options,
                                 const struct wk_walker_request *request, struct wk_error *error)
{
    WK_EACH (other, &options->walkers)
        if (other->options == request->options && !is_built_in(other))
            return true;
    return !request->options ||
           wk_fail(error, "--walker-options: %s is built in, and takes no options", request->spec);
}

static bool parse_conventions(const char *list, uint32_t *set, struct wk_error *error)
{
    char *names = wk_strdup(list ? list : "");
    char *rest = NULL;
    int32_t index = 0;
    for (const char *name = strtok_r(names, ", ", &rest); name && index >= 0;
         name = strtok_r(NULL, ", ", &rest)) {
        index = wk_name_index(wk_walk_convention_names, WK_WALK_CONVENTIONS, name);
        if (index >= 0)
            *set |= 1U << index;
        else
            wk_fail(error, "--conventions: '%s' is not one of:", name);
    }
    for (size_t i = 0; index < 0 && i < WK_WALK_CONVENTIONS; i++)
        wk_fail(error, "%s %s", error->message, wk_walk_convention_names[i]);
    free(names);
    return index >= 0;
}

bool wk_check_find_walker(struct wk_check *check, const struct wk_walker_request *request,
                          struct wk_walker_config *config, struct wk_error *error)
{
    const struct wk_walker *walker =
        request->walker ? request->walker : walker_named(check, request->spec, error);
    if (!walker || !wk_walker_is_sound(walker, error))
        return false;
    *config = (struct wk_walker_config){walker, walker->name,
                                        is_built_in(request) ? NULL : request->options,
                                        request->expect_as, 0};
    return parse_conventions(request->conventions, &config->conventions, error);
}

bool wk_check_resolve(struct wk_check *check, struct wk_error *error)
{
    if (!wk_options_validate(&check->options, error))
        return false;
    check->configs.count = 0;
    WK_EACH (request, &check->options.walkers) {
        struct wk_walker_config config = {0};
        if (!wk_check_find_walker(check, request, &config, error) ||
            !options_have_a_taker(&check->options, request, error))
            return false;
        request->walker = config.walker;
        WK_EACH (earlier, &check->configs)
            if (strcasecmp(earlier->name, config.name) == 0)
                return wk_fail(error, "--walker: two walkers are named '%s'", config.name);
        WK_APPEND(&check->configs, config);
    }
    return true;
}
