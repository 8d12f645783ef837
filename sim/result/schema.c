#include "base/names.h"
#include "result/fields.h"
#include "result/run.h"

_Static_assert(sizeof(enum wk_verdict) == sizeof(uint32_t), "enumerations are read as uint32_t");

#define OWNER struct wk_shown_frame
static const struct wk_key frame_fields[] = {
    FIELD("pc", ADDRESS, pc, ALWAYS),
    FIELD("function", TEXT, function, .is_symbol = true),
    FIELD("offset", U64, offset, ALWAYS),
    FIELD("value", ADDRESS, value, WHEN(has_value)),
};
static const struct wk_record frame = RECORD(frame_fields);
#undef OWNER

#define OWNER struct wk_shown_stack
static const struct wk_key stack_fields[] = {
    FIELD("depth", U32, depth, ALWAYS),
    FIELD("first", U32, first, ALWAYS),
    FIELD("frames", RECORDS, frames, ALWAYS, LENGTH(count), .record = &frame),
};
static const struct wk_record stack = RECORD(stack_fields);
#undef OWNER

static const char *const origin_names[] = {
    [WK_OWN_CODE] = "own",
    [WK_TOOLCHAIN_CODE] = "toolchain",
    [WK_SYSTEM_CODE] = "system",
};

#define OWNER struct wk_finding
static const struct wk_key finding_fields[] = {
    FIELD("verdict", NAME, verdict, ALWAYS, NAMED(wk_verdict_names)),
    FIELD("function", TEXT, function, ALWAYS, .is_symbol = true),
    FIELD("module", TEXT, module),
    FIELD("first", U64, first, ALWAYS),
    FIELD("last", U64, last, ALWAYS),
    FIELD("phase", NAME, phase, ALWAYS, NAMED(wk_phase_names)),
    FIELD("count", U64, count, ALWAYS),
    FIELD("step", U64, step, ALWAYS),
    FIELD("thread", U32, thread),
    FIELD("expected", FLAG, expected, ALWAYS),
    FIELD("baselined", FLAG, baselined),
    FIELD("offset", U64, offset, ALWAYS),
    FIELD("address", ADDRESS, address),
    FIELD("instruction", TEXT, instruction),
    FIELD("detail", TEXT, detail),
    FIELD("blamed-frame", U32, blamed_frame, ALWAYS),
    FIELD("difference", U32, difference, ALWAYS),
    FIELD("truth", RECORD, truth, .record = &stack),
    FIELD("walked", RECORD, walked, .record = &stack),
    FIELD("source", TEXT, source),
    FIELD("declared-rule", TEXT, declared_rule),
    FIELD("right-rule", TEXT, right_rule),
    FIELD("directives", TEXT, directives),
    FIELD("at-fault", TEXT, at_fault),
    FIELD("picture", JSON, picture),
    FIELD("origin", NAME, origin, NAMED(origin_names)),
    FIELD("which", TEXT, which),
    FIELD("file", TEXT, file),
    FIELD("entry-size", U64, entry_size),
    FIELD("bare-name", TEXT, bare_name),
    FIELD("wrong", TEXTS, wrong, LENGTH(wrong_count)),
    FIELD("verdicts", TALLY, verdicts, WHEN(has_verdicts), NAMED(wk_verdict_names)),
    FIELD("replay", TEXT, replay),
};
const struct wk_record wk_finding_record = RECORD(finding_fields);
#undef OWNER

#define OWNER struct wk_guard_finding
static const struct wk_key guard_finding_fields[] = {
    FIELD("outcome", NAME, outcome, ALWAYS, NAMED(wk_guard_outcome_names)),
    FIELD("function", TEXT, function, ALWAYS, .is_symbol = true),
    FIELD("first", U64, first, ALWAYS),
    FIELD("last", U64, last, ALWAYS),
    FIELD("phase", NAME, phase, ALWAYS, NAMED(wk_phase_names)),
    FIELD("count", U64, count, ALWAYS),
    FIELD("step", U64, step, ALWAYS),
    FIELD("expected", FLAG, expected, ALWAYS),
    FIELD("baselined", FLAG, baselined),
    FIELD("address", ADDRESS, address),
    FIELD("location", TEXT, location),
    FIELD("value", ADDRESS, value),
    FIELD("cause", TEXT, cause),
    FIELD("picture", JSON, picture),
};
static const struct wk_record guard_finding = RECORD(guard_finding_fields);
#undef OWNER

#define OWNER struct wk_decline
static const struct wk_key decline_fields[] = {
    FIELD("reason", TEXT, reason, ALWAYS),
    FIELD("count", U64, count, ALWAYS),
};
static const struct wk_record decline = RECORD(decline_fields);
#undef OWNER

