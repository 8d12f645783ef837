/* What a program finds on its stack: arguments, environment and auxiliary vector. */
#include "machine/linux/process.h"

#include <elf.h>

#define MAX_STRING_BYTES ((uint64_t)1 << 20)
#define RANDOM_BYTES 16
#define CLOCK_TICKS 100

struct builder {
    struct wk_machine *machine;
    uint64_t strings; /* the lowest byte in use */
    WK_ARRAY(uint64_t) words;
    bool overflowed;
};

static uint64_t add_bytes(struct builder *builder, const void *bytes, size_t size)
{
    if (builder->machine->stack.end - builder->strings + size > MAX_STRING_BYTES) {
        builder->overflowed = true;
        return 0;
    }
    builder->strings -= size;
    wk_memory_write(&builder->machine->memory, builder->strings, bytes, size, 0);
    return builder->strings;
}

static uint64_t add_string(struct builder *builder, const char *text)
{
    return add_bytes(builder, text, strlen(text) + 1);
}

static void add_list(struct builder *builder, const char *const *list)
{
    for (; list && *list; list++) {
        const uint64_t address = add_string(builder, *list);
        WK_APPEND(&builder->words, address);
    }
}

static void add_auxiliary_vector(struct builder *builder, uint64_t name, uint64_t random,
                                 uint64_t vdso)
{
    const struct wk_process *process = builder->machine->process;
    const struct wk_loaded *program = wk_machine_module(builder->machine, 0);
    const struct wk_image_layout *layout = wk_image_layout(program->image);
    const uint64_t entries[][2] = {
        {AT_SYSINFO_EHDR, vdso},
        {process->abi->call_routine_size ? AT_SYSINFO : AT_IGNORE,
         vdso + wk_image_layout(wk_machine_module_at(builder->machine, vdso)->image)->entry},
        {AT_HWCAP, process->abi->hardware_capabilities},
        {AT_PAGESZ, WK_PAGE},
        {AT_CLKTCK, CLOCK_TICKS},
        {AT_PHDR, layout->headers ? layout->headers + program->module.bias : 0},
        {AT_PHENT, layout->header_size},
        {AT_PHNUM, layout->header_count},
        {AT_BASE, process->interpreter ? process->interpreter->module.bias : 0},
        {AT_ENTRY, layout->entry + program->module.bias},
        {AT_UID, WK_GUEST_UID},
        {AT_EUID, WK_GUEST_UID},
        {AT_GID, WK_GUEST_UID},
        {AT_EGID, WK_GUEST_UID},
        {AT_SECURE, 0},
        {AT_RANDOM, random},
        {AT_EXECFN, name},
        {AT_NULL, 0},
    };
    for (size_t i = 0; i < WK_COUNT(entries); i++) {
        WK_APPEND(&builder->words, entries[i][0]);
        WK_APPEND(&builder->words, entries[i][1]);
    }
}

bool wk_process_fill_stack(struct wk_machine *machine, const char *const *arguments,
                           const char *const *environment, uint64_t vdso, struct wk_error *error)
{
    struct builder builder = {.machine = machine, .strings = machine->stack.end};
    struct wk_process *process = machine->process;
    uint8_t random_bytes[RANDOM_BYTES];
    wk_process_random_bytes(process, random_bytes, sizeof random_bytes);
    const uint64_t random = add_bytes(&builder, random_bytes, sizeof random_bytes);
    const uint64_t name = add_string(&builder, wk_machine_module(machine, 0)->module.name);

    size_t count = 0;
    while (arguments && arguments[count])
        count++;
    WK_APPEND(&builder.words, count + 1);
    WK_APPEND(&builder.words, name);
    add_list(&builder, arguments);
    WK_APPEND(&builder.words, 0);
    if (process->interpreter && wk_files_library_path(process->files))
        add_list(&builder, (const char *const[]){wk_files_library_path(process->files), NULL});
    add_list(&builder, machine->launch->environment);
    add_list(&builder, environment);
    WK_APPEND(&builder.words, 0);
    add_auxiliary_vector(&builder, name, random, vdso);

    /* The strings get whole pages, so that sp does not move with the length of a name. */
    const uint64_t size = builder.words.count * wk_word_size(machine);
    const uint64_t sp = (wk_page_down(builder.strings) - size) & ~(uint64_t)15;
    builder.overflowed |= size > MAX_STRING_BYTES;
    for (size_t i = 0; i < builder.words.count && !builder.overflowed; i++)
        wk_machine_write_word(machine, sp + i * wk_word_size(machine), builder.words.items[i]);
    wk_machine_set(machine, machine->arch->target.sp, sp);
    free(builder.words.items);
    return !builder.overflowed ||
           wk_fail(error, "the guest's arguments and environment exceed the limit of 1 MiB");
}
