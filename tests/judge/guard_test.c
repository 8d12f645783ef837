/* Guard accounting for a user's own walker, on real code with a named entry stub. */
#include "result/run.h"
#include "support/guests.h"
#include "support/test.h"

static uint32_t guarded_words;

static bool in_stub(struct wk_snapshot *snapshot, uint64_t address)
{
    struct wk_function stub;
    return snapshot->host->function_named(snapshot, "stub", &stub) && address >= stub.start &&
           address < stub.end;
}

/* Follows fp to the first return address into the stub, after a guard on the top words. */
static enum wk_walk_status walk_to_stub(void *state, struct wk_snapshot *snapshot,
                                        struct wk_walk *walk)
{
    const uint64_t sp = wk_reg(snapshot, snapshot->target->sp);
    if (!(snapshot->flags & WK_GUARD_OFF)) {
        for (uint64_t slot = sp; slot < sp + 8 * guarded_words; slot += 8)
            if (in_stub(snapshot, wk_load_word(snapshot, slot)))
                return wk_guard_fired(walk, WK_GUARD_FIRED_ON_SLOT, slot);
        wk_guard_passed(walk);
    }
    for (uint64_t fp = wk_reg(snapshot, snapshot->target->fp); fp;
         fp = wk_load_word(snapshot, fp)) {
        if (in_stub(snapshot, wk_load_word(snapshot, fp + 8))) {
            wk_saw_entry_frame(walk, wk_load_word(snapshot, fp));
            break;
        }
    }
    return WK_WALK_DONE;
}

static struct wk_run *check_body(const char *body, uint32_t words)
{
    const char *const only[] = {"f", NULL};
    const struct wk_walker walker = {
        .name = "guarded", .features = WK_HAS_GUARD, .walk = walk_to_stub};
    const char *source =
        text_of("func main; xor %%ebp,%%ebp; call stub; ret; endfunc main\n"
                "func stub; push %%rbp; mov %%rsp,%%rbp; call f; back: leave; ret; endfunc stub\n"
                "func f; push %%rbp; mov %%rsp,%%rbp; %s; leave; ret; endfunc f",
                body);
    guarded_words = words;
    return check_guest(guest_from_assembly("x64", source), &walker,
                       (struct wk_settings){.only = only, .entry_stub = "stub"});
}

static void assert_outcomes(const struct wk_run *run, uint64_t needed, uint64_t needless,
                            uint64_t false_positive, uint64_t missed)
{
    assert_int_equal(run->guard[WK_GUARD_NEEDED], needed);
    assert_int_equal(run->guard[WK_GUARD_NEEDLESS], needless);
    assert_int_equal(run->guard[WK_GUARD_FALSE_POSITIVE], false_positive);
    assert_int_equal(run->guard[WK_GUARD_MISSED], missed);
}

/* fp is the stub's at the push, the move and the return; f's own at the nop and the leave. */
static void a_live_return_address_is_needed_or_needless(void **state)
{
    struct wk_run *run = check_body("nop", 2);
    assert_outcomes(run, 3, 2, 0, 0);
    wk_run_destroy(run);
}

static void a_guard_on_one_word_misses_at_the_move(void **state)
{
    struct wk_run *run = check_body("nop", 1);
    assert_outcomes(run, 2, 0, 0, 1);
    assert_int_equal(run->guard_finding_count, 1);
    assert_int_equal(run->guard_findings[0]->first, 1);
    wk_run_destroy(run);
}

/* The pushed constant equals the live return address, so only its history gives it away. */
static void an_equal_value_is_a_false_positive(void **state)
{
    struct wk_run *run = check_body("push $back", 2);
    assert_outcomes(run, 3, 1, 1, 0);
    assert_string_equal(run->guard_findings[0]->location, "[sp+0]");
    assert_string_equal(run->guard_findings[0]->cause, "data");
    wk_run_destroy(run);
}

static void a_slot_left_by_a_finished_call_is_stale(void **state)
{
    struct wk_run *run = check_body("call litter; sub $16,%rsp; jmp 1f\n"
                                    "litter: movq $back,-8(%rsp); ret; 1:",
                                    1);
    assert_int_equal(run->guard[WK_GUARD_FALSE_POSITIVE], 2);
    assert_string_equal(run->guard_findings[run->guard_finding_count - 1]->cause, "stale slot");
    wk_run_destroy(run);
}

static bool label_top_slots(void *context, struct wk_moment *moment)
{
    const uint64_t sp = wk_reg(wk_moment_snapshot(moment), wk_moment_arch(moment)->target.sp);
    const char **text = context;
    for (int64_t word = -1; word < 5; word++) {
        char *label = wk_moment_label_slot(moment, sp + 8 * word);
        *text = text_of("%s%s; ", *text, label);
        free(label);
    }
    return false;
}

static void slots_are_labelled_by_their_history(void **state)
{
    const char *path = guest_from_assembly(
        "x64", "func main; mov $5,%ebx; call f; endfunc main\n"
               "func f; push %rbp; push %rbx; push $5; sub $8,%rsp; call probe; hlt; endfunc f");
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(path, &error);
    const char *text = "";
    const uint64_t at_halt = 10;
    const struct wk_replay replay = {&at_halt, 1, true, &text, label_top_slots};
    assert_true(wk_job_replay(&(struct wk_job){.input = path, .launch.image = image}, NULL, &replay,
                              &error));
    assert_string_equal(text, "stale return address into f; unwritten; data; saved rbx; saved rbp; "
                              "return address into main; ");
    wk_image_destroy(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_live_return_address_is_needed_or_needless),
        cmocka_unit_test(a_guard_on_one_word_misses_at_the_move),
        cmocka_unit_test(an_equal_value_is_a_false_positive),
        cmocka_unit_test(slots_are_labelled_by_their_history),
        cmocka_unit_test(a_slot_left_by_a_finished_call_is_stale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
