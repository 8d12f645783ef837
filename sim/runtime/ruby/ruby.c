/* Each method is a machine function that keeps a control frame up to date. Marks on the very stores
 * that do so keep the logical stack. */
#include "runtime/ruby/ruby.h"

#include "runtime/builder.h"

enum {
    CONTEXT_FRAME,
    CONTEXT_END,
    CONTEXT_EVENT_FRAME,
    CONTEXT_EVENT,
    CONTEXT_WORDS = 6
};
enum {
    FRAME_POSITION,
    FRAME_RECEIVER,
    FRAME_TYPE,
    FRAME_WORDS
};
enum {
    TYPE_DUMMY,
    TYPE_RUBY,
    TYPE_C
};

enum {
    MACHINE_FRAME_BYTES = 16,
    MAX_CONTROL_FRAMES = 1 << 20, /* the machine's stack overflows first */
    FIRST_OBJECT = 0x1000,
    OBJECT_BYTES = 40,
    HOOK_WORK = 3,
};

struct control_frame {
    uint64_t position;
    int64_t receiver;
    int64_t type;
};

static int64_t receiver_of(const struct wk_builder *b, int32_t function)
{
    const int64_t given = b->scenario->functions.items[function].values[WK_RUBY_RECEIVER].number;
    return given ? given : FIRST_OBJECT + (int64_t)function * OBJECT_BYTES;
}

/* Leaves the context in t1 and its newest control frame in t0. */
static void load_context(struct wk_builder *b)
{
    wk_emit_address(b, b->t1, b->notes->annotations.thread);
    wk_emit_load(b, b->t0, b->t1, CONTEXT_FRAME * b->word);
}

static void fill_frame(struct wk_builder *b, int32_t base, int64_t first_word,
                       const struct control_frame *frame)
{
    wk_emit_address(b, b->t2, frame->position);
    wk_emit_store(b, b->t2, base, (first_word + FRAME_POSITION) * b->word);
    wk_emit_constant(b, b->t2, frame->receiver);
    wk_emit_store(b, b->t2, base, (first_word + FRAME_RECEIVER) * b->word);
    wk_emit_constant(b, b->t2, frame->type);
    wk_emit_store(b, b->t2, base, (first_word + FRAME_TYPE) * b->word);
}

static void push_frame(struct wk_builder *b, const struct control_frame *frame)
{
    load_context(b);
    wk_emit_add(b, b->t0, b->t0, -FRAME_WORDS * b->word);
    fill_frame(b, b->t0, 0, frame);
    wk_emit_store(b, b->t0, b->t1, CONTEXT_FRAME * b->word);
}

static void mark_entry(struct wk_builder *b, const struct control_frame *frame)
{
    wk_mark(b, WK_MARK_ENTER, frame->position, (uint64_t)frame->receiver, NULL);
}

/* The method is entered once the event announces it, but has its frame only after the hook. */
static void enter_hooked_c_method(struct wk_builder *b, const struct control_frame *frame)
{
    load_context(b);
    fill_frame(b, b->t1, CONTEXT_EVENT, frame);
    wk_emit_store(b, b->t0, b->t1, CONTEXT_EVENT_FRAME * b->word);
    mark_entry(b, frame);
    wk_emit_call(b, wk_function_label(b, WK_RUBY_C_CALL_HOOK));
    push_frame(b, frame);
    wk_emit_constant(b, b->t0, 0);
    wk_emit_store(b, b->t0, b->t1, CONTEXT_EVENT_FRAME * b->word);
}

static void emit_prologue(struct wk_builder *b, const struct control_frame *frame, bool hooked)
{
    wk_set_phase(b, WK_PHASE_PROLOGUE);
    wk_emit_add(b, b->sp, b->sp, -MACHINE_FRAME_BYTES);
    if (b->link != WK_REG_NONE)
        wk_emit_store(b, b->link, b->sp, 0);
    if (hooked && frame->type == TYPE_C) {
        enter_hooked_c_method(b, frame);
    } else {
        push_frame(b, frame);
        mark_entry(b, frame);
        if (hooked)
            wk_emit_call(b, wk_function_label(b, WK_RUBY_CALL_HOOK));
    }
    wk_set_phase(b, WK_PHASE_BODY);
}

