/* Plain instructions and short branches are interpreted if they have micro-code. Otherwise the
 * emulator runs them, and it is stopped before any other. */
#include "audit/explorer.h"

#include "audit/interpreter.h"

enum {
    /* What an invented size that would leave the stack becomes. */
    MODEST_ALLOCATION = 0x100,
    STACK_MARGIN = 0x10000,
};

static const struct wk_arch *mode_of(const struct wk_explorer *explorer)
{
    return explorer->survey->modes[wk_mode_of(explorer->survey, explorer->path.pc)];
}

struct wk_path wk_path_to(const struct wk_explorer *explorer, uint64_t pc, enum wk_edge edge)
{
    struct wk_path path = explorer->path;
    path.pc = pc & wk_word_mask(explorer->sandbox->target);
    path.edge = edge;
    path.state = explorer->sandbox->state;
    return path;
}

static enum wk_move go_on(struct wk_explorer *explorer)
{
    if (explorer->branch.is_pending)
        return wk_transfer(explorer);
    explorer->path.pc += explorer->decoded.size;
    return WK_MOVE_ADVANCE;
}

static bool is_anchored(const struct wk_explorer *explorer)
{
    return explorer->path.sp_varies || wk_frame_pointer(explorer);
}

/* False if sp has gone where the function cannot be followed. */
static bool keep_sp_on_stack(struct wk_explorer *explorer, uint64_t before)
{
    struct wk_sandbox *sandbox = explorer->sandbox;
    const uint64_t sp = wk_sandbox_sp(sandbox);
    if (sp == before)
        return true;
    explorer->path.had_frame = true;
    explorer->path.sp_varies |= (explorer->instruction.flags & WK_INSN_LOADS_SP) != 0;
    if (sp >= sandbox->stack.start + STACK_MARGIN && wk_points_into_frame(sandbox, sp))
        return true;
    bool has_way_back = false;
    for (uint64_t left = sandbox->general; left; left &= left - 1)
        has_way_back |= wk_points_into_frame(sandbox, sandbox->values[__builtin_ctzll(left)][0]);
    if (!has_way_back || !is_anchored(explorer) || explorer->loop_head ||
        before < sandbox->stack.start + 2 * (uint64_t)STACK_MARGIN || wk_lost_heirlooms(sandbox))
        return false;
    /* PowerPC keeps its back chain at sp. */
    const uint64_t lowest = wk_sandbox_load(sandbox, before);
    if (wk_points_into_frame(sandbox, lowest))
        wk_sandbox_store(sandbox, before - MODEST_ALLOCATION, lowest);
    wk_sandbox_set(sandbox, sandbox->target->sp, before - MODEST_ALLOCATION);
    return true;
}

static enum wk_move skip(struct wk_explorer *explorer)
{
    struct wk_sandbox *sandbox = explorer->sandbox;
    const uint64_t written = sandbox->general & ~explorer->instruction.preserved;
    if (explorer->instruction.operands.loads && __builtin_popcountll(written) == 1)
        explorer->stand_in.clobbered |= written;
    for (uint64_t left = explorer->stand_in.sources; left; left &= left - 1) {
        const int bit = wk_heirloom_of(sandbox, sandbox->values[__builtin_ctzll(left)][0]);
        explorer->path.hidden |= bit < 0 ? 0 : UINT64_C(1) << bit;
    }
    const uint64_t sp = wk_sandbox_sp(sandbox);
    wk_sandbox_stand_in(sandbox, &explorer->stand_in);
    return keep_sp_on_stack(explorer, sp) ? go_on(explorer) : wk_stray(explorer);
}

/* Code that is hardened against speculation tests a branch's condition again on either side. */
static void give_flags(const struct wk_explorer *explorer, struct wk_path *path, bool is_taken)
{
    const struct wk_micro_code *code = &explorer->stand_in.micro;
    const uint16_t unless = code->is_whole && code->count ? code->ops[code->count - 1].unless : 0;
    path->has_flags = unless;
    if (unless)
        path->flags = (uint8_t)__builtin_ctz(is_taken ? ~(uint32_t)unless : unless);
}

static void take_flags(struct wk_explorer *explorer)
{
    if (explorer->path.has_flags)
        wk_sandbox_set_flags(explorer->sandbox, explorer->path.flags);
    explorer->path.has_flags = false;
}

