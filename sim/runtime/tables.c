/* Unwind tables, exact to the instruction: follows each function's control flow with a frame state,
 * and then spoils the rows that the runtime asked to have wrong. */
#include "runtime/assembly.h"
#include "runtime/frame_state.h"

struct rules {
    struct wk_rule row; /* owns its columns */
    struct wk_tracked sp;
};

struct path {
    size_t instruction;
    struct wk_frame_state state;
};

struct derivation {
    struct wk_builder *b;
    const struct wk_assembly *a;
    struct wk_sframe_writer *sframe;
    size_t *first_effect;           /* of each instruction, and one past the last */
    const struct wk_procedure **in; /* the procedure of each instruction */
    uint32_t *rules_of;             /* each instruction's index in `rules`; 0 if never reached */
    WK_ARRAY(struct rules) rules;
    WK_ARRAY(struct path) paths; /* still to follow */
};

static int compare_addresses(const void *a, const void *b)
{
    return WK_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* A jump that leaves the function, other than for a fragment, is a tail call or an exit. */
static void add_path(struct derivation *d, size_t from, const struct wk_frame_state *state)
{
    const struct wk_code *code = &d->a->code;
    const uint64_t *found = bsearch(&d->a->steps.items[from].target, code->instructions.items,
                                    code->instructions.count, sizeof *found, compare_addresses);
    if (!found)
        return;
    const size_t to = (size_t)(found - code->instructions.items);
    const struct wk_procedure *source = d->in[from];
    const struct wk_procedure *target = d->in[to];
    const bool stays = target == source || target->flags & WK_CODE_FRAGMENT ||
                       (source->flags & WK_CODE_FRAGMENT && to != target->first &&
                        !(target->flags & (WK_CODE_OUTERMOST | WK_CODE_NO_TABLE)));
    if (stays && !d->rules_of[to])
        WK_APPEND(&d->paths, (struct path){to, *state});
}

static bool add_rules(struct derivation *d, size_t instruction, const struct wk_frame_state *state)
{
    struct rules rules = {.sp = state->registers[state->arch->target.sp]};
    struct wk_location columns[WK_MAX_COLUMNS];
    if (!wk_frame_state_row(state, &rules.row, columns)) {
        const struct wk_elf_symbol *symbol = &d->a->symbols.items[d->in[instruction]->symbol];
        wk_build_fail(d->b, (struct wk_position){0},
                      "no unwind rule can describe %s+%#x: a value of the caller's is lost",
                      symbol->name,
                      (unsigned)(d->a->code.instructions.items[instruction] - symbol->address));
        return false;
    }
    rules.row.columns = wk_copy(columns, rules.row.count * sizeof *columns);
    WK_APPEND(&d->rules, rules);
    return true;
}

/* Where paths meet the first one stands, since a runtime gives them all the same frame. */
static bool follow(struct derivation *d, struct path *path)
{
    const size_t end = d->in[path->instruction]->end;
    bool changed = true;
    for (size_t i = path->instruction; i < end && !d->rules_of[i]; i++) {
        if (changed && !add_rules(d, i, &path->state))
            return false;
        d->rules_of[i] = (uint32_t)(d->rules.count - 1);
        changed = d->first_effect[i + 1] > d->first_effect[i] &&
                  wk_frame_state_apply(&path->state, &d->a->code.effects.items[d->first_effect[i]],
                                       d->first_effect[i + 1] - d->first_effect[i]);
        if (d->a->steps.items[i].restarts) {
            wk_frame_state_enter(&path->state, d->b->arch, d->a->steps.items[i].link,
                                 path->state.fp);
            changed = true;
        }
        if (d->a->steps.items[i].target)
            add_path(d, i, &path->state);
        if (d->a->steps.items[i].ends_flow)
            break;
    }
    return true;
}

static bool follow_function(struct derivation *d, const struct wk_procedure *procedure)
{
    struct path path = {.instruction = procedure->first};
    wk_frame_state_enter(&path.state, d->b->arch, procedure->link,
                         procedure->flags & WK_CODE_FP_BASED ? d->b->fp : WK_REG_NONE);
    while (follow(d, &path)) {
        if (!d->paths.count)
            return true;
        path = d->paths.items[--d->paths.count];
    }
    return false;
}

static struct wk_rule spoil(const struct wk_arch *arch, enum wk_table_fault fault,
                            const struct rules *right, const struct rules *right_before,
                            struct wk_rule before)
{
    struct wk_rule row = right->row;
    switch (fault) {
    case WK_TABLE_RIGHT:
        break;
    case WK_TABLE_FROZEN:
        return before;
    case WK_TABLE_FROZEN_REGISTERS:
        before.cfa = row.cfa;
        before.is_signed = row.is_signed;
        return before;
    case WK_TABLE_LATE:
        return right_before->row;
    case WK_TABLE_ENTRY:
        return wk_entry_row(arch);
    case WK_TABLE_FP_FOR_SP:
        if (row.cfa.kind == WK_LOCATION_REGISTER && row.cfa.reg == arch->target.fp)
            row.cfa.offset = -right->sp.offset;
        break;
    }
    return row;
}

/* False if some row came out wrong. */
static bool write_rows(const struct derivation *d, const struct wk_procedure *procedure,
                       struct wk_eh_frame *frame)
{
    bool is_right = true;
    const struct rules *before = &d->rules.items[d->rules_of[procedure->first]];
    for (size_t i = procedure->first; i < procedure->end; i++) {
        if (!d->rules_of[i])
            continue;
        const struct rules *right = &d->rules.items[d->rules_of[i]];
        const struct wk_rule row =
            spoil(d->b->arch, d->a->steps.items[i].fault, right, before, frame->row);
        is_right &= wk_same_rule(&row, &right->row);
        wk_eh_frame_row(frame, d->a->code.instructions.items[i], &row);
        if (!(procedure->flags & WK_CODE_OUTERMOST))
            wk_sframe_row(d->sframe, d->a->code.instructions.items[i], &row);
        before = right;
    }
    return is_right;
}

/* As a compiler does, this describes only the body: its first rule holds from the function's start.
 * It is right even where the scenario has asked for wrong DWARF. */
static void write_exidx(const struct derivation *d, const struct wk_procedure *procedure)
{
    wk_exidx_writer *writer = &d->b->assembly->exidx;
    const uint64_t start = d->a->symbols.items[procedure->symbol].address;
    if (procedure->flags & (WK_CODE_NO_TABLE | WK_CODE_OUTERMOST)) {
        wk_exidx_add(writer, start, NULL);
        return;
    }
    const struct wk_rule *last = NULL;
    for (size_t i = procedure->first; i < procedure->end; i++) {
        const uint64_t pc = d->a->code.instructions.items[i];
        const struct wk_span *span = wk_span_at(&d->b->notes->annotations, pc);
        const struct wk_rule *row = &d->rules.items[d->rules_of[i]].row;
        if (!d->rules_of[i] || (span && span->phase != WK_PHASE_BODY) ||
            (last && wk_same_rule(last, row)))
            continue;
        wk_exidx_add(writer, last ? pc : start, row);
        last = row;
    }
    const struct wk_rule at_entry = wk_entry_row(d->b->arch);
    if (!last)
        wk_exidx_add(writer, start, &at_entry);
}

static bool write_entry(const struct derivation *d, const struct wk_procedure *procedure,
                        struct wk_eh_frame *frame)
{
    const struct wk_elf_symbol *symbol = &d->a->symbols.items[procedure->symbol];
    if (procedure->flags & WK_CODE_NO_TABLE)
        return false;
    wk_eh_frame_begin_entry(frame, symbol->address, symbol->address + symbol->size);
    if (procedure->flags & WK_CODE_OUTERMOST) {
        struct wk_rule row = wk_entry_row(d->b->arch);
        row.return_address = (struct wk_location){.kind = WK_LOCATION_UNDEFINED};
        wk_eh_frame_row(frame, symbol->address, &row);
    } else {
        wk_sframe_begin_function(d->sframe, symbol->address, symbol->address + symbol->size);
    }
    const bool is_right = write_rows(d, procedure, frame);
    wk_eh_frame_end_entry(frame);
    return is_right;
}

static void index_instructions(struct derivation *d)
{
    const struct wk_code *code = &d->a->code;
    const size_t count = code->instructions.count;
    d->first_effect = wk_zalloc(count + 1, sizeof *d->first_effect);
    d->in = wk_zalloc(count, sizeof *d->in);
    d->rules_of = wk_zalloc(count, sizeof *d->rules_of);
    for (size_t i = 0, effect = 0; i < count; i++) {
        while (effect < code->effects.count &&
               code->effects.items[effect].address == code->instructions.items[i])
            effect++;
        d->first_effect[i + 1] = effect;
    }
    WK_EACH (procedure, &d->a->procedures)
        for (size_t i = procedure->first; i < procedure->end; i++)
            d->in[i] = procedure;
}

bool wk_derive_tables(struct wk_builder *b, struct wk_eh_frame *frame,
                      struct wk_sframe_writer *sframe)
{
    struct derivation d = {.b = b, .a = b->assembly, .sframe = sframe};
    index_instructions(&d);
    WK_APPEND(&d.rules, (struct rules){0});
    bool derived = true;
    WK_EACH (procedure, &d.a->procedures)
        if (!(procedure->flags & (WK_CODE_NO_TABLE | WK_CODE_OUTERMOST | WK_CODE_FRAGMENT)))
            derived = derived && follow_function(&d, procedure);
    WK_EACH (procedure, &d.a->procedures)
        if (!write_entry(&d, procedure, frame))
            b->notes->provides &= ~(uint32_t)WK_NEEDS_RIGHT_TABLES;
    WK_EACH (procedure, &d.a->procedures)
        if (b->arch->target.elf_machine == EM_ARM)
            write_exidx(&d, procedure);
    free(d.first_effect);
    free(d.in);
    free(d.rules_of);
    WK_EACH (rules, &d.rules)
        free((void *)rules->row.columns);
    free(d.rules.items);
    free(d.paths.items);
    return derived;
}
