/* What an audit adds to its runs: coverage with reasons, notes, and suggestions. */
#include "audit/suggest.h"

#include "advice/coverage.h"
#include "result/run.h"

#include <inttypes.h>

struct reporter {
    struct wk_audit *audit;
    struct wk_moment *moment;
    struct wk_run **runs;
    struct wk_formats formats;
    size_t *capacities;   /* of each run's coverage */
    struct wk_map faulty; /* pieces with findings, by their start */
    bool suggests;
    struct wk_workbench benches[WK_SUGGESTING_BENCHES];
};

typedef WK_ARRAY(struct wk_unreached) stretch_list;

/* `before` is the instruction before it, or 0. */
static const char *reason_for(const struct reporter *reporter, const struct wk_piece *piece,
                              uint64_t address, uint64_t before)
{
    static const char *const reasons[] = {
        [WK_NO_KNOWN_CALLER] = "nothing shows how it is entered",
        [WK_CUT_OFF] = "cut off at the step limit",
        [WK_STRAYS] = "it leaves by another way than a return to its caller",
        [WK_DECLARED_OUTERMOST] = "its table says that no call leads to it",
        [WK_SHOWN] = "left out by an option",
    };
    const struct wk_survey *survey = reporter->audit->survey;
    const uint8_t outcome = reporter->audit->outcomes[address - survey->span.start];
    if (outcome != WK_NOT_REACHED)
        return reasons[outcome];
    if (!wk_map_get(&reporter->audit->roots, piece->start))
        return reasons[WK_NO_KNOWN_CALLER];
    if (wk_marks_of(survey, address) & WK_AT_PAD)
        return "a landing pad of no call that was reached";
    uint8_t code[WK_DECODED_BYTES];
    const uint32_t mode = (wk_marks_of(survey, before) & WK_AT_THUMB) != 0;
    if (before && wk_decode_at(survey, before | mode, code, NULL).control == WK_CONTROL_CALL)
        return "it follows a call that may never return";
    return piece->has_dispatch ? "no indirect jump was shown to lead to it"
                               : "no branch that was reached leads to it";
}

static void count_piece(const struct reporter *reporter, const struct wk_piece *piece,
                        uint64_t origin, struct wk_coverage_tally *tally, stretch_list *stretches)
{
    const struct wk_survey *survey = reporter->audit->survey;
    const uint8_t *outcomes = reporter->audit->outcomes + (piece->start - survey->span.start);
    uint64_t before = 0;
    for (uint64_t address = piece->start; address < piece->end; address++) {
        const uint8_t marks = wk_marks_of(survey, address);
        const uint8_t outcome = outcomes[address - piece->start];
        if (!(marks & WK_AT_INSTRUCTION))
            continue;
        const bool checked =
            outcome == WK_PRETESTED ||
            (outcome == WK_SHOWN && wk_moment_checks_at(reporter->moment, address));
        if (!checked && (marks & (WK_AT_FILLER | WK_AT_DATA)))
            continue;
        if (!checked && (!tally->in_gap || (outcome && outcome != outcomes[before - piece->start])))
            WK_APPEND(stretches, (struct wk_unreached){.first = address - origin,
                                                       .reason = (char *)reason_for(
                                                           reporter, piece, address, before)});
        if (!checked) {
            stretches->items[stretches->count - 1].last = address - origin;
            stretches->items[stretches->count - 1].instructions++;
        }
        wk_tally_instruction(tally, address - origin, checked);
        before = address;
    }
}

static char *suggestion_for(struct reporter *reporter, const struct wk_piece *piece,
                            uint64_t origin)
{
    struct wk_error error;
    if (!reporter->suggests || !wk_map_get(&reporter->faulty, piece->start))
        return NULL;
    for (uint32_t i = 0; i < WK_SUGGESTING_BENCHES; i++)
        if (!reporter->benches[i].sandbox &&
            !wk_workbench_open(&reporter->benches[i], reporter->audit, reporter->moment->session, i,
                               &error))
            return NULL;
    return wk_suggest(reporter->audit, wk_moment_machine(reporter->moment), reporter->benches,
                      piece, origin);
}

