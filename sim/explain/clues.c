/* Finds where the return address that a walker needed is, and where it took its own from. */
#include "explain/scene.h"
#include "judge/compare.h"

enum {
    MAX_SEARCHED_WORDS = 1 << 16,
    WORDS_BELOW_FRAME = 32
};

bool wk_scene_was_read(const struct wk_scene *scene, uint64_t address)
{
    const struct wk_attempt *attempt = &scene->attempt;
    for (size_t i = 0; i < attempt->read_count; i++)
        if (attempt->reads[i].start < address + scene->arch->target.word_size &&
            address < attempt->reads[i].end)
            return true;
    return false;
}

static bool slot_holds(const struct wk_scene *scene, uint64_t address, uint64_t pc)
{
    uint64_t value;
    return wk_machine_read_word(scene->machine, address, &value) &&
           (value == pc || (value & scene->arch->target.code_mask) == pc);
}

static bool register_holds(const struct wk_scene *scene, int32_t number, uint64_t pc)
{
    return number >= 0 && (wk_reg(scene->snapshot, number) & scene->arch->target.code_mask) == pc;
}

static bool is_live_return_address(char *label)
{
    const bool is_live = strncmp(label, "return address", strlen("return address")) == 0;
    free(label);
    return is_live;
}

static struct wk_holder search_stack(const struct wk_scene *scene, uint64_t pc, uint64_t from,
                                     uint64_t to)
{
    const uint64_t word = scene->arch->target.word_size;
    const uint64_t words = (WK_MAX(from, to) - WK_MIN(from, to)) / word;
    for (uint64_t i = 0; i <= words && i < MAX_SEARCHED_WORDS; i++) {
        const uint64_t address = from < to ? from + i * word : from - i * word;
        if (slot_holds(scene, address, pc) &&
            is_live_return_address(wk_moment_label_slot(scene->moment, address)))
            return (struct wk_holder){.kind = WK_IN_SLOT, .address = address};
    }
    return (struct wk_holder){WK_NOWHERE};
}

/* From the caller's frame downwards, since in a recursion many slots hold the same address. */
static struct wk_holder find_right_slot(const struct wk_scene *scene, size_t index)
{
    const struct wk_target *target = &scene->arch->target;
    const struct wk_frame *frame = &scene->truth[index].frame;
    const uint64_t word = target->word_size;
    if (scene->stack_register == target->sp)
        return search_stack(scene, frame->pc,
                            target->link == WK_REG_NONE
                                ? frame->sp - word
                                : frame->sp + WK_MAX((uint64_t)target->cfa_offset, word),
                            scene->truth[index - 1].frame.sp - WORDS_BELOW_FRAME * word);
    /* True frames do not give a runtime's own stack pointer, so only a first match is certain. */
    for (size_t i = 1; i < index; i++)
        if (scene->truth[i].frame.pc == frame->pc)
            return (struct wk_holder){WK_NOWHERE};
    return search_stack(scene, frame->pc, scene->sp,
                        wk_machine_stack(scene->machine, scene->sp).end);
}

static struct wk_holder find_right_register(const struct wk_scene *scene, size_t index)
{
    for (uint32_t i = 0; i < scene->arch->register_count; i++) {
        const int32_t number = scene->arch->registers[i].dwarf;
        if (register_holds(scene, number, scene->truth[index].frame.pc) &&
            is_live_return_address(wk_moment_label_register(scene->moment, number)))
            return (struct wk_holder){.kind = WK_IN_REGISTER, .number = number};
    }
    return (struct wk_holder){WK_NOWHERE};
}

static struct wk_holder find_right(const struct wk_scene *scene, size_t index)
{
    if (index == 0 || index >= scene->depth || !(scene->truth[index].frame.flags & WK_FRAME_SP))
        return (struct wk_holder){WK_NOWHERE};
    const struct wk_holder in_register = find_right_register(scene, index);
    if (index == 1 && in_register.kind != WK_NOWHERE)
        return in_register;
    const struct wk_holder in_slot = find_right_slot(scene, index);
    return in_slot.kind != WK_NOWHERE ? in_slot : in_register;
}

/* Reads that supplied the same address to earlier frames are passed over. */
static struct wk_holder find_taken(const struct wk_scene *scene, size_t index)
{
    const struct wk_attempt *attempt = &scene->attempt;
    const struct wk_target *target = &scene->arch->target;
    if (index == 0 || index >= attempt->walk->count)
        return (struct wk_holder){WK_NOWHERE};
    const uint64_t pc = attempt->walk->frames[index].pc;
    size_t earlier = 0;
    for (size_t i = 1; i < index; i++)
        earlier += attempt->walk->frames[i].pc == pc;
    for (size_t i = 0; i < attempt->read_count; i++)
        if (attempt->reads[i].end - attempt->reads[i].start == target->word_size &&
            slot_holds(scene, attempt->reads[i].start, pc) && earlier-- == 0)
            return (struct wk_holder){.kind = WK_IN_SLOT, .address = attempt->reads[i].start};
    if (register_holds(scene, target->link, pc))
        return (struct wk_holder){.kind = WK_IN_REGISTER, .number = target->link};
    return (struct wk_holder){WK_NOWHERE};
}

static uint64_t find_wrong_values(const struct wk_scene *scene, size_t index)
{
    const struct wk_walk *walk = scene->attempt.walk;
    if (index >= scene->depth || index >= walk->count ||
        walk->frames[index].pc != scene->truth[index].frame.pc)
        return 0;
    return wk_wrong_values(&walk->frames[index], &scene->truth[index].frame);
}

void wk_scene_find_clues(struct wk_scene *scene)
{
    const struct wk_attempt *attempt = &scene->attempt;
    const uint64_t location = attempt->walk->guard_location;
    const bool compared =
        attempt->verdict >= WK_MISSING_FRAME && attempt->verdict <= WK_WRONG_REGISTER;
    /* The pc is right in a frame that is blamed for a value, even one that the walk does not list.
     */
    const uint64_t failed = scene->review->finding ? scene->review->finding->failed : 0;
    const bool has_others =
        attempt->difference < scene->depth && scene->truth[attempt->difference].others;
    const uint64_t others = has_others ? ~(WK_SAVED_BITS | WK_BIT_SP | WK_BIT_PC) : 0;
    if (compared)
        scene->wrong = find_wrong_values(scene, attempt->difference) | (failed & others);
    if (compared && !scene->wrong && !(failed & ~WK_BIT_PC)) {
        scene->right = find_right(scene, attempt->difference);
        scene->taken = find_taken(scene, attempt->difference);
    }
    if (attempt->walk->guard == WK_GUARD_FIRED_ON_SLOT)
        scene->guarded = (struct wk_holder){.kind = WK_IN_SLOT, .address = location};
    else if (attempt->walk->guard == WK_GUARD_FIRED_ON_REGISTER &&
             wk_arch_register(scene->arch, (int32_t)location))
        scene->guarded = (struct wk_holder){.kind = WK_IN_REGISTER, .number = (int32_t)location};
}
