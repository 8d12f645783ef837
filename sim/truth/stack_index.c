#include "truth/stack_index.h"

enum {
    CHUNK_BITS = 14
};

static void add_range(struct wk_truth *truth, struct wk_stack *stack, uint64_t low, uint64_t high)
{
    for (uint64_t chunk = low >> CHUNK_BITS; chunk <= high >> CHUNK_BITS; chunk++) {
        if (stack->chunks.count && stack->chunks.items[stack->chunks.count - 1] == chunk)
            continue;
        wk_stack_list *list = wk_map_get(&truth->suspended_by_chunk, chunk);
        if (!list) {
            list = WK_NEW(wk_stack_list);
            wk_map_put(&truth->suspended_by_chunk, chunk, list);
        }
        if (!list->count || list->items[list->count - 1] != stack) {
            WK_APPEND(list, stack);
            WK_APPEND(&stack->chunks, chunk);
        }
    }
}

void wk_stack_index_add(struct wk_truth *truth, struct wk_stack *stack)
{
    for (size_t depth = 0; depth <= stack->calls.count; depth++) {
        const struct wk_call *activation = wk_activation(stack, depth);
        const uint64_t end = activation->away_sp ? activation->away_sp : activation->frame.sp;
        const uint64_t call_sp =
            depth < stack->calls.count ? stack->calls.items[depth].frame.sp : end;
        const bool is_whole = call_sp <= end && wk_in_same_mapping(truth, call_sp, end);
        add_range(truth, stack, activation->frame.sp, activation->frame.sp);
        add_range(truth, stack, is_whole ? call_sp : end, end);
    }
    WK_EACH (point, &stack->returns)
        add_range(truth, stack, point->sp, point->sp);
}

void wk_stack_index_remove(struct wk_truth *truth, struct wk_stack *stack)
{
    WK_EACH (chunk, &stack->chunks) {
        wk_stack_list *list = wk_map_get(&truth->suspended_by_chunk, *chunk);
        size_t kept = 0;
        WK_EACH (listed, list)
            if (*listed != stack)
                list->items[kept++] = *listed;
        list->count = kept;
    }
    stack->chunks.count = 0;
}

static void destroy_list(void *value)
{
    free(((wk_stack_list *)value)->items);
    free(value);
}

void wk_stack_index_clear(struct wk_truth *truth)
{
    wk_map_clear(&truth->suspended_by_chunk, destroy_list);
    free(truth->near.items);
}

/* Where the newest frame of a stack ends is not kept. It may reach into the chunk below, and that
 * of the last stack to run is tried wherever it is. */
const wk_stack_list *wk_stacks_near(struct wk_truth *truth, uint64_t sp)
{
    wk_stack_list *near = &truth->near;
    near->count = 0;
    WK_APPEND(near, truth->stack);
    if (!truth->suspended)
        return near;
    WK_APPEND(near, truth->suspended);
    for (uint64_t above = 0; above < 2; above++) {
        const wk_stack_list *list =
            wk_map_get(&truth->suspended_by_chunk, (sp >> CHUNK_BITS) + above);
        for (size_t i = list ? list->count : 0; i-- > 0;)
            if (list->items[i] != truth->suspended)
                WK_APPEND(near, list->items[i]);
    }
    return near;
}
