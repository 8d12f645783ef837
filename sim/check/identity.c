#include "check/identity.h"

#include "check/moment.h"

void wk_identify(const struct wk_launch *launch, struct wk_machine *machine,
                 const struct wk_place *place, struct wk_finding *finding)
{
    const struct wk_loaded *loaded = place->loaded;
    if (!loaded || wk_image_notes(loaded->image))
        return;
    const uint64_t address = finding->address - loaded->module.bias;
    finding->origin = wk_origin_of(launch, place, finding->address);
    const char *bare_name = wk_machine_bare_name(machine, loaded, finding->address);
    if (strcmp(bare_name, place->function) != 0)
        finding->bare_name = wk_strdup(bare_name);
    const struct wk_symbol *symbol = wk_image_function_at(loaded->image, address);
    if (symbol) {
        finding->which = wk_which_function(place);
        finding->file = wk_strdup(symbol->file);
        return;
    }
    const struct wk_stretch stretch = wk_image_stretch_at(loaded->image, address);
    if (stretch.kind == WK_STRETCH_ENTRY && finding->origin != WK_TOOLCHAIN_CODE)
        finding->entry_size = stretch.end - stretch.start;
}
