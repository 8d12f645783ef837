#include "analysis.h"

#include "explore.h"

#include <capstone/capstone.h>
#include <stdio.h>

static const struct wk_recipe lost = {{.reg = WK_REG_NONE}, {.reg = WK_REG_NONE}};

/* gcc moves unlikely code to a symbol of its own, which is entered with the frame built. */
static void find_parts(struct wk_snapshot *snapshot, struct wk_function found,
                       struct wk_function parts[2])
{
    char name[256];
    const char *suffix = found.name ? strstr(found.name, ".cold") : NULL;
    parts[0] = found;
    parts[1] = (struct wk_function){0};
    if (suffix) {
        snprintf(name, sizeof name, "%.*s", (int)(suffix - found.name), found.name);
        parts[1] = found;
        if (!snapshot->host->function_named(snapshot, name, &parts[0]))
            parts[0] = (struct wk_function){0};
    } else if (found.name) {
        snprintf(name, sizeof name, "%s.cold", found.name);
        if (!snapshot->host->function_named(snapshot, name, &parts[1]))
            parts[1] = (struct wk_function){0};
    }
}

/* The first search of a function starts at its entry; later ones, for code that only a jump table
 * or an exception reaches, at `pc`. False if no function is there. */
static bool explore_around(struct wk_analysis *analysis, struct wk_snapshot *snapshot, uint64_t pc,
                           bool is_instruction)
{
    struct wk_function found;
    if (!snapshot->host->function_at(snapshot, pc, &found))
        return false;
    struct wk_explored_function *function = wk_cache_get(&analysis->functions, found.start);
    if (!function) {
        function = wk_cache_add(&analysis->functions, found.start, sizeof *function);
        find_parts(snapshot, found, function->parts);
        const struct wk_tracker entry = wk_tracker_at_entry(&analysis->convention);
        wk_explore(analysis, snapshot, function, function->parts[0].start, &entry);
    }
    if (is_instruction && !wk_cache_get(&analysis->instructions, pc)) {
        const struct wk_tracker body = function->body;
        wk_explore(analysis, snapshot, function, pc, &body);
    }
    return true;
}

static const struct wk_recipe *known_or_lost(struct wk_cache *recipes, uint64_t address)
{
    const struct wk_recipe *recipe = wk_cache_get(recipes, address);
    return recipe ? recipe
                  : memcpy(wk_cache_add(recipes, address, sizeof lost), &lost, sizeof lost);
}

const struct wk_recipe *wk_recipe_at(struct wk_analysis *analysis, struct wk_snapshot *snapshot,
                                     uint64_t pc)
{
    const struct wk_recipe *recipe = wk_cache_get(&analysis->instructions, pc);
    if (recipe || !explore_around(analysis, snapshot, pc, true))
        return recipe;
    return known_or_lost(&analysis->instructions, pc);
}

const struct wk_recipe *wk_recipe_after_call(struct wk_analysis *analysis,
                                             struct wk_snapshot *snapshot, uint64_t return_address)
{
    const struct wk_recipe *recipe = wk_cache_get(&analysis->calls, return_address);
    if (recipe || !explore_around(analysis, snapshot, return_address - 1, false))
        return recipe;
    return known_or_lost(&analysis->calls, return_address);
}

void wk_analysis_clear(struct wk_analysis *analysis)
{
    wk_cache_clear(&analysis->functions);
    wk_cache_clear(&analysis->instructions);
    wk_cache_clear(&analysis->calls);
    if (analysis->capstone)
        cs_close(&analysis->capstone);
}
