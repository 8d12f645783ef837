/* Raw code becomes an ELF image, like everything else that runs. */
#include "image/elf_writer.h"
#include "library/input.h"

#include <inttypes.h>

#define PAGE_BYTES 0x1000U
#define MAX_SECTION_BYTES (1U << 30)

static bool fits(const struct wk_section *section, const struct wk_arch *arch, const char *what,
                 struct wk_error *error)
{
    const uint64_t top = arch->target.word_size == 4 ? UINT32_MAX : UINT64_MAX;
    if (!section->bytes || !section->size || section->size > MAX_SECTION_BYTES)
        return wk_fail(error, "`%s` must have from 1 to %u bytes", what, MAX_SECTION_BYTES);
    return (section->address >= PAGE_BYTES && section->address <= top - section->size) ||
           wk_fail(error, "`%s` cannot be at 0x%" PRIx64 " on %s", what, section->address,
                   arch->target.name);
}

static bool comes_before(const struct wk_section *a, const struct wk_section *b)
{
    return (a->address + a->size - 1) / PAGE_BYTES < b->address / PAGE_BYTES;
}

static bool has_sound_sections(const struct wk_raw_code *raw, const struct wk_arch *arch,
                               struct wk_error *error)
{
    if (!fits(&raw->code, arch, "code", error))
        return false;
    if (!raw->eh_frame.size)
        return true;
    return fits(&raw->eh_frame, arch, "eh_frame", error) &&
           (comes_before(&raw->code, &raw->eh_frame) || comes_before(&raw->eh_frame, &raw->code) ||
            wk_fail(error, "`code` and `eh_frame` share a page"));
}

static bool has_sound_functions(const struct wk_raw_code *raw, struct wk_error *error)
{
    for (size_t i = 0; i < raw->function_count; i++) {
        const struct wk_function *function = &raw->functions[i];
        if (!function->name || !*function->name)
            return wk_fail(error, "function %zu has no name", i);
        if (function->start < raw->code.address || function->end <= function->start ||
            function->end - raw->code.address > raw->code.size)
            return wk_fail(error, "%s is empty or not inside `code`", function->name);
    }
    return raw->function_count || wk_fail(error, "it names no function");
}

static uint8_t *write_image(const struct wk_raw_code *raw, size_t *size, struct wk_error *error)
{
    const struct wk_arch *arch = wk_arch_named(raw->arch);
    if (!arch) {
        wk_fail(error, "'%s' is not an architecture", raw->arch);
        return NULL;
    }
    if (!has_sound_sections(raw, arch, error) || !has_sound_functions(raw, error))
        return NULL;
    struct wk_elf_symbol *symbols = wk_zalloc(raw->function_count, sizeof *symbols);
    for (size_t i = 0; i < raw->function_count; i++) {
        const struct wk_function *function = &raw->functions[i];
        symbols[i] = (struct wk_elf_symbol){(char *)function->name, WK_PART_TEXT, function->start,
                                            function->end - function->start};
    }
    const struct wk_elf_plan plan = {
        .arch = arch,
        .entry = raw->functions[0].start,
        .parts = {[WK_PART_TEXT] = raw->code, [WK_PART_EH_FRAME] = raw->eh_frame},
        .symbols = symbols,
        .symbol_count = raw->function_count};
    uint8_t *elf = wk_elf_write(&plan, size, error);
    free(symbols);
    return elf;
}

bool wk_inputs_add_code(wk_inputs *inputs, const struct wk_raw_code *code, struct wk_error *error)
{
    if (code->size < sizeof *code || !code->name || !code->arch)
        return wk_fail(error, "raw code needs `size`, `name` and `arch`");
    size_t size = 0;
    uint8_t *elf = write_image(code, &size, error);
    if (!elf)
        return wk_fail(error, "%s: %s", code->name, error->message);
    const bool added = wk_inputs_add_bytes(inputs, code->name, NULL, elf, size, error);
    free(elf);
    if (added)
        inputs->items[inputs->count - 1]->call = wk_strdup(code->functions[0].name);
    return added;
}
