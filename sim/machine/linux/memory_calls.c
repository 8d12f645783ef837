/* System calls on the address space. */
#include "machine/linux/file_mappings.h"
#include "machine/linux/open_files.h"
#include "machine/linux/scheduler.h"
#include "machine/probe/stand_in.h"

#include <sys/mman.h>

#define USER_END_32 ((uint64_t)1 << 31)
#define USER_END_64 ((uint64_t)1 << 47)
#define LOW_MAPPING 0x40 /* MAP_32BIT */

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
    wk_file_mappings_watch_views(machine);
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

static int64_t place(struct wk_machine *machine, uint64_t hint, uint64_t size, uint64_t flags,
                     struct wk_range *pages)
{
    const bool possible = pages_of(machine, hint, size, pages);
    const bool is_free = possible && wk_memory_is_free(&machine->memory, *pages) &&
                         (!machine->area.end || wk_memory_owns(&machine->memory, hint));
    if (is_free || (possible && flags & MAP_FIXED))
        return 0;
    if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))
        return possible ? -EEXIST : -EINVAL;
    struct wk_range within = machine->process->mappings;
    if (flags & LOW_MAPPING)
        within.end = WK_MIN(within.end, USER_END_32);
    const uint64_t gap = wk_memory_find_gap(&machine->memory, within, wk_page_up(size));
    return pages_of(machine, gap, size, pages) ? 0 : -ENOMEM;
}

/* `mapping` may have no file. */
static int64_t establish(struct wk_machine *machine, struct wk_file_mapping mapping,
                         uint32_t permissions)
{
    wk_file_mappings_forget(machine->process, mapping.pages);
    const bool done = wk_memory_map(&machine->memory, mapping.pages, permissions);
    if (done && mapping.file && !wk_file_mappings_add(machine, mapping))
        return conclude(machine, wk_memory_unmap(&machine->memory, mapping.pages), mapping.pages,
                        -ENODEV);
    if (done && mapping.file && permissions & WK_PROT_EXEC && !mapping.is_shared &&
        !wk_machine_is_probe(machine))
        notice_module(machine, mapping.file, mapping.pages.start, mapping.offset);
    return conclude(machine, done, mapping.pages, (int64_t)mapping.pages.start);
}

