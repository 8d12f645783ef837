#include "machine/linux/file_mappings.h"

#include "machine/linux/scheduler.h"

static void copy_file(struct wk_machine *machine, struct wk_file_mapping mapping)
{
    for (uint64_t at = mapping.pages.start; at < mapping.pages.end;) {
        const struct wk_region *region = wk_memory_find(&machine->memory, at);
        const uint64_t size = WK_MIN(mapping.pages.end, region->end) - at;
        wk_memory_remember(&machine->memory, at, size);
        wk_file_read(mapping.file, mapping.offset + (at - mapping.pages.start),
                     region->host + (at - region->start), size);
        at += size;
    }
}

bool wk_file_mappings_add(struct wk_machine *machine, struct wk_file_mapping mapping)
{
    struct wk_file *file = mapping.file;
    const bool is_probe = wk_machine_is_probe(machine);
    if (!mapping.is_shared || is_probe)
        copy_file(machine, mapping);
    else if (mapping.offset > WK_FILE_ROOM ||
             mapping.pages.end - mapping.pages.start > WK_FILE_ROOM - mapping.offset ||
             !wk_memory_share(&machine->memory, mapping.pages, wk_memory_files_store(file->home),
                              file->place + mapping.offset))
        return false;
    mapping.is_user = file->home && !is_probe;
    file->users += mapping.is_user;
    WK_APPEND(&machine->process->file_mappings, mapping);
    return true;
}

void wk_file_mappings_add_image(struct wk_process *process, struct wk_file *file,
                                const struct wk_image_layout *layout, uint64_t bias)
{
    WK_EACH (segment, &layout->segments) {
        const uint64_t start = segment->address + bias;
        const struct wk_range pages = {wk_page_down(start), wk_page_up(start + segment->file_size)};
        if (!file || !segment->file_size)
            continue;
        wk_file_mappings_forget(process, pages);
        WK_APPEND(&process->file_mappings,
                  (struct wk_file_mapping){pages, file, .offset = wk_page_down(segment->offset)});
    }
}

static struct wk_file_mapping from(struct wk_file_mapping mapping, uint64_t start)
{
    mapping.offset += start - mapping.pages.start;
    mapping.pages.start = start;
    return mapping;
}

static void keep_part(struct wk_process *process, struct wk_file_mapping part)
{
    part.file->users += part.is_user;
    WK_APPEND(&process->file_mappings, part);
}

void wk_file_mappings_forget(struct wk_process *process, struct wk_range pages)
{
    for (size_t i = process->file_mappings.count; i-- > 0;) {
        struct wk_file_mapping old = process->file_mappings.items[i];
        if (old.pages.end <= pages.start || old.pages.start >= pages.end)
            continue;
        process->file_mappings.items[i] =
            process->file_mappings.items[--process->file_mappings.count];
        if (old.pages.end > pages.end)
            keep_part(process, from(old, pages.end));
        old.pages.end = pages.start;
        if (old.pages.start < old.pages.end)
            keep_part(process, old);
        if (old.is_user)
            wk_memory_file_release(old.file);
    }
}

struct wk_file_mapping wk_file_mappings_at(const struct wk_process *process, uint64_t address)
{
    struct wk_file_mapping anonymous = {.pages = {address, UINT64_MAX}};
    WK_EACH (mapping, &process->file_mappings) {
        if (address < mapping->pages.start)
            anonymous.pages.end = WK_MIN(anonymous.pages.end, mapping->pages.start);
        else if (address < mapping->pages.end)
            return from(*mapping, address);
    }
    return anonymous;
}

void wk_file_mappings_reset(struct wk_machine *machine, struct wk_range pages)
{
    for (uint64_t at = pages.start; at < pages.end;) {
        struct wk_file_mapping part = wk_file_mappings_at(machine->process, at);
        at = part.pages.end = WK_MIN(part.pages.end, pages.end);
        if (part.is_shared)
            continue;
        wk_memory_zero(&machine->memory, part.pages);
        if (part.file)
            copy_file(machine, part);
    }
}

