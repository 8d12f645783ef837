#include "base/names.h"
#include "explain/scene.h"
#include "result/text.h"
#include "truth/truth.h"

#include <inttypes.h>

enum {
    FRAMES_SHOWN = 7,
    FRAMES_BEFORE_DIFFERENCE = 3
};

struct wk_painter *wk_painter_create(void)
{
    struct wk_painter *painter = WK_NEW(struct wk_painter);
    painter->disassembler = wk_disassembler_create();
    painter->rules = wk_rule_reader_create();
    return painter;
}

void wk_painter_destroy(struct wk_painter *painter)
{
    wk_disassembler_destroy(painter->disassembler);
    wk_rule_reader_destroy(painter->rules);
    free(painter);
}

/* A register keeps its value until the walk claims another. */
static uint64_t walked_other(const struct wk_scene *scene, size_t frame, uint32_t index)
{
    const struct wk_walk *walk = scene->attempt.walk;
    uint64_t value[2] = {0};
    scene->snapshot->host->reg_wide(scene->snapshot, scene->arch->target.others[index].number,
                                    value);
    for (uint32_t i = 0; i < WK_MIN(walk->claim_count, walk->claim_capacity); i++)
        if (walk->claims[i].index == index && walk->claims[i].frame <= frame)
            value[0] = walk->claims[i].value[0];
    return value[0] & wk_promised_bits(wk_moment_convention(scene->moment), index);
}

/* One side of a row, with the runtime's value, or with the first of the `wrong` ones. Of a vector
 * register that is the low half. */
static json_t *frame_text(const struct wk_scene *scene, size_t index, bool is_true, uint64_t wrong)
{
    const struct wk_frame *frame =
        is_true ? &scene->truth[index].frame : &scene->attempt.walk->frames[index];
    char *place = is_true ? wk_scene_true_place(scene, index) : wk_scene_walked_place(scene, index);
    if (!wrong && !(frame->flags & WK_FRAME_VALUE))
        return wk_json_take(place);
    char *text;
    if (wrong) {
        const int bit = __builtin_ctzll(wrong & WK_BIT_SP ? WK_BIT_SP : wrong);
        const uint32_t other = (uint32_t)bit - WK_MAX_SAVED;
        const uint64_t value = wrong & WK_BIT_SP    ? frame->sp
                               : bit < WK_MAX_SAVED ? frame->saved[bit]
                               : is_true            ? scene->truth[index].others[other][0]
                                                    : walked_other(scene, index, other);
        const char *name = wrong & WK_BIT_SP
                               ? wk_arch_register(scene->arch, scene->arch->target.sp)->name
                               : wk_name_of_bit(scene->arch, bit);
        text = wk_format("%s %s=0x%" PRIx64, place, name, value);
    } else {
        text = wk_format("%s [0x%" PRIx64 "]", place, frame->value);
    }
    free(place);
    return wk_json_take(text);
}

static json_t *frame_row(const struct wk_scene *scene, size_t index, bool differs)
{
    const uint64_t wrong = differs ? scene->wrong : 0;
    json_t *row =
        json_pack("{sI so*}", "index", (json_int_t)index, "differs", differs ? json_true() : NULL);
    if (index < scene->depth)
        json_object_set_new(row, "truth", frame_text(scene, index, true, wrong));
    if (index < scene->attempt.walk->count)
        json_object_set_new(row, "walked", frame_text(scene, index, false, wrong));
    return row;
}

static json_t *frames_of(const struct wk_scene *scene)
{
    const struct wk_attempt *attempt = &scene->attempt;
    /* A walk that died has no frame that came out wrong. */
    const bool compared = wk_is_fault(attempt->verdict) && attempt->verdict <= WK_WRONG_REGISTER;
    const size_t focus = compared ? attempt->difference : 0;
    const size_t first = focus < FRAMES_SHOWN - 1 ? 0 : focus - FRAMES_BEFORE_DIFFERENCE;
    const size_t end =
        WK_MIN(WK_MAX(scene->depth, (size_t)attempt->walk->count), first + FRAMES_SHOWN);
    json_t *rows = json_array();
    for (size_t i = first; i < end; i++)
        json_array_append_new(rows, frame_row(scene, i, compared && i == focus));
    return rows;
}

static void apply_hindsight(const struct wk_review *review, struct wk_attempt *attempt)
{
    const struct wk_finding *finding = review->finding;
    if (finding && wk_is_fault(attempt->verdict)) {
        attempt->verdict = finding->verdict;
        attempt->blamed_frame = finding->blamed_frame;
        attempt->difference = finding->difference;
        attempt->detail = finding->detail;
    } else if (review->is_faultless && wk_is_fault(attempt->verdict) &&
               attempt->verdict <= WK_WRONG_REGISTER) {
        attempt->verdict = WK_EXACT;
        attempt->detail = "The walk differs from the stack of this instant, but is excused by what "
                          "follows: a non-local jump, or a return with registers changed";
    }
}

json_t *wk_paint(struct wk_painter *painter, struct wk_moment *moment,
                 const struct wk_review *review)
{
    struct wk_scene scene = {.painter = painter,
                             .moment = moment,
                             .machine = wk_moment_machine(moment),
                             .arch = wk_moment_arch(moment),
                             .review = review};
    if (!wk_moment_walk(moment, review->config, &scene.attempt))
        return NULL;
    apply_hindsight(review, &scene.attempt);
    scene.snapshot = wk_moment_snapshot(moment);
    scene.annotations = wk_moment_annotations(moment);
    scene.stack_register =
        scene.annotations && wk_arch_register(scene.arch, scene.annotations->stack_register)
            ? scene.annotations->stack_register
            : scene.arch->target.sp;
    scene.sp = wk_reg(scene.snapshot, scene.stack_register);
    scene.truth = wk_moment_truth(moment, &scene.depth);
    wk_scene_find_clues(&scene);
    const enum wk_guard_outcome guard = scene.attempt.guard;
    return json_pack(
        "{sI so ss so ss ss* so so so so so sI sI ss* so*}", "step",
        (json_int_t)wk_moment_step(moment), "at",
        wk_json_take(wk_scene_place(&scene, scene.snapshot->pc, false)), "arch",
        scene.arch->target.name, "walker", wk_json_text(review->walker), "verdict",
        wk_verdict_names[scene.attempt.verdict], "guard",
        guard == WK_GUARD_NONE ? NULL : wk_guard_outcome_names[guard], "cause",
        wk_json_take(wk_scene_cause(&scene)), "code", wk_scene_code(&scene), "registers",
        wk_scene_registers(&scene), "slots", wk_scene_slots(&scene), "frames", frames_of(&scene),
        "true-depth", (json_int_t)scene.depth, "walked-depth",
        (json_int_t)scene.attempt.walk->count, "note", wk_disassembler_note(scene.arch), "thread",
        wk_machine_has_threads(wk_moment_machine(moment)) ? json_integer(scene.snapshot->thread_id)
                                                          : NULL);
}
