/* Runs the prologue and epilogue recipes of layout.c. */
#include "runtime/dart/emitter.h"

enum {
    RETURN_ADDRESS_IN_LINK = 0
};

struct register_list {
    int32_t items[4];
    size_t count;
};

static void add(struct register_list *list, int32_t reg)
{
    if (reg != WK_REG_NONE)
        list->items[list->count++] = reg;
}

/* Lowest address first. */
static struct register_list saved(const struct wk_dart *dart, bool objects, bool record)
{
    struct register_list list = {0};
    if (objects) {
        add(&list, dart->layout->pool);
        add(&list, dart->layout->code);
    }
    if (record) {
        add(&list, dart->layout->fp);
        add(&list, dart->b->link);
    }
    return list;
}

static void return_address_at(struct wk_dart *dart, int64_t words_from_sp)
{
    wk_window_open(&dart->table, dart->b, (uint64_t)words_from_sp + 1);
}

void wk_dart_frameless(struct wk_dart *dart, int64_t pushed)
{
    if (dart->b->link == WK_REG_NONE)
        return_address_at(dart, pushed);
    else
        wk_window_open(&dart->table, dart->b, RETURN_ADDRESS_IN_LINK);
}

int64_t wk_dart_frame_bottom(const struct wk_dart *dart, const struct wk_dart_frame *frame)
{
    return dart->layout->record - (int64_t)saved(dart, frame->jit, false).count - frame->slots;
}

void wk_dart_set_sp(struct wk_dart *dart, int64_t words_from_fp)
{
    wk_emit_add(dart->b, dart->layout->sp, dart->layout->fp, words_from_fp * dart->b->word);
}

/* In these two, `sp` is where SP stands, in words from the FP that is being set up. */
static void push(struct wk_dart *dart, struct register_list list, int64_t *sp)
{
    wk_emit_push(dart->b, dart->layout->sp, list.items, list.count);
    *sp -= (int64_t)list.count;
}

static void store_downwards(struct wk_dart *dart, struct register_list list, int64_t lowest,
                            int64_t sp)
{
    for (size_t i = list.count; i-- > 0;)
        wk_emit_store(dart->b, list.items[i], dart->layout->sp,
                      (lowest + (int64_t)i - sp) * dart->b->word);
}

void wk_dart_enter(struct wk_dart *dart, const struct wk_dart_frame *frame)
{
    struct wk_builder *b = dart->b;
    const struct wk_dart_layout *layout = dart->layout;
    const struct register_list record = saved(dart, false, true);
    const struct register_list objects = saved(dart, frame->jit, false);
    const int64_t bottom = wk_dart_frame_bottom(dart, frame);
    int64_t sp = layout->record + (int64_t)record.count;

    wk_set_phase(b, WK_PHASE_PROLOGUE);
    wk_code_entry_prologue(&dart->table, b);
    wk_dart_frameless(dart, 0);
    for (const enum wk_dart_step *step = layout->prologue; *step != WK_DART_DONE; step++) {
        switch (*step) {
        case WK_DART_PUSH_RECORD:
            push(dart, record, &sp);
            wk_dart_frameless(dart, (int64_t)record.count);
            break;
        case WK_DART_PUSH_OBJECTS:
            push(dart, objects, &sp);
            break;
        case WK_DART_PUSH_OBJECTS_AND_RECORD:
            push(dart, saved(dart, frame->jit, true), &sp);
            break;
        case WK_DART_STORE_RECORD:
            store_downwards(dart, record, layout->record, sp);
            break;
        case WK_DART_STORE_OBJECTS:
            store_downwards(dart, objects, layout->record - (int64_t)objects.count, sp);
            break;
        case WK_DART_SET_FP:
            wk_emit_add(b, layout->fp, layout->sp, -sp * b->word);
            wk_window_close(&dart->table, b);
            break;
        default:
            wk_emit_add(b, layout->sp, layout->sp, (bottom - sp) * b->word);
            sp = bottom;
        }
    }
    wk_set_phase(b, WK_PHASE_BODY);
}

static bool try_pop_into_pc(struct wk_dart *dart)
{
    const struct wk_op op = {.kind = WK_OP_POP_RETURN,
                             .base = dart->layout->sp,
                             .count = 2,
                             .list = {dart->layout->fp, dart->b->link}};
    return wk_try_emit(dart->b, &op);
}

static void take_down_and_return(struct wk_dart *dart)
{
    struct wk_builder *b = dart->b;
    const struct wk_dart_layout *layout = dart->layout;
    const struct register_list record = saved(dart, false, true);
    for (const enum wk_dart_step *step = layout->epilogue; *step != WK_DART_DONE; step++) {
        switch (*step) {
        case WK_DART_POP_RECORD:
            wk_emit_pop(b, layout->sp, record.items, record.count);
            wk_dart_frameless(dart, 0);
            break;
        case WK_DART_LOAD_FP:
            wk_emit_load(b, layout->fp, layout->sp, 0);
            return_address_at(dart, 1);
            break;
        case WK_DART_LOAD_LINK:
            wk_emit_load(b, b->link, layout->sp, b->word);
            wk_dart_frameless(dart, (int64_t)record.count);
            break;
        default:
            wk_emit_add(b, layout->sp, layout->sp, (int64_t)record.count * b->word);
        }
    }
    wk_emit_plain(b, WK_OP_RETURN);
    wk_window_close(&dart->table, b);
}

void wk_dart_leave(struct wk_dart *dart, const struct wk_dart_frame *frame)
{
    wk_set_phase(dart->b, WK_PHASE_EPILOGUE);
    wk_dart_set_sp(dart, dart->layout->record);
    if (!frame->pop_pc || !try_pop_into_pc(dart))
        take_down_and_return(dart);
    wk_set_phase(dart->b, WK_PHASE_BODY);
}
