#include "check/described.h"

#include "base/demangle.h"
#include "check/logical_frames.h"
#include "check/verdict.h"
#include "judge/search.h"
#include "machine/jit/announcements.h"
#include "result/run.h"
#include "truth/stack.h"

#include <inttypes.h>

/* Span flags that only a runtime file gives. */
enum {
    ENDS_WALK = 1 << 16,
    IS_PLACE = 1 << 17,
};

/* What a thread leaves behind while another runs. */
struct waiting_thread {
    __typeof__(((struct wk_truth *)0)->logical) frames;
    struct wk_leeway leeway;
    uint64_t state;
};

struct wk_described {
    const struct wk_runtime_file *file;
    bool shows_all;
    bool has_entry_stub;
    bool has_ends;
    bool *has_run;     /* for each line: some code that it names has */
    uint64_t *excused; /* for each walker: walks whose view was fitted on their own word */
    bool had_frames;   /* some check had any to report */

    struct wk_place last_place; /* of the last new site... */
    uint32_t last_flags;        /* ...and what all of its function gets */
    uint64_t last_activation;
    bool is_under_entry_stub; /* that activation */
    uint64_t generation;      /* at which the thread's variable was looked for */
    bool has_variable;

    uint32_t thread_id;
    struct wk_map waiting; /* by thread id */
    struct wk_logical_frames logical;
};

/* Where the module of `place` has this name, an alias or a label too; 0 if it has none. */
static uint64_t address_beside(const struct wk_place *place, const char *name)
{
    const struct wk_symbol *symbol =
        place->loaded ? wk_image_function_named(place->loaded->image, name) : NULL;
    return symbol ? symbol->start + place->loaded->module.bias : 0;
}

static bool selects(const struct wk_runtime_line *line, const struct wk_place *place)
{
    switch (line->selector) {
    case WK_SELECT_FUNCTION:
        return wk_symbol_matches(line->name, place->function) ||
               (place->is_function && address_beside(place, line->name) == place->start);
    case WK_SELECT_MODULE:
        return place->loaded && wk_names_module(line->name, place->loaded);
    case WK_SELECT_MODULE_OF:
        return address_beside(place, line->name);
    case WK_SELECT_GENERATED:
        break;
    }
    return !place->loaded || strcmp(place->loaded->module.name, WK_JIT_MODULE) == 0;
}

static bool is_at(const struct wk_runtime_line *line, const struct wk_site *site)
{
    const uint64_t start = site->address - line->offset;
    return wk_line_is_place(line) && site->place.is_function &&
           ((start == site->place.start && wk_symbol_is(line->name, site->place.function)) ||
            start == address_beside(&site->place, line->name));
}

static uint32_t flags_of(struct wk_described *described, const struct wk_place *place)
{
    static const uint32_t given[] = {[WK_SAYS_HIDE] = WK_SPAN_HIDDEN,
                                     [WK_SAYS_ENTRY_STUB] = WK_SPAN_ENTRY_STUB,
                                     [WK_SAYS_END] = ENDS_WALK};
    bool is_shown = described->shows_all;
    uint32_t flags = 0;
    WK_EACH (line, &described->file->lines) {
        if (wk_line_is_place(line) || !selects(line, place))
            continue;
        described->has_run[line - described->file->lines.items] = true;
        is_shown |= line->kind == WK_SAYS_SHOW;
        flags |= given[line->kind];
    }
    return flags | (is_shown ? 0 : WK_SPAN_HIDDEN);
}

void wk_described_site(const struct wk_session *session, struct wk_site *site)
{
    struct wk_described *described = session->described;
    const struct wk_place *last = &described->last_place;
    if (last->function != site->place.function || last->start != site->place.start ||
        last->loaded != site->place.loaded)
        described->last_flags = flags_of(described, &site->place);
    described->last_place = site->place;
    site->span_flags |= described->last_flags;
    WK_EACH (line, &described->file->lines)
        site->span_flags |= is_at(line, site) ? IS_PLACE : 0;
}

