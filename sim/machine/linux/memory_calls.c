/* System calls on the address space. */
#include "machine/linux/process.h"

#include <stdio.h>
#include <sys/mman.h>

#define USER_END_32 ((uint64_t)1 << 31)
#define USER_END_64 ((uint64_t)1 << 47)
#define LOW_MAPPING 0x40 /* MAP_32BIT */
#define CHUNK ((uint64_t)1 << 16)

static uint32_t permissions_of(uint64_t protection)
{
    return (protection & (PROT_READ | PROT_WRITE | PROT_EXEC) ? WK_PROT_READ : 0U) |
           (protection & PROT_WRITE ? WK_PROT_WRITE : 0U) |
           (protection & PROT_EXEC ? WK_PROT_EXEC : 0U);
}

static bool pages_of(const struct wk_machine *machine, uint64_t address, uint64_t size,
                     struct wk_range *pages)
{
    const uint64_t end = wk_word_size(machine) == 8 ? USER_END_64 : USER_END_32;
    *pages = (struct wk_range){address, address + wk_page_up(size)};
    return address % WK_PAGE == 0 && address >= WK_PAGE && address <= end && size <= end - address;
}

/* Reports a change, or ends the run at a limit that a real kernel would not have had. */
static int64_t conclude(struct wk_machine *machine, bool done, struct wk_range pages,
                        int64_t result)
{
    wk_machine_remapped(machine, pages);
    if (!done)
        wk_machine_give_up(machine, machine->trap.pc,
                           "the guest passed the limit of %d mappings or %d GiB", WK_MAX_REGIONS,
                           (int)(WK_MAX_MAPPED >> 30));
    return result;
}

static int64_t call_brk(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_range *heap = &machine->process->heap;
    struct wk_range all;
    if (arguments[0] < heap->start || arguments[0] - heap->start > WK_MAX_MAPPED ||
        !pages_of(machine, heap->start, arguments[0] - heap->start, &all))
        return (int64_t)heap->end;
    const uint64_t old_end = wk_page_up(heap->end);
    const struct wk_range change = {WK_MIN(old_end, all.end), WK_MAX(old_end, all.end)};
    const bool grows = all.end > old_end;
    if (grows && !wk_memory_is_free(&machine->memory, change))
        return (int64_t)heap->end;
    heap->end = arguments[0];
    const bool done = grows ? wk_memory_map(&machine->memory, change, WK_READ_WRITE)
                            : wk_memory_unmap(&machine->memory, change);
    return conclude(machine, done, change, (int64_t)heap->end);
}

/* A file becomes a module when its code is mapped. */
static void notice_module(struct wk_machine *machine, struct wk_file *file, uint64_t address,
                          uint64_t offset)
{
    struct wk_error ignored;
    const struct wk_image *image = wk_file_image(file, machine->arch, &ignored);
    if (!image || wk_machine_module_at(machine, address))
        return;
    WK_EACH (segment, &wk_image_layout(image)->segments) {
        if (segment->permissions & WK_PROT_EXEC && wk_page_down(segment->offset) == offset) {
            const uint64_t bias = address - wk_page_down(segment->address);
            const struct wk_module *module =
                &wk_machine_add_module(machine, image, bias)->loaded.module;
            wk_machine_remapped(machine, (struct wk_range){module->start, module->end});
            return;
        }
    }
}

static void copy_file(struct wk_machine *machine, const struct wk_file *file, uint64_t offset,
                      struct wk_range pages)
{
    for (uint64_t done = 0; done < pages.end - pages.start; done += CHUNK) {
        uint8_t bytes[CHUNK];
        const ssize_t part =
            wk_file_read(file, offset + done, bytes, WK_MIN(pages.end - pages.start - done, CHUNK));
        if (part <= 0)
            return;
        wk_memory_write(&machine->memory, pages.start + done, bytes, (size_t)part, 0);
    }
}

static int64_t place(struct wk_machine *machine, uint64_t hint, uint64_t size, uint64_t flags,
                     struct wk_range *pages)
{
    const bool possible = pages_of(machine, hint, size, pages);
    if (possible && (flags & MAP_FIXED || wk_memory_is_free(&machine->memory, *pages)))
        return 0;
    if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))
        return possible ? -EEXIST : -EINVAL;
    struct wk_range within = machine->process->mappings;
    if (flags & LOW_MAPPING)
        within.end = WK_MIN(within.end, USER_END_32);
    const uint64_t gap = wk_memory_find_gap(&machine->memory, within, wk_page_up(size));
    return pages_of(machine, gap, size, pages) ? 0 : -ENOMEM;
}