/* The way that the branch really went comes first, so that a loop with a count runs to its end. */
static void take_both_ways(struct wk_explorer *explorer, uint64_t arrival)
{
    const struct wk_course *decoded = &explorer->decoded;
    const uint64_t next = explorer->path.pc + decoded->size;
    const bool was_taken = arrival != next;
    struct wk_path taken = wk_path_to(explorer, decoded->target, WK_EDGE_TAKEN);
    struct wk_path passed = wk_path_to(explorer, next, WK_EDGE_NOT_TAKEN);
    if (decoded->condition != WK_ALWAYS) {
        passed.assumed = decoded->condition ^ 1;
        passed.assumed_by_branch = true;
    }
    give_flags(explorer, was_taken ? &passed : &taken, !was_taken);
    if (!explorer->loop_head)
        WK_APPEND(&explorer->queue, was_taken ? passed : taken);
    explorer->path = was_taken ? taken : passed;
}

/* What is asked of the state before an instruction, once it has run. */
struct start_of_step {
    uint64_t sp;
    bool is_at_sp;
};

static struct start_of_step start_of_step(const struct wk_explorer *explorer)
{
    return (struct start_of_step){wk_sandbox_sp(explorer->sandbox),
                                  explorer->decoded.is_at_sp && !is_anchored(explorer)};
}

/* `decoded` has run, and has led to `arrival`. */
static enum wk_move conclude(struct wk_explorer *explorer, struct start_of_step start,
                             uint64_t arrival)
{
    const struct wk_course *decoded = &explorer->decoded;
    const bool is_push = decoded->is_at_sp && wk_sandbox_sp(explorer->sandbox) < start.sp;
    wk_sandbox_settle(explorer->sandbox, start.is_at_sp || is_push);
    if (decoded->selected != WK_REG_NONE)
        wk_sandbox_displace(explorer->sandbox, decoded->selected);
    if (!keep_sp_on_stack(explorer, start.sp))
        return wk_stray(explorer);
    if (decoded->control == WK_CONTROL_NEXT)
        return go_on(explorer);
    if (!decoded->is_direct)
        return wk_leave_for(explorer, arrival, true);
    if (decoded->is_conditional || decoded->condition != WK_ALWAYS)
        take_both_ways(explorer, arrival | wk_mode_of(explorer->survey, explorer->path.pc));
    else
        explorer->path.pc = decoded->target;
    return WK_MOVE_ADVANCE;
}

static enum wk_move start_transfer(struct wk_explorer *explorer)
{
    const struct wk_course *decoded = &explorer->decoded;
    struct wk_sandbox *sandbox = explorer->sandbox;
    const uint64_t pc = explorer->path.pc;
    const uint64_t after = pc + (decoded->has_delay_slot ? 2 : 1) * (uint64_t)decoded->size;
    if (explorer->loop_steps)
        return WK_MOVE_END;
    explorer->branch.pc = pc;
    explorer->branch.decoded = *decoded;
    explorer->branch.target = decoded->is_direct ? decoded->target
                              : decoded->through == WK_REG_NONE
                                  ? 0
                                  : wk_sandbox_get(sandbox, decoded->through) + decoded->target;
    explorer->branch.target &= wk_word_mask(sandbox->target);
    if (decoded->is_conditional && (!decoded->has_delay_slot || decoded->is_likely)) {
        struct wk_path passed = wk_path_to(explorer, after, WK_EDGE_NOT_TAKEN);
        give_flags(explorer, &passed, false);
        WK_APPEND(&explorer->queue, passed);
        give_flags(explorer, &explorer->path, true);
        take_flags(explorer);
        explorer->branch.decoded.is_conditional = false;
        explorer->path.edge = WK_EDGE_TAKEN;
    }
    if (decoded->link != WK_REG_NONE)
        wk_sandbox_set(sandbox, decoded->link, after);
    if (!decoded->has_delay_slot)
        return wk_transfer(explorer);
    explorer->branch.is_pending = true;
    explorer->path.pc += decoded->size;
    return WK_MOVE_ADVANCE;
}

