/* What the statements do when they run, on every architecture. */
#include "base/names.h"
#include "image/image.h"
#include "runtime/native/native.h"
#include "support/command.h"
#include "support/scenarios.h"

/* How often each function but `_start` and the stubs is entered, as "f=2 main=1"; the same on every
 * architecture, or else one line for each answer. cfi must be exact throughout. */
static char *entries(const char *text)
{
    const char *path = scratch_file("counted.wk", text_of("%s\nexpect cfi exact\n", text));
    must_run(WALKCHECK " run %s --walker cfi --jobs 1", path);
    return query(text_of("run %s --walker cfi --jobs 1 --detail all", path),
                 "[.runs[] | select(.checked > 0) | [.listing[] | select(.offset == 0) | "
                 "select(.function | "
                 "test(\"^(_|fiber_|setjmp|throw|longjmp|deopt_|move_stack|signal_)\") | not) | "
                 "\"\\(.function)=\\(.verdicts.exact)\"] | sort | join(\" \")] | unique[]");
}

static void loops_and_conditions_count(void **state)
{
    assert_string_equal(entries("func main\nloop 3\nloop 4\ncall a\ncall b after=5 times=2\n"
                                "call c after=9\nend\nend\nfunc a\nfunc b\nfunc c"),
                        "a=12 b=2 c=3 main=1");
    assert_string_equal(entries("func main\ncall main times=5\ntail main times=2"), "main=8");
}

static void a_condition_reaches_over_a_large_block(void **state)
{
    const char *path = scratch_file("far.wk", "func main\nloop 2\nloop 1 times=1\n"
                                              "work 10000\nwork 9000\nend\nend\n");
    assert_string_equal(query(text_of("run %s --walker cfi --jobs 1", path),
                              "[.runs[].verdicts.exact / 1000 | floor] | unique[]"),
                        "19");
}

static void return_and_exit_leave_early(void **state)
{
    assert_string_equal(entries("func main\nloop 5\ncall a\nend\ncall c\n"
                                "func a\nreturn times=1\ncall b\nexit after=2\nfunc b\nfunc c"),
                        "a=4 b=3 main=1");
}

static void cold_blocks_come_back(void **state)
{
    assert_string_equal(entries("func main\nloop 2\ncold\ncall a\ncold\ncall b\nreturn after=1\n"
                                "end\nend\ncall c\nend\nfunc a\nfunc b\nfunc c"),
                        "a=2 b=2 c=1 main.cold=2 main=1");
}

static void a_fiber_goes_on_where_it_yielded_and_runs_once(void **state)
{
    static const char fiber[] = "func f\ncall a\nresume f times=1\nyield\ncall b\nyield\ncall c\n"
                                "func a\nfunc b\nfunc c";
    assert_string_equal(entries(text_of("func main\nyield\nresume f\n%s", fiber)),
                        "a=1 f=1 main=1");
    assert_string_equal(entries(text_of("func main\nloop 2\nresume f\nend\n%s", fiber)),
                        "a=1 b=1 f=1 main=1");
    assert_string_equal(entries(text_of("func main\nloop 9\nresume f\nend\n%s", fiber)),
                        "a=1 b=1 c=1 f=1 main=1");
}

static void a_throw_goes_to_the_newest_open_block(void **state)
{
    static const char rest[] = "func a\nfunc b\nfunc c";
    static const char *const pairs[][2] = {
        {"try", "throw"}, {"setjmp", "longjmp"}, {"try", "longjmp"}, {"setjmp", "throw"}};
    for (size_t i = 0; i < WK_COUNT(pairs); i++)
        assert_string_equal(
            entries(text_of("func main\n%2$s\n%1$s\ncall f\ncall g\ncall c\nend\n%2$s\ncall a\n"
                            "func f saves=2\n%1$s\n%2$s\ncall c\nend\ncall b\n%1$s\nreturn\nend\n"
                            "func g saves=3\n%2$s\n%3$s",
                            pairs[i][0], pairs[i][1], rest)),
            "a=1 b=1 f=1 g=1 main=1");
    assert_string_equal(entries(text_of("func main\ntry two-hops\nresume f\nthrow\ncall c\nend\n"
                                        "func f\nthrow\ncall a\n%s",
                                        rest)),
                        "a=1 f=1 main.hop1=1 main=1");
}

