/* Source lines, from libdw. */
#include "image/reader.h"

#include <dwarf.h>
#include <string.h>
#include <unistd.h>

const struct wk_debug_info *wk_image_debug_info(const struct wk_image *image)
{
    struct wk_debug_info *debug = image->debug;
    if (!debug->bytes) {
        debug->bytes = wk_copy(image->bytes, image->size);
        debug->elf = elf_memory((char *)debug->bytes, image->size);
        debug->dwarf = debug->elf ? dwarf_begin_elf(debug->elf, DWARF_C_READ, NULL) : NULL;
    }
    return debug;
}

void wk_debug_info_destroy(struct wk_debug_info *debug)
{
    dwarf_end(debug->dwarf);
    dwarf_end(debug->separate);
    elf_end(debug->elf);
    free(debug->bytes);
    free(debug);
}

/* A relative name counts from where the compiler ran, which may not be here. */
static char *place_of(Dwarf_Die *unit, const char *file, int line)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    char *here = getcwd(NULL, 0);
    const bool is_elsewhere =
        *file != '/' && folder && *folder == '/' && (!here || strcmp(folder, here) != 0);
    free(here);
    return is_elsewhere ? wk_format("%s/%s:%d", folder, file, line)
                        : wk_format("%s:%d", file, line);
}

static Dwarf *dwarf_with_lines(const struct wk_image *image)
{
    if (image->debug_file && !image->debug->separate)
        image->debug->separate = dwarf_begin_elf(image->debug_file, DWARF_C_READ, NULL);
    return image->debug->separate ? image->debug->separate : wk_image_debug_info(image)->dwarf;
}

char *wk_image_source_line(const struct wk_image *image, uint64_t address)
{
    Dwarf *dwarf = dwarf_with_lines(image);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    /* Every unit is asked, because clang writes no .debug_aranges. */
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
        Dwarf_Line *line = dwarf_haspc(&die, address) > 0 ? dwarf_getsrc_die(&die, address) : NULL;
        const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
        int number;
        if (file && dwarf_lineno(line, &number) == 0 && number > 0)
            return place_of(&die, file, number);
    }
    return NULL;
}
