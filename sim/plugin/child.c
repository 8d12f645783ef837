#include "plugin/child.h"

#include "base/alloc.h"
#include "worker/watchdog.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_GRACE_MS = 1000
};

/* The caller may be a test framework or a worker, with handlers of its own. */
static void become_child(void)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (int number = 1; number < SIGSYS; number++)
        signal(number, SIG_DFL);
    /* Its own process group is in the background, and may still write to the terminal. */
    signal(SIGTTOU, SIG_IGN);
}

bool wk_child_start(struct wk_child *child, int (*body)(const void *argument, int socket),
                    const void *argument)
{
    wk_child_stop(child);
    child->timed_out = false;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return wk_fail(&child->failure, "cannot start a process: %s", strerror(errno));
    fflush(NULL);
    const pid_t process = fork();
    if (process == 0) {
        become_child();
        close(ends[0]);
        _exit(body(argument, ends[1]));
    }
    const int cause = errno;
    close(ends[1]);
    if (process < 0) {
        close(ends[0]);
        return wk_fail(&child->failure, "cannot start a process: %s", strerror(cause));
    }
    setpgid(process, process);
    child->process = process;
    child->parent = getpid();
    child->socket = ends[0];
    child->taken = child->filled = 0;
    return true;
}

bool wk_child_is_running(const struct wk_child *child)
{
    return child->process && child->parent == getpid();
}

static int reap(struct wk_child *child)
{
    int status = 0;
    if (wk_child_is_running(child)) {
        kill(-child->process, SIGKILL);
        kill(child->process, SIGKILL);
        while (waitpid(child->process, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    close(child->socket);
    child->process = 0;
    return status;
}

void wk_child_stop(struct wk_child *child)
{
    if (child->process)
        reap(child);
}

void wk_child_allow(struct wk_child *child, uint64_t milliseconds)
{
    child->deadline_ms = wk_now_ms() + milliseconds;
}

static bool has_exited(const struct wk_child *child)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)child->process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != 0;
}

/* The connection closes a moment before the exit status is there. */
static bool fail_as_gone(struct wk_child *child)
{
    const uint64_t patience = WK_MIN(wk_now_ms() + EXIT_GRACE_MS, child->deadline_ms);
    while (!has_exited(child) && wk_now_ms() < patience)
        usleep(500);
    const bool exited = has_exited(child);
    wk_describe_wait_status(reap(child), child->failure.message, sizeof child->failure.message);
    return exited ? false : wk_fail(&child->failure, "closed its standard output");
}

static bool await(struct wk_child *child, short event)
{
    struct pollfd connection = {child->socket, event, 0};
    for (uint64_t now; (now = wk_now_ms()) < child->deadline_ms;) {
        if (poll(&connection, 1, (int)WK_MIN(child->deadline_ms - now, (uint64_t)100)) > 0)
            return true;
        /* A process that it left behind may be holding the connection open. */
        if (has_exited(child))
            return poll(&connection, 1, 0) > 0 || fail_as_gone(child);
    }
    child->timed_out = true;
    return wk_fail(&child->failure, "no answer in time");
}

bool wk_child_send(struct wk_child *child, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t sent =
            send(child->socket, bytes + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno != EAGAIN && errno != EINTR)
            return fail_as_gone(child);
        else if (!await(child, POLLOUT))
            return false;
    }
    return true;
}

static bool fill(struct wk_child *child)
{
    child->filled -= child->taken;
    memmove(child->buffer, child->buffer + child->taken, child->filled);
    child->taken = 0;
    if (child->filled == sizeof child->buffer)
        return wk_fail(&child->failure, "wrote a line of more than %d bytes", WK_MAX_LINE);
    if (!await(child, POLLIN))
        return false;
    const ssize_t got = recv(child->socket, child->buffer + child->filled,
                             sizeof child->buffer - child->filled, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        return fail_as_gone(child);
    child->filled += got > 0 ? (size_t)got : 0;
    return true;
}

char *wk_child_receive(struct wk_child *child)
{
    char *end;
    while (!(end = memchr(child->buffer + child->taken, '\n', child->filled - child->taken)))
        if (!fill(child))
            return NULL;
    char *line = child->buffer + child->taken;
    child->taken = (size_t)(end + 1 - child->buffer);
    if (memchr(line, '\0', (size_t)(end - line))) {
        wk_fail(&child->failure, "wrote a NUL byte");
        return NULL;
    }
    while (end > line && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return line;
}

bool wk_child_has_said_more(const struct wk_child *child)
{
    for (size_t i = child->taken; i < child->filled; i++)
        if (!isspace((unsigned char)child->buffer[i]))
            return true;
    return false;
}