static void a_deoptimised_function_returns_from_its_block(void **state)
{
    assert_string_equal(entries("func main\nloop 3\ncall f\nend\n"
                                "func f\ndeopt times=1\ncall a\nend\ndeopt lazy times=1\ncall b\n"
                                "end\ncall c\nfunc a\nfunc b\nfunc c"),
                        "a=1 b=1 c=1 f=3 main=1");
}

static void each_dispatched_statement_has_a_symbol(void **state)
{
    assert_string_equal(entries("func main\nloop 2\ndispatch\ncall a by-jump\nreturn after=1\nwork "
                                "1\nend\nend\nfunc a"),
                        "a=2 main.op1=2 main.op2=2 main.op3=1 main=1");
}

static void a_signal_runs_its_handler_once(void **state)
{
    assert_string_equal(
        entries("func main\nloop 3\nsignal h\nend\ncall a\nfunc h\nsignal a times=1\nfunc a"),
        "a=2 h=3 main=1");
}

static void a_moved_stack_keeps_its_jump_buffers(void **state)
{
    assert_string_equal(entries("func main\ntry\ncall f\ncall b\nend\ncall a\n"
                                "func f\nmove-stack\nthrow\nfunc a\nfunc b"),
                        "a=1 f=1 main=1");
    static const char signs[] = "func main\nmove-stack\nfunc f sign";
    assert_contains(refusal(signs, strlen(signs)), "t.wk:3:6: `sign` ties a return address to sp");
}

static void a_planted_stack_address_is_not_taken_for_the_cfa(void **state)
{
    assert_string_equal(entries("func main\ncall a\ncall a\nfunc a realign=128\n"
                                "plant sp+4 in=temporary times=1\nwork 3\nprologue"),
                        "a=2 main=1");
}

/* On thumb Dart's frame pointer is r11, not the C convention's r7. */
static void a_table_counts_from_the_runtimes_own_frame_pointer(void **state)
{
    const char *path = scratch_file("aligned.wk", "runtime dart\nfunc main\ncall f\n"
                                                  "func f\nscratch-lr sp+5\nleaf-call g\nwork 2\n"
                                                  "func g code=native\n");
    assert_contains(must_run(WALKCHECK " run %s --walker dart-precise", path), "PASSED");
}

static void a_last_call_to_the_next_function_is_still_a_call(void **state)
{
    assert_string_equal(entries("func main\ncall a\nfunc a frame=none return=register\ncall b\n"
                                "func b\nexit"),
                        "a=1 b=1 main=1");
}

static void helpers_take_no_name_from_other_scenarios(void **state)
{
    assert_string_equal(entries("func main\ncall f.op1\nfunc f.op1\ncall longjmp\nfunc longjmp"),
                        "f.op1=1 main=1");
    static const char clash[] = "func main\nlongjmp\nfunc longjmp";
    assert_contains(refusal(clash, strlen(clash)), "t.wk:3:6: in this scenario that name is kept");
}

static size_t marks_in(const char *text)
{
    struct wk_error error;
    struct wk_scenario *scenario = parsed(text);
    struct wk_image *image = wk_image_from_file(built(scenario, wk_arch_named("x64")), &error);
    assert_non_null(image);
    const size_t count = wk_image_notes(image)->annotations.marks.count;
    wk_image_destroy(image);
    wk_scenario_destroy(scenario);
    return count;
}

/* The marks are the fiber's start, and the three functions' returns because one has `pops`. */
static void inferred_transfers_leave_no_marks(void **state)
{
    assert_int_equal(marks_in("func main\nresume f\ncall g\nfunc f\nfunc g pops=2"), 4);
    assert_int_equal(marks_in("func main\nresume f\ncall g by-jump\nfunc f\nfunc g pops=2"), 0);
}