static bool is_under_entry_stub(struct wk_described *described, const struct wk_truth *truth)
{
    if (described->last_activation != wk_running(truth)->serial) {
        described->last_activation = wk_running(truth)->serial;
        described->is_under_entry_stub = false;
        WK_EACH (call, &truth->stack->calls)
            described->is_under_entry_stub |= call->site->span_flags & WK_SPAN_ENTRY_STUB;
    }
    return described->is_under_entry_stub || (truth->site->span_flags & WK_SPAN_ENTRY_STUB);
}

static void switch_thread(struct wk_described *described, struct wk_thread *thread)
{
    const struct waiting_thread left = {thread->truth.logical, described->logical.leeway,
                                        thread->snapshot.thread};
    wk_map_put(&described->waiting, described->thread_id, wk_copy(&left, sizeof left));
    described->thread_id = thread->snapshot.thread_id;
    struct waiting_thread *found = wk_map_take(&described->waiting, described->thread_id);
    const struct waiting_thread next =
        found ? *found : (struct waiting_thread){.leeway.cause = WK_SAYS_SETTLE};
    free(found);
    thread->truth.logical = next.frames;
    described->logical.leeway = next.leeway;
    if (described->file->thread_register != WK_REG_NONE)
        thread->snapshot.thread = next.state;
}

static uint64_t find_variable(const struct wk_machine *machine, const char *name)
{
    const struct wk_loaded *loaded;
    for (size_t i = 0; (loaded = wk_machine_module(machine, i)); i++) {
        const uint64_t address = wk_image_variable_named(loaded->image, name);
        if (address)
            return address + loaded->module.bias;
    }
    return 0;
}

/* Other code may use the register for anything, so there a walker gets its last value, much as a
 * profiler finds the thread in thread-local storage. */
static void find_thread_state(struct wk_described *described, struct wk_session *session)
{
    const struct wk_runtime_file *file = described->file;
    struct wk_thread *thread = session->thread;
    if (file->thread_variable && described->generation != wk_machine_generation(session->machine)) {
        described->generation = wk_machine_generation(session->machine);
        thread->snapshot.thread = find_variable(session->machine, file->thread_variable);
        described->has_variable |= thread->snapshot.thread != 0;
    }
    if (file->thread_register == WK_REG_NONE)
        return;
    if (!(thread->truth.site->span_flags & (WK_SPAN_HIDDEN | WK_SPAN_ENTRY_STUB)))
        thread->snapshot.thread = wk_registers_get(&thread->registers, file->thread_register);
    else if (thread->snapshot.thread && described->has_entry_stub &&
             !is_under_entry_stub(described, &thread->truth))
        thread->snapshot.thread = 0;
}

static void arrived(void *state, struct wk_session *session, const struct wk_site *from)
{
    (void)from;
    struct wk_described *described = state;
    const struct wk_truth *truth = &session->thread->truth;
    if (described->thread_id != session->thread->snapshot.thread_id)
        switch_thread(described, session->thread);
    find_thread_state(described, session);
    if (!(truth->site->span_flags & IS_PLACE))
        return;
    WK_EACH (line, &described->file->lines) {
        if (truth->failed || !is_at(line, truth->site))
            continue;
        described->has_run[line - described->file->lines.items] = true;
        wk_logical_follow(&described->logical, session, line);
    }
}

static bool skips(void *state, struct wk_session *session)
{
    struct wk_described *described = state;
    const struct wk_truth *truth = &session->thread->truth;
    return truth->failed ||
           (described->file->checks_under_entry_stub && !is_under_entry_stub(described, truth));
}

static void look_for_frames(void *state, struct wk_session *session)
{
    struct wk_described *described = state;
    if (described->had_frames)
        return;
    wk_view_true_frames(session);
    described->had_frames = session->scratch.frames.judged;
}

static void release_thread(void *thread)
{
    free(((struct waiting_thread *)thread)->frames.items);
    free(thread);
}

