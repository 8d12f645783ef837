/* Names for architectures that are alike, so that a new port needs no change to a scenario. */
#include "runtime/native/frame.h"

#include <strings.h>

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

const struct wk_arch_group *wk_arch_group_named(const char *name)
{
    for (size_t i = 0; i < WK_COUNT(groups); i++)
        if (strcasecmp(groups[i].name, name) == 0)
            return &groups[i];
    return NULL;
}
