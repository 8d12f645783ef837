/* What a guest has open, and the descriptors that lead to it. */
#ifndef WK_MACHINE_LINUX_OPEN_FILES_H
#define WK_MACHINE_LINUX_OPEN_FILES_H

#include "image/bytes.h"
#include "machine/linux/clock.h"

#define WK_MAX_DESCRIPTORS 1024
#define WK_CLOSE_ON_EXEC 0x80000U /* O_CLOEXEC, on every target */

enum wk_open_kind {
    WK_OPEN_INPUT,
    WK_OPEN_OUTPUT,
    WK_OPEN_FILE,
    WK_OPEN_FOLDER,
    WK_OPEN_TEXT, /* that the kernel makes up */
    WK_OPEN_NULL,
    WK_OPEN_ZERO,
    WK_OPEN_RANDOM,
    WK_OPEN_PERF_MAP,
    WK_OPEN_PIPE,
    WK_OPEN_SOCKET, /* one of a pair */
    WK_OPEN_EVENT,
    WK_OPEN_TIMER,
    WK_OPEN_EPOLL,
};

enum wk_open_mode {
    WK_READABLE = 1 << 0,
    WK_WRITABLE = 1 << 1,
    WK_APPENDING = 1 << 2,
    WK_NONBLOCKING = 1 << 3,
    WK_SEMAPHORE = 1 << 4,
    WK_BORROWED = 1 << 5, /* by a probe, which is no user of the file */
};

/* What an epoll instance watches. */
struct wk_interest {
    uint32_t descriptor;
    uint64_t serial; /* of what that led to */
    uint32_t events;
    uint64_t data;
    uint64_t changes_seen; /* when it was last reported, plus one */
};

struct wk_open_file {
    enum wk_open_kind kind;
    uint32_t modes;
    uint32_t references;
    uint64_t serial;
    char *path;           /* or NULL */
    struct wk_file *file; /* or NULL */
    uint64_t position;
    wk_bytes contents; /* a text, a folder's entries, or what has been sent here */

    struct wk_open_file *peer; /* the other end, until that is closed */
    uint64_t changes;          /* rises whenever it may have become ready */
    uint64_t count;            /* an event's value, or how often a timer has run out */
    struct wk_countdown countdown;
    WK_ARRAY(struct wk_interest) interests;
};

struct wk_descriptor {
    struct wk_open_file *open; /* NULL if it is free */
    bool closes_on_exec;
};

/* It lasts as long as descriptors lead to it. */
struct wk_open_file *wk_open_create(struct wk_process *process, enum wk_open_kind kind,
                                    uint32_t modes);
/* NULL unless it is open. */
struct wk_open_file *wk_descriptor_get(const struct wk_process *process, uint64_t number);
/* Takes the lowest free number, or gives -EMFILE. `flags` may have O_CLOEXEC and O_NONBLOCK. */
int64_t wk_descriptor_add(struct wk_process *process, struct wk_open_file *open, uint64_t flags);
/* The lowest free number from `lowest` on, or -EMFILE. */
int64_t wk_descriptor_find_free(const struct wk_process *process, uint64_t lowest);
/* Closes what was there. `open` may be NULL. */
void wk_descriptor_set(struct wk_process *process, uint32_t number, struct wk_open_file *open,
                       bool closes_on_exec);
void wk_descriptors_clear(struct wk_process *process);
void wk_descriptors_copy(struct wk_process *probe, const struct wk_process *source);
/* When the next timer descriptor becomes readable, or WK_NEVER. */
uint64_t wk_descriptors_next_expiry(const struct wk_process *process);

/* These give a count of bytes or an error, which is -EAGAIN where Linux would wait. */
int64_t wk_open_read(struct wk_machine *machine, struct wk_open_file *open, uint64_t position,
                     uint8_t *bytes, size_t size);
int64_t wk_open_write(struct wk_machine *machine, struct wk_open_file *open, uint64_t position,
                      const uint8_t *bytes, size_t size);
/* What poll would say of it now. */
uint32_t wk_open_events(const struct wk_process *process, struct wk_open_file *open);
/* What epoll would report of one interest now. */
uint32_t wk_interest_events(const struct wk_process *process, const struct wk_interest *interest);

static inline bool wk_open_has_position(const struct wk_open_file *open)
{
    return open->kind >= WK_OPEN_FILE && open->kind <= WK_OPEN_PERF_MAP;
}

#endif
