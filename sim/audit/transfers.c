#include "audit/explorer.h"

#include "audit/pretest.h"

enum {
    LONGEST_HELPER = 48,
    LONGEST_DISPATCH = 12,
    MAX_DISPATCHES = 256,
    CALL_ALIGNMENT = 16, /* on x86 */
    IS_NO_HELPER = 1,
    IS_HELPER = 2,
};

static bool pushes_return_address(const struct wk_explorer *explorer)
{
    return explorer->sandbox->target->link == WK_REG_NONE;
}

static void move_sp(struct wk_sandbox *sandbox, uint64_t by)
{
    wk_sandbox_set(sandbox, sandbox->target->sp, wk_sandbox_sp(sandbox) + by);
}

static void push_if_calls_do(struct wk_explorer *explorer, uint64_t return_address)
{
    struct wk_sandbox *sandbox = explorer->sandbox;
    if (!pushes_return_address(explorer))
        return;
    move_sp(sandbox, -(uint64_t)sandbox->target->word_size);
    wk_sandbox_store(sandbox, wk_sandbox_sp(sandbox), return_address);
}

static bool is_as_at_entry(const struct wk_explorer *explorer)
{
    const struct wk_sandbox *sandbox = explorer->sandbox;
    return wk_sandbox_sp(sandbox) == sandbox->entry_sp &&
           (pushes_return_address(explorer)
                ? wk_sandbox_load(sandbox, sandbox->entry_sp) == sandbox->entrance.return_address
                : (sandbox->in_place & WK_BIT_PC) != 0);
}

static uint64_t changed_registers(const struct wk_sandbox *sandbox)
{
    return sandbox->all_heirlooms & ~sandbox->in_place & ~WK_BIT_PC;
}

static uint64_t after_branch(const struct wk_explorer *explorer)
{
    const struct wk_course *decoded = &explorer->branch.decoded;
    return explorer->branch.pc + (decoded->has_delay_slot ? 2 : 1) * (uint64_t)decoded->size;
}

static enum wk_move step_over(struct wk_explorer *explorer, uint64_t callee);

/* One that does not come back as a helper does is stepped over after all. */
static enum wk_move abandon_helper(struct wk_explorer *explorer)
{
    explorer->helper.is_running = explorer->branch.is_pending = false;
    explorer->path = explorer->helper.path;
    wk_sandbox_go_to(explorer->sandbox, explorer->path.state);
    return step_over(explorer, explorer->helper.callee);
}

enum wk_move wk_stray(struct wk_explorer *explorer)
{
    if (explorer->helper.is_running)
        return abandon_helper(explorer);
    struct wk_arrival *node = wk_node(explorer, explorer->path.parent);
    if (explorer->loop_steps)
        return WK_MOVE_END;
    if (explorer->path.doubt) {
        wk_map_put(&explorer->banned, explorer->path.edge_key, explorer);
    } else if (node->nearest_doubt) {
        wk_ban_edge_of(explorer, wk_suspect_edge(explorer, node->nearest_doubt, 0));
    } else {
        node->fate |= WK_FATE_STRAYS;
    }
    return WK_MOVE_END;
}

/* The same, where sp should have been `wanted`. */
static enum wk_move stray_from(struct wk_explorer *explorer, uint64_t wanted)
{
    const struct wk_sandbox *sandbox = explorer->sandbox;
    return wk_sandbox_sp(sandbox) + sandbox->target->word_size == wanted &&
                   wk_blame_popping(explorer, explorer->path.parent)
               ? WK_MOVE_END
               : wk_stray(explorer);
}

enum wk_move wk_dead_end(struct wk_explorer *explorer)
{
    const uint64_t lost = wk_lost_heirlooms(explorer->sandbox);
    if (lost & WK_BIT_PC)
        return wk_stray(explorer);
    wk_node(explorer, explorer->path.parent)->changed = lost;
    return WK_MOVE_END;
}

static enum wk_move finish(struct wk_explorer *explorer, bool is_return)
{
    struct wk_arrival *node = wk_node(explorer, explorer->path.parent);
    const uint64_t changed = changed_registers(explorer->sandbox);
    if ((changed & explorer->path.hidden) ||
        (changed && wk_node(explorer, node->nearest_doubt)->doubt >= WK_DOUBT_CASE))
        return wk_stray(explorer);
    node->changed |= changed;
    node->is_return = is_return;
    node->fate |= WK_FATE_RETURNS;
    explorer->is_confirmed = true;
    return WK_MOVE_END;
}

