#include "machine/console.h"

#include "base/file.h"
#include "worker/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATIENCE_MS 100

/* Lies in memory that forked workers share. */
struct wk_console {
    int input;
    int output;
    int spool; /* the input so far; locked while a process uses the console */
    bool input_ended;
    uint64_t spooled;
    uint64_t printed;
};

struct wk_console *wk_console_create(int input, int output)
{
    struct wk_console *console =
        mmap(NULL, sizeof *console, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (console == MAP_FAILED)
        abort();
    *console = (struct wk_console){.input = input,
                                   .output = output,
                                   .spool = memfd_create("walkcheck-input", MFD_CLOEXEC),
                                   .input_ended = input < 0};
    return console;
}

void wk_console_destroy(struct wk_console *console)
{
    if (!console)
        return;
    if (console->spool >= 0)
        close(console->spool);
    munmap(console, sizeof *console);
}

/* A record lock, because the kernel releases it when its holder is killed. */
static void set_lock(const struct wk_console *console, short type)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET};
    (void)TEMP_FAILURE_RETRY(fcntl(console->spool, F_SETLKW, &lock));
}

/* An interruption ends the input, or a guest that waits for a terminal would never stop. */
static bool await_input(int input)
{
    while (poll(&(struct pollfd){input, POLLIN, 0}, 1, PATIENCE_MS) <= 0)
        if (wk_is_interrupted())
            return false;
    return true;
}

static bool spool_to(struct wk_console *console, uint64_t end)
{
    while (!console->input_ended && console->spooled < end) {
        uint8_t chunk[1 << 16];
        const ssize_t size = await_input(console->input)
                                 ? TEMP_FAILURE_RETRY(read(console->input, chunk, sizeof chunk))
                                 : 0;
        if (size <= 0)
            console->input_ended = true;
        else if (pwrite(console->spool, chunk, (size_t)size, (off_t)console->spooled) == size)
            console->spooled += (uint64_t)size;
        else
            return false;
    }
    return true;
}

ssize_t wk_console_read(struct wk_console *console, uint64_t position, void *bytes, size_t size)
{
    if (!console)
        return 0;
    set_lock(console, F_WRLCK);
    /* Reads are filled whole, so that a pipe's timing does not change what the guest executes. */
    const bool spooled = spool_to(console, position + size);
    set_lock(console, F_UNLCK);
    return spooled ? pread(console->spool, bytes, size, (off_t)position) : -1;
}

void wk_console_write(struct wk_console *console, uint64_t position, const void *bytes, size_t size)
{
    if (!console || console->output < 0)
        return;
    set_lock(console, F_WRLCK);
    if (position + size > console->printed) {
        const size_t old = console->printed > position ? console->printed - position : 0;
        console->printed = position + size;
        wk_write_all(console->output, (const uint8_t *)bytes + old, size - old);
    }
    set_lock(console, F_UNLCK);
}
