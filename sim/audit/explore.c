/* Sure edges are followed first, and then each doubted one as a trial of its own.
 *
 * No jump table is read. Code that nothing else leads to is run from the state at an indirect jump,
 * and is kept if that state proves to be its own: it returns to the caller with everything in
 * place, or meets known code with the same frame. */
#include "audit/explorer.h"

struct wk_explorer *wk_explorer_create(const struct wk_survey *survey, struct wk_sandbox *sandbox,
                                       struct wk_tables *rules, struct wk_snapshot *snapshot)
{
    struct wk_explorer *explorer = WK_NEW(struct wk_explorer);
    explorer->survey = survey;
    explorer->sandbox = sandbox;
    explorer->rules = rules;
    explorer->snapshot = snapshot;
    explorer->visits = wk_zalloc(survey->span.end - survey->span.start, sizeof *explorer->visits);
    WK_APPEND(&explorer->trace.nodes, (struct wk_arrival){0});
    return explorer;
}

void wk_explorer_destroy(struct wk_explorer *explorer)
{
    if (!explorer)
        return;
    free(explorer->visits);
    free(explorer->trace.nodes.items);
    free(explorer->trace.tail_callees.items);
    free(explorer->queue.items);
    free(explorer->guesses.items);
    free(explorer->dispatches.items);
    free(explorer->trials.items);
    free(explorer->joins.items);
    free(explorer->entered.items);
    wk_map_clear(&explorer->helpers, NULL);
    wk_map_clear(&explorer->banned, NULL);
    wk_map_clear(&explorer->popping, NULL);
    free(explorer);
}

/* To just before the trial began. */
static void take_back(struct wk_explorer *explorer, uint32_t index)
{
    const struct wk_edge_trial trial = explorer->trials.items[index];
    while (explorer->trace.nodes.count > trial.nodes) {
        const struct wk_arrival *node = wk_node(explorer, (uint32_t)--explorer->trace.nodes.count);
        *wk_visits_at(explorer, node->pc) = node->earlier_visit;
    }
    explorer->joins.count = trial.joins;
    explorer->guesses.count = trial.guesses;
    explorer->dispatches.count = trial.dispatches;
    explorer->entered.count = trial.entered;
    explorer->search = trial.search;
    explorer->trials.count = index;
    explorer->queue.count = 0;
    explorer->is_spoilt = false;
    WK_EACH (guess, &explorer->guesses)
        guess->taken_in = guess->taken_in < index ? guess->taken_in : 0;
    memset(explorer->next_guess, 0, sizeof explorer->next_guess);
    /* The search above is work too, and is what a function with very many guesses costs. */
    explorer->steps_left -= WK_MIN(explorer->steps_left, explorer->guesses.count / 64);
}

static bool looks_compiled(const struct wk_explorer *explorer)
{
    return explorer->has_called && !explorer->has_called_askew;
}

/* With `may_end_blind`, code that only calls what never returns needs no confirming. */
static void try(struct wk_explorer *explorer, struct wk_path path, bool may_end_blind)
{
    const uint32_t index = (uint32_t)explorer->trials.count;
    WK_APPEND(&explorer->trials,
              (struct wk_edge_trial){explorer->trace.nodes.count, explorer->joins.count,
                                     explorer->guesses.count, explorer->dispatches.count,
                                     explorer->entered.count, explorer->search});
    explorer->is_confirmed = explorer->has_called = explorer->has_called_askew = false;
    WK_APPEND(&explorer->queue, path);
    while (explorer->queue.count && !explorer->is_spoilt && explorer->steps_left)
        wk_follow_path(explorer, explorer->queue.items[--explorer->queue.count]);
    const bool needs_confirming = path.doubt == WK_DOUBT_CASE || path.doubt == WK_DOUBT_GRAVE;
    if (explorer->is_spoilt) {
        take_back(explorer, explorer->spoilt_from);
    } else if (needs_confirming && !explorer->is_confirmed &&
               !(may_end_blind && looks_compiled(explorer))) {
        wk_map_put(&explorer->banned, path.edge_key, explorer);
        take_back(explorer, index);
    } else if (!index) {
        explorer->trace.is_plausible = looks_compiled(explorer);
    }
}

/* A call that is followed by code with another frame may not return. But if its callee does so
 * elsewhere, the way to the call is the more suspect. True if that spoils a trial. */