static void note_entered(struct wk_explorer *explorer, const struct wk_piece *piece)
{
    explorer->piece = piece;
    WK_EACH (known, &explorer->entered)
        if (*known == piece)
            return;
    if (piece->kind == WK_PIECE_UNSURE || piece->kind == WK_PIECE_FRAGMENT)
        WK_APPEND(&explorer->entered, piece);
}

/* A function with no frame may still have saved registers, below sp or in others. */
static bool is_tail_call(const struct wk_explorer *explorer, const struct wk_piece *piece)
{
    const struct wk_sandbox *sandbox = explorer->sandbox;
    if (piece->start != wk_code_address(explorer->survey, explorer->path.pc) ||
        !is_as_at_entry(explorer) || piece->kind == WK_PIECE_FRAGMENT)
        return false;
    return piece->kind == WK_PIECE_FUNCTION ||
           (!changed_registers(sandbox) &&
            (explorer->path.had_frame || !(sandbox->in_slots & ~WK_BIT_PC)));
}

/* Compilers put a label that is never reached at the very end of a function or of its fragment,
 * where something else may start. */
static bool is_empty_block(const struct wk_explorer *explorer, const struct wk_piece *piece,
                           uint64_t address)
{
    const struct wk_piece *before = wk_piece_at(explorer->survey, address - 1);
    return before && before->end == address && before->group == explorer->piece->group &&
           !before->is_open_ended && !is_as_at_entry(explorer) &&
           !(piece && piece->is_named && piece->kind != WK_PIECE_FUNCTION);
}

/* Whether the table has a plain rule at the address, for another frame than this. That is reason
 * for doubt only on a way that compilers may know cannot be taken. */
static bool is_for_another_frame(const struct wk_explorer *explorer, const struct wk_piece *piece)
{
    struct wk_row row;
    wk_row_init(&row, explorer->sandbox->arch,
                wk_rule_at(explorer->rules, explorer->snapshot, piece->start));
    return piece->kind != WK_PIECE_TOOLCHAIN && row.is_flat &&
           !wk_row_holds(explorer->sandbox, &row);
}

/* Whether it is a switch's test of its range, which stays even if there is no default. */
static bool guards_switch(const struct wk_survey *survey, const struct wk_arrival *branch)
{
    uint64_t pc = branch->pc;
    for (int i = 0; i < LONGEST_DISPATCH && wk_is_surveyed(survey, pc); i++) {
        uint8_t code[WK_DECODED_BYTES];
        const struct wk_course decoded = wk_decode_at(survey, pc, code, NULL);
        if (!decoded.size || (i && decoded.control != WK_CONTROL_NEXT))
            return decoded.control == WK_CONTROL_JUMP && !decoded.is_direct;
        if (!i && !decoded.is_conditional && decoded.condition == WK_ALWAYS)
            return false;
        pc += decoded.size;
    }
    return false;
}

/* An empty fragment has the address of whatever comes next. A real one has only one function. */
static bool may_be_empty_fragment(const struct wk_explorer *explorer, const struct wk_piece *piece)
{
    const bool has_two_owners =
        piece->is_shared && (!piece->is_named || piece->kind == WK_PIECE_FRAGMENT);
    /* Code that has been reached is this function's, and a clash there shows a false edge. */
    return !*wk_visits_at(explorer, piece->start) &&
           (has_two_owners ||
            guards_switch(explorer->survey, wk_node(explorer, explorer->path.parent))) &&
           is_for_another_frame(explorer, piece);
}

bool wk_cross(struct wk_explorer *explorer)
{
    const uint64_t address = wk_code_address(explorer->survey, explorer->path.pc);
    const struct wk_piece *piece = wk_piece_at(explorer->survey, address);
    const struct wk_arrival *last = wk_node(explorer, explorer->path.parent);
    const bool ran_off = last->pc + last->size == explorer->path.pc && !explorer->decoded.is_direct;
    /* Some of the toolchain's routines take down their caller's frame. */
    const bool is_foreign = !piece || (piece->kind == WK_PIECE_TOOLCHAIN && !piece->is_veneer &&
                                       (!piece->is_named || is_as_at_entry(explorer)));
    if (explorer->loop_steps)
        return false;
    if (is_foreign ? is_as_at_entry(explorer) && !ran_off : is_tail_call(explorer, piece)) {
        if (!is_foreign)
            WK_APPEND(&explorer->trace.tail_callees, piece);
        finish(explorer, false);
    } else if (ran_off ? is_foreign || !piece->is_named || piece->kind != WK_PIECE_UNSURE
                       : is_empty_block(explorer, piece, address) ||
                             (piece && piece->start == address &&
                              may_be_empty_fragment(explorer, piece))) {
        wk_dead_end(explorer);
    } else if (is_foreign || (piece->kind == WK_PIECE_FUNCTION && piece->start == address &&
                              (last->nearest_doubt || last->callee_may_pop))) {
        stray_from(explorer, explorer->sandbox->entry_sp);
    } else {
        note_entered(explorer, piece);
        return true;
    }
    return false;
}

