#include "image/foreign.h"

#include "base/file.h"

#include <ar.h>

static bool starts_with(const struct wk_image *image, const char *magic)
{
    return image->size >= strlen(magic) && memcmp(image->bytes, magic, strlen(magic)) == 0;
}

const struct wk_arch *wk_elf_arch(const GElf_Ehdr *header, uint64_t address)
{
    return wk_arch_for_elf(header->e_machine, header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4,
                           header->e_ident[EI_DATA] == ELFDATA2MSB, address);
}

/* These have the machine of a target, but not its registers or its calls. */
const char *wk_elf_lacking_abi(const GElf_Ehdr *header)
{
    enum {
        MIPS_ABI = 0xf000,
        MIPS_O32 = 0x1000,
        MIPS_MICRO = 0x2000000,
        RISCV_EMBEDDED = 0x8,
    };
    const uint32_t mips_release_6 = 0x90000000;
    const uint32_t flags = header->e_flags;
    if (header->e_machine == EM_X86_64)
        return header->e_ident[EI_CLASS] == ELFCLASS32 ? "x32" : NULL;
    if (header->e_machine == EM_RISCV)
        return flags & RISCV_EMBEDDED ? "RISC-V's E ABI" : NULL;
    return header->e_machine != EM_MIPS               ? NULL
           : flags & EF_MIPS_ABI2                     ? "MIPS n32"
           : (flags & MIPS_ABI) > MIPS_O32            ? "MIPS o64 or EABI"
           : (flags & EF_MIPS_ARCH) >= mips_release_6 ? "MIPS Release 6"
           : flags & MIPS_MICRO                       ? "microMIPS"
                                                      : NULL;
}

static bool read_header(struct wk_image *image, GElf_Ehdr *header, struct wk_error *error)
{
    if (starts_with(image, ARMAG))
        return wk_fail(error, "%s: is an archive; name a function in it with --call", image->name);
    if (!starts_with(image, ELFMAG))
        return wk_fail(error, "%s: not an ELF, PE or Mach-O file", image->name);
    if (image->size < sizeof(Elf64_Ehdr))
        return wk_fail(error, "%s: truncated: the file ends inside its ELF header", image->name);
    elf_version(EV_CURRENT);
    image->elf = elf_memory((char *)image->bytes, image->size);
    if (!image->elf || elf_kind(image->elf) != ELF_K_ELF || !gelf_getehdr(image->elf, header))
        return wk_fail(error, "%s: truncated or damaged ELF header", image->name);

    if (wk_elf_lacking_abi(header))
        return wk_fail(error, "%s: is for %s, which is not supported", image->name,
                       wk_elf_lacking_abi(header));
    image->arch = wk_elf_profile(image->elf, wk_elf_arch(header, header->e_entry));
    if (!image->arch)
        return wk_fail(error, "%s: unsupported architecture (ELF machine %u, %d-bit, %s-endian)",
                       image->name, header->e_machine,
                       header->e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32,
                       header->e_ident[EI_DATA] == ELFDATA2MSB ? "big" : "little");
    if (header->e_type == ET_REL)
        return wk_fail(error, "%s: is an object file; name a function in it with --call",
                       image->name);
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return wk_fail(error, "%s: is %s, not a program", image->name,
                       header->e_type == ET_CORE ? "a core file" : "an ELF file of unknown type");
    return true;
}

bool wk_is_foreign_file(const uint8_t *bytes, size_t size)
{
    const struct wk_section file = {bytes, size, 0};
    return wk_is_pe(file) || wk_is_macho(file);
}

