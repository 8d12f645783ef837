#include "explore.h"

#include <stdlib.h>

enum {
    MAX_FUNCTION_SIZE = 1 << 18,
};

struct node {
    uint64_t address;
    struct wk_tracker before;
    struct wk_tracker returned; /* for a call: the state at its return address */
    uint64_t return_address;    /* 0 unless it is a call */
    bool returns;
    bool visited;
    bool queued;
    bool waiting;
    struct node *next_queued;
    struct node *next_waiting;
};

struct exploration {
    struct wk_analysis *analysis;
    struct wk_explored_function *function;
    uint8_t *code[2];
    struct wk_cache nodes;
    struct node *queue;
    struct node *waiting_calls;
};

/* -1 if the address is outside the function. */
static int32_t part_of(const struct exploration *search, uint64_t address)
{
    for (int32_t i = 0; i < 2; i++)
        if (search->code[i] && address >= search->function->parts[i].start &&
            address < search->function->parts[i].end)
            return i;
    return -1;
}

static struct wk_decoded decode(struct exploration *search, uint64_t address)
{
    struct wk_decoded instruction = {.address = address};
    const int32_t part = part_of(search, address);
    if (part < 0)
        return instruction;
    struct wk_decoder_input input = {.word_size = search->analysis->convention.target->word_size,
                                     .capstone = &search->analysis->capstone};
    memcpy(input.bytes, search->code[part] + (address - search->function->parts[part].start),
           sizeof input.bytes);
    search->analysis->decode(&input, &instruction);
    return instruction;
}

/* Returns the address's node if the search has learnt something new about it. */
static struct node *note(struct exploration *search, uint64_t address,
                         const struct wk_tracker *tracker)
{
    if (part_of(search, address) < 0 || wk_cache_get(&search->analysis->instructions, address))
        return NULL;
    struct node *node = wk_cache_get(&search->nodes, address);
    if (node)
        return wk_tracker_meet(&node->before, tracker) || !node->visited ? node : NULL;
    node = wk_cache_add(&search->nodes, address, sizeof *node);
    node->address = address;
    node->before = *tracker;
    return node;
}

static void reach(struct exploration *search, uint64_t address, const struct wk_tracker *tracker)
{
    struct node *node = note(search, address, tracker);
    if (node && !node->queued) {
        node->queued = true;
        node->next_queued = search->queue;
        search->queue = node;
    }
}

/* A jump table is best matched by an indirect jump inside a frame, which is no tail call. */
static void offer_as_body(struct exploration *search, const struct wk_tracker *tracker,
                          bool is_call)
{
    const struct wk_symbolic sp =
        wk_tracker_value(tracker, search->analysis->convention.target->sp);
    const bool has_frame = sp.kind != WK_VALUE_STACK || sp.amount < 0;
    const uint32_t rank = is_call ? 1 : has_frame ? 3 : 2;
    if (rank > search->function->body_rank) {
        search->function->body = *tracker;
        search->function->body_rank = rank;
    }
}

static void wait_for_return(struct exploration *search, struct node *call, uint64_t return_address,
                            const struct wk_tracker *tracker)
{
    call->return_address = return_address;
    call->returned = *tracker;
    wk_tracker_after_call(&call->returned, &search->analysis->convention);
    offer_as_body(search, &call->returned, true);
    if (!call->waiting) {
        call->waiting = true;
        call->next_waiting = search->waiting_calls;
        search->waiting_calls = call;
    }
}

/* A call may never return, and what follows it then belongs to another path. So calls are resumed
 * last, and not at all if another path came there with another frame. */
static void resume_call(struct exploration *search)
{
    struct node *call = search->waiting_calls;
    search->waiting_calls = call->next_waiting;
    call->waiting = false;
    const struct node *next = wk_cache_get(&search->nodes, call->return_address);
    if (next) {
        const int32_t sp = search->analysis->convention.target->sp;
        const struct wk_symbolic ours = wk_tracker_value(&call->returned, sp);
        const struct wk_symbolic theirs = wk_tracker_value(&next->before, sp);
        if (ours.kind == WK_VALUE_STACK && theirs.kind == WK_VALUE_STACK &&
            ours.amount != theirs.amount)
            return;
    }
    reach(search, call->return_address, &call->returned);
}

