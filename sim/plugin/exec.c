/* --walker exec:COMMAND. Each worker keeps one process for all of its programs, and replaces it
 * when it misbehaves. */
#include "base/alloc.h"
#include "base/names.h"
#include "check/moment.h"
#include "plugin/adapter.h"
#include "plugin/child.h"
#include "plugin/protocol.h"
#include "worker/watchdog.h"

#include <unistd.h>

enum {
    /* In units of --walk-timeout, by the wall clock. A restart and a walk together stay under the
     * ten at which the pool steps in. */
    START_TIMEOUTS = 6,
    WALK_TIMEOUTS = 3,
    /* Once it has been silent, a walker gets this many times its slowest answer. */
    SUSPECT_FACTOR = 20,
    LEAST_SUSPECT_MS = 250,
    LINES_PER_FRAME = 16,
    /* Restarts are slow, so only so many are put up with. A hang counts for several. */
    RESTARTS_PER_PROGRAM = 32,
    RESTARTS_PER_WORKER = 160,
    HANG_WEIGHT = 8,
};

struct subprocess {
    struct wk_adapter adapter;
    struct wk_walker walker;
    char *command;
    char *greeting; /* what the walker's strings point into */
    uint64_t timeout_ms;

    struct wk_child child;
    bool in_dialogue; /* left set if the pool had to jump out of one */
    FILE *out;        /* the next message */
    char *message;
    size_t message_size;
    char *opening; /* the current program's `open` line */

    uint64_t slowest_ms;
    bool was_silent;
    bool broke_at_open;
    uint32_t program_restarts;
    uint32_t restarts;
};

static int run_command(const void *command, int socket)
{
    /* Unlike dup2, dup gives a descriptor that survives exec even if the socket is number 0. */
    const int connection = dup(socket);
    if (dup2(connection, STDIN_FILENO) >= 0 && dup2(connection, STDOUT_FILENO) >= 0) {
        closefrom(STDERR_FILENO + 1);
        execl("/bin/sh", "sh", "-c", (const char *)command, (char *)NULL);
    }
    return 127;
}

static char *next_line(struct subprocess *process)
{
    char *line;
    while ((line = wk_child_receive(&process->child)) && !*line)
        continue;
    return line;
}

/* Gives the greeting. */
static char *start(struct subprocess *process)
{
    wk_child_allow(&process->child, START_TIMEOUTS * process->timeout_ms);
    return wk_child_start(&process->child, run_command, process->command) ? next_line(process)
                                                                          : NULL;
}

static bool send_message(struct subprocess *process)
{
    fflush(process->out);
    const bool sent = wk_child_send(&process->child, process->message, process->message_size);
    rewind(process->out);
    return sent;
}

static bool is_listening(const struct subprocess *process)
{
    return wk_child_is_running(&process->child) && !process->in_dialogue;
}

/* The first three are as in enum wk_open_status. */
enum answer {
    READY,
    SKIP,
    FAIL,
    BROKEN,
};

/* Unless it is READY, the reason is left in the child's `failure`. */
static enum answer announce_program(struct subprocess *process)
{
    static const char *const verbs[] = {[READY] = "ready", [SKIP] = "skip", [FAIL] = "fail"};
    struct wk_child *child = &process->child;
    wk_child_allow(child, START_TIMEOUTS * process->timeout_ms);
    const bool was_listening = is_listening(process);
    process->in_dialogue = true;
    char *line = NULL;
    if ((!was_listening && !start(process)) ||
        !wk_child_send(child, process->opening, strlen(process->opening)) ||
        !(line = next_line(process))) {
        wk_fail(&child->failure, "did not answer `open`: %s", child->failure.message);
        return BROKEN;
    }
    wk_fail(&child->failure, "answered `open` with '%.40s', not ready, skip or fail", line);
    const int32_t answer = wk_name_index(verbs, WK_COUNT(verbs), wk_take_word(&line));
    if (answer < 0)
        return BROKEN;
    wk_fail(&child->failure, "%s", *line ? line : "no reason given");
    process->in_dialogue = false;
    return (enum answer)answer;
}

static enum wk_open_status open_program(struct wk_setup *setup, void **state)
{
    struct subprocess *process = *state = (void *)setup->data;
    rewind(process->out);
    wk_put_open(process->out, setup);
    fflush(process->out);
    free(process->opening);
    process->opening = wk_format("%.*s", (int)process->message_size, process->message);
    process->program_restarts = 0;
    setup->reason = process->child.failure.message;
    if (process->restarts >= RESTARTS_PER_WORKER)
        return WK_OPEN_READY;
    const bool is_reused = is_listening(process);
    enum answer answer = announce_program(process);
    /* It may have died after the last program, which is no fault of this one. */
    if (answer == BROKEN && is_reused && !process->child.timed_out)
        answer = announce_program(process);
    /* The first walk turns that into a verdict. */
    process->broke_at_open = answer == BROKEN;
    return answer == BROKEN ? WK_OPEN_READY : (enum wk_open_status)answer;
}