static bool clashes_after_call(struct wk_explorer *explorer, const struct wk_doubted_edge *guess,
                               uint32_t known)
{
    const struct wk_frame_shape *theirs = &wk_node(explorer, known)->shape;
    const uint32_t call = guess->path.parent;
    if (wk_frames_agree(&guess->shape, theirs) || guess->path.sp_varies) {
        WK_APPEND(&explorer->joins, (struct wk_join){call, known});
        return false;
    }
    if (guess->shape.sp + explorer->sandbox->target->word_size == theirs->sp)
        return !guess->path.callee_may_pop && wk_blame_popping(explorer, call);
    const uint32_t suspect =
        guess->path.doubt == WK_DOUBT_SHARED_CODE ? wk_suspect_edge(explorer, call, known) : 0;
    if (suspect)
        wk_ban_edge_of(explorer, suspect);
    return suspect;
}

static bool try_guess(struct wk_explorer *explorer, enum wk_doubt doubt)
{
    for (size_t *next = &explorer->next_guess[doubt]; *next < explorer->guesses.count; ++*next) {
        struct wk_doubted_edge *guess = &explorer->guesses.items[*next];
        if (guess->path.doubt != doubt || guess->taken_in ||
            wk_map_get(&explorer->banned, guess->path.edge_key))
            continue;
        const uint32_t known = *wk_visits_at(explorer, guess->path.pc);
        if (known && doubt != WK_DOUBT_GRAVE && clashes_after_call(explorer, guess, known)) {
            take_back(explorer, explorer->spoilt_from);
            return true;
        }
        if (known &&
            (doubt == WK_DOUBT_GRAVE || !wk_only_lacks_link(explorer, &guess->shape, known)))
            continue;
        guess->taken_in = (uint32_t)explorer->trials.count;
        try(explorer, guess->path, false);
        return true;
    }
    return false;
}

static bool is_only_switch(const struct wk_explorer *explorer, const struct wk_dispatch *dispatch)
{
    WK_EACH (other, &explorer->dispatches)
        if (!other->is_tail_call && !wk_is_same_switch(other, dispatch))
            return false;
    return !dispatch->is_tail_call;
}

static uint64_t key_of_case(const struct wk_dispatch *dispatch, uint64_t address)
{
    const struct wk_frame_shape *shape = &dispatch->shape;
    return wk_hash(wk_hash(wk_hash(0, address), shape->sp), shape->slots);
}

/* Cases most often follow their jump, so the nearest one before is tried first. */
static bool try_as_case(struct wk_explorer *explorer, uint64_t address, uint8_t marks)
{
    const struct wk_dispatch *nearest = NULL;
    WK_EACH (dispatch, &explorer->dispatches)
        if ((!nearest || address - wk_node(explorer, dispatch->path.parent)->pc <
                             address - wk_node(explorer, nearest->path.parent)->pc) &&
            !wk_map_get(&explorer->banned, key_of_case(dispatch, address)))
            nearest = dispatch;
    if (!nearest)
        return false;
    struct wk_path path = nearest->path;
    path.pc = address | ((marks & WK_AT_THUMB) != 0);
    path.doubt = WK_DOUBT_CASE;
    path.edge_key = key_of_case(nearest, address);
    path.if_then = 0;
    path.assumed = WK_ALWAYS;
    try(explorer, path,
        is_only_switch(explorer, nearest) && (!(marks & WK_AT_TARGET) || (marks & WK_AT_CASE)));
    return true;
}

/* A jump that is found on the way may lead to code that the search has passed. */
static bool try_orphan(struct wk_explorer *explorer)
{
    struct wk_orphan_search *search = &explorer->search;
    if (search->piece == explorer->entered.count &&
        search->dispatches != explorer->dispatches.count)
        *search = (struct wk_orphan_search){0};
    if (!search->dispatches)
        search->dispatches = explorer->dispatches.count;
    for (; search->dispatches && search->piece < explorer->entered.count; search->piece++) {
        const struct wk_piece *piece = explorer->entered.items[search->piece];
        for (search->address = WK_MAX(search->address, piece->start); search->address < piece->end;
             search->address++) {
            const uint8_t marks = wk_marks_of(explorer->survey, search->address);
            const uint32_t wanted = WK_AT_INSTRUCTION | WK_AT_HEAD;
            if ((marks & (wanted | WK_AT_DATA | WK_AT_PAD)) == wanted &&
                !*wk_visits_at(explorer, search->address) &&
                try_as_case(explorer, search->address, marks))
                return true;
        }
        search->address = 0;
    }
    return search->dispatches != explorer->dispatches.count;
}