static void clear(void *state)
{
    struct wk_described *described = state;
    free(described->has_run);
    free(described->excused);
    wk_map_clear(&described->waiting, release_thread);
    wk_map_clear(&described->logical.names, free);
}

void wk_add_runtime_file_hook(struct wk_session *session)
{
    const struct wk_runtime_file *file = session->job->runtime_file;
    if (!file)
        return;
    struct wk_described *described = session->described = WK_NEW(struct wk_described);
    *described = (struct wk_described){
        .file = file,
        .shows_all = !wk_runtime_file_has(file, WK_SAYS_SHOW),
        .has_entry_stub = wk_runtime_file_has(file, WK_SAYS_ENTRY_STUB),
        .has_ends = wk_runtime_file_has(file, WK_SAYS_END),
        .has_run = wk_zalloc(file->lines.count + 1, sizeof *described->has_run),
        .excused = wk_zalloc(session->instance_count + 1, sizeof *described->excused),
        .last_activation = UINT64_MAX,
        .generation = UINT64_MAX,
        .thread_id = session->thread->snapshot.thread_id,
        .logical = {.leeway.cause = WK_SAYS_SETTLE,
                    .settles = wk_runtime_file_has(file, WK_SAYS_SETTLE)},
    };
    WK_APPEND(&session->hooks,
              (struct wk_step_hook){described, .arrived = arrived, .skips = skips,
                                    .before_walks = look_for_frames, .clear = clear});
}

void wk_described_cut_view(struct wk_session *session)
{
    if (!session->described->has_ends)
        return;
    const struct wk_stack *stack = session->thread->truth.stack;
    struct wk_frames *frames = &session->scratch.frames;
    const struct wk_call *call = &frames->top;
    size_t kept = 0;
    for (size_t depth = stack->calls.count;; call = &stack->calls.items[--depth]) {
        kept += kept < frames->count && frames->list.items[kept] == call;
        if (call->site->span_flags & ENDS_WALK)
            break;
        if (!depth)
            return;
    }
    /* With --within, the end may lie beyond what is judged. */
    frames->open &= kept > frames->judged;
    frames->judged = WK_MIN(frames->judged, kept);
    frames->count = kept;
}

/* Before a throw, a VM may write the handler's address over the return address into the function
 * that catches. The call never returns, so hindsight cannot tell; but the slot itself does. */
static bool accept_rewritten_return(struct wk_session *session)
{
    struct wk_frames *frames = &session->scratch.frames;
    const struct wk_walk *walk = &session->scratch.walk;
    const size_t at = wk_pcs_agree((struct wk_pcs){walk->pcs, walk->pc_count},
                                   (struct wk_pcs){frames->pcs, frames->judged});
    const uint32_t pushed = wk_call_push_size(session->thread->truth.target);
    if (!pushed || at >= WK_MIN(walk->pc_count, frames->judged))
        return false;
    const struct wk_call *call = wk_frame_call(frames, at);
    uint64_t slot = 0;
    if (call->interrupted || !call->site->place.is_function ||
        !wk_machine_read_word(session->machine, call->frame.sp - pushed, &slot) ||
        slot != walk->pcs[at] || slot < call->site->place.start || slot >= call->site->place.end)
        return false;
    frames->listed_pcs.items[at] = slot;
    return true;
}

void wk_described_fit_view(struct wk_session *session, const struct wk_instance *instance)
{
    struct wk_described *described = session->described;
    described->excused[instance - session->instances] +=
        described->file->annotations.view.logical ? wk_logical_fit(&described->logical, session)
                                                  : accept_rewritten_return(session);
}

static bool is_in_module(const struct wk_runtime_line *line, const struct wk_loaded *loaded)
{
    if (line->selector == WK_SELECT_MODULE)
        return wk_names_module(line->name, loaded);
    size_t count = 0;
    const struct wk_symbol *functions = wk_image_functions(loaded->image, &count);
    const bool takes_globs = line->selector == WK_SELECT_FUNCTION && !wk_line_is_place(line);
    for (size_t i = 0; takes_globs && i < count; i++)
        if (wk_symbol_matches(line->name, functions[i].name))
            return true;
    return false;
}

