/* Chooses the functions of each unit, and shows their traces to the session. */
#include "audit/pretest.h"

#include "worker/interrupt.h"

enum {
    /* Above the caller's sp, for arguments and for what a callee keeps in its caller's frame. */
    CALLER_FRAME = 0x10000,
    STEPS_PER_INSTRUCTION = 100,
    LEAST_STEPS = 1000000,
};

struct presenter {
    struct wk_audit *audit;
    struct wk_session *session;
    struct wk_workbench bench;
    struct wk_snapshot *snapshot;
    uint8_t *stack; /* the machine's */
    uint32_t state; /* that the machine is in */
    uint64_t step;  /* the next */
    uint64_t last_step;
    struct wk_map tried; /* pieces */
    WK_ARRAY(const struct wk_piece *) tail_callees;
};

bool wk_workbench_open(struct wk_workbench *bench, const struct wk_audit *audit,
                       struct wk_session *session, uint32_t variation, struct wk_error *error)
{
    struct wk_machine *machine = session->machine;
    const struct wk_image *stubs = wk_image_companion(audit->survey->image);
    const struct wk_arch *arch = wk_image_arch(audit->survey->image);
    const uint64_t call = wk_image_layout(stubs)->entry;
    uint8_t code[WK_DECODED_BYTES] = {0};
    wk_machine_read(machine, wk_code_address(audit->survey, call), code, sizeof code);
    const struct wk_course decoded =
        audit->survey->decoders[wk_mode_of(audit->survey, call)](code, 0, NULL);
    const struct wk_entrance entrance = {
        .call = call,
        .call_size = decoded.size,
        .return_address = call + (decoded.has_delay_slot ? 2 : 1) * (uint64_t)decoded.size,
        .caller_sp = wk_idle_stack_top(arch) - CALLER_FRAME - variation * arch->stack_alignment,
        .variation = variation};
    *bench = (struct wk_workbench){.sandbox = wk_sandbox_create(machine, arch, entrance, error)};
    if (!bench->sandbox)
        return false;
    bench->rules = wk_tables_create(&wk_dwarf_format);
    bench->explorer =
        wk_explorer_create(audit->survey, bench->sandbox, bench->rules, &session->thread->snapshot);
    return true;
}

void wk_workbench_close(struct wk_workbench *bench)
{
    wk_explorer_destroy(bench->explorer);
    wk_tables_destroy(bench->rules);
    wk_sandbox_destroy(bench->sandbox);
}

const struct wk_exploration *wk_workbench_explore(struct wk_workbench *bench,
                                                  const struct wk_audit *audit, uint64_t entry)
{
    const struct wk_piece *piece =
        wk_piece_at(audit->survey, wk_code_address(audit->survey, entry));
    const uint64_t usual = LEAST_STEPS + STEPS_PER_INSTRUCTION * (uint64_t)piece->instructions;
    return wk_explore_function(bench->explorer, piece, entry,
                               audit->most_steps ? audit->most_steps : usual);
}

static void restore(void *context, const struct wk_change *change, const uint64_t value[2])
{
    const struct presenter *presenter = context;
    const struct wk_sandbox *sandbox = presenter->bench.sandbox;
    if (change->reg != WK_REG_NONE)
        wk_driver_set_register(presenter->session, change->reg, value);
    else
        wk_store_integer(sandbox->target,
                         presenter->stack + (change->address - sandbox->stack.start),
                         sandbox->target->word_size, value[0]);
}

static void go_to(struct presenter *presenter, uint32_t state)
{
    wk_history_travel(&presenter->bench.sandbox->history, presenter->state, state, restore,
                      presenter);
    presenter->state = state;
}

static void note_outcome(struct wk_audit *audit, uint64_t pc, enum wk_outcome_of_audit outcome)
{
    uint8_t *known =
        &audit->outcomes[wk_code_address(audit->survey, pc) - audit->survey->span.start];
    *known = WK_MAX(*known, (uint8_t)outcome);
}

/* The start of a thread, or a signal's trampoline, looks like a call that never returns. */
static bool is_declared_outermost(struct presenter *presenter, const struct wk_arrival *node)
{
    if (node->fate & WK_FATE_RETURNS)
        return false;
    const struct wk_rule *rule = wk_rule_at(presenter->bench.rules, presenter->snapshot,
                                            wk_code_address(presenter->audit->survey, node->pc));
    return rule && (rule->signal_frame || rule->return_address.kind == WK_LOCATION_UNDEFINED);
}

static enum wk_outcome_of_audit outcome_for(struct presenter *presenter,
                                            const struct wk_arrival *node)
{
    return !node->is_trusted                        ? WK_STRAYS
           : is_declared_outermost(presenter, node) ? WK_DECLARED_OUTERMOST
           : presenter->step > presenter->last_step ? WK_CUT_OFF
                                                    : WK_SHOWN;
}

static void count_as_exact(struct presenter *presenter, uint64_t address)
{
    note_outcome(presenter->audit, address, WK_PRETESTED);
    presenter->step++;
    presenter->session->instances->ledger.checked++;
    presenter->session->worker->heartbeat->call++;
}

