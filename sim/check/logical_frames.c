#include "check/logical_frames.h"

#include "check/verdict.h"
#include "judge/search.h"
#include "truth/stack.h"

#include <inttypes.h>

#define MAX_NAME 128
#define MAX_NAMES 100000

static void fail(struct wk_session *session, const struct wk_runtime_line *line, const char *cause)
{
    struct wk_truth *truth = &session->thread->truth;
    truth->failed = true;
    wk_fail(&truth->failure, "%s:%" PRIu32 ": at %s, in step %" PRIu64 ", %s",
            session->job->runtime_file->path, line->number, line->name, session->step, cause);
}

static bool read_argument(struct wk_machine *machine, uint32_t index, uint64_t *value)
{
    const struct wk_convention *convention = wk_machine_convention(machine);
    const struct wk_target *target = &wk_machine_mode(machine)->target;
    if (index < convention->argument_count) {
        *value = wk_machine_get(machine, convention->arguments[index]);
        return true;
    }
    const uint64_t first = wk_machine_get(machine, target->sp) + wk_call_push_size(target) +
                           convention->argument_offset;
    return wk_machine_read_word(
        machine, first + (uint64_t)(index - convention->argument_count) * target->word_size, value);
}

static bool evaluate(struct wk_session *session, const struct wk_operand *operand, uint64_t *value)
{
    struct wk_machine *machine = session->machine;
    bool is_mapped = true;
    *value = (uint64_t)operand->base;
    if (operand->kind == WK_OPERAND_REGISTER)
        *value = wk_machine_get(machine, (int32_t)operand->base);
    else if (operand->kind == WK_OPERAND_ARGUMENT)
        is_mapped = read_argument(machine, (uint32_t)operand->base, value);
    const uint64_t mask = session->thread->snapshot.word_mask;
    for (uint32_t i = 0; is_mapped && i < operand->load_count; i++)
        is_mapped =
            wk_machine_read_word(machine, (*value + (uint64_t)operand->offsets[i]) & mask, value);
    *value &= mask;
    return is_mapped;
}

static void learn_name(struct wk_logical_frames *logical, struct wk_machine *machine, uint64_t id,
                       uint64_t address)
{
    if (!address || wk_map_get(&logical->names, id) || logical->names.count >= MAX_NAMES)
        return;
    char name[MAX_NAME] = "";
    for (size_t i = 0; i + 1 < sizeof name; i++)
        if (!wk_machine_read(machine, address + i, name + i, 1) || !name[i])
            break;
    if (*name)
        wk_map_put(&logical->names, id, wk_strdup(name));
}

static bool describe_frame(struct wk_logical_frames *logical, struct wk_session *session,
                           const struct wk_runtime_line *line, struct wk_call *call)
{
    const struct wk_truth *truth = &session->thread->truth;
    const struct wk_call *caller = wk_newest_call(truth->stack);
    /* Every mark is the same empty function, so it is its caller that answers for the frame. */
    *call = (struct wk_call){.site = line->is_mark && caller ? caller->site : truth->site};
    call->frame.flags = line->value.kind == WK_OPERAND_ABSENT ? 0 : WK_FRAME_VALUE;
    uint64_t name = 0;
    if (!evaluate(session, &line->id, &call->frame.pc) ||
        !evaluate(session, &line->value, &call->frame.value) ||
        !evaluate(session, &line->label, &name)) {
        fail(session, line, "an operand is in unmapped memory");
        return false;
    }
    learn_name(logical, session->machine, call->frame.pc, name);
    return true;
}

