#include "tables/listing.h"

#include "tables/cursor.h"

#include <dwarf.h>

void wk_list_landing_pads(const struct wk_listing *listing, uint64_t function, uint64_t lsda)
{
    struct wk_cursor header = {.target = listing->target,
                               .data = listing->bytes_at(listing->context, lsda)};
    const uint8_t base_encoding = (uint8_t)wk_take_unsigned(&header, 1);
    const uint64_t base = base_encoding == DW_EH_PE_omit
                              ? function
                              : wk_take_address(&header, base_encoding, listing->module->bias);
    if (wk_take_unsigned(&header, 1) != DW_EH_PE_omit)
        wk_take_uleb(&header); /* where the types are */
    const uint8_t encoding = (uint8_t)wk_take_unsigned(&header, 1);
    struct wk_cursor sites = {.target = listing->target,
                              .data = wk_take_bytes(&header, wk_take_uleb(&header))};
    while (!header.failed && wk_cursor_has_more(&sites)) {
        const uint64_t start = function + wk_take_encoded(&sites, encoding);
        const uint64_t end = start + wk_take_encoded(&sites, encoding);
        const uint64_t pad = wk_take_encoded(&sites, encoding);
        wk_take_uleb(&sites); /* the action */
        if (pad && !sites.failed)
            listing->landing_pad(listing->context, start, end, base + pad);
    }
}
