/* Source lines, from libdw. */
#include "image/reader.h"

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
    elf_end(debug->elf);
    free(debug->bytes);
    free(debug);
}

char *wk_image_source_line(const struct wk_image *image, uint64_t address)
{
    Dwarf *dwarf = wk_image_debug_info(image)->dwarf;
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    /* Every unit is asked, because clang writes no .debug_aranges. */
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
        Dwarf_Line *line = dwarf_haspc(&die, address) > 0 ? dwarf_getsrc_die(&die, address) : NULL;
        const char *file = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
        int number;
        if (file && dwarf_lineno(line, &number) == 0 && number > 0)
            return wk_format("%s:%d", file, number);
    }
    return NULL;
}
