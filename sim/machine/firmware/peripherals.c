/* The addresses that the architecture sets aside for devices. Only the system space is modelled. */
#include "machine/firmware/core.h"

#define MOST_POLLS 100000

static const struct wk_range device_spaces[] = {
    {0x40000000, 0x60000000}, {0xa0000000, 0xc0000000}, {0xe0000000, 0xfff00000}};

static bool is_in_system_space(uint64_t address)
{
    return wk_page_down(address) == WK_SYSTEM_SPACE;
}

static void note_access(struct wk_machine *machine, uint64_t address)
{
    wk_firmware_note(machine, "peripheral",
                     "peripherals are not modelled: each reads as zero and ignores writes, "
                     "starting with 0x%" PRIx64,
                     address);
}

/* With no timer to end it, a wait for a peripheral would use up all of the run's steps. */
static void count_poll(struct wk_machine *machine, uint64_t address)
{
    struct wk_firmware *firmware = machine->firmware;
    firmware->poll.count = firmware->poll.address == address ? firmware->poll.count + 1 : 1;
    firmware->poll.address = address;
    if (firmware->poll.count != MOST_POLLS || wk_systick_interrupts(&firmware->systick))
        return;
    wk_machine_give_up(machine, firmware->last_pc,
                       "the peripheral at 0x%" PRIx64 ", which reads as zero, was polled %d times",
                       address, MOST_POLLS);
    wk_emulator_stop(machine->emulator);
}

static uint64_t load(void *context, uint64_t address, uint32_t size)
{
    struct wk_machine *machine = context;
    (void)size;
    if (is_in_system_space(address))
        return wk_system_read(machine, address % WK_PAGE & ~3U) >> address % 4 * 8;
    note_access(machine, address);
    count_poll(machine, address);
    return 0;
}

static void store(void *context, uint64_t address, uint32_t size, uint64_t value)
{
    struct wk_machine *machine = context;
    const uint32_t shift = address % 4 * 8;
    machine->firmware->poll.count = 0;
    if (is_in_system_space(address))
        wk_system_write(machine, address % WK_PAGE & ~3U, (uint32_t)value << shift,
                        (size < 4 ? (1U << 8 * size) - 1 : UINT32_MAX) << shift);
    else
        note_access(machine, address);
}

static void add_device(struct wk_machine *machine, uint64_t start, uint64_t end)
{
    if (start < end)
        WK_APPEND(&machine->firmware->devices,
                  (struct wk_device){start, end - start, machine, load, store});
}

/* Some chips have RAM among their peripherals. Where the image uses that, devices lie around it. */
void wk_peripherals_map(struct wk_machine *machine)
{
    for (size_t i = 0; i < WK_COUNT(device_spaces); i++) {
        struct wk_range space = device_spaces[i];
        WK_EACH (region, &machine->memory.regions) {
            add_device(machine, space.start, WK_MIN(space.end, (*region)->start));
            space.start = WK_MAX(space.start, (*region)->end);
        }
        add_device(machine, space.start, space.end);
    }
    WK_EACH (device, &machine->firmware->devices)
        wk_emulator_map_device(machine->emulator, device);
}