static enum wk_move dispatch(struct wk_explorer *explorer)
{
    const struct wk_sandbox *sandbox = explorer->sandbox;
    const bool may_be_tail_call = is_as_at_entry(explorer);
    const uint64_t sp = wk_sandbox_sp(sandbox);
    if (!may_be_tail_call && (sp > sandbox->entry_sp || wk_lost_heirlooms(sandbox)))
        return wk_stray(explorer);
    if (sp + sandbox->target->word_size == sandbox->entry_sp &&
        wk_blame_popping(explorer, explorer->path.parent))
        return WK_MOVE_END;
    const struct wk_dispatch found = {wk_path_to(explorer, 0, WK_EDGE_CASE), wk_shape_now(explorer),
                                      may_be_tail_call && explorer->path.had_frame};
    WK_EACH (known, &explorer->dispatches) {
        if (wk_is_same_switch(known, &found)) {
            wk_join_at(explorer, known->path.parent);
            break;
        }
    }
    if (explorer->dispatches.count < MAX_DISPATCHES)
        WK_APPEND(&explorer->dispatches, found);
    return may_be_tail_call ? finish(explorer, false) : WK_MOVE_END;
}

/* What a callee returns to is left for later if something else may lead there. */
static enum wk_move come_back(struct wk_explorer *explorer, enum wk_repute repute)
{
    const struct wk_survey *survey = explorer->survey;
    const struct wk_piece *piece = explorer->piece;
    struct wk_path *path = &explorer->path;
    const uint64_t after = wk_code_address(survey, path->pc);
    const uint64_t next = wk_past_filler(survey, piece, after);
    const uint8_t marks = wk_marks_of(survey, next);
    path->edge = WK_EDGE_AFTER_CALL;
    path->edge_key = wk_hash(0, path->pc);
    explorer->run_start = (uint32_t)explorer->trace.nodes.count;
    explorer->loop_head = 0;
    if (next >= piece->end || (marks & WK_AT_DATA) || wk_map_get(&explorer->banned, path->edge_key))
        return wk_dead_end(explorer);
    const bool is_shared = marks & (WK_AT_TARGET | WK_AT_CASE | WK_AT_PAD);
    const bool may_be_case =
        piece->has_dispatch || piece != explorer->entered.items[0] || piece->is_open_ended;
    if (!is_shared && (!may_be_case || repute != WK_NEVER_COMES_BACK)) {
        path->doubt = !may_be_case              ? WK_DOUBT_NONE
                      : repute == WK_COMES_BACK ? WK_DOUBT_SLIGHT
                                                : WK_DOUBT_CALLEE;
        return WK_MOVE_ADVANCE;
    }
    struct wk_doubted_edge guess = {
        wk_path_to(explorer, path->pc + next - after, WK_EDGE_AFTER_CALL), wk_shape_now(explorer),
        0};
    guess.path.doubt = repute == WK_NEVER_COMES_BACK || (marks & WK_AT_PAD) ? WK_DOUBT_GRAVE
                       : repute == WK_COMES_BACK                            ? WK_DOUBT_SHARED_CODE
                                                                            : WK_DOUBT_BOTH;
    const uint32_t known = *wk_visits_at(explorer, next);
    if (known && repute != WK_NEVER_COMES_BACK &&
        wk_frames_agree(&guess.shape, &wk_node(explorer, known)->shape))
        wk_join_at(explorer, known);
    WK_APPEND(&explorer->guesses, guess);
    return wk_dead_end(explorer);
}

/* Compilers know which registers a function of the same file leaves alone. Any other is taken to
 * spoil the copies that a stale rule could lean on. It keeps the rest, as a stack probe does. */
static void spoil_scratch(struct wk_sandbox *sandbox)
{
    for (uint64_t left = sandbox->general; left; left &= left - 1) {
        const int number = __builtin_ctzll(left);
        const uint64_t value = sandbox->values[number][0];
        const int bit = wk_heirloom_of(sandbox, value);
        const bool is_spare = bit < 0 ? wk_points_into_frame(sandbox, value)
                                      : (sandbox->in_place | sandbox->in_slots) >> bit & 1;
        if (is_spare && sandbox->heirloom_in[number] < 0 && number != sandbox->target->sp)
            wk_sandbox_set(sandbox, number, sandbox->invented);
    }
}

