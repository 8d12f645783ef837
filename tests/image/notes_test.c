#include "base/random.h"
#include "image/notes.h"
#include "support/test.h"

static struct wk_span spans[] = {{0x10, 0x18, WK_PHASE_PROLOGUE, 0},
                                 {0x20, 0x30, WK_PHASE_BODY, WK_SPAN_HIDDEN}};
static struct wk_mark marks[] = {{0x10, WK_MARK_STORE, 0, 0, "Smi"},
                                 {0x20, WK_MARK_LEAVE, 0, 0, NULL},
                                 {0x20, WK_MARK_ENTER, 7, UINT64_MAX, NULL},
                                 {0x20, WK_MARK_MOVE, 9, 0, NULL}};
static struct wk_range stacks[] = {{0x1000, 0x2000}};
static struct wk_expectation expectations[] = {
    {true, "dart", WK_EXPECT_GUARD, WK_EXACT, WK_GUARD_MISSED, NULL, "", WK_PHASE_EPILOGUE, "t:1"}};
static const struct wk_notes sample = {
    .name = "größe",
    .arch = "x64",
    .annotations.runtime = "dart",
    .provides = 2,
    .stop = 0x400200,
    .annotations.thread = 0xa00000,
    .annotations.stack_register = 7,
    .annotations.link_register = -1,
    .clobber_below_sp = true,
    .annotations.view = {true, 3, 128},
    .annotations.spans = {spans, WK_COUNT(spans), 0},
    .annotations.marks = {marks, WK_COUNT(marks), 0},
    .annotations.stacks = {stacks, WK_COUNT(stacks), 0},
    .expectations = {expectations, WK_COUNT(expectations), 0},
};

static void every_field_comes_back(void **state)
{
    size_t size = 0;
    struct wk_error error;
    uint8_t *bytes = wk_notes_encode(&sample, &size);
    struct wk_notes *notes = wk_notes_decode(bytes, size, &error);
    assert_non_null(notes);
    assert_string_equal(text_of("%s %s %s", notes->name, notes->arch, notes->annotations.runtime),
                        "größe x64 dart");
    assert_true(notes->provides == 2 && notes->stop == 0x400200 &&
                notes->annotations.thread == 0xa00000);
    assert_true(notes->annotations.stack_register == 7 && notes->annotations.link_register == -1);
    assert_true(!notes->stack_fill && notes->clobber_below_sp);
    assert_true(notes->annotations.view.logical && notes->annotations.view.skip == 3 &&
                notes->annotations.view.cap == 128);
    assert_memory_equal(notes->annotations.spans.items, spans, sizeof spans);
    assert_memory_equal(notes->annotations.stacks.items, stacks, sizeof stacks);
    assert_string_equal(notes->annotations.marks.items[0].label, "Smi");
    assert_true(notes->annotations.marks.items[2].pc == 7 &&
                notes->annotations.marks.items[2].value == UINT64_MAX);
    const struct wk_expectation *line = notes->expectations.items;
    assert_true(line->required && line->kind == WK_EXPECT_GUARD && !line->cause);
    assert_true(line->outcome == WK_GUARD_MISSED && line->phase == WK_PHASE_EPILOGUE);
    assert_string_equal(text_of("%s|%s|%s", line->walker, line->function, line->origin),
                        "dart||t:1");
    wk_notes_destroy(notes);
    free(bytes);
}

static void spans_and_marks_are_found_by_address(void **state)
{
    size_t count = 0;
    assert_ptr_equal(wk_span_at(&sample.annotations, 0x17), &spans[0]);
    assert_null(wk_span_at(&sample.annotations, 0x18));
    assert_ptr_equal(wk_span_at(&sample.annotations, 0x20), &spans[1]);
    assert_ptr_equal(wk_marks_at(&sample.annotations, 0x20, &count), &marks[1]);
    assert_int_equal(count, 3);
    assert_null(wk_marks_at(&sample.annotations, 0x11, &count));
    assert_int_equal(count, 0);
}

static void cut_damaged_and_newer_notes_are_refused(void **state)
{
    size_t size = 0;
    struct wk_error error;
    uint8_t *bytes = wk_notes_encode(&sample, &size);
    for (size_t cut = 0; cut < size; cut++) {
        assert_null(wk_notes_decode(bytes, cut, &error));
        assert_contains(error.message, "damaged");
    }
    struct wk_random random = {3};
    for (int i = 0; i < 5000; i++) {
        uint8_t *damaged = wk_copy(bytes, size);
        damaged[wk_random_below(&random, size)] = (uint8_t)wk_random_next(&random);
        struct wk_notes *notes = wk_notes_decode(damaged, size, &error);
        if (notes)
            WK_EACH (span, &notes->annotations.spans)
                assert_true(span->start < span->end && span->phase < WK_PHASE_COUNT);
        wk_notes_destroy(notes);
        free(damaged);
    }
    bytes[0] = 2;
    assert_null(wk_notes_decode(bytes, size, &error));
    assert_contains(error.message, "newer walkcheck");
    free(bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_comes_back),
        cmocka_unit_test(spans_and_marks_are_found_by_address),
        cmocka_unit_test(cut_damaged_and_newer_notes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