static void report_piece(struct reporter *reporter, const struct wk_piece *piece)
{
    const struct wk_job *job = reporter->audit->job;
    const struct wk_place place =
        wk_machine_place(wk_moment_machine(reporter->moment), piece->start);
    struct wk_coverage_tally tally = {0};
    stretch_list stretches = {0};
    count_piece(reporter, piece, place.start, &tally, &stretches);
    char *suggestion = suggestion_for(reporter, piece, place.start);
    for (size_t i = 0; i < job->config_count && tally.instructions; i++) {
        struct wk_run *run = reporter->runs[i];
        if (run->status == WK_RUN_NOT_APPLICABLE)
            continue;
        struct wk_function_coverage *coverage =
            wk_coverage_from(&tally, &place,
                             wk_has_table(&reporter->formats, reporter->moment,
                                          job->configs[i].walker, piece->start));
        if (!coverage->which && place.start != piece->start)
            coverage->which = wk_format("+0x%" PRIx64, piece->start - place.start);
        coverage->suggestion = wk_strdup(suggestion);
        coverage->stretches = wk_zalloc(stretches.count, sizeof *coverage->stretches);
        WK_EACH (stretch, &stretches)
            coverage->stretches[coverage->stretch_count++] =
                wk_record_copy(&wk_unreached_record, stretch);
        run->coverage = wk_make_room(run->coverage, run->coverage_count, &reporter->capacities[i],
                                     sizeof *run->coverage);
        run->coverage[run->coverage_count++] = coverage;
        if (wk_map_get(&reporter->audit->cut_off, piece->start))
            wk_run_add_note(run, &(struct wk_note){.kind = (char *)"cut-off",
                                                   .function = (char *)place.function,
                                                   .text = (char *)"took too many steps; raise the "
                                                                   "limit with --max-steps",
                                                   .count = 1});
    }
    free(suggestion);
    free(stretches.items);
    wk_tally_clear(&tally);
}

static void note_bytes(struct wk_run *run, const char *kind, uint64_t bytes, const char *words)
{
    char *text = wk_format("%" PRIu64 " bytes %s", bytes, words);
    if (bytes)
        wk_run_add_note(run, &(struct wk_note){.kind = (char *)kind, .text = text, .count = 1});
    free(text);
}

/* What is said of the whole file is said by its first part. */
static void note_file(const struct wk_audit *audit, struct wk_run *run)
{
    size_t kept = 0;
    for (size_t i = 0; i < run->note_count; i++) {
        if (audit->is_first_part || run->notes[i]->function ||
            strcmp(run->notes[i]->kind, "no-eh-frame-hdr") != 0)
            run->notes[kept++] = run->notes[i];
        else
            wk_record_destroy(&wk_note_record, run->notes[i]);
    }
    run->note_count = kept;
    if (!audit->is_first_part)
        return;
    note_bytes(run, "toolchain", audit->survey->toolchain_bytes,
               "of the toolchain's stubs were not audited; --toolchain takes them in");
    note_bytes(run, "unclaimed", audit->survey->unclaimed,
               "among the code are in no known function, and were not audited: constants, or code "
               "with no symbol, table entry or direct caller");
}

/* A listing of a whole library would be of no use. */
static void shorten_listing(const struct reporter *reporter, struct wk_run *run)
{
    size_t kept = 0;
    for (size_t i = 0; i < run->listing_count; i++) {
        const struct wk_piece *piece =
            wk_piece_at(reporter->audit->survey, run->listing[i]->address);
        if (piece && wk_map_get(&reporter->faulty, piece->start))
            run->listing[kept++] = run->listing[i];
        else
            wk_record_destroy(&wk_listing_record, run->listing[i]);
    }
    run->listing_count = kept;
}

/* Neighbours that have no names may share a finding. */
static void find_faulty(struct reporter *reporter, const struct wk_run *run)
{
    for (size_t i = 0; i < run->finding_count; i++) {
        const struct wk_finding *finding = run->findings[i];
        const uint64_t origin = finding->address - finding->offset;
        for (uint64_t at = origin + finding->first; at <= origin + finding->last; at++) {
            const struct wk_piece *piece = wk_piece_at(reporter->audit->survey, at);
            if (piece) {
                wk_map_put(&reporter->faulty, piece->start, reporter);
                at = piece->end - 1;
            }
        }
    }
}

void wk_audit_report(struct wk_audit *audit, struct wk_moment *moment, struct wk_run **runs,
                     bool suggests)
{
    const struct wk_survey *survey = audit->survey;
    const struct wk_job *job = audit->job;
    struct reporter reporter = {.audit = audit,
                                .moment = moment,
                                .runs = runs,
                                .formats = wk_formats_open(),
                                .capacities = wk_zalloc(job->config_count, sizeof(size_t)),
                                .suggests = suggests};
    for (size_t i = 0; i < job->config_count; i++)
        find_faulty(&reporter, runs[i]);
    for (size_t i = 0; i < job->config_count; i++) {
        runs[i]->guest_exited = false;
        runs[i]->is_audit = true;
        runs[i]->steps = audit->shown;
        shorten_listing(&reporter, runs[i]);
        if (runs[i]->status != WK_RUN_NOT_APPLICABLE)
            note_file(audit, runs[i]);
    }
    WK_EACH (index, &audit->units) {
        const struct wk_unit *unit = &survey->units.items[*index];
        for (size_t i = 0; i < unit->count; i++)
            if (wk_selects(job, wk_moment_machine(moment), wk_member(survey, unit, i)->start))
                report_piece(&reporter, wk_member(survey, unit, i));
    }
    for (size_t i = 0; i < WK_SUGGESTING_BENCHES; i++)
        wk_workbench_close(&reporter.benches[i]);
    wk_formats_close(&reporter.formats);
    wk_map_clear(&reporter.faulty, NULL);
    free(reporter.capacities);
}
