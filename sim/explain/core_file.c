#include "explain/core_file.h"

#include "base/file.h"

#include <errno.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE ((uint64_t)4096)
#define MAX_CORE_SIZE ((uint64_t)2 << 30)

struct segment {
    GElf_Phdr header;
    const uint8_t *bytes;
};

typedef WK_ARRAY(struct segment) segments;

static void add_memory(segments *list, const struct wk_machine *machine)
{
    const struct wk_region *region;
    for (size_t i = 0; (region = wk_machine_region_number(machine, i)); i++) {
        const uint32_t flags = (region->permissions & WK_PROT_READ ? PF_R : 0U) |
                               (region->permissions & WK_PROT_WRITE ? PF_W : 0U) |
                               (region->permissions & WK_PROT_EXEC ? PF_X : 0U);
        if (flags)
            WK_APPEND(list, (struct segment){{.p_type = PT_LOAD,
                                              .p_flags = flags,
                                              .p_vaddr = region->start,
                                              .p_filesz = region->end - region->start,
                                              .p_memsz = region->end - region->start,
                                              .p_align = PAGE},
                                             region->host});
    }
}

/* Gives the file's size. */
static uint64_t lay_out(segments *list)
{
    uint64_t end = sizeof(Elf64_Ehdr) + list->count * sizeof(Elf64_Phdr);
    WK_EACH (segment, list) {
        const uint64_t alignment = segment->header.p_align;
        segment->header.p_offset = (end + alignment - 1) / alignment * alignment;
        end = segment->header.p_offset + segment->header.p_filesz;
    }
    return end;
}

static bool write_headers(int file, const struct wk_loaded *program, const segments *list)
{
    const struct wk_target *target = &wk_image_arch(program->image)->target;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_WRITE, NULL);
    GElf_Ehdr header = {.e_type = ET_CORE,
                        .e_machine = (GElf_Half)target->elf_machine,
                        .e_version = EV_CURRENT,
                        .e_flags = wk_image_arch(program->image)->elf_flags,
                        .e_ident[EI_DATA] = target->big_endian ? ELFDATA2MSB : ELFDATA2LSB};
    bool written = gelf_newehdr(elf, target->word_size == 8 ? ELFCLASS64 : ELFCLASS32) &&
                   gelf_update_ehdr(elf, &header) && gelf_newphdr(elf, list->count);
    for (size_t i = 0; written && i < list->count; i++)
        written = gelf_update_phdr(elf, (int)i, &list->items[i].header);
    written = written && elf_update(elf, ELF_C_WRITE) > 0;
    elf_end(elf);
    return written;
}

static bool write_segments(const struct wk_loaded *program, segments *list, const char *path,
                           struct wk_error *error)
{
    const uint64_t size = lay_out(list);
    if (size > MAX_CORE_SIZE)
        return wk_fail(error, "%s: the guest's memory is past the limit of 2 GiB for a core", path);
    const int draft = memfd_create("core", MFD_CLOEXEC);
    uint8_t *bytes = MAP_FAILED;
    if (draft >= 0 && write_headers(draft, program, list) && ftruncate(draft, (off_t)size) == 0)
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, draft, 0);
    bool written = bytes != MAP_FAILED || wk_fail(error, "%s: %s", path, strerror(errno));
    if (written) {
        WK_EACH (segment, list)
            memcpy(bytes + segment->header.p_offset, segment->bytes, segment->header.p_filesz);
        written = wk_write_file(path, bytes, size, 0666, error);
        munmap(bytes, size);
    }
    close(draft);
    return written;
}

bool wk_write_core(struct wk_moment *moment, const char *path, struct wk_error *error)
{
    wk_bytes notes = {0};
    if (!wk_put_core_notes(moment, &notes))
        return wk_fail(error, "--core: the layout of a core file is not known for %s",
                       wk_moment_arch(moment)->target.name);
    struct wk_machine *machine = wk_moment_machine(moment);
    segments list = {0};
    WK_APPEND(&list, (struct segment){{.p_type = PT_NOTE, .p_filesz = notes.count, .p_align = 4},
                                      notes.items});
    add_memory(&list, machine);
    const bool written = write_segments(wk_machine_module(machine, 0), &list, path, error);
    free(list.items);
    free(notes.items);
    return written;
}
