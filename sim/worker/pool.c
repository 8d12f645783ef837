#include "worker/pool.h"

#include "base/alloc.h"
#include "base/exhaustion.h"
#include "worker/interrupt.h"
#include "worker/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICK_MS = 100,
    CHANNEL_SIZE = 1 << 20,
};

#define NO_TASK SIZE_MAX

struct shared {
    atomic_size_t next_task;
    struct wk_heartbeat heartbeats[];
};

/* A worker process, as its parent sees it. */
struct child {
    pid_t process; /* 0 once it has gone for good */
    int channel;
    struct wk_heartbeat *heartbeat;
    struct wk_observed_call observed;
    size_t last_ended;
    /* About the task in hand, across the deaths of its workers. */
    WK_ARRAY(struct wk_death) deaths;
    size_t received;
    size_t delivered;
};

struct supervisor {
    const struct wk_pool *pool;
    struct shared *shared;
    struct child *children;
    uint32_t worker_count;
    struct wk_watchdog watchdog;
    bool cancelled;
    int start_errno;
};

static _Noreturn void work(const struct supervisor *supervisor, const struct child *child,
                           int channel, size_t resumed)
{
    const struct wk_pool *pool = supervisor->pool;
    struct wk_worker worker = {.heartbeat = child->heartbeat, .channel = channel};
    wk_worker_install(&worker);
    for (;; resumed = NO_TASK) {
        const bool again = resumed != NO_TASK;
        if (!again && wk_is_interrupted())
            _exit(EXIT_SUCCESS);
        const size_t task = again ? resumed : atomic_fetch_add(&supervisor->shared->next_task, 1);
        if (task >= pool->task_count)
            _exit(EXIT_SUCCESS);
        wk_worker_start_task(&worker, task, child->deaths.items, again ? child->deaths.count : 0);
        pool->work(pool->context, task, &worker);
        wk_worker_end_task(&worker);
    }
}

static void start(struct supervisor *supervisor, struct child *child, size_t resumed)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        supervisor->start_errno = errno;
        return;
    }
    fcntl(ends[0], F_SETPIPE_SZ, CHANNEL_SIZE);
    child->heartbeat->task = resumed;
    child->heartbeat->walker = NULL;
    child->heartbeat->has_forked = false;
    child->observed = (struct wk_observed_call){0};
    child->last_ended = NO_TASK;
    child->received = 0;
    fflush(NULL);
    const pid_t process = fork();
    if (process == 0) {
        close(ends[0]);
        work(supervisor, child, ends[1], resumed);
    }
    if (process < 0) {
        supervisor->start_errno = errno;
        close(ends[0]);
    } else {
        child->process = process;
        child->channel = ends[0];
    }
    close(ends[1]);
}

static int reap(struct child *child)
{
    int status = 0;
    close(child->channel);
    /* One that closed its channel and lives on is of no more use. */
    kill(child->process, SIGKILL);
    while (waitpid(child->process, &status, 0) < 0 && errno == EINTR)
        continue;
    child->process = 0;
    return status;
}

static void end_task(const struct supervisor *supervisor, struct child *child, size_t task,
                     const char *failure)
{
    child->last_ended = task;
    child->deaths.count = child->received = child->delivered = 0;
    if (supervisor->pool->done)
        supervisor->pool->done(supervisor->pool->context, task, failure);
}

static char *describe_death(int status)
{
    const struct wk_shortage shortage = wk_memory_shortage();
    if (WIFEXITED(status) && WEXITSTATUS(status) == WK_EXIT_OUT_OF_MEMORY)
        return wk_strdup(shortage.text);
    char cause[32];
    wk_describe_wait_status(status, cause, sizeof cause);
    /* Libraries have their own ways to die when an allocation fails. */
    return wk_format("the worker process died outside any walker (%s)%s%s", cause,
                     shortage.is_limited ? ", perhaps " : "",
                     shortage.is_limited ? shortage.text : "");
}

static void replace(struct supervisor *supervisor, struct child *child)
{
    const int status = reap(child);
    const struct wk_heartbeat *heartbeat = child->heartbeat;
    const size_t task = heartbeat->task;
    if (task == NO_TASK || task == child->last_ended)
        return;
    const size_t known = child->deaths.count;
    if (heartbeat->walker && (!known || heartbeat->call != child->deaths.items[known - 1].call)) {
        const struct wk_death death = wk_watchdog_death(&supervisor->watchdog, heartbeat,
                                                        &child->observed, status, known + 1);
        /* A walker that dies at random may now have died sooner than before. */
        while (child->deaths.count &&
               child->deaths.items[child->deaths.count - 1].call >= death.call)
            child->deaths.count--;
        WK_APPEND(&child->deaths, death);
        start(supervisor, child, task);
        return;
    }
    char *failure = describe_death(status);
    end_task(supervisor, child, task, failure);
    free(failure);
    start(supervisor, child, NO_TASK);
}

