/* The machine that a built image gets. */
#include "machine/machine.h"
#include "support/scenarios.h"

#define SCENARIO                                                                                   \
    "func main frame=fp\n  call deep\nfunc deep frame=fp locals=6000\n  call leaf\nfunc leaf "     \
    "frame=fp\n  work 1\n"

struct fixture {
    struct wk_image *image;
    struct wk_launch launch;
    struct wk_machine *machine;
    struct wk_range stack;
};

static void set_up(struct fixture *fixture, const struct wk_arch *arch, enum wk_stack_fill fill)
{
    struct wk_scenario *scenario = parsed(SCENARIO);
    struct wk_error error;
    fixture->image = wk_image_from_file(built(scenario, arch), &error);
    wk_scenario_destroy(scenario);
    if (!fixture->image)
        fail_msg("%s", error.message);
    fixture->launch = (struct wk_launch){.image = fixture->image, .stack_fill = fill};
    fixture->machine = wk_machine_create(&fixture->launch, &error);
    assert_non_null(fixture->machine);
    fixture->stack =
        wk_machine_stack(fixture->machine, wk_machine_get(fixture->machine, arch->target.sp));
}

static void tear_down(struct fixture *fixture)
{
    wk_machine_destroy(fixture->machine);
    wk_image_destroy(fixture->image);
}

static uint64_t word_at(struct fixture *fixture, uint64_t address)
{
    uint64_t value;
    assert_true(wk_machine_read_word(fixture->machine, address, &value));
    return value;
}

static void the_stack_and_zero_have_unmapped_neighbours(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct fixture fixture;
        set_up(&fixture, wk_arch_at(i), WK_FILL_DEFAULT);
        assert_int_equal(word_at(&fixture, fixture.stack.start), 0);
        uint64_t value;
        assert_false(wk_machine_read_word(fixture.machine, fixture.stack.end - 1, &value));
        assert_null(wk_machine_region(fixture.machine, fixture.stack.start - 1));
        assert_null(wk_machine_region(fixture.machine, 0));
        tear_down(&fixture);
    }
}

static void poison_reaches_the_bottom_of_the_stack(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct fixture fixture;
        set_up(&fixture, wk_arch_at(i), WK_FILL_POISON);
        /* The guest's large frame gets there before any reader does. */
        struct wk_ending ending;
        wk_machine_run(fixture.machine, &(struct wk_machine_events){0}, &ending);
        assert_int_equal(ending.kind, WK_ENDED_BY_EXIT);
        assert_int_equal((uint32_t)word_at(&fixture, fixture.stack.end - 20000), 0xdeadbeef);
        assert_int_equal((uint32_t)word_at(&fixture, fixture.stack.start), 0xdeadbeef);
        tear_down(&fixture);
    }
}

struct arrivals {
    uint64_t address;
    uint64_t previous;
    uint64_t reached_from;
};

static void note_arrival(struct wk_engine *unused, uint64_t pc, uint32_t size, void *context)
{
    struct arrivals *arrivals = context;
    if (pc == arrivals->address)
        arrivals->reached_from = arrivals->previous;
    arrivals->previous = pc;
}

/* A return address is one that execution reaches from another function. */
static void stale_words_are_real_return_addresses(void **state)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        struct fixture fixture;
        const struct wk_target *target = &wk_arch_at(i)->target;
        set_up(&fixture, wk_arch_at(i), WK_FILL_STALE);
        const struct wk_symbol *caller = wk_image_function_named(fixture.image, "deep");
        struct arrivals arrivals = {0};
        for (uint64_t slot = 0; slot < 16; slot++) {
            const uint64_t address =
                word_at(&fixture, fixture.stack.end - 8192 + slot * target->word_size) &
                target->code_mask;
            if (wk_image_function_at(fixture.image, address) == caller)
                arrivals.address = address;
        }
        struct wk_ending ending;
        wk_machine_run(
            fixture.machine,
            &(struct wk_machine_events){.context = &arrivals, .instruction = note_arrival},
            &ending);
        assert_string_equal(wk_machine_place(fixture.machine, arrivals.reached_from).function,
                            "leaf");
        tear_down(&fixture);
    }
}

static void walkers_cannot_read_the_note(void **state)
{
    struct fixture fixture;
    set_up(&fixture, wk_arch_named("x64"), WK_FILL_DEFAULT);
    size_t size;
    uint8_t *note = wk_notes_encode(wk_image_notes(fixture.image), &size);
    const struct wk_module *module = &wk_machine_module(fixture.machine, 0)->module;
    assert_null(memmem(module->file, module->file_size, note, size));
    assert_null(module->path);
    free(note);
    tear_down(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stack_and_zero_have_unmapped_neighbours),
        cmocka_unit_test(poison_reaches_the_bottom_of_the_stack),
        cmocka_unit_test(stale_words_are_real_return_addresses),
        cmocka_unit_test(walkers_cannot_read_the_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