static uint32_t provided_by(const char *path)
{
    struct wk_error error;
    struct wk_image *image = wk_image_from_file(path, &error);
    assert_non_null(image);
    const uint32_t provides = wk_image_notes(image)->provides;
    wk_image_destroy(image);
    return provides;
}

static void an_image_says_what_it_provides(void **state)
{
    const uint32_t chain = WK_NEEDS_FRAME_POINTERS;
    const uint32_t tables = WK_NEEDS_RIGHT_TABLES;
    const struct {
        const char *function;
        uint32_t provides;
    } cases[] = {
        {"saves=3 locals=9\nread-pc\nspill 1\ncall g", chain | tables},
        {"frame=none\ntail g", chain | tables},
        {"frame=none\ncall g", tables},
        {"frame=none saves=1", tables},
        {"frame=none\nspill 1", tables},
        {"\nplant 0 in=fp", tables},
        {"\nwork 1\nprologue", tables},
        {"\ncold\nend", tables},
        {"\nresume g", tables},
        {"table=late", chain},
        {"table=none", chain},
        {"table=cold-entry", chain | tables}, /* there is no cold part to get wrong */
        {"pops=4\ntail g", 0},
    };
    for (size_t i = 0; i < WK_COUNT(cases); i++) {
        struct wk_scenario *scenario = parsed(text_of("func f %s\nfunc g", cases[i].function));
        if (provided_by(built(scenario, wk_arch_named("x64"))) != cases[i].provides)
            fail_msg("func f %s", cases[i].function);
        wk_scenario_destroy(scenario);
    }
}

static void drop_chain_breakers(struct wk_block *block)
{
    static const char breakers[] = "cold, resume, yield, prologue, try, throw, setjmp, longjmp, "
                                   "deopt, dispatch, move-stack, signal";
    for (size_t i = block->count; i-- > 0;) {
        struct wk_statement *statement = &block->items[i];
        drop_chain_breakers(&statement->block);
        if (wk_list_has(breakers, statement->form->keyword))
            wk_block_remove(block, i);
    }
}

/* The walker is exact on 400 random programs that provide what it needs. */
static void assert_promise(enum wk_need need, const char *walker)
{
    struct wk_random random = {4};
    const char *images = "";
    int count = 0;
    for (size_t i = 0; count < 400; i++) {
        struct wk_scenario *scenario = random_scenario(&wk_native_vocabulary, &random);
        free(scenario->name);
        scenario->name = wk_format("random-%d", count);
        assert_in_range(i, 0, 100000);
        if (need == WK_NEEDS_FRAME_POINTERS) { /* or too few would keep them */
            memset(scenario->settings, 0, sizeof scenario->settings);
            WK_EACH (routine, &scenario->functions)
                drop_chain_breakers(&routine->body);
        }
        const char *path = built(scenario, wk_arch_at(i % wk_arch_count()));
        if (path && provided_by(path) & need && wk_scenario_cost(scenario) < 2000) {
            images = text_of("%s %s", images, path);
            count++;
        }
        wk_scenario_destroy(scenario);
    }
    assert_string_equal(
        query(text_of("run %s --walker %s --clobber-below-sp --jobs 1", images, walker),
              "(.runs | length), (.runs[] | select(.status != \"complete\" or .checked != "
              ".verdicts.exact) | [.arch, .reason, .findings[0].function, .findings[0].detail] | "
              "tojson)"),
        "400");
}

/* The tables are derived and the truth is executed, so each checks the other. */
static void random_programs_keep_their_promises(void **state)
{
    assert_promise(WK_NEEDS_RIGHT_TABLES, "cfi");
    assert_promise(WK_NEEDS_FRAME_POINTERS, "fp-prologue");
}

/* The mover adjusts a pointer to just above the outermost frame, so its old value is not asked for.
 */
