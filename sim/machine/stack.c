/* The main stack, and what it holds where the guest has not written. */
#include "machine/state.h"

#include <endian.h>
#include <strings.h>

#define POISON 0xdeadbeefdeadbeefU
/* Filling all of the stack would take ten times as long as a small program does. */
#define FIRST_FILLED ((uint64_t)16 << 10)
#define FILL_GROWTH 8
/* Plus the depth in bytes. No guest has memory there, alone or as half of a 64-bit word. */
#define SLOT_PATTERN 0xd5000000U
#define STALE_SEARCH_BYTES 4096

static enum wk_stack_fill chosen_fill(const struct wk_launch *launch)
{
    const struct wk_notes *notes = wk_image_notes(launch->image);
    if (launch->stack_fill != WK_FILL_DEFAULT)
        return launch->stack_fill;
    const char *name = notes && notes->stack_fill ? notes->stack_fill : "zero";
    return strcasecmp(name, "poison") == 0  ? WK_FILL_POISON
           : strcasecmp(name, "stale") == 0 ? WK_FILL_STALE
                                            : WK_FILL_ZERO;
}

/* The return address of the function's first call; 0 if it makes none. */
static uint64_t first_return_address(const struct wk_image *image, const struct wk_symbol *function,
                                     struct wk_disassembler *disassembler)
{
    const struct wk_arch *arch = wk_arch_in_mode(wk_image_arch(image), function->mode_bit);
    const uint64_t end = WK_MIN(function->end, function->start + STALE_SEARCH_BYTES);
    for (uint64_t address = function->start; address < end;) {
        size_t available;
        const uint8_t *code = wk_image_bytes_at(image, address, &available);
        if (!code)
            break;
        char text[128];
        const uint32_t size =
            wk_disassemble(disassembler, arch, code, available, address, text, sizeof text);
        const struct wk_instruction instruction = arch->classify(code, available, size);
        address += size;
        if (instruction.flow == WK_FLOW_CALL)
            return (address + (instruction.flags & WK_INSN_DELAY_SLOT ? size : 0)) | arch->mode_bit;
    }
    return 0;
}

static void choose_stale_words(struct wk_machine *machine)
{
    const struct wk_loaded *program = wk_machine_module(machine, 0);
    struct wk_disassembler *disassembler = wk_disassembler_create();
    size_t count;
    const struct wk_symbol *functions = wk_image_functions(program->image, &count);
    size_t found = 0;
    for (size_t i = 0; i < count && found < WK_FILL_WORDS; i++) {
        const uint64_t address = first_return_address(program->image, &functions[i], disassembler);
        if (address)
            machine->fill[found++] = address + program->module.bias;
    }
    wk_disassembler_destroy(disassembler);
    if (!found)
        machine->fill[found++] = wk_image_layout(program->image)->entry + program->module.bias;
    for (size_t i = found; i < WK_FILL_WORDS; i++)
        machine->fill[i] = machine->fill[i - found];
}

static void fill(struct wk_machine *machine, struct wk_range range)
{
    const struct wk_target *target = &machine->arch->target;
    uint8_t page[WK_PAGE];
    const size_t period = WK_FILL_WORDS * target->word_size;
    for (size_t i = 0; i < WK_FILL_WORDS; i++)
        wk_store_integer(target, page + i * target->word_size, target->word_size, machine->fill[i]);
    for (size_t done = period; done < sizeof page; done *= 2)
        memcpy(page + done, page, done);
    for (uint64_t address = range.start; address < range.end;) {
        const uint64_t end = WK_MIN(range.end, wk_page_down(address) + WK_PAGE);
        if (!wk_memory_write(&machine->memory, address, page + address % WK_PAGE, end - address, 0))
            return;
        address = end;
    }
}

static bool is_blank(struct wk_machine *machine, struct wk_range range)
{
    const struct wk_region *region = wk_machine_region(machine, range.start);
    if (!region || range.end <= range.start || range.end > region->end)
        return false;
    const uint8_t *bytes = region->host + (range.start - region->start);
    return !bytes[0] && memcmp(bytes, bytes + 1, range.end - range.start - 1) == 0;
}

