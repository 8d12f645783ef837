/* ARM's semihosting, for output and exit. No request reaches a file or a program of the host. */
#include "machine/console.h"
#include "machine/firmware/core.h"

enum {
    SYS_OPEN = 0x01,
    SYS_CLOSE = 0x02,
    SYS_WRITEC = 0x03,
    SYS_WRITE0 = 0x04,
    SYS_WRITE = 0x05,
    SYS_READ = 0x06,
    SYS_ISTTY = 0x09,
    SYS_SEEK = 0x0a,
    SYS_FLEN = 0x0c,
    SYS_ERRNO = 0x13,
    SYS_GET_CMDLINE = 0x15,
    SYS_HEAPINFO = 0x16,
    SYS_EXIT = 0x18,
    SYS_EXIT_EXTENDED = 0x20,
};

enum {
    CONSOLE = 1,
    FEATURES = 2,
    APPLICATION_EXIT = 0x20026,
};

#define FAILED UINT32_MAX

/* A C library reads this to learn that SYS_EXIT_EXTENDED can carry a status. */
static const char features[] = {'S', 'H', 'F', 'B', 3};

static void print(struct wk_machine *machine, const void *bytes, size_t size)
{
    wk_console_write(machine->console, machine->firmware->output, bytes, size);
    machine->firmware->output += size;
}

/* Up to `size` bytes, or with `to_zero` up to a zero. Gives how many were not written. */
static uint32_t print_from(struct wk_machine *machine, uint64_t address, uint32_t size,
                           bool to_zero)
{
    const struct wk_region *region;
    while (size && (region = wk_machine_region(machine, address))) {
        const char *bytes = (const char *)region->host + (address - region->start);
        const size_t room = WK_MIN(size, region->end - address);
        const size_t part = to_zero ? strnlen(bytes, room) : room;
        print(machine, bytes, part);
        if (part < room)
            return 0;
        address += part;
        size -= (uint32_t)part;
    }
    return size;
}

static bool is_named(struct wk_machine *machine, const uint32_t *block, const char *name)
{
    char found[32];
    return block[2] == strlen(name) && wk_machine_read(machine, block[0], found, block[2]) &&
           memcmp(found, name, block[2]) == 0;
}

/* The console has no input. Gives how many bytes were not read. */
static uint32_t read_from(struct wk_machine *machine, const uint32_t *block)
{
    uint32_t *offset = &machine->firmware->features_offset;
    const uint32_t size = WK_MIN(block[2], (uint32_t)sizeof features - *offset);
    if (block[0] != FEATURES ||
        !wk_memory_write(&machine->memory, block[1], features + *offset, size, WK_PROT_WRITE))
        return block[2];
    *offset += size;
    return block[2] - size;
}

static uint32_t refuse(struct wk_machine *machine, uint32_t request)
{
    wk_firmware_note(machine, "semihosting",
                     "semihosting gives only output and exit, so request 0x%02x failed", request);
    return FAILED;
}

static uint32_t serve(struct wk_machine *machine, uint32_t request, uint32_t argument)
{
    struct wk_firmware *firmware = machine->firmware;
    uint32_t block[3] = {0};
    wk_machine_read(machine, argument, block, sizeof block);
    switch (request) {
    case SYS_OPEN:
        firmware->features_offset = 0;
        return is_named(machine, block, ":tt")                     ? CONSOLE
               : is_named(machine, block, ":semihosting-features") ? FEATURES
                                                                   : refuse(machine, request);
    case SYS_WRITEC:
    case SYS_WRITE0:
        print_from(machine, argument, request == SYS_WRITEC ? 1 : UINT32_MAX,
                   request == SYS_WRITE0);
        return request;
    case SYS_WRITE:
        return block[0] == CONSOLE ? print_from(machine, block[1], block[2], false) : block[2];
    case SYS_READ:
        return read_from(machine, block);
    case SYS_SEEK:
        firmware->features_offset = WK_MIN(block[1], (uint32_t)sizeof features);
        return 0;
    case SYS_FLEN:
        return block[0] == FEATURES ? sizeof features : 0;
    case SYS_ISTTY:
        return block[0] == CONSOLE;
    case SYS_CLOSE:
        return 0;
    case SYS_ERRNO:
        return EACCES;
    case SYS_GET_CMDLINE: /* an empty one */
        return wk_memory_write(&machine->memory, block[0], NULL, 1, WK_PROT_WRITE) ? 0 : FAILED;
    case SYS_HEAPINFO: /* zeros leave the heap and the stack's limit to the C library */
        wk_memory_write(&machine->memory, block[0],
                        (uint32_t[]){0, 0, (uint32_t)firmware->first_sp, 0}, 16, WK_PROT_WRITE);
        return request;
    case SYS_EXIT:
        wk_machine_exit(machine, argument != APPLICATION_EXIT);
        return 0;
    case SYS_EXIT_EXTENDED:
        wk_machine_exit(machine, block[0] == APPLICATION_EXIT ? (int32_t)(block[1] & 0xff) : 1);
        return 0;
    default:
        return refuse(machine, request);
    }
}

void wk_semihost(struct wk_machine *machine)
{
    wk_machine_set(
        machine, 0,
        serve(machine, (uint32_t)wk_machine_get(machine, 0), (uint32_t)wk_machine_get(machine, 1)));
}
