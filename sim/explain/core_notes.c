/* The notes of a core file: registers, the process, and where the program was loaded. */
#include "explain/core_file.h"

#include <elf.h>
#include <signal.h>

enum {
    NAME_SIZE = 16,
    ARGUMENTS_SIZE = 80,
    HWCAP_ARM64_PACA = 1 << 30
};

/* Neighbouring words of elf_gregset_t that hold registers with rising DWARF numbers. */
struct span {
    uint32_t word;
    int32_t first;
    uint32_t count;
};

struct layout {
    uint32_t machine;
    uint32_t words;        /* in elf_gregset_t */
    uint32_t user_id_size; /* in elf_prpsinfo */
    bool signs_pointers;
    struct span spans[19];
};

// clang-format off
#define PC(word) {(word), WK_REG_PC, 1}
#define STATUS(word) {(word), WK_REG_STATUS, 1}
static const struct layout layouts[] = {
    {EM_386, 17, 2, false,
     {{0, 3, 1}, {1, 1, 2}, {3, 6, 2}, {5, 5, 1}, {6, 0, 1}, PC(12), STATUS(14), {15, 4, 1}}},
    {EM_X86_64, 27, 4, false,
     {{0, 15, 1}, {1, 14, 1}, {2, 13, 1}, {3, 12, 1}, {4, 6, 1}, {5, 3, 1}, {6, 11, 1}, {7, 10, 1},
      {8, 9, 1}, {9, 8, 1}, {10, 0, 1}, {11, 2, 1}, {12, 1, 1}, {13, 4, 2}, PC(16), STATUS(18),
      {19, 7, 1}}},
    {EM_ARM, 18, 2, false, {{0, 0, 15}, PC(15), STATUS(16)}},
    {EM_AARCH64, 34, 4, true, {{0, 0, 32}, PC(32), STATUS(33)}},
    {EM_RISCV, 32, 4, false, {PC(0), {1, 1, 31}}},
    {EM_PPC, 48, 4, false, {{0, 0, 32}, PC(32), {35, 66, 1}, {36, 65, 1}}},
    {EM_MIPS, 45, 4, false, {{6, 0, 32}, PC(40)}},
    {EM_S390, 27, 4, false, {STATUS(0), PC(1), {2, 0, 16}}},
};
// clang-format on

struct note_writer {
    const struct wk_target *target;
    wk_bytes *notes;
    wk_bytes body;
};

static void put(struct note_writer *writer, uint64_t value, size_t size)
{
    wk_put_integer(&writer->body, value, size, (int)writer->target->big_endian);
}

static void put_word(struct note_writer *writer, uint64_t value)
{
    put(writer, value, writer->target->word_size);
}

static void put_zeros(struct note_writer *writer, size_t size)
{
    while (size--)
        put(writer, 0, 1);
}

static void append_padded(wk_bytes *notes, const void *bytes, size_t size)
{
    wk_put_bytes(notes, bytes, size);
    wk_put_integer(notes, 0, -size % 4, 0);
}

static void end_note(struct note_writer *writer, const char *owner, uint32_t type)
{
    const uint64_t header[] = {strlen(owner) + 1, writer->body.count, type};
    for (size_t i = 0; i < WK_COUNT(header); i++)
        wk_put_integer(writer->notes, header[i], 4, (int)writer->target->big_endian);
    append_padded(writer->notes, owner, strlen(owner) + 1);
    append_padded(writer->notes, writer->body.items, writer->body.count);
    writer->body.count = 0;
}

static uint64_t register_at(const struct layout *layout, struct wk_snapshot *snapshot,
                            uint32_t word)
{
    for (const struct span *span = layout->spans; span->count; span++)
        if (word >= span->word && word < span->word + span->count)
            return wk_reg(snapshot, span->first + (int32_t)(word - span->word));
    return 0;
}

static void put_status(struct note_writer *writer, const struct layout *layout,
                       struct wk_snapshot *snapshot)
{
    const size_t word = writer->target->word_size;
    put(writer, SIGTRAP, 4);
    put_zeros(writer, 8); /* the rest of elf_siginfo */
    put(writer, SIGTRAP, 2);
    put_zeros(writer, 2 + 2 * word); /* pending and blocked signals */
    put(writer, snapshot->thread_id, 4);
    put_zeros(writer, 12 + 8 * word); /* three more ids, and four times */
    for (uint32_t i = 0; i < layout->words; i++)
        put_word(writer, register_at(layout, snapshot, i));
    put_word(writer, 0); /* no floating-point registers */
    end_note(writer, "CORE", NT_PRSTATUS);
}

static void put_name(struct note_writer *writer, const char *name, size_t size)
{
    const size_t length = strnlen(name, size - 1);
    for (size_t i = 0; i < size; i++)
        put(writer, i < length ? (uint8_t)name[i] : 0, 1);
}

static void put_process(struct note_writer *writer, const struct layout *layout, const char *name)
{
    put_zeros(writer, 2 * writer->target->word_size + 2 * layout->user_id_size);
    put(writer, WK_GUEST_PID, 4);
    put_zeros(writer, 12);
    put_name(writer, basename(name), NAME_SIZE);
    put_name(writer, name, ARGUMENTS_SIZE);
    end_note(writer, "CORE", NT_PRPSINFO);
}

/* A debugger works out a movable program's bias from these. */
static void put_auxiliary_vector(struct note_writer *writer, const struct layout *layout,
                                 const struct wk_loaded *program)
{
    const struct wk_image_layout *image = wk_image_layout(program->image);
    const uint64_t entries[] = {
        AT_HWCAP,  layout->signs_pointers ? HWCAP_ARM64_PACA : 0,
        AT_PAGESZ, 4096,
        AT_PHDR,   image->headers ? image->headers + program->module.bias : 0,
        AT_PHENT,  image->header_size,
        AT_PHNUM,  image->header_count,
        AT_ENTRY,  image->entry + program->module.bias,
        AT_NULL,   0,
    };
    for (size_t i = 0; i < WK_COUNT(entries); i++)
        put_word(writer, entries[i]);
    end_note(writer, "CORE", NT_AUXV);
}

static void put_signature_masks(struct note_writer *writer)
{
    put_word(writer, ~writer->target->code_mask);
    put_word(writer, ~writer->target->code_mask);
    end_note(writer, "LINUX", NT_ARM_PAC_MASK);
}

bool wk_put_core_notes(struct wk_moment *moment, wk_bytes *notes)
{
    struct note_writer writer = {.target = &wk_moment_arch(moment)->target, .notes = notes};
    const struct layout *layout = layouts;
    while (layout->machine != writer.target->elf_machine)
        if (++layout == layouts + WK_COUNT(layouts))
            return false;
    const struct wk_loaded *program = wk_machine_module(wk_moment_machine(moment), 0);
    put_status(&writer, layout, wk_moment_snapshot(moment));
    put_process(&writer, layout, program->module.name);
    put_auxiliary_vector(&writer, layout, program);
    if (layout->signs_pointers)
        put_signature_masks(&writer);
    free(writer.body.items);
    return true;
}