static int64_t map(struct wk_machine *machine, const uint64_t *arguments, uint64_t offset)
{
    const uint64_t size = arguments[1];
    const uint32_t permissions = permissions_of(arguments[2]);
    const uint64_t flags = arguments[3];
    const struct wk_descriptor *descriptor = wk_process_descriptor(machine, arguments[4]);
    struct wk_file *file = NULL;
    if (!(flags & machine->process->abi->numbers->map_anonymous)) {
        if (!descriptor)
            return -EBADF;
        file = descriptor->file;
        if (!file && descriptor->kind != WK_OPEN_ZERO)
            return -ENODEV;
    }
    if (file && flags & MAP_SHARED && permissions & WK_PROT_WRITE)
        return -EACCES;
    if (!size || offset % WK_PAGE)
        return -EINVAL;
    struct wk_range pages;
    const int64_t status =
        size > WK_MAX_MAPPED ? -ENOMEM : place(machine, arguments[0], size, flags, &pages);
    if (status)
        return status;
    const bool done = wk_memory_map(&machine->memory, pages, permissions);
    if (done && file)
        copy_file(machine, file, offset, pages);
    if (done && file && permissions & WK_PROT_EXEC && !wk_machine_is_probe(machine))
        notice_module(machine, file, pages.start, offset);
    return conclude(machine, done, pages, (int64_t)pages.start);
}

static int64_t call_mmap2(struct wk_machine *machine, const uint64_t *arguments)
{
    return map(machine, arguments, arguments[5] * WK_PAGE);
}

/* A 32-bit port has only the call that counts its offset in pages. */
static int64_t call_mmap(struct wk_machine *machine, const uint64_t *arguments)
{
    return map(machine, arguments, arguments[5] * (wk_word_size(machine) == 4 ? WK_PAGE : 1));
}

static int64_t call_old_mmap(struct wk_machine *machine, const uint64_t *arguments)
{
    uint64_t block[WK_LINUX_ARGUMENTS];
    const int64_t status =
        wk_integers_in(machine, arguments[0], block, WK_COUNT(block), wk_word_size(machine));
    return status ? status : map(machine, block, block[5]);
}

static int64_t call_munmap(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_range pages;
    if (!pages_of(machine, arguments[0], arguments[1], &pages))
        return -EINVAL;
    if (!wk_machine_is_probe(machine))
        wk_machine_remove_modules(machine, pages);
    return conclude(machine, wk_memory_unmap(&machine->memory, pages), pages, 0);
}

static int64_t call_mprotect(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_range pages;
    if (!pages_of(machine, arguments[0], arguments[1], &pages))
        return -EINVAL;
    if (arguments[2] & PROT_GROWSDOWN && pages.start > machine->stack.start)
        pages.start = machine->stack.start;
    if (!wk_memory_allows(&machine->memory, pages.start, pages.end - pages.start, 0))
        return -ENOMEM;
    const bool done = wk_memory_protect(&machine->memory, pages, permissions_of(arguments[2]));
    return conclude(machine, done, pages, 0);
}

static int64_t call_madvise(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_range pages;
    if (!pages_of(machine, arguments[0], arguments[1], &pages))
        return -EINVAL;
    if (arguments[2] == MADV_DONTNEED && !wk_machine_module_at(machine, pages.start))
        wk_memory_write(&machine->memory, pages.start, NULL, pages.end - pages.start, 0);
    return 0;
}

char *wk_process_describe_maps(struct wk_machine *machine)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        abort();
    WK_EACH (entry, &machine->memory.regions) {
        const struct wk_region *region = *entry;
        const struct wk_loaded *loaded = wk_machine_module_at(machine, region->end - WK_PAGE);
        const char *name = region->end == machine->stack.end ? "[stack]"
                           : !loaded                         ? ""
                           : loaded->module.path             ? loaded->module.path
                                                             : loaded->module.name;
        fprintf(stream, "%08" PRIx64 "-%08" PRIx64 " %c%c%cp %08" PRIx64 " 00:00 0 %s\n",
                region->start, region->end, region->permissions & WK_PROT_READ ? 'r' : '-',
                region->permissions & WK_PROT_WRITE ? 'w' : '-',
                region->permissions & WK_PROT_EXEC ? 'x' : '-',
                loaded ? region->start - wk_page_down(loaded->module.start) : 0, name);
    }
    fclose(stream);
    return text;
}

const struct wk_call_handler wk_memory_calls[] = {
    {"brk", call_brk},         {"mmap", call_mmap},
    {"mmap2", call_mmap2},     {"old_mmap", call_old_mmap},
    {"munmap", call_munmap},   {"mprotect", call_mprotect},
    {"madvise", call_madvise}, {NULL, NULL},
};