/* The path's pc is where the call returns. */
static enum wk_move step_over(struct wk_explorer *explorer, uint64_t callee)
{
    struct wk_sandbox *sandbox = explorer->sandbox;
    struct wk_path *path = &explorer->path;
    const uint64_t address = wk_code_address(explorer->survey, callee);
    const struct wk_piece *piece = wk_piece_at(explorer->survey, address);
    const bool is_known = piece && piece->start == address && piece->has_return;
    const uint64_t word = sandbox->target->word_size;
    const uint64_t askew =
        pushes_return_address(explorer)
            ? (sandbox->entrance.caller_sp - wk_sandbox_sp(sandbox)) % CALL_ALIGNMENT
            : 0;
    if (wk_sandbox_sp(sandbox) > sandbox->entry_sp || (wk_lost_heirlooms(sandbox) & WK_BIT_PC))
        return wk_stray(explorer);
    explorer->has_called = true;
    explorer->has_called_askew |= askew != 0;
    if (is_known) {
        move_sp(sandbox, piece->popped);
    } else if (pushes_return_address(explorer) && word == 4) {
        if (askew == word && path->was_aligned && wk_blame_popping(explorer, path->parent))
            return WK_MOVE_END;
        path->was_aligned = !askew;
        path->callee_may_pop = true;
        if (wk_map_get(&explorer->popping, wk_node(explorer, path->parent)->pc))
            move_sp(sandbox, word);
    }
    if (!piece || piece->kind == WK_PIECE_TOOLCHAIN)
        spoil_scratch(sandbox);
    return come_back(explorer, wk_repute_of(explorer->survey, callee));
}

/* Such as those that read pc, or that build a frame for their caller. */
static bool is_straight(const struct wk_survey *survey, uint64_t pc)
{
    for (int i = 0; i < LONGEST_HELPER && wk_is_surveyed(survey, pc); i++) {
        uint8_t code[WK_DECODED_BYTES];
        const struct wk_course decoded = wk_decode_at(survey, pc, code, NULL);
        if (!decoded.size || decoded.is_conditional || decoded.condition != WK_ALWAYS ||
            decoded.if_then || decoded.is_skipped)
            return false;
        if (decoded.control == WK_CONTROL_JUMP && decoded.is_direct)
            pc = decoded.target;
        else if (decoded.control == WK_CONTROL_NEXT)
            pc += decoded.size;
        else
            return decoded.control == WK_CONTROL_RETURN;
    }
    return false;
}

static bool is_helper(struct wk_explorer *explorer, uint64_t callee)
{
    uintptr_t known = (uintptr_t)wk_map_get(&explorer->helpers, callee);
    if (!known) {
        known = is_straight(explorer->survey, callee) ? IS_HELPER : IS_NO_HELPER;
        wk_map_put(&explorer->helpers, callee, (void *)known);
    }
    return known == IS_HELPER;
}

/* Compilers join the ranges of neighbouring calls, over any between that cannot throw. Only the
 * last call of a range is sure to be one that the pad was compiled for. */
static bool is_last_call(const struct wk_survey *survey, uint64_t after, uint64_t end)
{
    while (wk_code_address(survey, after) < end) {
        uint8_t code[WK_DECODED_BYTES];
        const struct wk_course next = wk_decode_at(survey, after, code, NULL);
        if (!next.size || next.control == WK_CONTROL_CALL)
            return false;
        after += next.size;
    }
    return true;
}

/* The unwinder removes the arguments that were pushed for the call, by the table's count. */
static void queue_landing_pad(struct wk_explorer *explorer)
{
    struct wk_sandbox *sandbox = explorer->sandbox;
    const uint64_t call = wk_code_address(explorer->survey, explorer->path.pc) - 1;
    const struct wk_call_site *site = wk_call_site_at(explorer->survey, call);
    if (!site || !is_last_call(explorer->survey, explorer->path.pc, site->end))
        return;
    const uint32_t state = sandbox->state;
    const struct wk_rule *rule = wk_rule_at(explorer->rules, explorer->snapshot, call);
    move_sp(sandbox, rule ? rule->argument_size : 0);
    const struct wk_path path = wk_path_to(
        explorer, site->pad | wk_mode_of(explorer->survey, explorer->path.pc), WK_EDGE_EXCEPTION);
    WK_APPEND(&explorer->queue, path);
    wk_sandbox_go_to(sandbox, state);
}

