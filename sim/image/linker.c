#include "image/linker.h"

#include "image/bytes.h"

#define PAGE 0x1000U
#define THUNK_SIZE 16U
#define MAX_SIZE ((uint64_t)256 << 20)

static uint64_t next_page(const struct wk_linker *linker)
{
    return wk_round_up(WK_MAX(linker->end, (uint64_t)WK_OBJECT_BASE + 1), PAGE);
}

uint64_t wk_linker_append(struct wk_linker *linker, const char *name, uint64_t size,
                          uint32_t permissions)
{
    const uint64_t start = next_page(linker);
    linker->end = start + WK_MIN(size, MAX_SIZE);
    WK_APPEND(&linker->sections, (struct wk_link_section){name, start, linker->end, permissions,
                                                          permissions & WK_PROT_EXEC});
    return start;
}

bool wk_linker_open(struct wk_linker *linker, struct wk_error *error)
{
    const uint64_t commons = next_page(linker);
    uint64_t size = 0;
    WK_EACH (symbol, &linker->symbols) {
        if (symbol->common_size) {
            *symbol = (struct wk_link_symbol){symbol->name, commons + size,
                                              .common_size = symbol->common_size};
            size += wk_round_up(WK_MIN(symbol->common_size, MAX_SIZE), 64);
        }
    }
    wk_linker_append(linker, ".common", size, WK_PROT_READ | WK_PROT_WRITE);
    linker->slots = wk_linker_append(linker, ".got", 8 * linker->symbols.count, WK_PROT_READ);
    linker->next_thunk = linker->thunks = next_page(linker);
    const uint64_t end = linker->thunks + THUNK_SIZE * linker->symbols.count;
    if (end - WK_OBJECT_BASE > MAX_SIZE)
        return wk_fail(error, "%s: its sections take more than the limit of %d MiB",
                       linker->image->name, (int)(MAX_SIZE >> 20));
    /* A field that starts at a section's last byte stays inside. */
    linker->memory = wk_zalloc(end - WK_OBJECT_BASE + sizeof(uint64_t), 1);
    return true;
}

static uint64_t get(const struct wk_linker *linker, uint64_t address, size_t size)
{
    return wk_load_integer(&linker->image->arch->target, wk_linker_at(linker, address), size);
}

static void put(struct wk_linker *linker, uint64_t address, size_t size, uint64_t value)
{
    wk_store_integer(&linker->image->arch->target, wk_linker_at(linker, address), size, value);
}

void wk_linker_point(struct wk_linker *linker, uint64_t address, size_t symbol)
{
    const struct wk_link_symbol *target = &linker->symbols.items[symbol];
    if (target->is_import)
        WK_APPEND(&linker->image->fixups, (struct wk_fixup){address, 0, target->name});
    else
        wk_linker_patch(linker, address, WK_PATCH_64, target->address);
}

uint64_t wk_linker_slot(struct wk_linker *linker, size_t symbol)
{
    const uint64_t slot = linker->slots + 8 * symbol;
    if (!linker->symbols.items[symbol].has_slot)
        wk_linker_point(linker, slot, symbol);
    linker->symbols.items[symbol].has_slot = true;
    return slot;
}

uint64_t wk_linker_address(struct wk_linker *linker, size_t symbol)
{
    struct wk_link_symbol *import = &linker->symbols.items[symbol];
    if (!import->is_import || import->address)
        return import->address;
    const uint64_t thunk = import->address = linker->next_thunk;
    const uint64_t slot = wk_linker_slot(linker, symbol);
    linker->next_thunk += THUNK_SIZE;
    if (linker->image->arch->target.elf_machine == EM_X86_64) {
        memset(wk_linker_at(linker, thunk), 0xcc, THUNK_SIZE);
        put(linker, thunk, 6, 0x25ff); /* jmp [rip + slot] */
        wk_linker_patch(linker, thunk + 2, WK_PATCH_RELATIVE_32, slot);
    } else {
        put(linker, thunk, 8, 0xf940021090000010);     /* adrp x16, slot; ldr x16, [x16, slot] */
        put(linker, thunk + 8, 8, 0xd503201fd61f0200); /* br x16; nop */
        wk_linker_patch(linker, thunk, WK_PATCH_ADRP, slot);
        wk_linker_patch(linker, thunk + 4, WK_PATCH_PAGE_OFFSET, slot);
    }
    return thunk;
}

