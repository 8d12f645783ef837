/* The one sentence of a picture. It states what was seen, and guesses nothing about the walker. */
#include "base/demangle.h"
#include "explain/scene.h"

#include <inttypes.h>

static void put_taken(FILE *out, const char *before, char *text)
{
    fprintf(out, "%s%s", before, text);
    free(text);
}

static void put_holder(FILE *out, const char *before, const struct wk_scene *scene,
                       struct wk_holder holder)
{
    fputs(before, out);
    if (holder.kind == WK_IN_REGISTER) {
        fputs(wk_arch_register(scene->arch, holder.number)->name, out);
        return;
    }
    put_taken(out, "[", wk_scene_slot_name(scene, holder.address));
    fputc(']', out);
}

static void put_guard(FILE *out, const struct wk_scene *scene)
{
    const struct wk_attempt *attempt = &scene->attempt;
    fputs("The guard fired", out);
    if (scene->guarded.kind != WK_NOWHERE)
        put_holder(out, " on ", scene, scene->guarded);
    if (attempt->guard == WK_GUARD_FALSE_POSITIVE)
        fprintf(out, " = 0x%" PRIx64 ", which looks like a return into the entry stub but is: %s",
                attempt->guard_value, attempt->guard_cause);
    else
        fprintf(out,
                ", a true return into the entry stub, and without it the walk would %s the "
                "entry frame",
                attempt->guard == WK_GUARD_NEEDED ? "have missed" : "not have missed");
}

static void put_source(FILE *out, const struct wk_scene *scene)
{
    const struct wk_holder taken = scene->taken;
    put_taken(out, "", wk_scene_walked_place(scene, scene->attempt.difference));
    if (taken.kind == WK_NOWHERE)
        return;
    put_holder(out, ", the value in ", scene, taken);
    put_taken(out, " (",
              taken.kind == WK_IN_SLOT ? wk_scene_slot_label(scene, taken.address)
                                       : wk_moment_label_register(scene->moment, taken.number));
    fputc(')', out);
}

static void put_true_frame(FILE *out, const char *before, const struct wk_scene *scene)
{
    put_taken(out, before, wk_scene_true_place(scene, scene->attempt.difference));
    if (scene->right.kind == WK_NOWHERE)
        return;
    put_holder(out, ", which is in ", scene, scene->right);
    if (scene->right.kind == WK_IN_SLOT && scene->attempt.read_count &&
        !wk_scene_was_read(scene, scene->right.address))
        fputs(" and was never read", out);
}

static bool frame_pointer_of(const struct wk_scene *scene, size_t index, uint64_t *value)
{
    const struct wk_target *target = &scene->arch->target;
    const struct wk_frame *frame = &scene->truth[index].frame;
    for (uint32_t i = 0; i < target->saved_count; i++) {
        *value = frame->saved[i];
        if (target->saved[i] == target->fp)
            return frame->known >> i & 1;
    }
    return false;
}

/* Whether the walker is seen to have gone where the frame pointer leads, or to have stopped at a
 * null one. */
static bool followed(const struct wk_scene *scene, uint64_t frame_pointer)
{
    return wk_scene_was_read(scene, frame_pointer) ||
           wk_scene_was_read(scene, frame_pointer - 2 * scene->arch->target.word_size) ||
           (!frame_pointer && !scene->attempt.read_count && scene->attempt.walk->count == 1);
}

static void put_frame_pointer(FILE *out, const struct wk_scene *scene)
{
    const struct wk_attempt *attempt = &scene->attempt;
    const struct wk_target *target = &scene->arch->target;
    uint64_t own;
    uint64_t callers;
    if (!frame_pointer_of(scene, attempt->difference - 1, &own) ||
        !frame_pointer_of(scene, attempt->difference, &callers) || !followed(scene, own))
        return;
    const char *name = wk_arch_register(scene->arch, target->fp)->name;
    char *callee = wk_demangled(
        wk_machine_place(scene->machine, scene->truth[attempt->difference - 1].instruction)
            .function);
    const struct wk_range stack = wk_machine_stack(scene->machine, scene->sp);
    if (own == callers)
        fprintf(out, "; in %s, %s holds the caller's value, not a frame record of its own", callee,
                name);
    else if (own < stack.start || own >= stack.end)
        fprintf(out, "; in %s, %s is 0x%" PRIx64 ", which is not on the stack", callee, name, own);
    free(callee);
}