/* Flags under which each of ARM's conditions holds. */
static void satisfy(const struct wk_explorer *explorer, uint32_t condition)
{
    static const uint8_t flags[WK_ALWAYS] = {4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4};
    struct wk_emulator *emulator = explorer->sandbox->emulator;
    const int32_t status = wk_dense_number(explorer->sandbox->arch, WK_REG_STATUS);
    wk_emulator_set(emulator, status,
                    (wk_emulator_get(emulator, status) & 0x0fffffff) | (uint32_t)flags[condition]
                                                                           << 28);
}

/* Neighbouring ARM instructions on one condition run together or not at all, so the path forks at
 * the first of them. False if this one does not run. */
static bool passes_condition(struct wk_explorer *explorer)
{
    struct wk_path *path = &explorer->path;
    struct wk_course *decoded = &explorer->decoded;
    const uint8_t condition = path->if_then ? path->if_then >> 4 : decoded->condition;
    if (path->assumed_by_branch && decoded->control == WK_CONTROL_NEXT)
        path->assumed = WK_ALWAYS;
    path->assumed_by_branch = false;
    const bool is_assumed = path->assumed >> 1 == condition >> 1;
    const bool is_short_branch = decoded->control == WK_CONTROL_JUMP && decoded->is_direct &&
                                 !path->if_then && wk_piece_holds(explorer, decoded->target);
    const bool is_forced = condition < WK_ALWAYS && (is_assumed || !is_short_branch);
    if (is_forced && !is_assumed) {
        struct wk_path other = wk_path_to(explorer, path->pc, WK_EDGE_NOT_TAKEN);
        other.assumed = condition ^ 1;
        if (!explorer->helper.is_running && !explorer->loop_head)
            WK_APPEND(&explorer->queue, other);
        path->assumed = condition;
    } else if (!is_forced && !decoded->if_then) {
        path->assumed = WK_ALWAYS;
    }
    const uint32_t state = path->if_then;
    path->if_then = (uint8_t)(state & 7 ? (state & 0xe0) | (state << 1 & 0x1f) : decoded->if_then);
    if (!is_forced)
        return true;
    if (path->assumed == condition && decoded->condition != WK_ALWAYS)
        satisfy(explorer, condition);
    decoded->condition = WK_ALWAYS;
    return path->assumed == condition;
}

/* The emulator would translate the code that a branch leads to, though that has run already. */
static bool leads_to_old_code(const struct wk_explorer *explorer)
{
    const struct wk_course *decoded = &explorer->decoded;
    const struct wk_sandbox *sandbox = explorer->sandbox;
    const uint32_t known = *wk_visits_at(explorer, decoded->target);
    return known && !explorer->loop_head && decoded->condition == WK_ALWAYS &&
           wk_node(explorer, known)->shape.sp == wk_sandbox_sp(sandbox) &&
           !(sandbox->general & ~explorer->instruction.preserved);
}

static bool is_run_like_any_other(const struct wk_explorer *explorer)
{
    const struct wk_course *decoded = &explorer->decoded;
    if (decoded->has_delay_slot || decoded->control == WK_CONTROL_CALL)
        return false;
    if (decoded->is_direct)
        return wk_piece_holds(explorer, decoded->target) &&
               wk_mode_of(explorer->survey, decoded->target ^ explorer->path.pc) == 0 &&
               !leads_to_old_code(explorer);
    /* ARM returns by loading pc, along with other registers. */
    return explorer->survey->modes[1]->mode_bit && decoded->through == WK_REG_NONE &&
           (decoded->control == WK_CONTROL_RETURN || decoded->is_at_sp);
}

static enum wk_move run(struct wk_explorer *explorer)
{
    const struct wk_course *decoded = &explorer->decoded;
    struct wk_sandbox *sandbox = explorer->sandbox;
    const struct start_of_step start = start_of_step(explorer);
    const bool is_plain = decoded->control == WK_CONTROL_NEXT;
    bool is_taken;
    if (!(is_plain && explorer->is_in_emulator) &&
        wk_interpret(sandbox, &explorer->stand_in, &is_taken))
        return conclude(explorer, start,
                        is_taken ? decoded->target : explorer->path.pc + decoded->size);
    if (is_plain && wk_emulator_vet(sandbox->emulator, explorer->code, sandbox->variants))
        return skip(explorer);
    wk_sandbox_hand_over(sandbox, explorer->stand_in.micro.vectors);
    return WK_MOVE_EXECUTE;
}

