#include "audit/sweep.h"

#include "tables/cursor.h"

#include <elf.h>

enum {
    MAX_CASES = 4096,
    LONGEST_STUB = 32, /* in instructions */
    COOKIE_FRAME = 16,
    /* An instruction may be shown under several frames, and from several functions. */
    STEPS_PER_INSTRUCTION = 16,
    SPARE_STEPS = 1024,
    /* In a callee's record, calls with nothing after them count in the high half. */
    DEAD_END_SHIFT = 32,
    /* A few calls of any function are followed by __builtin_unreachable(). */
    RETURNS_PER_DEAD_END = 4,
};

static void mark_data(struct wk_survey *survey, uint64_t address, uint64_t size)
{
    for (uint64_t i = 0; i < size; i++)
        wk_mark(survey, address + i, WK_AT_DATA);
}

/* Thumb's tables end where the first code that they lead to starts. Gives the furthest case. */
static uint64_t mark_table(struct wk_survey *survey, const struct wk_piece *piece,
                           struct wk_literal table)
{
    const struct wk_target *target = &survey->modes[0]->target;
    uint64_t limit = WK_MIN(piece->end, table.address + (uint64_t)MAX_CASES * table.size);
    uint64_t furthest = 0;
    for (uint64_t at = table.address; at < limit && !(wk_marks_of(survey, at) & WK_AT_TARGET);
         at += table.size) {
        size_t available;
        const uint8_t *bytes = wk_image_bytes_at(survey->image, at - survey->bias, &available);
        if (available < table.size)
            break;
        const uint64_t entry = wk_load_integer(target, bytes, table.size);
        const uint64_t to =
            (table.address + (table.size == 4 ? entry - 1 : 2 * entry)) & wk_word_mask(target);
        const bool is_case =
            to >= piece->start && to < piece->end && to % 2 == 0 && (to < table.address || to > at);
        if (!is_case && table.size > 1)
            break;
        mark_data(survey, at, table.size);
        if (!is_case)
            continue;
        wk_mark(survey, to, WK_AT_CASE | WK_AT_HEAD);
        limit = to > at ? WK_MIN(limit, to) : limit;
        furthest = WK_MAX(furthest, to);
    }
    return furthest;
}

/* Gives the furthest place in the piece that the instruction shows to be code. */
static uint64_t note_references(struct wk_code_sweep *sweep, struct wk_piece *piece,
                                uint64_t address, const struct wk_course *decoded)
{
    struct wk_survey *survey = sweep->survey;
    const uint64_t after = address + (decoded->has_delay_slot ? 2 : 1) * (uint64_t)decoded->size;
    const uint64_t to = wk_code_address(survey, decoded->target);
    const bool stays = to >= piece->start && to < piece->end;
    if (decoded->literal.is_table)
        return mark_table(survey, piece, decoded->literal);
    mark_data(survey, decoded->literal.address, decoded->literal.size);
    if (decoded->control == WK_CONTROL_RETURN) {
        piece->has_return = true;
        piece->popped = decoded->popped;
    } else if (decoded->control == WK_CONTROL_CALL) {
        if (decoded->is_direct && to != after)
            WK_APPEND(&sweep->calls, (struct wk_transfer){after, decoded->target});
        const struct wk_call_site *site =
            piece->is_open_ended ? wk_call_site_at(survey, address) : NULL;
        return site ? site->pad : 0;
    } else if (decoded->control == WK_CONTROL_JUMP && decoded->is_direct) {
        wk_mark(survey, to, WK_AT_TARGET);
        piece->has_exit |= !stays;
        if (!stays)
            WK_APPEND(&sweep->jumps, (struct wk_transfer){address, decoded->target});
        return stays ? to : 0;
    } else if (decoded->control == WK_CONTROL_JUMP) {
        piece->has_dispatch = true;
    }
    return 0;
}

struct sweeper {
    uint64_t address;
    uint64_t furthest;   /* the piece goes at least this far */
    uint64_t flow_end;   /* just past the last instruction that leads to no next one */
    uint64_t head;       /* just past the last that may not */
    uint32_t predicated; /* instructions left in an IT block */
};

static void sweep_instruction(struct wk_code_sweep *sweep, struct wk_piece *piece,
                              struct sweeper *at, uint32_t mode_bit)
{
    struct wk_survey *survey = sweep->survey;
    uint8_t code[WK_DECODED_BYTES];
    const struct wk_course decoded = wk_decode_at(survey, at->address | mode_bit, code, NULL);
    if (!decoded.size) {
        wk_mark(survey, at->address, WK_AT_DATA);
        at->flow_end = at->head = ++at->address;
        return;
    }
    const uint64_t next = at->address + decoded.size;
    const uint64_t after = next + (decoded.has_delay_slot ? decoded.size : 0);
    const bool is_head = at->address == at->head;
    wk_mark(survey, at->address,
            WK_AT_INSTRUCTION | (mode_bit ? WK_AT_THUMB : 0U) |
                (decoded.is_filler ? WK_AT_FILLER
                 : is_head         ? WK_AT_HEAD
                                   : 0U));
    piece->instructions++;
    const uint64_t furthest = note_references(sweep, piece, at->address, &decoded);
    at->furthest = WK_MAX(at->furthest, furthest);
    const bool always =
        !decoded.is_conditional && decoded.condition == WK_ALWAYS && !at->predicated;
    if (decoded.control != WK_CONTROL_NEXT && always)
        at->head = after;
    else if (is_head && decoded.is_filler)
        at->head = next;
    if (decoded.control != WK_CONTROL_NEXT && decoded.control != WK_CONTROL_CALL && always)
        at->flow_end = after;
    at->predicated = decoded.if_then ? 4U - (uint32_t)__builtin_ctz(decoded.if_then)
                                     : at->predicated - (at->predicated > 0);
    at->address = next;
}

