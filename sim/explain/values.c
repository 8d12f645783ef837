/* The registers and stack slots that matter, each with what it really holds. */
#include "explain/scene.h"

#include <inttypes.h>

enum {
    MAX_SLOTS = 12,
    READS_FIRST = 5,
    MAX_WRONG_REGISTERS = 3
};

struct slot_choice {
    size_t count;
    uint64_t items[MAX_SLOTS];
};

static void choose(struct slot_choice *choice, uint64_t item)
{
    for (size_t i = 0; i < choice->count; i++)
        if (choice->items[i] == item)
            return;
    if (choice->count < MAX_SLOTS)
        choice->items[choice->count++] = item;
}

static bool is_at(struct wk_holder holder, struct wk_holder place)
{
    return holder.kind == place.kind && holder.number == place.number &&
           holder.address == place.address;
}

static const char *note_on(const struct wk_scene *scene, struct wk_holder place)
{
    if (is_at(scene->guarded, place))
        return scene->attempt.guard == WK_GUARD_FALSE_POSITIVE ? "fooled the guard"
                                                               : "fired the guard";
    if (is_at(scene->right, place))
        return "the walker needed this";
    return is_at(scene->taken, place) ? "the walker gave this" : NULL;
}

static json_t *hexadecimal(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}

static void choose_register(const struct wk_scene *scene, struct slot_choice *choice,
                            int32_t number)
{
    if (number >= 0 && wk_arch_register(scene->arch, number))
        choose(choice, (uint64_t)number);
}

static void choose_wrong_registers(const struct wk_scene *scene, struct slot_choice *choice)
{
    const struct wk_target *target = &scene->arch->target;
    const size_t most = choice->count + MAX_WRONG_REGISTERS;
    for (uint32_t i = 0; i < target->saved_count && choice->count < most; i++)
        if (scene->wrong >> i & 1)
            choose_register(scene, choice, target->saved[i]);
}

static char *register_label(const struct wk_scene *scene, int32_t number, uint64_t value)
{
    const struct wk_range stack = wk_machine_stack(scene->machine, scene->sp);
    if (number == scene->stack_register)
        return wk_strdup("stack pointer");
    if (value < stack.start || value >= stack.end)
        return wk_moment_label_register(scene->moment, number);
    char *slot = wk_scene_slot_name(scene, value);
    char *label = wk_format("points at %s", slot);
    free(slot);
    return label;
}

json_t *wk_scene_registers(const struct wk_scene *scene)
{
    const struct wk_target *target = &scene->arch->target;
    const struct wk_holder clues[] = {scene->guarded, scene->right, scene->taken};
    struct slot_choice choice = {0};
    choose_register(scene, &choice, scene->stack_register);
    choose_register(scene, &choice, target->fp);
    choose_register(scene, &choice, target->link);
    for (size_t i = 0; i < WK_COUNT(clues); i++)
        if (clues[i].kind == WK_IN_REGISTER)
            choose_register(scene, &choice, clues[i].number);
    choose_wrong_registers(scene, &choice);

    json_t *rows = json_array();
    for (size_t i = 0; i < choice.count; i++) {
        const int32_t number = (int32_t)choice.items[i];
        const uint64_t value = wk_reg(scene->snapshot, number);
        const struct wk_holder place = {.kind = WK_IN_REGISTER, .number = number};
        json_array_append_new(rows, json_pack("{ss so so ss*}", "name",
                                              wk_arch_register(scene->arch, number)->name, "value",
                                              hexadecimal(value), "label",
                                              wk_json_take(register_label(scene, number, value)),
                                              "note", note_on(scene, place)));
    }
    return rows;
}

static void choose_slot(const struct wk_scene *scene, struct slot_choice *choice, uint64_t address)
{
    const struct wk_region *region = wk_machine_region(scene->machine, address);
    if (region && (region->permissions & WK_PROT_WRITE) &&
        region->end - address >= scene->arch->target.word_size)
        choose(choice, address);
}

/* Reads away from the stack matter only where the runtime keeps its frames there. */
static void choose_reads(const struct wk_scene *scene, struct slot_choice *choice)
{
    const struct wk_attempt *attempt = &scene->attempt;
    const struct wk_range stack = wk_machine_stack(scene->machine, scene->sp);
    const bool anywhere = scene->annotations &&
                          (scene->annotations->view.logical || scene->annotations->stacks.count);
    const size_t most = anywhere ? MAX_SLOTS - 2 : choice->count + READS_FIRST;
    for (size_t i = 0; i < attempt->read_count && choice->count < most; i++) {
        const struct wk_range read = attempt->reads[i];
        if (read.end - read.start == scene->arch->target.word_size &&
            (anywhere || (read.start >= stack.start && read.start < stack.end)))
            choose_slot(scene, choice, read.start);
    }
}

/* The clues, then the walker's first reads, then the top of the stack. */
static void choose_slots(const struct wk_scene *scene, struct slot_choice *choice)
{
    const struct wk_holder clues[] = {scene->guarded, scene->right, scene->taken};
    const uint64_t word = scene->arch->target.word_size;
    for (size_t i = 0; i < WK_COUNT(clues); i++)
        if (clues[i].kind == WK_IN_SLOT)
            choose_slot(scene, choice, clues[i].address);
    choose_reads(scene, choice);
    for (uint64_t i = 0; i < MAX_SLOTS; i++)
        choose_slot(scene, choice, scene->sp - word + i * word);
}

static int by_address(const void *a, const void *b)
{
    return WK_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

json_t *wk_scene_slots(const struct wk_scene *scene)
{
    struct slot_choice choice = {0};
    choose_slots(scene, &choice);
    qsort(choice.items, choice.count, sizeof choice.items[0], by_address);
    json_t *rows = json_array();
    for (size_t i = 0; i < choice.count; i++) {
        const uint64_t address = choice.items[i];
        const bool after_gap = i && address > choice.items[i - 1] + scene->arch->target.word_size;
        const struct wk_holder place = {.kind = WK_IN_SLOT, .address = address};
        uint64_t value = 0;
        wk_machine_read_word(scene->machine, address, &value);
        json_array_append_new(
            rows,
            json_pack("{so so so so* so* ss*}", "name",
                      wk_json_take(wk_scene_slot_name(scene, address)), "value", hexadecimal(value),
                      "label", wk_json_take(wk_scene_slot_label(scene, address)), "read",
                      wk_scene_was_read(scene, address) ? json_true() : NULL, "gap",
                      after_gap ? json_true() : NULL, "note", note_on(scene, place)));
    }
    return rows;
}
