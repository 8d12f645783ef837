#include "support/test.h"
#include "worker/worker.h"

#include <unistd.h>

enum {
    TASKS = 20
};

struct log {
    char messages[TASKS][64];
    char failures[TASKS][96];
    int done;
    int accept; /* messages, before the pool is ended */
};

static bool receive(void *context, size_t task, const char *message, size_t size)
{
    struct log *log = context;
    assert_int_equal(strlen(message), size);
    strncat(log->messages[task], message, 16);
    return --log->accept != 0;
}

static void done(void *context, size_t task, const char *failure)
{
    struct log *log = context;
    log->done++;
    snprintf(log->failures[task], sizeof log->failures[task], "%s", failure ? failure : "");
}

static void run(struct log *log, void (*work)(void *, size_t, struct wk_worker *))
{
    const struct wk_pool pool = {.task_count = TASKS,
                                 .workers = 3,
                                 .context = log,
                                 .work = work,
                                 .receive = receive,
                                 .done = done};
    struct wk_error error;
    assert_true(wk_pool_run(&pool, &error));
}

/* Of three calls, the second kills the worker in every other task. */
static void die_inside(void *context, size_t task, struct wk_worker *worker)
{
    for (int call = 0; call < 3; call++) {
        struct wk_crash_record crash = {.detail = "."};
        if (!wk_worker_enter(worker, context))
            crash = wk_worker_take_death(worker);
        else if (call == 1 && task % 2)
            _exit(7);
        wk_worker_leave(worker);
        wk_worker_send(worker, crash.detail, strlen(crash.detail));
    }
}

static void a_replayed_task_delivers_each_message_once(void **state)
{
    struct log log = {0};
    run(&log, die_inside);
    assert_int_equal(log.done, TASKS);
    for (size_t task = 0; task < TASKS; task++) {
        assert_string_equal(log.messages[task], task % 2 ? ".exit(7)." : "...");
        assert_string_equal(log.failures[task], "");
    }
}

static void die_outside(void *context, size_t task, struct wk_worker *worker)
{
    if (task == 5)
        _exit(9);
    wk_worker_send(worker, "ok", 2);
}

static void a_death_outside_a_walker_fails_only_its_task(void **state)
{
    struct log log = {0};
    run(&log, die_outside);
    assert_int_equal(log.done, TASKS);
    assert_contains(log.failures[5], "exit(9)");
    for (size_t task = 0; task < TASKS; task++)
        assert_string_equal(log.messages[task], task == 5 ? "" : "ok");
}

static void send_and_sleep(void *context, size_t task, struct wk_worker *worker)
{
    wk_worker_send(worker, "x", 1);
    pause();
}

static void the_caller_can_end_the_pool(void **state)
{
    struct log log = {.accept = 2};
    run(&log, send_and_sleep);
    assert_int_equal(log.accept, 0);
    assert_int_equal(log.done, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replayed_task_delivers_each_message_once),
        cmocka_unit_test(a_death_outside_a_walker_fails_only_its_task),
        cmocka_unit_test(the_caller_can_end_the_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