static void put_difference(FILE *out, const struct wk_scene *scene)
{
    const struct wk_attempt *attempt = &scene->attempt;
    const uint32_t index = attempt->difference;
    if (attempt->verdict == WK_MISSING_FRAME) {
        put_true_frame(out, "The walk skipped ", scene);
    } else if (index >= attempt->walk->count) {
        put_true_frame(out, "The walk stopped short of ", scene);
    } else {
        fprintf(out, "As frame %" PRIu32 " the walker gave ", index);
        put_source(out, scene);
        if (index < scene->depth)
            put_true_frame(out, ", instead of ", scene);
        else
            fputs(", but the true stack has ended", out);
    }
    if (index > 0 && index < scene->depth)
        put_frame_pointer(out, scene);
}

static bool blames(const struct wk_finding *finding, const char *culprit)
{
    return finding && finding->at_fault && strcmp(finding->at_fault, culprit) == 0;
}

/* Whether the frames at the first difference tell the story by themselves. */
static bool differs_in_pc(const struct wk_scene *scene)
{
    const struct wk_attempt *attempt = &scene->attempt;
    const uint32_t index = attempt->difference;
    const bool walked = index < attempt->walk->count;
    if (attempt->verdict < WK_MISSING_FRAME || attempt->verdict > WK_TRUNCATED || scene->wrong)
        return false;
    if (index >= scene->depth)
        return walked;
    return attempt->verdict != WK_WRONG_FRAME || !walked ||
           attempt->walk->frames[index].pc != scene->truth[index].frame.pc;
}

static void put_fault(FILE *out, const struct wk_scene *scene)
{
    static const char *const openings[WK_VERDICT_COUNT] = {
        [WK_WRONG_REGISTER] = "Every pc is right, but ",
        [WK_WILD_READ] = "The walker made a read that would have killed a real process: ",
        [WK_CRASH] = "The walker died: ",
        [WK_HANG] = "The walker did not finish: ",
    };
    const struct wk_attempt *attempt = &scene->attempt;
    const struct wk_finding *finding = scene->review->finding;
    const bool has_detail = attempt->detail && *attempt->detail;
    if (blames(finding, "table") && finding->declared_rule) {
        const char *quote = strcmp(finding->declared_rule, "no entry") == 0 ? "" : "\"";
        char *name = wk_demangled(finding->function);
        fprintf(out, "At %s+0x%" PRIx64 " the table has %s%s%s", name, finding->offset, quote,
                finding->declared_rule, quote);
        free(name);
        if (finding->right_rule)
            fprintf(out, ", where \"%s\" would be right", finding->right_rule);
        else if (has_detail)
            fprintf(out, ", so %s", attempt->detail);
    } else if (differs_in_pc(scene)) {
        put_difference(out, scene);
    } else {
        fprintf(out, "%s%s",
                openings[attempt->verdict] ? openings[attempt->verdict] : "The walk went wrong: ",
                has_detail ? attempt->detail : "no reason given");
    }
}

char *wk_scene_cause(const struct wk_scene *scene)
{
    const struct wk_attempt *attempt = &scene->attempt;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        abort();
    if (attempt->guard < WK_GUARD_MISSED)
        put_guard(out, scene);
    else if (blames(scene->review->finding, "program") && scene->review->finding->detail)
        fprintf(out, "No unwind rule can mend this: %s", scene->review->finding->detail);
    else if (attempt->verdict == WK_DECLINED)
        fprintf(out, "The walker declined: %s",
                attempt->detail ? attempt->detail : "no reason given");
    else if (attempt->verdict != WK_EXACT)
        put_fault(out, scene);
    else if (scene->review->is_survival_only)
        fputs("The walk ended with no crash, hang or wild read; its frames are not judged", out);
    else if (attempt->detail)
        fputs(attempt->detail, out);
    else
        fputs("The walk gives the true stack", out);
    if (attempt->guard == WK_GUARD_MISSED)
        fputs("; the guard stayed silent, and the entry frame was missed", out);
    if (wk_moment_is_partly_judged(scene->moment))
        fprintf(
            out,
            "; only frames up to #%zu are judged, since execution never showed what lies beyond",
            scene->depth - 1);
    fputc('.', out);
    fclose(out);
    return text;
}
