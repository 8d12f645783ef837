#include "plugin/handler_frames.h"
#include "support/test.h"

enum {
    IN_HANDLER = 0x110,
    HELPER = 0x200,
    TRAMPOLINE = 0x300,
    PC = 0x400,
    CALLER = 0x500
};

#define DROPPED(pc, ...)                                                                           \
    wk_handler_frames(&(struct wk_handler){0x100, 0x120, TRAMPOLINE, (pc), ~(uint64_t)1},          \
                      (uint64_t[]){__VA_ARGS__},                                                   \
                      sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void a_walk_from_the_handler_loses_its_own_frames(void **state)
{
    assert_int_equal(DROPPED(PC, HELPER, IN_HANDLER, TRAMPOLINE, PC, CALLER), 3);
    assert_int_equal(DROPPED(PC, IN_HANDLER, TRAMPOLINE | 1, PC), 2);
    assert_int_equal(DROPPED(PC, IN_HANDLER, PC, CALLER), 1);
    assert_int_equal(DROPPED(IN_HANDLER, IN_HANDLER, TRAMPOLINE, IN_HANDLER, CALLER), 2);
}

static void a_walk_from_the_ucontext_loses_nothing(void **state)
{
    assert_int_equal(DROPPED(PC, PC, CALLER), 0);
    assert_int_equal(DROPPED(PC, PC, TRAMPOLINE, CALLER), 0);
}

static void faults_are_not_hidden(void **state)
{
    assert_int_equal(DROPPED(PC, CALLER), 0);
    assert_int_equal(DROPPED(PC, IN_HANDLER, TRAMPOLINE, CALLER), 2);
    assert_int_equal(DROPPED(PC, IN_HANDLER, TRAMPOLINE, HELPER, PC), 2);
    assert_int_equal(DROPPED(PC, IN_HANDLER, HELPER), 2);
    assert_int_equal(wk_handler_frames(&(struct wk_handler){0}, NULL, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_from_the_handler_loses_its_own_frames),
        cmocka_unit_test(a_walk_from_the_ucontext_loses_nothing),
        cmocka_unit_test(faults_are_not_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
