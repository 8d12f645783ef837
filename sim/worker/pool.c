#include "worker/pool.h"

#include "base/alloc.h"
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
    struct wk_pulse pulses[];
};

struct worker {
    pid_t process; /* 0 once it has gone for good */
    int channel;
    struct wk_pulse *pulse;
    struct wk_sighting sighting;
    size_t last_ended;
    /* About the task in hand, across the deaths of its workers. */
    WK_ARRAY(struct wk_death) deaths;
    size_t received;
    size_t delivered;
};

struct foreman {
    const struct wk_pool *pool;
    struct shared *shared;
    struct worker *workers;
    uint32_t worker_count;
    struct wk_watchdog watchdog;
    bool cancelled;
    int start_errno;
};

static _Noreturn void work(const struct foreman *foreman, const struct worker *worker, int channel,
                           size_t resumed)
{
    const struct wk_pool *pool = foreman->pool;
    struct wk_warden warden = {.pulse = worker->pulse, .channel = channel};
    wk_warden_install(&warden);
    for (;; resumed = NO_TASK) {
        const bool again = resumed != NO_TASK;
        const size_t task = again ? resumed : atomic_fetch_add(&foreman->shared->next_task, 1);
        if (task >= pool->task_count)
            _exit(EXIT_SUCCESS);
        wk_warden_start_task(&warden, task, worker->deaths.items, again ? worker->deaths.count : 0);
        pool->work(pool->context, task, &warden);
        wk_warden_end_task(&warden);
    }
}

static void start(struct foreman *foreman, struct worker *worker, size_t resumed)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        foreman->start_errno = errno;
        return;
    }
    fcntl(ends[0], F_SETPIPE_SZ, CHANNEL_SIZE);
    worker->pulse->task = resumed;
    worker->pulse->walker = NULL;
    worker->sighting = (struct wk_sighting){0};
    worker->last_ended = NO_TASK;
    worker->received = 0;
    fflush(NULL);
    const pid_t process = fork();
    if (process == 0) {
        close(ends[0]);
        work(foreman, worker, ends[1], resumed);
    }
    if (process < 0) {
        foreman->start_errno = errno;
        close(ends[0]);
    } else {
        worker->process = process;
        worker->channel = ends[0];
    }
    close(ends[1]);
}

static int reap(struct worker *worker)
{
    int status = 0;
    close(worker->channel);
    /* One that closed its channel and lives on is of no more use. */
    kill(worker->process, SIGKILL);
    while (waitpid(worker->process, &status, 0) < 0 && errno == EINTR)
        continue;
    worker->process = 0;
    return status;
}

static void end_task(const struct foreman *foreman, struct worker *worker, size_t task,
                     const char *failure)
{
    worker->last_ended = task;
    worker->deaths.count = worker->received = worker->delivered = 0;
    if (foreman->pool->done)
        foreman->pool->done(foreman->pool->context, task, failure);
}

