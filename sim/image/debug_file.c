/* Finds an image's separate debug file. libdwfl's own search is not used, because it goes on to ask
 * debuginfod servers. */
#include "image/reader.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_BUILD_ID 64

struct debug_link {
    const void *build_id;
    ssize_t build_id_size;
    const char *name; /* or NULL */
    GElf_Word crc;
};

static bool belongs(Elf *elf, const struct debug_link *link)
{
    const void *build_id;
    size_t size;
    if (link->build_id_size > 0)
        return dwelf_elf_gnu_build_id(elf, &build_id) == link->build_id_size &&
               memcmp(build_id, link->build_id, (size_t)link->build_id_size) == 0;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == link->crc;
}

/* Takes `path`. */
static Elf *open_candidate(char *path, const struct debug_link *link)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(path);
    if (descriptor < 0)
        return NULL;
    struct stat file;
    Elf *elf = fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode)
                   ? elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL)
                   : NULL;
    GElf_Shdr symbols;
    const bool fits = elf_kind(elf) == ELF_K_ELF && elf_cntl(elf, ELF_C_FDREAD) == 0 &&
                      belongs(elf, link) && wk_elf_section_data(elf, SHT_SYMTAB, &symbols);
    close(descriptor);
    if (fits)
        return elf;
    elf_end(elf);
    return NULL;
}

/* Any folder above the file may be a root: a sysroot, or one that packages were unpacked into. */
static Elf *search_roots(const char *folder, const struct debug_link *link)
{
    char id[2 * MAX_BUILD_ID + 1] = "";
    for (ssize_t i = 0; i < WK_MIN(link->build_id_size, MAX_BUILD_ID); i++)
        snprintf(id + 2 * i, 3, "%02x", ((const uint8_t *)link->build_id)[i]);
    Elf *elf = NULL;
    for (int root = (int)strlen(folder); !elf && root >= 0; root--) {
        if (folder[root] && folder[root] != '/')
            continue;
        if (*id)
            elf = open_candidate(
                wk_format("%.*s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, folder, id, id + 2),
                link);
        if (!elf && link->name)
            elf = open_candidate(
                wk_format("%.*s" DEBUG_FOLDER "%s/%s", root, folder, folder + root, link->name),
                link);
    }
    return elf;
}

Elf *wk_open_debug_file(const struct wk_image *image)
{
    struct debug_link link = {0};
    link.build_id_size = dwelf_elf_gnu_build_id(image->elf, &link.build_id);
    link.name = dwelf_elf_gnu_debuglink(image->elf, &link.crc);
    if (link.name && strchr(link.name, '/'))
        link.name = NULL;
    char *folder = link.name || link.build_id_size > 0 ? realpath(image->name, NULL) : NULL;
    if (!folder)
        return NULL;
    *strrchr(folder, '/') = 0;
    Elf *elf = link.name ? open_candidate(wk_format("%s/%s", folder, link.name), &link) : NULL;
    if (!elf && link.name)
        elf = open_candidate(wk_format("%s/.debug/%s", folder, link.name), &link);
    if (!elf)
        elf = search_roots(folder, &link);
    free(folder);
    return elf;
}
