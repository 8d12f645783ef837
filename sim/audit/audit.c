/* An audit's life, and the choice of its units. */
#include "audit/state.h"

#include "base/names.h"
#include "result/run.h"
#include "result/text.h"

#include <inttypes.h>

static char *label(void *context, uint64_t value)
{
    const struct wk_sandbox *sandbox = ((const struct wk_audit *)context)->sandbox;
    const int bit = wk_heirloom_of(sandbox, value);
    if (bit == WK_RETURN_ADDRESS_BIT)
        return wk_strdup("the return address");
    if (bit >= 0)
        return wk_format("the caller's %s", wk_name_of_bit(sandbox->arch, bit));
    return wk_strdup(wk_points_into_frame(sandbox, value) ? "points into the frame" : "data");
}

struct wk_audit *wk_audit_create(const struct wk_survey *survey, size_t part, struct wk_job *job)
{
    struct wk_audit *audit = WK_NEW(struct wk_audit);
    *audit = (struct wk_audit){.survey = survey,
                               .job = job,
                               .driver = {audit, wk_audit_drive, label},
                               .is_first_part = !part,
                               .most_steps = job->settings.max_steps};
    for (size_t i = part ? survey->part_ends.items[part - 1] : 0; i < survey->part_ends.items[part];
         i++)
        WK_APPEND(&audit->units, i);
    job->launch.driver = &audit->driver;
    job->settings.max_steps = 0;
    return audit;
}

void wk_audit_destroy(struct wk_audit *audit)
{
    if (!audit)
        return;
    free(audit->units.items);
    free(audit->outcomes);
    wk_map_clear(&audit->roots, NULL);
    wk_map_clear(&audit->cut_off, NULL);
    free(audit);
}

static int against_unit(const void *key, const void *element)
{
    const uint64_t step = *(const uint64_t *)key;
    const struct wk_unit *unit = element;
    return step < unit->first_step ? -1 : step - unit->first_step >= unit->most_steps;
}

static void add_unit_of(struct wk_audit *audit, uint64_t step)
{
    const struct wk_survey *survey = audit->survey;
    const struct wk_unit *unit =
        survey->units.count
            ? bsearch(&step, survey->units.items, survey->units.count, sizeof *unit, against_unit)
            : NULL;
    if (unit)
        WK_APPEND(&audit->units, (size_t)(unit - survey->units.items));
}

static int by_index(const void *left, const void *right)
{
    return WK_ORDER(*(const size_t *)left, *(const size_t *)right);
}

void wk_audit_narrow_to_findings(struct wk_audit *audit, struct wk_run **runs)
{
    audit->units.count = 0;
    for (size_t i = 0; i < audit->job->config_count; i++)
        for (size_t j = 0; j < runs[i]->finding_count; j++)
            add_unit_of(audit, runs[i]->findings[j]->step);
    WK_SORT(&audit->units, by_index);
    size_t kept = 0;
    WK_EACH (unit, &audit->units)
        if (!kept || audit->units.items[kept - 1] != *unit)
            audit->units.items[kept++] = *unit;
    audit->units.count = kept;
}

void wk_audit_narrow_to_step(struct wk_audit *audit, uint64_t step)
{
    audit->units.count = 0;
    add_unit_of(audit, step);
}

/* A name that is no symbol may still be that of a place, which only a machine knows. */
void wk_audit_narrow_to_function(struct wk_audit *audit, const char *function)
{
    const struct wk_survey *survey = audit->survey;
    const struct wk_symbol *symbol = wk_image_function_named(survey->image, function);
    const struct wk_piece *piece =
        symbol ? wk_piece_at(survey, symbol->start + survey->bias) : NULL;
    audit->units.count = 0;
    for (size_t i = 0; i < survey->units.count; i++)
        if (!piece || wk_member(survey, &survey->units.items[i], 0)->group == piece->group)
            WK_APPEND(&audit->units, i);
}

struct wayfinder {
    const struct wk_audit *audit;
    FILE *out;
};