static void replace(struct foreman *foreman, struct worker *worker)
{
    const int status = reap(worker);
    const struct wk_pulse *pulse = worker->pulse;
    const size_t task = pulse->task;
    if (task == NO_TASK || task == worker->last_ended)
        return;
    const size_t known = worker->deaths.count;
    if (pulse->walker && (!known || pulse->call != worker->deaths.items[known - 1].call)) {
        const struct wk_death death =
            wk_watchdog_death(&foreman->watchdog, pulse, &worker->sighting, status, known + 1);
        /* A walker that dies at random may now have died sooner than before. */
        while (worker->deaths.count &&
               worker->deaths.items[worker->deaths.count - 1].call >= death.call)
            worker->deaths.count--;
        WK_APPEND(&worker->deaths, death);
        start(foreman, worker, task);
        return;
    }
    char cause[32];
    wk_describe_wait_status(status, cause, sizeof cause);
    char *failure = wk_format("the worker process died outside any walker (%s)", cause);
    end_task(foreman, worker, task, failure);
    free(failure);
    start(foreman, worker, NO_TASK);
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
static bool take_message(struct foreman *foreman, struct worker *worker)
{
    const struct wk_pool *pool = foreman->pool;
    struct wk_envelope envelope;
    if (!read_all(worker->channel, &envelope, sizeof envelope) || envelope.task >= pool->task_count)
        return false;
    if (envelope.is_end_of_task) {
        end_task(foreman, worker, envelope.task, NULL);
        return true;
    }
    char *message = wk_resize(NULL, envelope.size + 1, 1);
    message[envelope.size] = '\0';
    const bool whole = read_all(worker->channel, message, envelope.size);
    if (whole && ++worker->received > worker->delivered) {
        worker->delivered++;
        foreman->cancelled = !pool->receive(pool->context, envelope.task, message, envelope.size);
    }
    free(message);
    return whole;
}

static void tick(struct foreman *foreman)
{
    uint64_t walks = 0;
    for (uint32_t i = 0; i < foreman->worker_count; i++)
        walks += foreman->workers[i].pulse->earlier_calls + foreman->workers[i].pulse->call;
    if (foreman->pool->tick && !foreman->pool->tick(foreman->pool->context, walks))
        foreman->cancelled = true;
}

/* False once no worker is left. */
static bool serve(struct foreman *foreman, struct pollfd *channels)
{
    bool any = false;
    for (uint32_t i = 0; i < foreman->worker_count; i++) {
        const struct worker *worker = &foreman->workers[i];
        channels[i] = (struct pollfd){worker->process ? worker->channel : -1, POLLIN, 0};
        any |= worker->process != 0;
    }
    if (!any)
        return false;
    poll(channels, foreman->worker_count, wk_watchdog_interval_ms(&foreman->watchdog));
    for (uint32_t i = 0; i < foreman->worker_count && !foreman->cancelled; i++) {
        struct worker *worker = &foreman->workers[i];
        if (channels[i].revents && !take_message(foreman, worker))
            replace(foreman, worker);
        else if (worker->process)
            wk_watchdog_inspect(&foreman->watchdog, worker->process, worker->pulse,
                                &worker->sighting);
    }
    return true;
}

static void supervise(struct foreman *foreman)
{
    struct pollfd *channels = wk_zalloc(foreman->worker_count, sizeof *channels);
    uint64_t next_tick = wk_now_ms() + TICK_MS;
    while (!foreman->cancelled && !foreman->start_errno && serve(foreman, channels)) {
        if (wk_now_ms() >= next_tick) {
            tick(foreman);
            next_tick = wk_now_ms() + TICK_MS;
        }
    }
    free(channels);
}

bool wk_pool_run(const struct wk_pool *pool, struct wk_error *error)
{
    struct foreman foreman = {
        .pool = pool,
        .worker_count = (uint32_t)WK_MIN((size_t)WK_MAX(pool->workers, 1U), pool->task_count),
        .watchdog.timeout_ms = pool->timeout_ms,
    };
    const size_t size = sizeof(struct shared) + foreman.worker_count * sizeof(struct wk_pulse);
    foreman.shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (foreman.shared == MAP_FAILED)
        return wk_fail(error, "cannot start a worker process: %s", strerror(errno));
    foreman.workers = wk_zalloc(foreman.worker_count, sizeof *foreman.workers);
    for (uint32_t i = 0; i < foreman.worker_count; i++) {
        foreman.workers[i].pulse = &foreman.shared->pulses[i];
        start(&foreman, &foreman.workers[i], NO_TASK);
    }
    supervise(&foreman);
    for (uint32_t i = 0; i < foreman.worker_count; i++) {
        if (foreman.workers[i].process)
            reap(&foreman.workers[i]);
        free(foreman.workers[i].deaths.items);
    }
    free(foreman.workers);
    wk_watchdog_clear(&foreman.watchdog);
    munmap(foreman.shared, size);
    return !foreman.start_errno ||
           wk_fail(error, "cannot start a worker process: %s", strerror(foreman.start_errno));
}
