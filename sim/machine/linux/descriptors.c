/* The table of descriptors. */
#include "machine/linux/open_files.h"

struct wk_open_file *wk_open_create(struct wk_process *process, enum wk_open_kind kind,
                                    uint32_t modes)
{
    struct wk_open_file *open = WK_NEW(struct wk_open_file);
    *open = (struct wk_open_file){.kind = kind, .modes = modes, .serial = ++process->opened};
    return open;
}

static void release(struct wk_process *process, struct wk_open_file *open)
{
    if (!open || --open->references)
        return;
    if (open->peer) {
        open->peer->peer = NULL;
        open->peer->changes++;
        process->activity++;
    }
    if (open->file && open->file->home && !(open->modes & WK_BORROWED))
        wk_memory_file_release(open->file);
    free(open->path);
    free(open->contents.items);
    free(open->interests.items);
    free(open);
}

struct wk_open_file *wk_descriptor_get(const struct wk_process *process, uint64_t number)
{
    return (uint32_t)number < process->descriptors.count
               ? process->descriptors.items[(uint32_t)number].open
               : NULL;
}

int64_t wk_descriptor_find_free(const struct wk_process *process, uint64_t lowest)
{
    for (uint64_t number = lowest; number < WK_MAX_DESCRIPTORS; number++)
        if (!wk_descriptor_get(process, number))
            return (int64_t)number;
    return -EMFILE;
}

void wk_descriptor_set(struct wk_process *process, uint32_t number, struct wk_open_file *open,
                       bool closes_on_exec)
{
    while (process->descriptors.count <= number)
        WK_APPEND(&process->descriptors, (struct wk_descriptor){0});
    if (open)
        open->references++;
    release(process, process->descriptors.items[number].open);
    process->descriptors.items[number] = (struct wk_descriptor){open, closes_on_exec};
}

int64_t wk_descriptor_add(struct wk_process *process, struct wk_open_file *open, uint64_t flags)
{
    const int64_t number = wk_descriptor_find_free(process, 0);
    if (flags & process->abi->numbers->open.nonblocking)
        open->modes |= WK_NONBLOCKING;
    if (number >= 0) {
        wk_descriptor_set(process, (uint32_t)number, open, flags & WK_CLOSE_ON_EXEC);
    } else {
        open->references++;
        release(process, open);
    }
    return number;
}

void wk_descriptors_clear(struct wk_process *process)
{
    WK_EACH (descriptor, &process->descriptors)
        release(process, descriptor->open);
    free(process->descriptors.items);
}

static struct wk_open_file *borrow(struct wk_map *copies, const struct wk_open_file *open)
{
    struct wk_open_file *copy = open ? wk_map_get(copies, open->serial) : NULL;
    if (copy || !open)
        return copy;
    copy = wk_copy(open, sizeof *open);
    wk_map_put(copies, open->serial, copy);
    copy->modes |= WK_BORROWED;
    copy->path = wk_strdup(open->path);
    copy->contents = (wk_bytes){0};
    wk_put_bytes(&copy->contents, open->contents.items, open->contents.count);
    memset(&copy->interests, 0, sizeof copy->interests);
    WK_EACH (interest, &open->interests)
        WK_APPEND(&copy->interests, *interest);
    copy->peer = borrow(copies, open->peer);
    return copy;
}

void wk_descriptors_copy(struct wk_process *probe, const struct wk_process *source)
{
    struct wk_map copies = {0};
    WK_EACH (descriptor, &source->descriptors)
        WK_APPEND(&probe->descriptors, (struct wk_descriptor){borrow(&copies, descriptor->open),
                                                              descriptor->closes_on_exec});
    wk_map_clear(&copies, NULL);
}

uint64_t wk_descriptors_next_expiry(const struct wk_process *process)
{
    uint64_t next = WK_NEVER;
    WK_EACH (descriptor, &process->descriptors) {
        const struct wk_open_file *open = descriptor->open;
        if (open && open->countdown.expires > process->clock && !open->count)
            next = WK_MIN(next, open->countdown.expires);
    }
    return next;
}