static bool read_all(int descriptor, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = read(descriptor, (uint8_t *)bytes + done, size - done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

/* False when the worker has gone. */
static bool take_message(struct supervisor *supervisor, struct child *child)
{
    const struct wk_pool *pool = supervisor->pool;
    struct wk_envelope envelope;
    if (!read_all(child->channel, &envelope, sizeof envelope) || envelope.task >= pool->task_count)
        return false;
    if (envelope.is_end_of_task) {
        end_task(supervisor, child, envelope.task, NULL);
        return true;
    }
    char *message = wk_resize(NULL, envelope.size + 1, 1);
    message[envelope.size] = '\0';
    const bool whole = read_all(child->channel, message, envelope.size);
    if (whole && ++child->received > child->delivered) {
        child->delivered++;
        supervisor->cancelled =
            !pool->receive(pool->context, envelope.task, message, envelope.size);
    }
    free(message);
    return whole;
}

static void tick(struct supervisor *supervisor)
{
    uint64_t walks = 0;
    for (uint32_t i = 0; i < supervisor->worker_count; i++)
        walks += supervisor->children[i].heartbeat->earlier_calls +
                 supervisor->children[i].heartbeat->call;
    if (supervisor->pool->tick && !supervisor->pool->tick(supervisor->pool->context, walks))
        supervisor->cancelled = true;
}

/* False once no worker is left. */
static bool serve(struct supervisor *supervisor, struct pollfd *channels)
{
    bool any = false;
    for (uint32_t i = 0; i < supervisor->worker_count; i++) {
        const struct child *child = &supervisor->children[i];
        channels[i] = (struct pollfd){child->process ? child->channel : -1, POLLIN, 0};
        any |= child->process != 0;
    }
    if (!any)
        return false;
    poll(channels, supervisor->worker_count, wk_watchdog_interval_ms(&supervisor->watchdog));
    for (uint32_t i = 0; i < supervisor->worker_count && !supervisor->cancelled; i++) {
        struct child *child = &supervisor->children[i];
        if (channels[i].revents && !take_message(supervisor, child))
            replace(supervisor, child);
        else if (child->process)
            wk_watchdog_inspect(&supervisor->watchdog, child->process, child->heartbeat,
                                &child->observed);
    }
    return true;
}

static void supervise(struct supervisor *supervisor)
{
    struct pollfd *channels = wk_zalloc(supervisor->worker_count, sizeof *channels);
    uint64_t next_tick = wk_now_ms() + TICK_MS;
    while (!supervisor->cancelled && !supervisor->start_errno && wk_urgency() != WK_GIVE_UP &&
           serve(supervisor, channels)) {
        if (wk_now_ms() >= next_tick) {
            tick(supervisor);
            next_tick = wk_now_ms() + TICK_MS;
        }
    }
    free(channels);
}

/* After an interruption: the tasks that are still in hand, and those that were never taken. */
static void abandon_tasks(struct supervisor *supervisor)
{
    const struct wk_pool *pool = supervisor->pool;
    tick(supervisor);
    if (supervisor->cancelled || !pool->done)
        return;
    for (uint32_t i = 0; i < supervisor->worker_count; i++) {
        struct child *child = &supervisor->children[i];
        const size_t task = child->heartbeat->task;
        if (child->process && task != NO_TASK && task != child->last_ended)
            end_task(supervisor, child, task, "interrupted, and its results did not come in time");
    }
    for (size_t task = supervisor->shared->next_task; task < pool->task_count; task++)
        pool->done(pool->context, task, "interrupted before it started");
}

bool wk_pool_run(const struct wk_pool *pool, struct wk_error *error)
{
    struct supervisor supervisor = {
        .pool = pool,
        .worker_count = (uint32_t)WK_MIN((size_t)WK_MAX(pool->workers, 1U), pool->task_count),
        .watchdog.timeout_ms = pool->timeout_ms,
    };
    const size_t size =
        sizeof(struct shared) + supervisor.worker_count * sizeof(struct wk_heartbeat);
    supervisor.shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (supervisor.shared == MAP_FAILED)
        return wk_fail(error, "cannot start a worker process: %s", strerror(errno));
    supervisor.children = wk_zalloc(supervisor.worker_count, sizeof *supervisor.children);
    for (uint32_t i = 0; i < supervisor.worker_count; i++) {
        supervisor.children[i].heartbeat = &supervisor.shared->heartbeats[i];
        start(&supervisor, &supervisor.children[i], NO_TASK);
    }
    supervise(&supervisor);
    if (wk_is_interrupted() && !supervisor.cancelled)
        abandon_tasks(&supervisor);
    for (uint32_t i = 0; i < supervisor.worker_count; i++) {
        if (supervisor.children[i].process)
            reap(&supervisor.children[i]);
        free(supervisor.children[i].deaths.items);
    }
    free(supervisor.children);
    wk_watchdog_clear(&supervisor.watchdog);
    munmap(supervisor.shared, size);
    return !supervisor.start_errno ||
           wk_fail(error, "cannot start a worker process: %s", strerror(supervisor.start_errno));
}