static void emit_return(struct wk_builder *b)
{
    wk_set_phase(b, WK_PHASE_EPILOGUE);
    load_context(b);
    wk_emit_add(b, b->t0, b->t0, FRAME_WORDS * b->word);
    wk_emit_store(b, b->t0, b->t1, CONTEXT_FRAME * b->word);
    wk_mark(b, WK_MARK_LEAVE, 0, 0, NULL);
    if (b->link != WK_REG_NONE)
        wk_emit_load(b, b->link, b->sp, 0);
    wk_emit_add(b, b->sp, b->sp, MACHINE_FRAME_BYTES);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_set_phase(b, WK_PHASE_BODY);
}

static void save_position(struct wk_builder *b)
{
    const uint64_t position = wk_here(b);
    load_context(b);
    wk_emit_address(b, b->t2, position);
    wk_emit_store(b, b->t2, b->t0, FRAME_POSITION * b->word);
    wk_mark(b, WK_MARK_MOVE, position, 0, NULL);
}

static void emit_statement(struct wk_builder *b, const struct wk_statement *statement,
                           void *context)
{
    const struct control_frame *frame = context;
    if (statement->form == &wk_ruby_vocabulary.statements[WK_RUBY_RETURN]) {
        emit_return(b);
        return;
    }
    if (frame->type == TYPE_RUBY)
        save_position(b);
    wk_emit_call(b, wk_function_label(b, statement->values[0].function));
}

static void emit_method(struct wk_builder *b, int32_t function)
{
    const struct wk_routine *method = &b->scenario->functions.items[function];
    const wk_label body = wk_new_label(b);
    struct control_frame frame = {
        .position = wk_address_of(b, body),
        .receiver = receiver_of(b, function),
        .type = method->values[WK_RUBY_CODE].number == WK_RUBY_C_METHOD ? TYPE_C : TYPE_RUBY,
    };
    wk_begin_function(b, function, 0);
    emit_prologue(b, &frame, method->values[WK_RUBY_HOOK].number);
    wk_place(b, body);
    wk_emit_plain(b, WK_OP_NOP); /* so that the first call has a position of its own */
    wk_emit_block(b, &method->body, emit_statement, &frame);
    emit_return(b);
    wk_end_function(b);
}

static void emit_hook(struct wk_builder *b, enum wk_ruby_stub hook)
{
    wk_begin_function(b, hook, 0);
    for (int32_t i = 0; i < HOOK_WORK; i++)
        wk_emit_plain(b, WK_OP_NOP);
    wk_emit_plain(b, WK_OP_RETURN);
    wk_end_function(b);
}

static void add_context(struct wk_builder *b)
{
    const uint64_t frame_bytes = FRAME_WORDS * (uint64_t)b->word;
    const uint64_t frames = WK_MIN(wk_scenario_cost(b->scenario), MAX_CONTROL_FRAMES) + 1;
    const uint64_t end =
        wk_reserve(b, "control_frames", frames * frame_bytes) + frames * frame_bytes;
    const uint64_t context[CONTEXT_WORDS] = {[CONTEXT_FRAME] = end, [CONTEXT_END] = end};
    b->notes->annotations.thread = wk_add_data(b, "execution_context", context, CONTEXT_WORDS);
    b->notes->annotations.view.logical = true;
}

static void emit_program(struct wk_builder *b)
{
    const int32_t entry = wk_scenario_entry(b->scenario);
    add_context(b);

    /* The dummy looks like the entry function before its first line, and is no logical frame. */
    const struct control_frame dummy = {wk_address_of(b, wk_function_label(b, entry)),
                                        receiver_of(b, entry), TYPE_DUMMY};
    wk_begin_start(b, 0);
    push_frame(b, &dummy);
    wk_emit_call(b, wk_function_label(b, entry));
    wk_end_start(b);

    emit_hook(b, WK_RUBY_CALL_HOOK);
    emit_hook(b, WK_RUBY_C_CALL_HOOK);
    for (size_t i = 0; i < b->scenario->functions.count; i++)
        emit_method(b, (int32_t)i);
}

const struct wk_runtime wk_ruby_runtime = {
    .vocabulary = &wk_ruby_vocabulary,
    .summary = "Ruby's MRI: an array of control frames, with receivers and call hooks",
    .emit = emit_program,
};
