/* What an ELF file says of its instruction set and floating-point ABI. */
#include "image/variants.h"

#include "image/reader.h"

/* Empty if there is none. */
static struct wk_section section_named(const struct wk_image *image, const char *name)
{
    size_t names = 0;
    elf_getshdrstrndx(image->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        const char *found =
            gelf_getshdr(section, &header) ? elf_strptr(image->elf, names, header.sh_name) : NULL;
        if (found && strcmp(found, name) == 0 &&
            wk_image_holds(image, header.sh_offset, header.sh_size))
            return (struct wk_section){image->bytes + header.sh_offset, header.sh_size, 0};
    }
    return (struct wk_section){image->bytes, 0, 0};
}

/* Tag_RISCV_arch is a list such as "rv32i2p1_m2p0_zca1p0", in which a version ends each name. */
static bool has_extension(const char *list, const char *name)
{
    for (const char *at = list; (at = strchr(at, '_'));) {
        at++;
        if (strspn(at, "abcdefghijklmnopqrstuvwxyz") == strlen(name) &&
            strncmp(at, name, strlen(name)) == 0)
            return true;
    }
    return false;
}

static uint32_t riscv_variants(const struct wk_image *image)
{
    const uint32_t abi = image->layout.elf_flags & EF_RISCV_FLOAT_ABI;
    uint32_t variants = (abi == EF_RISCV_FLOAT_ABI_SOFT ? WK_RISCV_SOFT_FLOAT : 0) |
                        (abi == EF_RISCV_FLOAT_ABI_SINGLE ? WK_RISCV_SINGLE_FLOAT : 0);
    const struct wk_section attributes = section_named(image, ".riscv.attributes");
    const char *tag = memmem(attributes.bytes, attributes.size, "\5rv", 3);
    if (!tag ||
        !memchr(tag, 0, attributes.size - (size_t)((const uint8_t *)tag - attributes.bytes)))
        return variants;
    /* Code with no D has no use for c.fsdsp, so there that encoding is Zcmp's or Zcmt's even if the
     * assembler did not know those by name. */
    const bool has_double = has_extension(tag, "d") || abi >= EF_RISCV_FLOAT_ABI_DOUBLE;
    if (!has_double || has_extension(tag, "zcmp") || has_extension(tag, "zcmt"))
        variants |= WK_RISCV_ZCM;
    if (has_extension(tag, "zclsd"))
        variants |= WK_RISCV_ZCLSD;
    if (has_extension(tag, "zfinx"))
        variants |= WK_RISCV_ZFINX;
    return variants;
}

static uint32_t mips_variants(const struct wk_image *image)
{
    enum {
        FP_ABI_OFFSET = 7,
        FP_ABI_64 = 6,
        FP_ABI_64A = 7,
    };
    const struct wk_section flags = section_named(image, ".MIPS.abiflags");
    const uint8_t abi = flags.size > FP_ABI_OFFSET ? flags.bytes[FP_ABI_OFFSET] : 0;
    return abi == FP_ABI_64 || abi == FP_ABI_64A ? WK_MIPS_FP64 : 0;
}

/* After a note's header come words that each name an extension in their high half. */
static uint32_t ppc_variants(const struct wk_image *image)
{
    enum {
        HEADER = 20,
        SPE = 0x100,
        EMBEDDED_FLOAT = 0x101,
    };
    const struct wk_section info = section_named(image, ".PPC.EMB.apuinfo");
    for (size_t at = HEADER; at + 4 <= info.size; at += 4) {
        const uint64_t extension = wk_load_integer(&image->arch->target, info.bytes + at, 2);
        if (extension == SPE || extension == EMBEDDED_FLOAT)
            return WK_PPC_SPE;
    }
    return 0;
}

uint32_t wk_image_variants(const struct wk_image *image)
{
    switch (image->arch->target.elf_machine) {
    case EM_RISCV:
        return riscv_variants(image);
    case EM_MIPS:
        return mips_variants(image);
    case EM_PPC:
        return ppc_variants(image);
    default:
        return 0;
    }
}
