/* How a picture names code and memory. */
#include "base/demangle.h"
#include "explain/scene.h"
#include "result/text.h"

#include <inttypes.h>

enum {
    NEAR_SP = 1 << 20
};

json_t *wk_json_take(char *text)
{
    json_t *json = text ? wk_json_text(text) : NULL;
    free(text);
    return json;
}

char *wk_scene_place(const struct wk_scene *scene, uint64_t address, bool is_return_address)
{
    const uint64_t inside = address - is_return_address;
    const struct wk_region *region = wk_machine_region(scene->machine, inside);
    const struct wk_place place = wk_machine_place(scene->machine, inside);
    if (!region || !(region->permissions & WK_PROT_EXEC) || !place.end)
        return wk_format("0x%" PRIx64, address);
    char *name = wk_demangled(place.function);
    char *text = wk_format("%s+0x%" PRIx64, name, address - place.start);
    free(name);
    return text;
}

/* Whether the frame's pc follows a call. That of a logical frame may be a function's start. */
static bool is_waiting(const struct wk_true_frame *frame)
{
    return !frame->interrupted && frame->instruction < frame->frame.pc &&
           frame->frame.pc - frame->instruction <= 16;
}

char *wk_scene_true_place(const struct wk_scene *scene, size_t frame)
{
    return wk_scene_place(scene, scene->truth[frame].frame.pc, is_waiting(&scene->truth[frame]));
}

char *wk_scene_walked_place(const struct wk_scene *scene, size_t frame)
{
    const uint64_t pc = scene->attempt.walk->frames[frame].pc;
    for (size_t i = 0; i < scene->depth; i++)
        if (scene->truth[i].frame.pc == pc)
            return wk_scene_true_place(scene, i);
    return wk_scene_place(scene, pc, false);
}

char *wk_scene_slot_name(const struct wk_scene *scene, uint64_t address)
{
    const int64_t offset = (int64_t)(address - scene->sp);
    if (offset <= -NEAR_SP || offset >= NEAR_SP)
        return wk_format("0x%" PRIx64, address);
    return wk_format("%s%+" PRId64, wk_arch_register(scene->arch, scene->stack_register)->name,
                     offset);
}

/* Only on the stack is every store followed, so only there is a slot known to be unwritten. */
char *wk_scene_slot_label(const struct wk_scene *scene, uint64_t address)
{
    const struct wk_range stack = wk_machine_stack(scene->machine, scene->sp);
    char *label = wk_moment_label_slot(scene->moment, address);
    if (strcmp(label, "unwritten") != 0 || (address >= stack.start && address < stack.end))
        return label;
    free(label);
    uint64_t value = 0;
    wk_machine_read_word(scene->machine, address, &value);
    const struct wk_place place = wk_machine_place(scene->machine, value);
    return place.is_function
               ? wk_format("off the stack: %s+0x%" PRIx64, place.function, value - place.start)
               : wk_strdup("off the stack");
}