static uint64_t with_bits(uint64_t word, uint32_t low, uint32_t width, uint64_t value)
{
    const uint64_t mask = ((UINT64_C(1) << width) - 1) << low;
    return (word & ~mask) | (value << low & mask);
}

static uint64_t with_added(uint64_t word, uint32_t low, uint32_t width, uint64_t addend)
{
    return with_bits(word, low, width, (word >> low) + addend);
}

/* adrp's addend counts bytes, though its field counts pages. */
static uint64_t with_address(uint64_t word, uint64_t address, uint64_t target, uint32_t shift)
{
    target +=
        (uint64_t)wk_sign_extend(wk_bit_field(word, 5, 19) << 2 | wk_bit_field(word, 29, 2), 21);
    const uint64_t distance = (target >> shift) - (address >> shift);
    return with_bits(with_bits(word, 29, 2, distance), 5, 19, distance >> 2);
}

/* A load or store counts in units of its own size. */
static uint64_t with_page_offset(uint64_t word, uint64_t target)
{
    const bool is_access = (word & 0x3b000000) == 0x39000000;
    const bool is_quad = (word & 0x04800000) == 0x04800000;
    const uint32_t scale = !is_access ? 0 : is_quad ? 4 : wk_bit_field(word, 30, 2);
    return with_bits(word, 10, 12,
                     (target + ((uint64_t)wk_bit_field(word, 10, 12) << scale)) % PAGE >> scale);
}

static uint64_t patched(enum wk_patch patch, uint64_t old, uint64_t address, uint64_t target)
{
    switch (patch) {
    case WK_PATCH_64:
    case WK_PATCH_32:
        return old + target;
    case WK_PATCH_RELATIVE_32:
        return old + target - (address + 4);
    case WK_PATCH_BRANCH_26:
        return with_added(old, 0, 26, (target - address) >> 2);
    case WK_PATCH_BRANCH_19:
    case WK_PATCH_BRANCH_14:
        return with_added(old, 5, patch == WK_PATCH_BRANCH_19 ? 19 : 14, (target - address) >> 2);
    case WK_PATCH_ADR:
    case WK_PATCH_ADRP:
        return with_address(old, address, target, patch == WK_PATCH_ADRP ? 12 : 0);
    case WK_PATCH_PAGE_OFFSET:
        return with_page_offset(old, target);
    case WK_PATCH_NONE:
        break;
    }
    return old;
}

void wk_linker_patch(struct wk_linker *linker, uint64_t address, enum wk_patch patch,
                     uint64_t target)
{
    const size_t size = patch == WK_PATCH_64 ? 8 : 4;
    put(linker, address, size, patched(patch, get(linker, address, size), address, target));
}

static int by_start(const void *one, const void *other)
{
    return WK_ORDER(((const struct wk_link_section *)one)->start,
                    ((const struct wk_link_section *)other)->start);
}

/* An import may be a variable that the code addresses directly, so its thunk can be written. */
static bool add_sections(struct wk_linker *linker, struct wk_error *error)
{
    struct wk_image *image = linker->image;
    wk_linker_append(linker, ".plt", linker->next_thunk - linker->thunks, WK_PROT_ALL);
    WK_APPEND(&image->blocks, image->bytes); /* names point into it */
    image->bytes = linker->memory;
    image->size = linker->end - WK_OBJECT_BASE;
    image->base = WK_OBJECT_BASE;
    image->is_object = true;
    WK_SORT(&linker->sections, by_start);
    WK_EACH (section, &linker->sections) {
        const uint64_t size = section->end - section->start;
        const struct wk_image_segment segment = {
            section->start, size, section->start - WK_OBJECT_BASE, size, section->permissions};
        if (!wk_image_add_segment(image, segment, error))
            return false;
        wk_image_add_section(
            image, section->name,
            (struct wk_section){image->bytes + segment.offset, size, section->start},
            section->is_code);
    }
    return image->layout.segments.count || wk_fail(error, "%s: has nothing to load", image->name);
}

bool wk_linker_finish(struct wk_linker *linker, bool is_linked, struct wk_error *error)
{
    if (is_linked)
        is_linked = add_sections(linker, error);
    else
        free(linker->memory);
    free(linker->symbols.items);
    free(linker->sections.items);
    return is_linked;
}