static void spread_fates(struct wk_explorer *explorer)
{
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        for (uint32_t i = (uint32_t)explorer->trace.nodes.count; --i;)
            wk_node(explorer, wk_node(explorer, i)->parent)->fate |= wk_node(explorer, i)->fate;
        WK_EACH (join, &explorer->joins) {
            const uint32_t fate = wk_node(explorer, join->to)->fate;
            for (uint32_t at = join->from; at && (fate & ~wk_node(explorer, at)->fate);
                 at = wk_node(explorer, at)->parent) {
                wk_node(explorer, at)->fate |= fate;
                has_spread = true;
            }
        }
    }
}

/* A function that never returns need save nothing, and may end in a loop. */
static uint64_t lost_in_loops(struct wk_explorer *explorer)
{
    uint64_t lost = 0;
    WK_EACH (join, &explorer->joins) {
        if (!wk_node(explorer, join->from)->is_trusted)
            continue;
        wk_sandbox_go_to(explorer->sandbox, wk_node(explorer, join->from)->state);
        lost |= wk_lost_heirlooms(explorer->sandbox);
    }
    return lost & ~WK_BIT_PC;
}

/* Code that can only stray, such as longjmp or the start of a thread, has some other caller. */
static void conclude(struct wk_explorer *explorer)
{
    struct wk_exploration *trace = &explorer->trace;
    uint64_t lost = 0;
    spread_fates(explorer);
    for (uint32_t i = 1; i < trace->nodes.count; i++) {
        struct wk_arrival *node = wk_node(explorer, i);
        node->is_trusted = node->fate != WK_FATE_STRAYS &&
                           (!node->parent || wk_node(explorer, node->parent)->is_trusted);
        if (!node->is_trusted)
            continue;
        *(node->fate & WK_FATE_RETURNS ? &trace->unrestored : &lost) |= node->changed;
        trace->has_return |= node->is_return;
        if (node->is_return && node->changed && !trace->changing_return)
            trace->changing_return = i;
        trace->handed_back_changed |= node->is_return ? node->changed : 0;
    }
    const uint32_t fate = wk_node(explorer, 0)->fate;
    trace->unrestored |= fate & WK_FATE_RETURNS ? 0 : lost | lost_in_loops(explorer);
    trace->is_plausible = fate == WK_FATE_RETURNS || (!fate && trace->is_plausible);
}

static void forget(struct wk_explorer *explorer)
{
    struct wk_exploration *trace = &explorer->trace;
    if (explorer->trials.count)
        take_back(explorer, 0);
    *wk_node(explorer, 0) = (struct wk_arrival){0};
    *trace = (struct wk_exploration){.nodes = trace->nodes, .tail_callees = trace->tail_callees};
    trace->tail_callees.count = explorer->entered.count = 0;
    wk_map_clear(&explorer->banned, NULL);
    wk_map_clear(&explorer->popping, NULL);
    wk_sandbox_reset(explorer->sandbox);
}

const struct wk_exploration *wk_explore_function(struct wk_explorer *explorer,
                                                 const struct wk_piece *piece, uint64_t entry,
                                                 uint64_t most_steps)
{
    forget(explorer);
    WK_APPEND(&explorer->entered, piece);
    explorer->steps_left = most_steps;
    const struct wk_path first = {
        .pc = entry, .state = explorer->sandbox->entry_state, .assumed = WK_ALWAYS};
    for (bool goes_on = true; goes_on && explorer->steps_left;) {
        if (!explorer->trials.count)
            try(explorer, first, false);
        else
            goes_on = try_guess(explorer, WK_DOUBT_SHARED_CODE) ||
                      try_guess(explorer, WK_DOUBT_BOTH) || try_orphan(explorer) ||
                      try_guess(explorer, WK_DOUBT_GRAVE);
    }
    /* What would have shown a guess to be wrong may not have been reached. */
    explorer->trace.was_cut_off = !explorer->steps_left;
    if (explorer->trace.was_cut_off && explorer->trials.count)
        take_back(explorer, explorer->trials.count > 1);
    conclude(explorer);
    return &explorer->trace;
}
