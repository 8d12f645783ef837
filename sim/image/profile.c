/* Telling Cortex-M from the ARM processors that run Linux, by the file's build attributes. */
#include "image/reader.h"

enum {
    TAG_FILE = 1,
    TAG_CPU_RAW_NAME = 4,
    TAG_CPU_NAME = 5,
    TAG_CPU_ARCH_PROFILE = 7,
    TAG_COMPATIBILITY = 32,
};

/* Attributes are pairs of a tag and a number or a text. Gives 0 if the profile is not among them.
 */
static uint8_t profile_among(const uint8_t *at, const uint8_t *end)
{
    while (end - at >= 2) {
        const uint8_t tag = *at++;
        if (tag == TAG_CPU_ARCH_PROFILE)
            return *at;
        const bool is_text =
            tag == TAG_CPU_RAW_NAME || tag == TAG_CPU_NAME || (tag > TAG_COMPATIBILITY && tag % 2);
        while (!is_text && at < end && *at++ & 0x80)
            continue;
        while ((is_text || tag == TAG_COMPATIBILITY) && at < end && *at++)
            continue;
    }
    return 0;
}

/* The section has a version, then for each vendor a length, a name, a scope and another length. */
const struct wk_arch *wk_elf_profile(Elf *elf, const struct wk_arch *arch)
{
    static const char vendor[] = {'a', 'e', 'a', 'b', 'i', 0, TAG_FILE};
    GElf_Shdr header;
    const Elf_Data *data = arch && arch->target.elf_machine == EM_ARM
                               ? wk_elf_section_data(elf, SHT_ARM_ATTRIBUTES, &header)
                               : NULL;
    const uint8_t *bytes = data ? data->d_buf : NULL;
    const uint8_t *found = bytes ? memmem(bytes, data->d_size, vendor, sizeof vendor) : NULL;
    const size_t start = found ? (size_t)(found - bytes) + sizeof vendor + 4 : SIZE_MAX;
    return found && start < data->d_size &&
                   profile_among(bytes + start, bytes + data->d_size) == 'M'
               ? wk_arch_named("cortex-m")
               : arch;
}