static enum wk_move call(struct wk_explorer *explorer, uint64_t callee)
{
    const uint64_t after = after_branch(explorer);
    const struct wk_instruction *instruction = &explorer->instruction;
    const bool is_no_call = pushes_return_address(explorer) &&
                            (instruction->flow != WK_FLOW_CALL || instruction->flags);
    if (explorer->branch.decoded.is_direct && (callee == after || is_no_call) &&
        wk_piece_holds(explorer, callee) && callee > explorer->branch.pc) {
        push_if_calls_do(explorer, after);
        explorer->path.pc = callee;
        return WK_MOVE_ADVANCE;
    }
    explorer->path.pc = after;
    queue_landing_pad(explorer);
    if (!is_helper(explorer, callee))
        return step_over(explorer, callee);
    explorer->helper.is_running = true;
    explorer->helper.path = wk_path_to(explorer, after, WK_EDGE_AFTER_CALL);
    explorer->helper.callee = callee;
    push_if_calls_do(explorer, after);
    explorer->path.pc = callee;
    return WK_MOVE_ADVANCE;
}

static enum wk_move leave_helper(struct wk_explorer *explorer, uint64_t target)
{
    const struct wk_path *call = &explorer->helper.path;
    if ((target ^ call->pc) & explorer->sandbox->target->code_mask)
        return abandon_helper(explorer);
    explorer->helper.is_running = false;
    explorer->path.pc = call->pc;
    explorer->path.sp_varies = call->sp_varies;
    if (pushes_return_address(explorer))
        move_sp(explorer->sandbox, explorer->branch.decoded.popped);
    return come_back(explorer, WK_COMES_BACK);
}

enum wk_move wk_leave_for(struct wk_explorer *explorer, uint64_t target, bool is_return)
{
    const struct wk_sandbox *sandbox = explorer->sandbox;
    if (explorer->helper.is_running)
        return leave_helper(explorer, target);
    if (explorer->loop_steps)
        return WK_MOVE_END;
    if (wk_heirloom_of(sandbox, target) == WK_RETURN_ADDRESS_BIT)
        return wk_sandbox_sp(sandbox) == sandbox->entrance.caller_sp
                   ? finish(explorer, true)
                   : stray_from(explorer, sandbox->entrance.caller_sp);
    /* A return may stand for a tail call, but more often shows that sp is wrong. */
    if (is_return && (!is_as_at_entry(explorer) || changed_registers(sandbox) ||
                      wk_node(explorer, explorer->path.parent)->nearest_doubt))
        return stray_from(explorer, sandbox->entrance.caller_sp);
    if (is_return && wk_blame_popping(explorer, explorer->path.parent))
        return WK_MOVE_END;
    /* A far jump, as RISC-V makes them. What an invented index finds in a table has no name. */
    const struct wk_piece *piece =
        wk_piece_at(explorer->survey, wk_code_address(explorer->survey, target));
    if (!piece || piece == explorer->piece || !piece->is_named ||
        piece->kind == WK_PIECE_FRAGMENT ||
        piece->start != wk_code_address(explorer->survey, target) || is_as_at_entry(explorer) ||
        is_for_another_frame(explorer, piece))
        return dispatch(explorer);
    explorer->path.pc = target;
    return WK_MOVE_ADVANCE;
}

enum wk_move wk_transfer(struct wk_explorer *explorer)
{
    struct wk_sandbox *sandbox = explorer->sandbox;
    const struct wk_course *decoded = &explorer->branch.decoded;
    uint64_t target = explorer->branch.target;
    explorer->branch.is_pending = false;
    if (decoded->is_conditional) {
        const struct wk_path passed =
            wk_path_to(explorer, after_branch(explorer), WK_EDGE_NOT_TAKEN);
        WK_APPEND(&explorer->queue, passed);
        explorer->path.edge = WK_EDGE_TAKEN;
    }
    /* Older ARM code sets the link register itself. */
    const bool has_linked = !decoded->is_direct && sandbox->link != WK_REG_NONE &&
                            sandbox->values[sandbox->link][0] == after_branch(explorer) &&
                            !explorer->helper.is_running;
    if (decoded->control == WK_CONTROL_CALL || has_linked)
        return call(explorer, target);
    if (decoded->is_direct) {
        explorer->path.pc = target;
        return WK_MOVE_ADVANCE;
    }
    if (decoded->control == WK_CONTROL_RETURN && pushes_return_address(explorer)) {
        target = wk_sandbox_load(sandbox, wk_sandbox_sp(sandbox));
        move_sp(sandbox, sandbox->target->word_size);
    }
    return wk_leave_for(explorer, target, decoded->control == WK_CONTROL_RETURN);
}