bool wk_machine_make_stack(struct wk_machine *machine, uint64_t top, uint32_t permissions,
                           struct wk_error *error)
{
    const struct wk_notes *notes = wk_image_notes(machine->launch->image);
    const enum wk_stack_fill kind = chosen_fill(machine->launch);
    const struct wk_range stack = {top - WK_STACK_SIZE, top};
    const struct wk_range ready = {notes && kind != WK_FILL_ZERO ? top - FIRST_FILLED : stack.start,
                                   top};
    if (!wk_memory_is_free(&machine->memory, stack) ||
        !wk_memory_add(&machine->memory, ready, permissions))
        return wk_fail(error, "%s: leaves no room for the stack",
                       wk_machine_module(machine, 0)->module.name);
    machine->stack = stack;
    machine->stack_ready = ready.start;
    if (kind == WK_FILL_ZERO)
        return true;
    for (size_t i = 0; i < WK_FILL_WORDS; i++)
        machine->fill[i] = POISON;
    if (kind == WK_FILL_STALE)
        choose_stale_words(machine);
    fill(machine, ready);
    for (size_t i = 0; notes && i < notes->annotations.stacks.count; i++)
        if (is_blank(machine, notes->annotations.stacks.items[i]))
            fill(machine, notes->annotations.stacks.items[i]);
    return true;
}

bool wk_machine_extend_stack(struct wk_machine *machine, uint64_t address)
{
    if (address < machine->stack.start || address >= machine->stack_ready)
        return false;
    uint64_t size = machine->stack.end - machine->stack_ready;
    while (size < machine->stack.end - address)
        size = WK_MIN(size * FILL_GROWTH, WK_STACK_SIZE);
    const struct wk_range range = {machine->stack.end - size, machine->stack_ready};
    if (!wk_memory_add(&machine->memory, range, WK_READ_WRITE))
        return false;
    machine->stack_ready = range.start;
    fill(machine, range);
    return true;
}

void wk_machine_fill_slots(struct wk_machine *machine, uint64_t end)
{
    const bool big_endian = machine->arch->target.big_endian;
    const struct wk_region *region;
    for (uint64_t at = machine->stack.start;
         at < end && (region = wk_machine_region(machine, at));) {
        uint32_t *slot = (uint32_t *)(void *)(region->host + (at - region->start));
        for (const uint64_t stop = WK_MIN(end, region->end); at < stop; at += sizeof *slot) {
            const uint32_t value = SLOT_PATTERN + (uint32_t)(end - at);
            *slot++ = big_endian ? htobe32(value) : htole32(value);
        }
    }
}

static bool continues(const struct wk_region *lower, const struct wk_region *upper)
{
    return lower->end == upper->start && lower->permissions == upper->permissions;
}

static struct wk_range mapping_around(const struct wk_memory *memory, uint64_t address)
{
    struct wk_region *const *regions = memory->regions.items;
    size_t first = wk_memory_index(memory, address);
    size_t last = first;
    while (first > 0 && continues(regions[first - 1], regions[first]))
        first--;
    while (last + 1 < memory->regions.count && continues(regions[last], regions[last + 1]))
        last++;
    return (struct wk_range){regions[first]->start, regions[last]->end};
}

struct wk_range wk_machine_stack(struct wk_machine *machine, uint64_t sp)
{
    if (sp >= machine->stack.start && sp < machine->stack.end)
        return machine->stack;
    const struct wk_annotations *annotations = wk_launch_annotations(machine->launch);
    struct wk_range empty_stack = {0};
    for (size_t i = 0; annotations && i < annotations->stacks.count; i++) {
        const struct wk_range *stack = &annotations->stacks.items[i];
        if (sp >= stack->start && sp < stack->end)
            return *stack;
        if (sp == stack->end)
            empty_stack = *stack;
    }
    /* An empty stack's sp may be the end of its memory. */
    const uint64_t inside = wk_machine_region(machine, sp) ? sp : sp - 1;
    if (empty_stack.end || !wk_machine_region(machine, inside))
        return empty_stack;
    return mapping_around(&machine->memory, inside);
}