/* MSVC's __security_pop_cookie on arm64 takes down the 16 bytes that its twin left on the stack. It
 * is known by its code, since files seldom name it. */
static bool pops_cookie(const struct wk_survey *survey, const struct wk_piece *piece)
{
    size_t available;
    const uint8_t *bytes =
        wk_image_bytes_at(survey->image, piece->start - survey->bias, &available);
    const struct wk_section code = {bytes, available, piece->start};
    const struct wk_target *target = &survey->modes[0]->target;
    return target->platform == WK_PLATFORM_WINDOWS && target->link != WK_REG_NONE &&
           wk_field(code, 4, 4) == 0xf94007f0 && /* ldr x16, [sp, #8] */
           wk_field(code, 12, 4) == 0xcb3063f0;  /* sub x16, sp, x16 */
}

void wk_sweep_piece(struct wk_code_sweep *sweep, struct wk_piece *piece)
{
    struct wk_survey *survey = sweep->survey;
    struct sweeper at = {.address = piece->start};
    while (at.address < piece->end) {
        const enum wk_content content =
            wk_image_content_at(survey->image, at.address - survey->bias);
        const bool is_data =
            content == WK_CONTENT_DATA || (wk_marks_of(survey, at.address) & WK_AT_DATA);
        if (piece->is_open_ended && !wk_gaps_are_code(survey) &&
            (is_data || at.address == at.flow_end) && at.address > at.furthest) {
            piece->end = at.address;
        } else if (is_data) {
            wk_mark(survey, at.address, WK_AT_DATA);
            at.head = ++at.address;
        } else if (at.address % survey->modes[1]->instruction_alignment) {
            at.head = ++at.address;
        } else {
            sweep_instruction(sweep, piece, &at,
                              content == WK_CONTENT_UNMARKED ? piece->mode_bit
                                                             : content == WK_CONTENT_THUMB);
        }
    }
    if (pops_cookie(survey, piece))
        piece->popped = COOKIE_FRAME;
}

static struct wk_piece *piece_at(struct wk_survey *survey, uint64_t pc)
{
    return (struct wk_piece *)wk_piece_at(survey, wk_code_address(survey, pc));
}

/* A compiler leaves code that nothing else leads to only after a call that may return. */
static void weigh_call(struct wk_survey *survey, const struct wk_transfer *call)
{
    struct wk_piece *callee = piece_at(survey, call->to);
    if (callee && callee->kind == WK_PIECE_UNSURE &&
        callee->start == wk_code_address(survey, call->to))
        callee->kind = WK_PIECE_FUNCTION;
    const struct wk_piece *caller = wk_piece_at(survey, call->from - 1);
    if (!caller)
        return;
    const uint64_t next = wk_past_filler(survey, caller, call->from);
    const uint8_t marks = wk_marks_of(survey, next);
    uint64_t record = (uintptr_t)wk_map_get(&survey->callees, call->to);
    if (next >= caller->end || (marks & (WK_AT_DATA | WK_AT_PAD)))
        record += UINT64_C(1) << DEAD_END_SHIFT;
    else if (!(marks & WK_AT_TARGET) && !caller->has_dispatch)
        record++;
    if (record)
        wk_map_put(&survey->callees, call->to, (void *)(uintptr_t)record);
}

enum wk_repute wk_repute_of(const struct wk_survey *survey, uint64_t callee)
{
    const uint64_t record = (uintptr_t)wk_map_get(&survey->callees, callee);
    const uint64_t dead_ends = record >> DEAD_END_SHIFT;
    const uint64_t returns = (uint32_t)record;
    const struct wk_piece *piece = wk_piece_at(survey, wk_code_address(survey, callee));
    if (piece && !piece->has_return && !piece->has_dispatch && !piece->has_exit && !returns)
        return WK_NEVER_COMES_BACK;
    if (returns > RETURNS_PER_DEAD_END * dead_ends)
        return WK_COMES_BACK;
    return dead_ends > returns ? WK_NEVER_COMES_BACK : WK_MAY_COME_BACK;
}

