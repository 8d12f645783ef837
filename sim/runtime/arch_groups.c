/* Names for architectures that are alike, so that a new port needs no change to a scenario. */
#include "base/names.h"
#include "runtime/native/frame.h"

static bool has_link_register(const struct wk_arch *arch)
{
    return arch->target.link != WK_REG_NONE;
}

static bool has_back_chain(const struct wk_arch *arch)
{
    const struct wk_native_recipe *recipe = wk_native_recipe_for(arch);
    return recipe && recipe->style == &wk_back_chain_style;
}

static const struct wk_arch_group groups[] = {
    {"link-register", has_link_register},
    {"back-chain", has_back_chain},
};

const struct wk_arch_group *wk_arch_group_at(size_t index)
{
    return index < WK_COUNT(groups) ? &groups[index] : NULL;
}

static bool list_covers(const char *list, const struct wk_arch *arch)
{
    for (size_t i = 0; i < WK_COUNT(groups); i++)
        if (wk_list_has(list, groups[i].name) && groups[i].has(arch))
            return true;
    /* What a scenario says of Thumb holds on a Cortex-M, where its code is the same. */
    return wk_list_has(list, arch->target.name) ||
           (arch->runs_firmware && wk_list_has(list, "thumb"));
}

bool wk_arch_selected(const struct wk_arch *arch, const char *on, const char *except)
{
    return (!on || list_covers(on, arch)) && !(except && list_covers(except, arch));
}