static int64_t map(struct wk_machine *machine, const uint64_t *arguments, uint64_t offset)
{
    const uint64_t size = arguments[1];
    const uint32_t permissions = permissions_of(arguments[2]);
    const uint64_t flags = arguments[3];
    struct wk_file_mapping mapping = {.offset = offset};
    if (!(flags & machine->process->abi->numbers->map_anonymous)) {
        const struct wk_open_file *open = wk_descriptor_get(machine->process, arguments[4]);
        if (!open)
            return -EBADF;
        if (open->kind != WK_OPEN_FILE && open->kind != WK_OPEN_ZERO)
            return -ENODEV;
        if (open->file && open->file->stands_for)
            return (int64_t)wk_stand_in_map(machine, open->file);
        mapping.file = open->file;
        if (mapping.file && flags & MAP_SHARED && permissions & WK_PROT_WRITE &&
            !(open->modes & WK_WRITABLE))
            return -EACCES;
        mapping.is_shared = mapping.file && mapping.file->home && flags & MAP_SHARED;
    }
    if (!size || offset % WK_PAGE)
        return -EINVAL;
    const int64_t status = size > (permissions ? WK_MAX_MAPPED : WK_MAX_RESERVED / 2)
                               ? -ENOMEM
                               : place(machine, arguments[0], size, flags, &mapping.pages);
    return status ? status : establish(machine, mapping, permissions);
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

static int64_t unmap(struct wk_machine *machine, struct wk_range pages)
{
    if (!wk_machine_is_probe(machine))
        wk_machine_remove_modules(machine, pages);
    wk_file_mappings_forget(machine->process, pages);
    return conclude(machine, wk_memory_unmap(&machine->memory, pages), pages, 0);
}

static int64_t call_munmap(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_range pages;
    return pages_of(machine, arguments[0], arguments[1], &pages) ? unmap(machine, pages) : -EINVAL;
}

/* The first two arguments, which must be pages that are all mapped. */
static int64_t mapped_pages(struct wk_machine *machine, const uint64_t *arguments,
                            struct wk_range *pages)
{
    if (!pages_of(machine, arguments[0], arguments[1], pages))
        return arguments[0] % WK_PAGE ? -EINVAL : -ENOMEM;
    return wk_memory_allows(&machine->memory, pages->start, pages->end - pages->start, 0) ? 0
                                                                                          : -ENOMEM;
}

static void copy_pages(struct wk_memory *memory, uint64_t to, uint64_t from, uint64_t size)
{
    static const uint8_t zeros[WK_PAGE];
    uint8_t page[WK_PAGE];
    for (uint64_t done = 0; done < size; done += WK_PAGE)
        if (wk_memory_read(memory, from + done, page, WK_PAGE, 0) &&
            memcmp(page, zeros, WK_PAGE) != 0)
            wk_memory_write(memory, to + done, page, WK_PAGE, 0);
}

static int64_t call_mremap(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint64_t size = arguments[2];
    const uint64_t flags = arguments[3];
    struct wk_range old;
    struct wk_range wanted;
    const int64_t status = mapped_pages(machine, arguments, &old);
    if (status)
        return status == -ENOMEM ? -EFAULT : status;
    if (!size || !arguments[1] || flags & ~(uint64_t)(MREMAP_MAYMOVE | MREMAP_FIXED))
        return -EINVAL;
    if (size > WK_MAX_MAPPED)
        return -ENOMEM;
    const uint32_t permissions = wk_memory_find(&machine->memory, old.start)->permissions;
    if (!(flags & MREMAP_FIXED) && pages_of(machine, old.start, size, &wanted)) {
        const struct wk_range tail = {WK_MIN(old.end, wanted.end), WK_MAX(old.end, wanted.end)};
        if (wanted.end <= old.end) {
            unmap(machine, tail);
            return (int64_t)old.start;
        }
        if (wk_memory_is_free(&machine->memory, tail)) {
            struct wk_file_mapping more = wk_file_mappings_at(machine->process, old.start);
            more.offset += old.end - old.start;
            more.pages = tail;
            return establish(machine, more, permissions) < 0 ? -ENOMEM : (int64_t)old.start;
        }
    }
    struct wk_file_mapping moved = wk_file_mappings_at(machine->process, old.start);
    const bool is_fixed = flags & MREMAP_FIXED;
    if (!(flags & MREMAP_MAYMOVE) ||
        place(machine, is_fixed ? arguments[4] : 0, size, is_fixed ? MAP_FIXED : 0, &moved.pages))
        return -ENOMEM;
    if (moved.pages.start < old.end && old.start < moved.pages.end)
        return -EINVAL;
    if (establish(machine, moved, permissions) < 0)
        return -ENOMEM;
    if (!moved.is_shared)
        copy_pages(&machine->memory, moved.pages.start, old.start,
                   WK_MIN(old.end - old.start, wk_page_up(size)));
    unmap(machine, old);
    return (int64_t)moved.pages.start;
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
    const int64_t status = mapped_pages(machine, arguments, &pages);
    if (status || arguments[2] != MADV_DONTNEED)
        return status;
    wk_file_mappings_reset(machine, pages);
    wk_memory_forget_code(&machine->memory, pages);
    return conclude(machine, true, pages, 0);
}

static int64_t call_msync(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_range pages;
    return mapped_pages(machine, arguments, &pages);
}

/* Whatever is mapped is resident. */
static int64_t call_mincore(struct wk_machine *machine, const uint64_t *arguments)
{
    struct wk_range pages;
    int64_t status = mapped_pages(machine, arguments, &pages);
    for (uint64_t i = 0; !status && i < (pages.end - pages.start) / WK_PAGE; i++)
        status = wk_copy_out(machine, arguments[2] + i, &(uint8_t){1}, 1);
    return status;
}

/* Unwinders read through this so as not to fault. */
static int64_t call_process_vm_readv(struct wk_machine *machine, const uint64_t *arguments)
{
    const uint32_t word = wk_word_size(machine);
    if (!wk_thread_with_id(machine->process, (uint32_t)arguments[0]))
        return -ESRCH;
    uint64_t vectors[2][2] = {0}; /* what is left of the local one and of the remote one */
    uint64_t taken[2] = {0};
    for (int64_t done = 0;;) {
        for (size_t side = 0; side < 2; side++) {
            while (!vectors[side][1]) {
                if (taken[side] == arguments[2 + 2 * side])
                    return done;
                if (wk_integers_in(machine, arguments[1 + 2 * side] + 2 * taken[side]++ * word,
                                   vectors[side], 2, word))
                    return -EFAULT;
            }
        }
        uint8_t bytes[WK_PAGE];
        const uint64_t size =
            WK_MIN(WK_MIN(vectors[0][1], vectors[1][1]), WK_PAGE - vectors[1][0] % WK_PAGE);
        if (wk_copy_in(machine, vectors[1][0], bytes, size) ||
            wk_copy_out(machine, vectors[0][0], bytes, size))
            return done ? done : -EFAULT;
        for (size_t side = 0; side < 2; side++) {
            vectors[side][0] += size;
            vectors[side][1] -= size;
        }
        done += (int64_t)size;
    }
}

const struct wk_call_handler wk_memory_calls[] = {
    {"process_vm_readv", call_process_vm_readv},
    {"brk", call_brk},
    {"mmap", call_mmap},
    {"mmap2", call_mmap2},
    {"old_mmap", call_old_mmap},
    {"munmap", call_munmap},
    {"mremap", call_mremap},
    {"mprotect", call_mprotect},
    {"madvise", call_madvise},
    {"msync", call_msync},
    {"mincore", call_mincore},
    {NULL, NULL},
};