static void a_pointer_into_a_moved_stack_is_no_finding(void **state)
{
    must_run(WALKCHECK " run %s --walker cfi --jobs 1",
             scratch_file("moved.wk", "func main\nplant sp+6 in=fp\ncall f\nfunc "
                                      "f\nmove-stack\ncall g\nfunc g\nmove-stack\n"));
}

static void assert_build(const char *text, const char *arch, enum wk_build_status status,
                         const char *message)
{
    struct wk_scenario *scenario = parsed(text);
    struct wk_error error;
    uint8_t *elf = NULL;
    size_t size = 0;
    assert_int_equal(wk_scenario_build(scenario, wk_arch_named(arch), &elf, &size, &error), status);
    assert_null(elf);
    assert_contains(error.message, message);
    wk_scenario_destroy(scenario);
}

static void not_applicable_is_told_from_an_error(void **state)
{
    const enum wk_build_status absent = WK_BUILD_NOT_APPLICABLE;
    assert_build("func f sign", "x64", absent, "x64 has no pointer authentication");
    assert_build("func f frame=other", "arm64", absent, "no second frame-pointer convention");
    assert_build("func f frame=low", "ia32", absent, "the call decides");
    assert_build("func f realign=32", "ppc32", absent, "back chain");
    assert_build("only link-register except arm\nfunc f", "arm", absent, "leaves out arm");
    assert_build("only back-chain\nfunc f", "arm64", absent, "leaves out arm64");
    assert_build("only link-register\nfunc f", "x64", absent, "leaves out x64");
    assert_build("func f\nexpect cfi exact in f.cold", "x64", WK_BUILD_FAILED,
                 "t.wk:2:1: on x64, this scenario has no code named `f.cold`");
    assert_build("func f\nresume g\nfunc g locals=65536\ncall g times=1000", "x64", WK_BUILD_FAILED,
                 "stacks could need more than the limit");
    const char *huge = "func f";
    for (int i = 0; i < 30; i++)
        huge = text_of("%s\nwork 10000", huge);
    assert_build(huge, "arm64", WK_BUILD_FAILED, "code is larger than the limit");
}

static void an_image_gives_its_scenarios_verdicts(void **state)
{
    static const char filter[] = ".runs | map([.walker, .verdicts, .findings]) | tojson";
    const char *image = scratch_path("fiber");
    must_run(WALKCHECK " build corpora/shapes/new-fiber.wk --arch thumb --output %s", image);
    assert_string_equal(query(text_of("run %s", image), filter),
                        query("run new-fiber --arch thumb", filter));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_and_conditions_count),
        cmocka_unit_test(a_pointer_into_a_moved_stack_is_no_finding),
        cmocka_unit_test(a_condition_reaches_over_a_large_block),
        cmocka_unit_test(return_and_exit_leave_early),
        cmocka_unit_test(cold_blocks_come_back),
        cmocka_unit_test(a_fiber_goes_on_where_it_yielded_and_runs_once),
        cmocka_unit_test(a_throw_goes_to_the_newest_open_block),
        cmocka_unit_test(a_deoptimised_function_returns_from_its_block),
        cmocka_unit_test(each_dispatched_statement_has_a_symbol),
        cmocka_unit_test(a_signal_runs_its_handler_once),
        cmocka_unit_test(a_moved_stack_keeps_its_jump_buffers),
        cmocka_unit_test(helpers_take_no_name_from_other_scenarios),
        cmocka_unit_test(inferred_transfers_leave_no_marks),
        cmocka_unit_test(a_planted_stack_address_is_not_taken_for_the_cfa),
        cmocka_unit_test(a_table_counts_from_the_runtimes_own_frame_pointer),
        cmocka_unit_test(a_last_call_to_the_next_function_is_still_a_call),
        cmocka_unit_test(an_image_says_what_it_provides),
        cmocka_unit_test(random_programs_keep_their_promises),
        cmocka_unit_test(not_applicable_is_told_from_an_error),
        cmocka_unit_test(an_image_gives_its_scenarios_verdicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