#define OWNER struct wk_listed_instruction
static const struct wk_key listing_fields[] = {
    FIELD("function", TEXT, function, ALWAYS, .is_symbol = true),
    FIELD("offset", U64, offset, ALWAYS),
    FIELD("address", ADDRESS, address, ALWAYS),
    FIELD("text", TEXT, text),
    FIELD("phase", NAME, phase, ALWAYS, NAMED(wk_phase_names)),
    FIELD("verdicts", TALLY, verdicts, NAMED(wk_verdict_names)),
    FIELD("module", TEXT, module),
    FIELD("which", TEXT, which),
    FIELD("step", U64, step),
    FIELD("picture", JSON, picture),
};
const struct wk_record wk_listing_record = RECORD(listing_fields);
#undef OWNER

#define OWNER struct wk_unreached
static const struct wk_key unreached_fields[] = {
    FIELD("first", U64, first, ALWAYS),
    FIELD("last", U64, last, ALWAYS),
    FIELD("instructions", U64, instructions, ALWAYS),
    FIELD("reason", TEXT, reason, ALWAYS),
};
const struct wk_record wk_unreached_record = RECORD(unreached_fields);
#undef OWNER

#define OWNER struct wk_function_coverage
static const struct wk_key coverage_fields[] = {
    FIELD("function", TEXT, function, ALWAYS, .is_symbol = true),
    FIELD("module", TEXT, module),
    FIELD("instructions", U64, instructions, ALWAYS),
    FIELD("checked", U64, checked, ALWAYS),
    FIELD("has-table", FLAG, has_table, ALWAYS),
    FIELD("unreached", TEXT, unreached),
    FIELD("which", TEXT, which),
    FIELD("missed", TEXT, missed),
    FIELD("stretches", RECORDS, stretches, LENGTH(stretch_count), .record = &wk_unreached_record),
    FIELD("suggestion", TEXT, suggestion),
};
const struct wk_record wk_coverage_record = RECORD(coverage_fields);
#undef OWNER

#define OWNER struct wk_note
static const struct wk_key note_fields[] = {
    FIELD("kind", TEXT, kind, ALWAYS),  FIELD("function", TEXT, function, .is_symbol = true),
    FIELD("module", TEXT, module),      FIELD("text", TEXT, text, ALWAYS),
    FIELD("count", U64, count, ALWAYS), FIELD("step", U64, step),
};
const struct wk_record wk_note_record = RECORD(note_fields);
#undef OWNER

static const char *const status_names[] = {
    [WK_RUN_COMPLETE] = "complete",
    [WK_RUN_INCOMPLETE] = "incomplete",
    [WK_RUN_NOT_APPLICABLE] = "not-applicable",
};

#define OWNER struct wk_run
static const struct wk_key run_fields[] = {
    FIELD("input", TEXT, input, ALWAYS),
    FIELD("arch", TEXT, arch, ALWAYS),
    FIELD("runtime", TEXT, runtime, ALWAYS),
    FIELD("walker", TEXT, walker, ALWAYS),
    FIELD("status", NAME, status, ALWAYS, NAMED(status_names)),
    FIELD("reason", TEXT, reason),
    FIELD("steps", U64, steps, ALWAYS),
    FIELD("checked", U64, checked, ALWAYS),
    FIELD("verdicts", TALLY, verdicts, ALWAYS, NAMED(wk_verdict_names)),
    FIELD("partly-judged", U64, partly_judged),
    FIELD("excused", U64, excused),
    FIELD("sampled", FLAG, sampled, ALWAYS),
    FIELD("guest-status", I32, guest_status, WHEN(guest_exited)),
    FIELD("guard", FULL_TALLY, guard, WHEN(has_guard), NAMED(wk_guard_outcome_names)),
    FIELD("findings", RECORDS, findings, ALWAYS, LENGTH(finding_count),
          .record = &wk_finding_record),
    FIELD("guard-findings", RECORDS, guard_findings, LENGTH(guard_finding_count),
          .record = &guard_finding),
    FIELD("declines", RECORDS, declines, LENGTH(decline_count), .record = &decline),
    FIELD("notes", RECORDS, notes, LENGTH(note_count), .record = &wk_note_record),
    FIELD("unmet", TEXTS, unmet, LENGTH(unmet_count)),
    FIELD("listing", RECORDS, listing, LENGTH(listing_count), .record = &wk_listing_record),
    FIELD("coverage", RECORDS, coverage, LENGTH(coverage_count), .record = &wk_coverage_record),
    FIELD("replay", TEXT, replay),
    FIELD("order", U64, order, ALWAYS),
    FIELD("scenario", TEXT, scenario),
    FIELD("unmatched", TEXTS, unmatched, LENGTH(unmatched_count)),
    FIELD("binary", TEXT, binary),
    FIELD("audit", FLAG, is_audit),
};
const struct wk_record wk_run_record = RECORD(run_fields);
#undef OWNER