/* Of a function that passes the pre-test, only the first step in each piece is shown. That keeps
 * its neighbours' findings apart. */
static void show(struct presenter *presenter, const struct wk_exploration *trace)
{
    struct wk_audit *audit = presenter->audit;
    struct wk_session *session = presenter->session;
    const struct wk_sandbox *sandbox = presenter->bench.sandbox;
    const struct wk_arrival *nodes = trace->nodes.items;
    const struct wk_piece *piece = NULL;
    const struct wk_piece *last_shown = NULL;
    struct wk_shown_step returning = {0};
    const bool is_right =
        wk_may_pretest(session) &&
        wk_is_plainly_right(&presenter->bench, audit->survey, presenter->snapshot, trace);
    wk_driver_call(session,
                   (struct wk_shown_step){0, sandbox->entrance.call, sandbox->entrance.call_size},
                   (struct wk_shown_step){presenter->step, nodes[1].pc, nodes[1].size},
                   sandbox->entrance.return_address);
    audit->sandbox = sandbox;
    audit->trace = trace;
    for (uint32_t i = 1; i < trace->nodes.count && session->state == WK_SESSION_RUNNING; i++) {
        const uint64_t address = wk_code_address(audit->survey, nodes[i].pc);
        if (!piece || address < piece->start || address >= piece->end) {
            piece = wk_piece_at(audit->survey, address);
            if (!wk_map_get(&audit->roots, piece->start) ||
                address == wk_code_address(audit->survey, nodes[1].pc))
                wk_map_put(&audit->roots, piece->start, (void *)(uintptr_t)nodes[1].pc);
        }
        const enum wk_outcome_of_audit outcome = outcome_for(presenter, &nodes[i]);
        note_outcome(audit, address, outcome);
        if (outcome != WK_SHOWN || piece->kind == WK_PIECE_TOOLCHAIN)
            continue;
        audit->shown++;
        if (is_right && piece == last_shown) {
            count_as_exact(presenter, address);
            continue;
        }
        last_shown = piece;
        /* What the step before overwrote below sp may be in use on this way. */
        if (session->job->settings.clobber_below_sp)
            go_to(presenter, 0);
        go_to(presenter, nodes[i].state);
        const struct wk_shown_step step = {presenter->step++, nodes[i].pc, nodes[i].size};
        returning = i == trace->changing_return ? step : returning;
        audit->node = i;
        wk_driver_step(session, step);
    }
    wk_driver_return(session, trace->unrestored, returning.size ? trace->handed_back_changed : 0,
                     returning);
    go_to(presenter, 0);
    go_to(presenter, sandbox->entry_state);
}

static void mark_rest(struct wk_audit *audit, const struct wk_piece *piece,
                      enum wk_outcome_of_audit outcome)
{
    for (uint64_t at = piece->start; at < piece->end; at++)
        note_outcome(audit, at & ~(uint64_t)piece->mode_bit, outcome);
}

static bool is_rule_of_entry(const struct wk_sandbox *sandbox, const struct wk_rule *rule)
{
    const struct wk_target *target = sandbox->target;
    const int64_t pushed = (int64_t)(sandbox->entrance.caller_sp - sandbox->entry_sp);
    return rule->cfa.kind == WK_LOCATION_REGISTER && rule->cfa.reg == target->sp &&
           rule->cfa.offset == target->cfa_offset + pushed;
}

/* The kernel jumps to a program's entry and to a signal's trampoline, with no call. And where only
 * a guess says that code is called, a table that starts it under a frame is reason for doubt. So it
 * is for code that never returns, since an empty function has the address of whatever comes next.
 */
static bool may_be_called(struct presenter *presenter, const struct wk_piece *piece,
                          uint64_t address, const struct wk_exploration *trace, bool is_sure)
{
    const struct wk_survey *survey = presenter->audit->survey;
    const uint64_t entry = wk_image_layout(survey->image)->entry + survey->bias;
    const struct wk_rule *rule = wk_rule_at(presenter->bench.rules, presenter->snapshot, address);
    if ((rule && rule->signal_frame) ||
        (wk_code_address(survey, entry) == address && !trace->has_return))
        return false;
    /* A profiling hook may be called with another link register. */
    if (piece->kind != WK_PIECE_FUNCTION && rule && !rule->is_default &&
        presenter->bench.sandbox->link != WK_REG_NONE &&
        (rule->return_address.kind == WK_LOCATION_REGISTER ||
         rule->return_address.column != presenter->bench.sandbox->target->link))
        return false;
    return (is_sure || trace->is_plausible) &&
           (!rule || (piece->kind == WK_PIECE_FUNCTION && trace->nodes.items->fate) ||
            (piece->is_named && trace->has_return) ||
            is_rule_of_entry(presenter->bench.sandbox, rule));
}