/* Takes ownership of `bytes`. */
static struct wk_image *read_image(const char *name, uint8_t *bytes, size_t size,
                                   struct wk_error *error)
{
    struct wk_image *image = WK_NEW(struct wk_image);
    image->name = wk_strdup(name);
    image->bytes = bytes;
    image->size = size;
    image->debug = WK_NEW(struct wk_debug_info);
    image->cache = WK_NEW(struct wk_image_cache);
    GElf_Ehdr header;
    if (wk_is_foreign_file(bytes, size)) {
        if ((wk_is_pe(wk_image_file(image)) ? wk_image_read_pe : wk_image_read_macho)(image, error))
            return image;
    } else if (read_header(image, &header, error) &&
               wk_image_read_segments(image, &header, error) &&
               wk_image_read_sections(image, &header, error) && wk_image_read_symbols(image, error))
        return image;
    wk_image_destroy(image);
    return NULL;
}

struct wk_image *wk_image_from_bytes(const char *name, const uint8_t *bytes, size_t size,
                                     struct wk_error *error)
{
    return read_image(name, wk_copy(bytes, size), size, error);
}

void wk_image_set_path(struct wk_image *image, const char *path)
{
    /* The file of a built image still holds the note, so walkers are not told where it is. */
    if (!image->notes && !image->is_object)
        image->path = wk_strdup(path);
}

struct wk_image *wk_image_from_file(const char *path, struct wk_error *error)
{
    size_t size;
    uint8_t *bytes = wk_read_file(path, WK_MAX_IMAGE_SIZE, &size, error);
    struct wk_image *image = bytes ? read_image(path, bytes, size, error) : NULL;
    if (image)
        wk_image_set_path(image, path);
    return image;
}

void wk_image_destroy(struct wk_image *image)
{
    if (!image)
        return;
    wk_image_destroy(image->companion);
    wk_debug_info_destroy(image->debug);
    if (image->notes)
        wk_notes_destroy(image->notes);
    elf_end(image->elf);
    elf_end(image->debug_file);
    WK_EACH (remembered, &image->cache->names)
        free(remembered->name);
    free(image->cache->names.items);
    free(image->cache->entries.items);
    free(image->cache);
    free(image->bare_functions.items);
    free(image->layout.segments.items);
    free(image->layout.flash_copies.items);
    free(image->layout.sections.items);
    free(image->functions.items);
    free(image->names.items);
    free(image->contents.items);
    free(image->fixups.items);
    free(image->entries.items);
    WK_EACH (block, &image->blocks)
        free(*block);
    free(image->blocks.items);
    free(image->unread_table);
    free(image->bytes);
    free(image->path);
    free(image->name);
    free(image);
}

struct wk_image *wk_image_with_companion(struct wk_image *image, struct wk_image *companion)
{
    if (!image || !companion) {
        wk_image_destroy(image ? image : companion);
        return NULL;
    }
    image->companion = companion;
    return image;
}

const struct wk_image *wk_image_companion(const struct wk_image *image)
{
    return image->companion;
}

const struct wk_arch *wk_image_arch(const struct wk_image *image)
{
    return image->arch;
}

const struct wk_notes *wk_image_notes(const struct wk_image *image)
{
    return image->notes;
}

const struct wk_image_layout *wk_image_layout(const struct wk_image *image)
{
    return &image->layout;
}

static struct wk_section moved(struct wk_section section, uint64_t bias)
{
    section.address += section.address ? bias : 0;
    return section;
}

struct wk_module wk_image_module(const struct wk_image *image, uint64_t bias)
{
    return (struct wk_module){
        .size = sizeof(struct wk_module),
        .name = image->name,
        .path = image->path,
        .file = image->bytes,
        .file_size = image->size,
        .bias = bias,
        .start = image->layout.start + bias,
        .end = image->layout.end + bias,
        .eh_frame = moved(image->eh_frame, bias),
        .eh_frame_hdr = moved(image->eh_frame_hdr, bias),
        .debug_frame = moved(image->debug_frame, bias),
        .exidx = moved(image->exidx, bias),
        .sframe = moved(image->sframe, bias),
        .pdata = moved(image->pdata, bias),
        .unwind_info = moved(image->unwind_info, bias),
        .base = image->base + bias,
        .signal_frames = moved(image->signal_frames, bias),
    };
}
