/* The reader of SFrame. The input is the section, and is read around its first function. */
#include "tables/sframe.h"
#include "still_guest.h"
#include "target.h"

enum {
    SECTION_ADDRESS = 0x10000000,
    BYTES_VISITED = 512,
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct wk_section section = {bytes, size, SECTION_ADDRESS};
    for (size_t i = 0; i < wk_arch_count() && size >= WK_SFRAME_HEADER_SIZE + 4; i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        if (!wk_sframe_is_readable(&arch->target, section))
            continue;
        struct still_guest guest = still_guest_with(arch, (struct wk_module){.sframe = section});
        struct wk_tables *tables = wk_tables_create(&wk_sframe_format);
        const uint64_t first = wk_load_integer(&arch->target, bytes + WK_SFRAME_HEADER_SIZE, 4);
        for (uint64_t n = 0; n < BYTES_VISITED; n++)
            wk_rule_at(tables, &guest.snapshot,
                       SECTION_ADDRESS + (uint64_t)wk_sign_extend(first, 32) + n);
        wk_tables_destroy(tables);
    }
    return 0;
}