static void try_entry(struct presenter *presenter, const struct wk_piece *piece, uint64_t entry,
                      bool is_sure)
{
    struct wk_audit *audit = presenter->audit;
    const uint64_t address = wk_code_address(audit->survey, entry);
    if (presenter->session->state != WK_SESSION_RUNNING ||
        wk_map_put(&presenter->tried, entry, presenter))
        return;
    const struct wk_exploration *trace = wk_workbench_explore(&presenter->bench, audit, entry);
    if (trace->was_cut_off) {
        mark_rest(audit, piece, WK_CUT_OFF);
        wk_map_put(&audit->cut_off, piece->start, audit);
    }
    if (!may_be_called(presenter, piece, address, trace, is_sure)) {
        note_outcome(audit, entry, WK_NO_KNOWN_CALLER);
        return;
    }
    if (trace->nodes.count > 1)
        show(presenter, trace);
    WK_EACH (callee, &trace->tail_callees)
        if ((*callee)->group == piece->group && (*callee)->kind == WK_PIECE_UNSURE)
            WK_APPEND(&presenter->tail_callees, *callee);
}

/* What only a guess at the code calls may be no function. */
static void try_function(struct presenter *presenter, const struct wk_piece *piece, bool is_sure)
{
    try_entry(presenter, piece, piece->start | piece->mode_bit, is_sure && !piece->is_open_ended);
}

/* With no symbol or entry to part them, one piece may hold many functions. */
static void try_the_rest_of(struct presenter *presenter, const struct wk_piece *piece)
{
    const struct wk_survey *survey = presenter->audit->survey;
    const uint32_t wanted = WK_AT_INSTRUCTION | WK_AT_HEAD;
    for (uint64_t address = piece->start; address < piece->end; address++) {
        const uint8_t marks = wk_marks_of(survey, address);
        if ((marks & (wanted | WK_AT_DATA | WK_AT_PAD | WK_AT_CASE)) == wanted &&
            presenter->audit->outcomes[address - survey->span.start] == WK_NOT_REACHED)
            try_entry(presenter, piece, address | ((marks & WK_AT_THUMB) != 0), false);
    }
}

/* Each piece is reached from the surest start that leads to it. */
static void audit_unit(struct presenter *presenter, const struct wk_unit *unit)
{
    enum {
        CALLED,
        NOT_JUMPED_TO,
        REST,
        ROUNDS
    };
    const struct wk_survey *survey = presenter->audit->survey;
    presenter->step = unit->first_step;
    presenter->last_step = unit->first_step + unit->most_steps - 1;
    for (int round = CALLED; round < ROUNDS; round++) {
        for (size_t i = 0; i < unit->count; i++) {
            const struct wk_piece *piece = wk_member(survey, unit, i);
            const bool was_shown =
                presenter->audit->outcomes[piece->start - survey->span.start] >= WK_SHOWN;
            if (round == CALLED ? piece->kind == WK_PIECE_FUNCTION
                                : piece->kind == WK_PIECE_UNSURE && !was_shown &&
                                      (round == REST || !piece->is_jumped_to))
                try_function(presenter, piece, round == CALLED);
            while (presenter->tail_callees.count)
                try_function(presenter,
                             presenter->tail_callees.items[--presenter->tail_callees.count], true);
        }
    }
    for (size_t i = 0; i < unit->count; i++)
        if (wk_member(survey, unit, i)->is_open_ended && wk_gaps_are_code(survey))
            try_the_rest_of(presenter, wk_member(survey, unit, i));
    presenter->tail_callees.count = 0;
    wk_map_clear(&presenter->tried, NULL);
}

static bool is_selected(const struct presenter *presenter, const struct wk_unit *unit)
{
    for (size_t i = 0; i < unit->count; i++)
        if (wk_selects(presenter->session->job, presenter->session->machine,
                       wk_member(presenter->audit->survey, unit, i)->start))
            return true;
    return false;
}

bool wk_audit_drive(void *context, struct wk_session *session, struct wk_error *error)
{
    struct wk_audit *audit = context;
    const struct wk_survey *survey = audit->survey;
    struct presenter presenter = {
        .audit = audit, .session = session, .snapshot = &session->thread->snapshot};
    free(audit->outcomes);
    audit->outcomes = wk_zalloc(survey->span.end - survey->span.start, 1);
    audit->shown = 0;
    if (!wk_workbench_open(&presenter.bench, audit, session, 0, error))
        return false;
    presenter.stack =
        wk_machine_region(session->machine, presenter.bench.sandbox->stack.start)->host;
    go_to(&presenter, presenter.bench.sandbox->entry_state);
    WK_EACH (index, &audit->units) {
        if (!session->is_replay && session->state == WK_SESSION_RUNNING && wk_is_interrupted())
            session->state = WK_SESSION_INTERRUPTED;
        if (session->state == WK_SESSION_RUNNING &&
            is_selected(&presenter, &survey->units.items[*index]))
            audit_unit(&presenter, &survey->units.items[*index]);
    }
    free(presenter.tail_callees.items);
    wk_workbench_close(&presenter.bench);
    return true;
}