static bool names_something(struct wk_machine *machine, const struct wk_runtime_line *line)
{
    struct wk_function found;
    if (!line->name)
        return false;
    if (line->selector != WK_SELECT_MODULE &&
        (wk_machine_function_named(machine, line->name, &found) ||
         wk_machine_had_function(machine, line->name)))
        return true;
    const struct wk_loaded *loaded;
    for (size_t i = 0; (loaded = wk_machine_module(machine, i)); i++)
        if (is_in_module(line, loaded))
            return true;
    return false;
}

bool wk_described_names_exist(const struct wk_session *session, struct wk_error *error)
{
    const struct wk_described *described = session->described;
    const struct wk_runtime_file *file = described->file;
    const char *input = session->job->input;
    WK_EACH (line, &file->lines) {
        /* A linker may drop the marks that a VM does not use. */
        const bool is_optional = line->is_mark && line->kind != WK_SAYS_ENTER;
        if (is_optional || described->has_run[line - file->lines.items] ||
            names_something(session->machine, line))
            continue;
        if (!line->name)
            return wk_fail(error, "%s:%" PRIu32 ": %s ran no generated code", file->path,
                           line->number, input);
        return wk_fail(error, "%s:%" PRIu32 ": `%s` matches no %s of %s", file->path, line->number,
                       line->name, line->selector == WK_SELECT_MODULE ? "module" : "function",
                       input);
    }
    return !file->thread_variable || described->has_variable ||
           wk_fail(error, "%s:%" PRIu32 ": `%s` matches no variable of %s", file->path,
                   file->thread_line, file->thread_variable, input);
}

char *wk_described_why_empty(const struct wk_session *session)
{
    return session->described->had_frames
               ? NULL
               : wk_format("nothing was checked: under %s no stack in scope had a frame to report",
                           session->described->file->path);
}

static void add_note(struct wk_run *run, const char *kind, char *text, uint64_t count)
{
    wk_run_add_note(run, &(struct wk_note){.kind = (char *)kind, .text = text, .count = count});
    free(text);
}

static bool has_settled(const struct wk_described *described)
{
    WK_EACH (line, &described->file->lines)
        if (line->kind == WK_SAYS_SETTLE && described->has_run[line - described->file->lines.items])
            return true;
    return false;
}

void wk_described_report(const struct wk_session *session, const struct wk_instance *instance,
                         struct wk_run *run)
{
    const struct wk_described *described = session->described;
    const struct wk_runtime_file *file = described->file;
    WK_EACH (line, &file->lines) {
        if (described->has_run[line - file->lines.items] || line->is_mark)
            continue;
        char *offset = line->offset ? wk_format("+0x%" PRIx64, line->offset) : wk_strdup("");
        add_note(run, "unmatched",
                 wk_format("%s:%" PRIu32 ": `%s%s` never ran, so the line had no effect",
                           file->path, line->number, line->name ? line->name : "generated", offset),
                 1);
        free(offset);
    }
    if (described->logical.settles && !has_settled(described))
        add_note(run, "unsettled",
                 wk_format("%s: no `settle` place or wk_mark_settle ever ran, so a walk could "
                           "always give the stack as it was before the last change",
                           file->path),
                 1);
    const uint64_t excused = described->excused[instance - session->instances];
    if (excused && file->annotations.view.logical)
        add_note(
            run, "drift",
            wk_strdup("the newest frame of a walk was not judged, since the VM may have pushed "
                      "or popped it after a `drift` mark"),
            excused);
    else if (excused)
        add_note(
            run, "rewritten-return",
            wk_strdup("the program had pointed a return address elsewhere in the same function, "
                      "and a walk that gave the new one was accepted"),
            excused);
    wk_logical_name(&described->logical, run);
}
