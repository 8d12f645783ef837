/* A child process that is spoken to in lines, and can never keep the caller waiting. */
#ifndef WK_PLUGIN_CHILD_H
#define WK_PLUGIN_CHILD_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define WK_MAX_LINE 8192

/* All zeros is one that is not running. */
struct wk_child {
    pid_t process;
    pid_t parent;
    int socket;
    uint64_t deadline_ms;
    bool timed_out;
    struct wk_error failure; /* why the last call failed: "exit(1)", "no answer in time" */
    size_t taken;
    size_t filled;
    char buffer[WK_MAX_LINE];
};

/* Forks. `body` gets the child's end of the connection, and its result is the exit status. */
bool wk_child_start(struct wk_child *child, int (*body)(const void *argument, int socket),
                    const void *argument);
/* Kills the child and whatever it has started. A fork of its parent only lets go of it. */
void wk_child_stop(struct wk_child *child);
bool wk_child_is_running(const struct wk_child *child);

/* Sets the time that the following calls may take together. */
void wk_child_allow(struct wk_child *child, uint64_t milliseconds);
bool wk_child_send(struct wk_child *child, const char *bytes, size_t size);
/* The next line, without its ending. It lasts until the next call. NULL on failure. */
char *wk_child_receive(struct wk_child *child);
/* Whether more than white space has arrived after the last line received. */
bool wk_child_has_said_more(const struct wk_child *child);

#endif