static enum wk_walk_status break_off(struct subprocess *process, struct wk_snapshot *snapshot,
                                     struct wk_walk *walk, bool hung)
{
    wk_child_stop(&process->child);
    if (process->child.timed_out)
        wk_fail(&process->child.failure, "%s (does it flush its output?)",
                process->child.failure.message);
    process->was_silent |= process->child.timed_out;
    hung |= process->child.timed_out;
    process->program_restarts += hung ? HANG_WEIGHT : 1;
    process->restarts += hung ? HANG_WEIGHT : 1;
    if (process->program_restarts >= RESTARTS_PER_PROGRAM)
        wk_snapshot_give_up(snapshot);
    walk->reason = process->child.failure.message;
    return hung ? WK_WALK_HUNG : WK_WALK_CRASHED;
}

static enum wk_walk_status converse(struct subprocess *process, struct wk_snapshot *snapshot,
                                    struct wk_walk *walk)
{
    struct wk_child *child = &process->child;
    for (uint64_t lines = 0; lines < (uint64_t)LINES_PER_FRAME * walk->capacity; lines++) {
        char *line = send_message(process) ? wk_child_receive(child) : NULL;
        if (!line)
            return break_off(process, snapshot, walk, false);
        wk_fail(&child->failure, "wrote a line that the protocol lacks: '%.48s'", line);
        enum wk_walk_status status;
        const enum wk_line_kind kind = wk_take_line(line, snapshot, walk, process->out, &status);
        if (kind == WK_LINE_LAST && !wk_child_has_said_more(child)) {
            process->in_dialogue = false;
            return status;
        }
        if (kind == WK_LINE_LAST)
            wk_fail(&child->failure, "went on writing after the end of its answer");
        else if (kind == WK_LINE_FLOOD)
            wk_fail(&child->failure, "used up its budget of frames");
        if (kind != WK_LINE_TAKEN)
            return break_off(process, snapshot, walk, kind == WK_LINE_FLOOD);
    }
    wk_fail(&child->failure, "used up its budget of lines");
    return break_off(process, snapshot, walk, true);
}

static uint64_t time_for_walk(const struct subprocess *process)
{
    const uint64_t full = WALK_TIMEOUTS * process->timeout_ms;
    const uint64_t usual = WK_MAX(SUSPECT_FACTOR * process->slowest_ms, (uint64_t)LEAST_SUSPECT_MS);
    return process->was_silent ? WK_MIN(full, usual) : full;
}

static enum wk_walk_status walk_stack(void *state, struct wk_snapshot *snapshot,
                                      struct wk_walk *walk)
{
    struct subprocess *process = state;
    if (process->restarts >= RESTARTS_PER_WORKER) {
        wk_snapshot_give_up(snapshot);
        return wk_decline(walk, "not asked: it had died or hung too often");
    }
    if (process->broke_at_open || (!is_listening(process) && announce_program(process) != READY)) {
        /* Waiting for a start takes too long to try it often. */
        process->restarts += process->child.timed_out ? RESTARTS_PER_WORKER / 2 : 0;
        wk_snapshot_give_up(snapshot);
        return break_off(process, snapshot, walk, false);
    }
    process->in_dialogue = true;
    rewind(process->out);
    wk_put_walk(process->out, snapshot);
    const uint64_t started = wk_now_ms();
    wk_child_allow(&process->child, time_for_walk(process));
    const enum wk_walk_status status = converse(process, snapshot, walk);
    const uint64_t took = wk_now_ms() - started;
    if (!process->in_dialogue)
        process->slowest_ms = WK_MAX(process->slowest_ms, took);
    return status;
}

static void destroy(struct wk_adapter *adapter)
{
    struct subprocess *process = (struct subprocess *)adapter;
    wk_child_stop(&process->child);
    fclose(process->out);
    free(process->message);
    free(process->opening);
    free(process->greeting);
    free(process->command);
    free(process);
}

/* The plan needs the walker's name, so one process is started just for its greeting. */
static bool learn_declarations(struct subprocess *process, struct wk_error *error)
{
    if (!process->command[strspn(process->command, " \t")])
        return wk_fail(error, "a command must follow the colon");
    process->greeting = wk_strdup(start(process));
    wk_child_stop(&process->child);
    if (process->greeting)
        return wk_parse_greeting(process->greeting, &process->walker, error);
    return wk_fail(error, "it did not write its first line, 'walkcheck %d name=NAME': %s%s",
                   WK_PROTOCOL_VERSION, process->child.failure.message,
                   process->child.timed_out ? " (flush the output, or raise --walk-timeout)" : "");
}

struct wk_adapter *wk_exec_create(const char *command, uint32_t timeout_ms, struct wk_error *error)
{
    struct subprocess *process = WK_NEW(struct subprocess);
    process->adapter = (struct wk_adapter){&process->walker, destroy};
    process->walker = (struct wk_walker){.abi = WK_WALKER_ABI,
                                         .size = sizeof process->walker,
                                         .data = process,
                                         .open = open_program,
                                         .walk = walk_stack};
    process->command = wk_strdup(command);
    process->timeout_ms = timeout_ms;
    process->out = open_memstream(&process->message, &process->message_size);
    if (!process->out)
        abort();
    if (learn_declarations(process, error))
        return &process->adapter;
    destroy(&process->adapter);
    return NULL;
}