/* For an erratum of the Cortex-A53, GNU ld moves loads away, each with a jump back. */
static bool is_veneer(const struct wk_survey *survey, const struct wk_piece *piece)
{
    const struct wk_symbol *symbol =
        wk_image_function_at(survey->image, piece->start - survey->bias);
    if (survey->modes[0]->target.elf_machine != EM_AARCH64 || !piece->is_open_ended)
        return symbol && strncmp(symbol->name, "e843419@", strlen("e843419@")) == 0;
    uint32_t plain = 0;
    bool has_load = false;
    for (uint64_t address = piece->start; address < piece->end && plain < 2; address += 4) {
        uint8_t code[WK_DECODED_BYTES];
        const struct wk_course course = wk_decode_at(survey, address, code, NULL);
        if (course.control == WK_CONTROL_JUMP && course.is_direct && !course.is_conditional)
            plain = 0;
        else if (!course.is_filler)
            plain += course.control == WK_CONTROL_NEXT ? 1 : 2;
        has_load |= plain == 1 && (code[3] & 0x3b) == 0x39;
    }
    return has_load && !plain;
}

/* In a stripped file some of the toolchain's code shows only by its shape, or by who calls it. */
static void find_unnamed_stubs(const struct wk_code_sweep *sweep)
{
    struct wk_survey *survey = sweep->survey;
    WK_EACH (piece, &survey->pieces) {
        piece->is_veneer = is_veneer(survey, piece);
        piece->kind = piece->is_veneer ? WK_PIECE_TOOLCHAIN : piece->kind;
    }
    WK_EACH (call, &sweep->calls) {
        struct wk_piece *callee = piece_at(survey, call->to);
        const struct wk_image_section *section =
            callee && callee->is_open_ended && callee->instructions <= LONGEST_STUB
                ? wk_image_section_at(survey->image, call->from - 1 - survey->bias)
                : NULL;
        if (section && strcmp(section->name, ".init") == 0)
            callee->kind = WK_PIECE_TOOLCHAIN;
    }
}

static uint32_t leader_of(struct wk_piece *pieces, uint32_t index)
{
    while (pieces[index].group != index)
        index = pieces[index].group = pieces[pieces[index].group].group;
    return index;
}

static void unite(struct wk_survey *survey, uint64_t from, uint64_t to)
{
    struct wk_piece *source = piece_at(survey, from);
    struct wk_piece *target = piece_at(survey, to);
    if (!source || !target || source == target || source->kind == WK_PIECE_TOOLCHAIN ||
        target->kind == WK_PIECE_TOOLCHAIN)
        return;
    const bool is_at_start = target->start == wk_code_address(survey, to);
    target->is_jumped_to |= is_at_start;
    target->is_shared |= target->entrant && target->entrant != source->start;
    target->entrant = source->start;
    if (is_at_start && target->kind == WK_PIECE_FUNCTION)
        return;
    const uint32_t one = leader_of(survey->pieces.items, source->group);
    const uint32_t other = leader_of(survey->pieces.items, target->group);
    survey->pieces.items[WK_MAX(one, other)].group = WK_MIN(one, other);
}

static int by_group(const void *left, const void *right, void *context)
{
    const struct wk_piece *pieces = context;
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    return pieces[a].group != pieces[b].group ? WK_ORDER(pieces[a].group, pieces[b].group)
                                              : WK_ORDER(a, b);
}

static void form_units(struct wk_survey *survey)
{
    struct wk_piece *pieces = survey->pieces.items;
    for (uint32_t i = 0; i < survey->pieces.count; i++) {
        pieces[i].group = leader_of(pieces, i);
        if (pieces[i].kind != WK_PIECE_TOOLCHAIN)
            WK_APPEND(&survey->members, i);
    }
    if (survey->members.count)
        qsort_r(survey->members.items, survey->members.count, sizeof(uint32_t), by_group, pieces);
    for (size_t i = 0; i < survey->members.count; i++) {
        const uint32_t index = survey->members.items[i];
        if (pieces[index].group == index)
            WK_APPEND(&survey->units, (struct wk_unit){.first = i});
        survey->units.items[survey->units.count - 1].count++;
        survey->units.items[survey->units.count - 1].instructions += pieces[index].instructions;
    }
    uint64_t step = 1;
    WK_EACH (unit, &survey->units) {
        unit->first_step = step;
        unit->most_steps = STEPS_PER_INSTRUCTION * unit->instructions + SPARE_STEPS;
        step += unit->most_steps;
    }
}

void wk_sweep_conclude(struct wk_code_sweep *sweep)
{
    struct wk_survey *survey = sweep->survey;
    for (uint32_t i = 0; i < survey->pieces.count; i++)
        survey->pieces.items[i].group = i;
    if (!sweep->has_toolchain)
        find_unnamed_stubs(sweep);
    WK_EACH (call, &sweep->calls)
        weigh_call(survey, call);
    WK_EACH (jump, &sweep->jumps)
        unite(survey, jump->from, jump->to);
    WK_EACH (site, &survey->call_sites)
        unite(survey, site->start, site->pad);
    form_units(survey);
}
