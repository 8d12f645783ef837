/* The note is a version and then each field in turn, as unsigned LEB128 numbers and counted
 * strings. One description serves both directions, so that they cannot drift apart. */
#include "image/notes.h"
#include "image/bytes.h"

#include <walkcheck/walker.h>

#include <inttypes.h>
#include <string.h>

#define NOTES_VERSION 1

struct codec {
    bool writing;
    bool damaged;
    wk_bytes out;
    const uint8_t *at;
    const uint8_t *end;
};

static uint64_t number(struct codec *codec, uint64_t value, uint64_t most)
{
    if (codec->writing) {
        wk_put_uleb(&codec->out, value);
        return value;
    }
    value = 0;
    for (unsigned shift = 0; shift < 64 && codec->at < codec->end; shift += 7) {
        const uint8_t byte = *codec->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 && value <= most)
            return value;
        if (byte < 0x80)
            break;
    }
    codec->damaged = true;
    codec->at = codec->end;
    return 0;
}

#define NUMBER(field, most)                                                                        \
    do {                                                                                           \
        const uint64_t value_ = number(codec, (uint64_t)(field), most);                            \
        if (!codec->writing)                                                                       \
            (field) = (__typeof__(field))value_;                                                   \
    } while (0)
#define WORD(field) NUMBER(field, UINT64_MAX)

static void text(struct codec *codec, char **field, bool required)
{
    /* The length counts from one, since zero stands for NULL. */
    const uint64_t length = number(codec, *field ? strlen(*field) + 1 : 0, UINT32_MAX);
    if (!length) {
        codec->damaged |= required;
    } else if (codec->writing) {
        wk_put_bytes(&codec->out, *field, length - 1);
    } else if (length - 1 > (size_t)(codec->end - codec->at)) {
        codec->damaged = true;
    } else {
        *field = memcpy(wk_zalloc(length, 1), codec->at, length - 1);
        codec->at += length - 1;
    }
}

/* Items are added one by one, so a false count cannot claim more memory than the note fills. */
#define ARRAY(array, transfer)                                                                     \
    for (uint64_t i = 0, count = number(codec, (array).count, UINT32_MAX);                         \
         i < count && (codec->writing || !codec->damaged); i++) {                                  \
        if (!codec->writing)                                                                       \
            WK_APPEND(&(array), (__typeof__(*(array).items)){0});                                  \
        transfer(codec, &(array).items[i]);                                                        \
    }

static void transfer_span(struct codec *codec, struct wk_span *span)
{
    WORD(span->start);
    WORD(span->end);
    NUMBER(span->phase, WK_PHASE_COUNT - 1);
    NUMBER(span->flags, UINT32_MAX);
}

static void transfer_mark(struct codec *codec, struct wk_mark *mark)
{
    WORD(mark->address);
    NUMBER(mark->kind, WK_MARK_KIND_COUNT - 1);
    WORD(mark->pc);
    WORD(mark->value);
    text(codec, &mark->label, mark->kind == WK_MARK_STORE || mark->kind == WK_MARK_REGISTER);
}

static void transfer_range(struct codec *codec, struct wk_range *range)
{
    WORD(range->start);
    WORD(range->end);
    codec->damaged |= range->end < range->start;
}

static void transfer_expectation(struct codec *codec, struct wk_expectation *expectation)
{
    NUMBER(expectation->required, 1);
    text(codec, &expectation->walker, true);
    NUMBER(expectation->kind, WK_EXPECT_NO_FAULT);
    NUMBER(expectation->verdict, WK_VERDICT_COUNT - 1);
    NUMBER(expectation->outcome,
           expectation->kind == WK_EXPECT_GUARD ? WK_GUARD_OUTCOME_COUNT - 1 : WK_GUARD_NONE);
    text(codec, &expectation->cause, false);
    text(codec, &expectation->function, false);
    NUMBER(expectation->phase, WK_PHASE_COUNT - 1);
    text(codec, &expectation->origin, true);
}

static void transfer_notes(struct codec *codec, struct wk_notes *notes)
{
    text(codec, &notes->name, true);
    text(codec, &notes->arch, true);
    text(codec, &notes->annotations.runtime, true);
    NUMBER(notes->provides, UINT32_MAX);
    WORD(notes->stop);
    WORD(notes->annotations.thread);
    WORD(notes->annotations.stack_register);
    WORD(notes->annotations.link_register);
    text(codec, &notes->stack_fill, false);
    NUMBER(notes->clobber_below_sp, 1);
    NUMBER(notes->annotations.view.logical, 1);
    NUMBER(notes->annotations.view.skip, UINT32_MAX);
    NUMBER(notes->annotations.view.cap, UINT32_MAX);
    ARRAY(notes->annotations.spans, transfer_span)
    ARRAY(notes->annotations.marks, transfer_mark)
    ARRAY(notes->annotations.stacks, transfer_range)
    ARRAY(notes->expectations, transfer_expectation)
}

void wk_notes_destroy(struct wk_notes *notes)
{
    if (!notes)
        return;
    wk_annotations_clear(&notes->annotations);
    WK_EACH (expectation, &notes->expectations) {
        free(expectation->walker);
        free(expectation->cause);
        free(expectation->function);
        free(expectation->origin);
    }
    free(notes->name);
    free(notes->arch);
    free(notes->stack_fill);
    free(notes->expectations.items);
    free(notes);
}

uint8_t *wk_notes_encode(const struct wk_notes *notes, size_t *size)
{
    struct codec codec = {.writing = true};
    number(&codec, NOTES_VERSION, UINT64_MAX);
    transfer_notes(&codec, (struct wk_notes *)notes);
    *size = codec.out.count;
    return codec.out.items;
}

static bool is_consistent(const struct wk_notes *notes)
{
    uint64_t reached = 0;
    WK_EACH (span, &notes->annotations.spans) {
        if (span->start < reached || span->end <= span->start)
            return false;
        reached = span->end;
    }
    reached = 0;
    WK_EACH (mark, &notes->annotations.marks) {
        if (mark->address < reached)
            return false;
        reached = mark->address;
    }
    return notes->annotations.stack_register >= 0 &&
           notes->annotations.link_register >= WK_REG_NONE;
}

struct wk_notes *wk_notes_decode(const uint8_t *bytes, size_t size, struct wk_error *error)
{
    struct codec codec = {.at = bytes, .end = bytes + size};
    const uint64_t version = number(&codec, 0, UINT64_MAX);
    if (version > NOTES_VERSION) {
        wk_fail(error, "built by a newer walkcheck: its note has version %" PRIu64 ", not %d",
                version, NOTES_VERSION);
        return NULL;
    }
    struct wk_notes *notes = WK_NEW(struct wk_notes);
    transfer_notes(&codec, notes);
    if (version && !codec.damaged && codec.at == codec.end && is_consistent(notes))
        return notes;
    wk_notes_destroy(notes);
    wk_fail(error, WK_NOTES_SECTION " is damaged");
    return NULL;
}