void wk_logical_follow(struct wk_logical_frames *logical, struct wk_session *session,
                       const struct wk_runtime_line *line)
{
    struct wk_truth *truth = &session->thread->truth;
    logical->leeway.cause =
        logical->settles || line->kind == WK_SAYS_DRIFT ? line->kind : WK_SAYS_SETTLE;
    if (line->kind == WK_SAYS_MOVE || line->kind == WK_SAYS_LEAVE) {
        if (!truth->logical.count) {
            logical->leeway.cause = WK_SAYS_SETTLE;
            fail(session, line, "no frame has been entered");
            return;
        }
        logical->leeway.former = truth->logical.items[--truth->logical.count];
    }
    if (line->kind != WK_SAYS_ENTER && line->kind != WK_SAYS_MOVE)
        return;
    struct wk_call call;
    if (truth->logical.count >= truth->setup.max_depth)
        fail(session, line, "there are more frames than --max-depth allows; are they never left?");
    else if (describe_frame(logical, session, line, &call))
        WK_APPEND(&truth->logical, call);
}

/* A logical stack that differs from the truth's at its top. */
struct right_answer {
    bool drops_newest;
    const struct wk_call *adds; /* or NULL */
};

static void view_answer(struct wk_logical_frames *logical, struct wk_session *session,
                        struct right_answer answer)
{
    __typeof__(session->thread->truth.logical) *stack = &session->thread->truth.logical;
    const size_t count = stack->count;
    const struct wk_call newest = count ? stack->items[count - 1] : (struct wk_call){0};
    stack->count -= answer.drops_newest && count;
    if (answer.adds)
        logical->stand_in = WK_APPEND(stack, *answer.adds);
    wk_view_true_frames(session);
    struct wk_frames *frames = &session->scratch.frames;
    if (answer.adds && frames->count && frames->list.items[0] == &stack->items[stack->count - 1])
        frames->list.items[0] = &logical->stand_in;
    stack->count = count;
    if (count)
        stack->items[count - 1] = newest;
}

/* SIZE_MAX if the walk is the view; otherwise how far they agree. */
static size_t likeness(const struct wk_walk_scratch *scratch)
{
    const struct wk_pcs walked = {scratch->walk.pcs, scratch->walk.pc_count};
    const struct wk_pcs viewed = {scratch->frames.pcs, scratch->frames.judged};
    const size_t agreed = wk_pcs_agree(walked, viewed);
    return agreed == walked.count && agreed == viewed.count ? SIZE_MAX : agreed;
}

bool wk_logical_fit(struct wk_logical_frames *logical, struct wk_session *session)
{
    const struct wk_leeway *leeway = &logical->leeway;
    const struct wk_walk *walk = &session->scratch.walk;
    size_t best = likeness(&session->scratch);
    if (leeway->cause == WK_SAYS_SETTLE || best == SIZE_MAX)
        return false;
    const bool drifts = leeway->cause == WK_SAYS_DRIFT;
    const struct wk_call unknown = {.frame.pc = walk->pc_count ? walk->pcs[0] : 0,
                                    .site = session->thread->truth.site};
    const struct right_answer answers[] = {
        {leeway->cause != WK_SAYS_LEAVE,
         drifts || leeway->cause == WK_SAYS_ENTER ? NULL : &leeway->former},
        {false, &unknown},
    };
    struct right_answer chosen = {false, NULL};
    for (size_t i = 0; i < (drifts && walk->pc_count ? 2U : 1U); i++) {
        view_answer(logical, session, answers[i]);
        const size_t fit = likeness(&session->scratch);
        /* An unknown frame agrees with any walk, which is no reason to prefer it. */
        if (fit == SIZE_MAX || fit > best + i) {
            best = fit;
            chosen = answers[i];
        }
        if (fit == SIZE_MAX)
            return drifts;
    }
    view_answer(logical, session, chosen);
    return false;
}

static void name_frames(const struct wk_logical_frames *logical, struct wk_shown_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        struct wk_shown_frame *frame = stack->frames[i];
        const char *name = wk_map_get(&logical->names, frame->pc);
        if (name) {
            free(frame->function);
            frame->function = wk_strdup(name);
            frame->offset = 0;
        }
    }
}

void wk_logical_name(const struct wk_logical_frames *logical, struct wk_run *run)
{
    for (size_t i = 0; i < run->finding_count; i++) {
        name_frames(logical, &run->findings[i]->truth);
        name_frames(logical, &run->findings[i]->walked);
    }
}