static void put_edge(const struct wayfinder *finder, struct wk_machine *machine,
                     const struct wk_arrival *node)
{
    static const char *const words[] = {
        [WK_EDGE_TAKEN] = "taken",
        [WK_EDGE_NOT_TAKEN] = "not taken",
        [WK_EDGE_AFTER_CALL] = "stepped over",
        [WK_EDGE_CASE] = "taken to lead here, since nothing else does",
        [WK_EDGE_EXCEPTION] = "throws",
    };
    const struct wk_survey *survey = finder->audit->survey;
    const struct wk_arrival *nodes = finder->audit->trace->nodes.items;
    const struct wk_arrival *from = &nodes[node->parent];
    uint8_t code[WK_DECODED_BYTES];
    if (from->parent && wk_decode_at(survey, nodes[from->parent].pc, code, NULL).has_delay_slot)
        from = &nodes[from->parent];
    if (wk_decode_at(survey, from->pc, code, NULL).control == WK_CONTROL_NEXT)
        return;
    const uint64_t address = wk_code_address(survey, from->pc);
    const uint64_t to = wk_code_address(survey, node->pc);
    const struct wk_place place = wk_machine_place(machine, address);
    const struct wk_place arrival = wk_machine_place(machine, to);
    struct wk_disassembler *disassembler = wk_disassembler_create();
    char text[160];
    wk_disassemble(disassembler, survey->modes[wk_mode_of(survey, from->pc)], code, sizeof code,
                   address, text, sizeof text);
    wk_disassembler_destroy(disassembler);
    fprintf(finder->out, "%s+0x%" PRIx64 "  %s: %s, to %s+0x%" PRIx64 "\n", place.function,
            address - place.start, text, words[node->edge],
            arrival.start == place.start ? "" : arrival.function, to - arrival.start);
}

static bool describe_way(void *context, struct wk_moment *moment)
{
    const struct wayfinder *finder = context;
    const struct wk_arrival *nodes = finder->audit->trace->nodes.items;
    WK_ARRAY(uint32_t) way = {0};
    for (uint32_t at = finder->audit->node; nodes[at].parent; at = nodes[at].parent)
        if (nodes[at].edge != WK_EDGE_ONWARD)
            WK_APPEND(&way, at);
    while (way.count)
        put_edge(finder, wk_moment_machine(moment), &nodes[way.items[--way.count]]);
    free(way.items);
    return false;
}

char *wk_audit_way_to(struct wk_audit *audit, uint64_t step, struct wk_error *error)
{
    struct wk_text_stream stream;
    struct wayfinder finder = {audit, wk_text_stream_open(&stream)};
    struct wk_job job = *audit->job;
    job.config_count = 0;
    const struct wk_replay replay = {&step, 1, false, &finder, describe_way};
    const bool sound = wk_job_replay(&job, NULL, &replay, error);
    char *text = wk_text_stream_close(&stream);
    if (sound)
        return text;
    free(text);
    return NULL;
}

/* Moves the items of one of a run's arrays to the end of another's. */
#define MOVE_ALL(sum, part, items, count)                                                          \
    do {                                                                                           \
        (sum)->items = wk_resize((sum)->items, (sum)->count + (part)->count + 1, sizeof(void *));  \
        for (size_t moved = 0; moved < (part)->count; moved++)                                     \
            (sum)->items[(sum)->count++] = (part)->items[moved];                                   \
        (part)->count = 0;                                                                         \
    } while (0)

static void add_declines(struct wk_run *sum, struct wk_run *part)
{
    size_t kept = 0;
    for (size_t i = 0; i < part->decline_count; i++) {
        struct wk_decline *decline = part->declines[i];
        size_t at = 0;
        while (at < sum->decline_count && strcmp(sum->declines[at]->reason, decline->reason) != 0)
            at++;
        if (at == sum->decline_count) {
            part->declines[kept++] = decline;
            continue;
        }
        sum->declines[at]->count += decline->count;
        free(decline->reason);
        free(decline);
    }
    part->decline_count = kept;
    MOVE_ALL(sum, part, declines, decline_count);
}

static void keep_unmatched_in_both(struct wk_run *sum, const struct wk_run *part)
{
    size_t kept = 0;
    for (size_t i = 0; i < sum->unmatched_count; i++) {
        if (wk_name_index((const char *const *)part->unmatched, part->unmatched_count,
                          sum->unmatched[i]) >= 0)
            sum->unmatched[kept++] = sum->unmatched[i];
        else
            free(sum->unmatched[i]);
    }
    sum->unmatched_count = kept;
}

void wk_audit_add_part(struct wk_run *sum, struct wk_run *part)
{
    if (part->status == WK_RUN_INCOMPLETE && sum->status != WK_RUN_INCOMPLETE) {
        free(sum->reason);
        sum->status = part->status;
        sum->reason = wk_strdup(part->reason);
    }
    if (!sum->replay)
        sum->replay = wk_strdup(part->replay);
    sum->steps += part->steps;
    sum->checked += part->checked;
    sum->excused += part->excused;
    for (size_t i = 0; i < WK_VERDICT_COUNT; i++)
        sum->verdicts[i] += part->verdicts[i];
    for (size_t i = 0; i < WK_GUARD_OUTCOME_COUNT; i++)
        sum->guard[i] += part->guard[i];
    add_declines(sum, part);
    keep_unmatched_in_both(sum, part);
    MOVE_ALL(sum, part, findings, finding_count);
    MOVE_ALL(sum, part, guard_findings, guard_finding_count);
    MOVE_ALL(sum, part, listing, listing_count);
    MOVE_ALL(sum, part, coverage, coverage_count);
    MOVE_ALL(sum, part, notes, note_count);
    wk_run_destroy(part);
}