static enum wk_move advance(struct wk_explorer *explorer)
{
    const struct wk_survey *survey = explorer->survey;
    const struct wk_course *decoded = &explorer->decoded;
    if (!explorer->steps_left || explorer->is_spoilt)
        return WK_MOVE_END;
    explorer->steps_left--;
    if (!explorer->helper.is_running && !wk_piece_holds(explorer, explorer->path.pc) &&
        !wk_cross(explorer))
        return WK_MOVE_END;
    memset(&explorer->stand_in, 0, offsetof(struct wk_stand_in, micro.ops));
    explorer->decoded =
        wk_decode_at(survey, explorer->path.pc, explorer->code, &explorer->stand_in);
    if (!decoded->size ||
        (wk_marks_of(survey, wk_code_address(survey, explorer->path.pc)) & WK_AT_DATA))
        return wk_stray(explorer);
    if (survey->modes[1]->mode_bit && !passes_condition(explorer))
        return go_on(explorer);
    if (!explorer->helper.is_running && !wk_visit(explorer))
        return WK_MOVE_END;
    explorer->instruction =
        mode_of(explorer)->classify(explorer->code, sizeof explorer->code, decoded->size);
    if (decoded->control == WK_CONTROL_TRAP)
        return wk_dead_end(explorer);
    if (decoded->control != WK_CONTROL_NEXT && explorer->branch.is_pending)
        return wk_stray(explorer);
    if (decoded->control != WK_CONTROL_NEXT)
        return is_run_like_any_other(explorer) ? run(explorer) : start_transfer(explorer);
    if (decoded->if_then)
        return go_on(explorer);
    return decoded->is_skipped ? skip(explorer) : run(explorer);
}

static void on_instruction(struct wk_engine *unused, uint64_t pc, uint32_t size, void *context)
{
    (void)unused, (void)size;
    struct wk_explorer *explorer = context;
    if (explorer->is_starting || explorer->is_stopping) {
        explorer->is_starting = false;
        return;
    }
    const struct start_of_step start = start_of_step(explorer);
    wk_sandbox_read_back(explorer->sandbox, &explorer->instruction, explorer->decoded.float_copy,
                         &explorer->stand_in);
    explorer->move = conclude(explorer, start, pc);
    /* Flags that have been forced take effect only in a new run. */
    if (explorer->move == WK_MOVE_ADVANCE &&
        wk_code_address(explorer->survey, explorer->path.pc) == pc) {
        explorer->move = advance(explorer);
        if (explorer->move == WK_MOVE_EXECUTE && explorer->path.assumed == WK_ALWAYS)
            return;
    }
    explorer->is_stopping = explorer->sandbox->is_frozen = true;
    wk_emulator_stop(explorer->sandbox->emulator);
}

static enum wk_move execute(struct wk_explorer *explorer)
{
    struct wk_sandbox *sandbox = explorer->sandbox;
    explorer->is_starting = explorer->is_in_emulator = true;
    explorer->is_stopping = sandbox->is_frozen = false;
    wk_emulator_on_instruction(sandbox->emulator, on_instruction, explorer);
    wk_emulator_run(sandbox->emulator, explorer->path.pc, 0);
    explorer->is_in_emulator = false;
    if (explorer->is_stopping)
        return explorer->move;
    wk_sandbox_recover(sandbox);
    if (explorer->decoded.control == WK_CONTROL_NEXT)
        return skip(explorer);
    return explorer->decoded.is_direct ? start_transfer(explorer) : wk_stray(explorer);
}

void wk_follow_path(struct wk_explorer *explorer, struct wk_path path)
{
    wk_sandbox_go_to(explorer->sandbox, path.state);
    explorer->path = path;
    take_flags(explorer);
    explorer->piece =
        wk_piece_at(explorer->survey,
                    wk_code_address(explorer->survey,
                                    path.parent ? wk_node(explorer, path.parent)->pc : path.pc));
    explorer->run_start = (uint32_t)explorer->trace.nodes.count;
    explorer->loop_head = explorer->loop_steps = 0;
    explorer->branch.is_pending = explorer->helper.is_running = false;
    for (enum wk_move move = WK_MOVE_ADVANCE; move != WK_MOVE_END;)
        move = move == WK_MOVE_ADVANCE ? advance(explorer) : execute(explorer);
}