static void visit(struct exploration *search, struct node *node)
{
    const struct wk_prologue_abi *convention = &search->analysis->convention;
    const struct wk_decoded instruction = decode(search, node->address);
    node->visited = true;
    if (instruction.size == 0)
        return;
    const bool conditional = instruction.conditional || node->before.conditional_left;
    node->returns = instruction.exit == WK_EXIT_RETURN && !conditional &&
                    !instruction.action_count && !instruction.delay_slot;

    struct wk_tracker skipped = node->before;
    skipped.conditional_left =
        skipped.conditional_left ? skipped.conditional_left - 1 : instruction.makes_conditional;
    struct wk_tracker after = skipped;
    wk_tracker_apply(&after, convention, &instruction);
    uint64_t next = node->address + instruction.size;
    if (instruction.delay_slot) {
        const struct wk_decoded slot = decode(search, next);
        note(search, next, &after);
        wk_tracker_apply(&after, convention, &slot);
        skipped = after;
        next += slot.size;
    }

    if (conditional)
        reach(search, next, &skipped);
    if (instruction.exit == WK_EXIT_JUMP)
        reach(search, instruction.target, &after);
    else if (instruction.exit == WK_EXIT_CALL)
        wait_for_return(search, node, next, &after);
    else if (instruction.exit == WK_EXIT_INDIRECT)
        offer_as_body(search, &after, false);
    else if (instruction.exit == WK_EXIT_NEXT)
        reach(search, next, &after);
}

static void keep(struct wk_cache *recipes, uint64_t address, struct wk_recipe recipe)
{
    struct wk_recipe *kept = wk_cache_get(recipes, address);
    *(kept ? kept : (struct wk_recipe *)wk_cache_add(recipes, address, sizeof recipe)) = recipe;
}

static void keep_recipes(const struct exploration *search)
{
    struct wk_analysis *analysis = search->analysis;
    /* At a bare return all is as it was at the entry, whatever was lost track of on the way. */
    const struct wk_tracker entry = wk_tracker_at_entry(&analysis->convention);
    for (size_t i = 0; i < search->nodes.capacity; i++) {
        const struct node *node = search->nodes.slots[i].entry;
        if (!node)
            continue;
        keep(&analysis->instructions, node->address,
             wk_tracker_recipe(node->returns ? &entry : &node->before, &analysis->convention));
        if (node->return_address)
            keep(&analysis->calls, node->return_address,
                 wk_tracker_recipe(&node->returned, &analysis->convention));
    }
}

/* In one piece, so that it costs the walk one read. NULL if it cannot be had. */
static uint8_t *read_code(struct wk_snapshot *snapshot, const struct wk_function *part)
{
    const uint64_t size = part->end - part->start;
    if (size == 0 || size > MAX_FUNCTION_SIZE)
        return NULL;
    uint8_t *code = wk_walker_alloc(size + WK_MAX_INSTRUCTION, 1);
    if (snapshot->host->read(snapshot, part->start, code, size))
        return code;
    free(code);
    return NULL;
}

void wk_explore(struct wk_analysis *analysis, struct wk_snapshot *snapshot,
                struct wk_explored_function *function, uint64_t start,
                const struct wk_tracker *tracker)
{
    struct exploration search = {
        .analysis = analysis,
        .function = function,
        .code = {read_code(snapshot, &function->parts[0]),
                 read_code(snapshot, &function->parts[1])},
    };
    reach(&search, start, tracker);
    while (search.queue || search.waiting_calls) {
        struct node *node = search.queue;
        if (node) {
            search.queue = node->next_queued;
            node->queued = false;
            visit(&search, node);
        } else {
            resume_call(&search);
        }
    }
    keep_recipes(&search);
    wk_cache_clear(&search.nodes);
    free(search.code[0]);
    free(search.code[1]);
}