static bool is_code(struct wk_machine *machine, uint64_t address)
{
    const struct wk_region *region = wk_memory_find(&machine->memory, address);
    return region && region->permissions & WK_PROT_EXEC;
}

static void on_store(void *context, bool writing, uint64_t address, uint32_t size, uint64_t stored)
{
    (void)writing, (void)stored;
    struct wk_machine *machine = context;
    struct wk_process *process = machine->process;
    const struct wk_file_mapping written = wk_file_mappings_at(process, address);
    if (!written.is_shared)
        return;
    WK_EACH (view, &process->file_mappings) {
        const uint64_t twin = view->pages.start + (written.offset - view->offset);
        if (view->is_shared && view->file == written.file && twin != address &&
            written.offset >= view->offset && twin < view->pages.end && is_code(machine, twin)) {
            WK_APPEND(&process->stale_code, (struct wk_range){twin, twin + size});
            wk_schedule_pause_now(machine);
        }
    }
}

static bool holds_code(const struct wk_memory *memory, struct wk_range pages)
{
    for (size_t i = wk_memory_index(memory, pages.start);
         i < memory->regions.count && memory->regions.items[i]->start < pages.end; i++)
        if (memory->regions.items[i]->permissions & WK_PROT_EXEC)
            return true;
    return false;
}

void wk_file_mappings_watch_views(struct wk_machine *machine)
{
    struct wk_process *process = machine->process;
    WK_EACH (view, &process->file_mappings) {
        if (process->watches_views || !view->is_shared ||
            !holds_code(&machine->memory, view->pages))
            continue;
        process->watches_views = true;
        wk_emulator_watch(machine->emulator, WK_PROT_WRITE, on_store, machine);
        wk_memory_forget_code(&machine->memory, (struct wk_range){0, UINT64_MAX});
    }
}

void wk_file_mappings_refresh_code(struct wk_machine *machine)
{
    WK_EACH (range, &machine->process->stale_code) {
        wk_memory_forget_code(&machine->memory, *range);
        wk_machine_remapped(machine,
                            (struct wk_range){range->start - WK_LONGEST_INSTRUCTION, range->end});
    }
    machine->process->stale_code.count = 0;
}

static const char *name_of(struct wk_machine *machine, struct wk_file_mapping part)
{
    const struct wk_range heap = machine->process->heap;
    const struct wk_loaded *loaded = wk_machine_module_at(machine, part.pages.start);
    if (part.file)
        return part.file->path;
    if (part.pages.start >= machine->stack.start && part.pages.start < machine->stack.end)
        return "[stack]";
    if (part.pages.start < heap.end && part.pages.end > heap.start)
        return "[heap]";
    return loaded && !loaded->module.path ? loaded->module.name : "";
}

void wk_file_mappings_describe(struct wk_machine *machine, FILE *out)
{
    const struct wk_region *region;
    uint64_t at = 0;
    for (size_t i = 0; (region = wk_machine_region_number(machine, i)); i += at >= region->end) {
        struct wk_file_mapping part =
            wk_file_mappings_at(machine->process, WK_MAX(at, region->start));
        /* Readers take a line for a whole stack, so regions that only we keep apart are joined. */
        for (const struct wk_region *next;
             region->end < part.pages.end && (next = wk_machine_region_number(machine, i + 1)) &&
             next->start == region->end && next->permissions == region->permissions;
             i++)
            region = next;
        at = part.pages.end = WK_MIN(part.pages.end, region->end);
        fprintf(out, "%08" PRIx64 "-%08" PRIx64 " %c%c%c%c %08" PRIx64 " 00:00 %" PRIu64 " %s\n",
                part.pages.start, part.pages.end, region->permissions & WK_PROT_READ ? 'r' : '-',
                region->permissions & WK_PROT_WRITE ? 'w' : '-',
                region->permissions & WK_PROT_EXEC ? 'x' : '-', part.is_shared ? 's' : 'p',
                part.offset, part.file ? part.file->inode : 0, name_of(machine, part));
    }
}
