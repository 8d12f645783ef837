/* libwalkcheck: check stack walkers from your own tests. The `walkcheck` command is a client.
 *
 * Strings and bytes that you pass are copied, unless a comment says otherwise. A handle is for one
 * thread at a time. Programs run in forks of the calling process, so a walker may crash freely, and
 * what it writes to memory is not seen by the caller. */
#ifndef WALKCHECK_WALKCHECK_H
#define WALKCHECK_WALKCHECK_H

#include <walkcheck/result.h>
#include <walkcheck/walker.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WK_VERSION "0.1.0"
#define WK_API __attribute__((visibility("default")))

/* The command's exit status. */
enum wk_status {
    WK_STATUS_OK,
    WK_STATUS_FINDINGS, /* an unexpected finding, or an expectation not met */
    WK_STATUS_BAD_INPUT,
    WK_STATUS_INCOMPLETE, /* a run ended early, or too little was checked */
};

/* Of the library that is linked; WK_VERSION is that of this header. */
WK_API const char *wk_version(void);
/* "missing-frame", ...; NULL if there is no such verdict. */
WK_API const char *wk_verdict_name(enum wk_verdict verdict);

/* What to check: inputs, walkers and options.
 *
 * A function that returns false or NULL leaves its cause for wk_check_error. The first failure is
 * kept and fails wk_check_run too, so it is enough to test that. */
struct wk_check;

WK_API struct wk_check *wk_check_create(void);
WK_API void wk_check_destroy(struct wk_check *check);
/* One line; NULL if nothing has failed. It lasts as long as the check. */
WK_API const char *wk_check_error(const struct wk_check *check);

/* Any option of `walkcheck run`, without its dashes: ("arch", "x64,arm64"), ("within", "main").
 * `value` is NULL for an option that takes none. */
WK_API bool wk_check_set(struct wk_check *check, const char *name, const char *value);

/* A scenario, a folder of them, an ELF file, or a name in the built-in corpus. With no input at all
 * the whole corpus runs. */
WK_API bool wk_check_add_input(struct wk_check *check, const char *path);
/* A program, shared library, object or archive to audit. The check is then an audit of all its
 * inputs, and takes the options of `walkcheck audit`. A file that cannot be read gives an
 * incomplete run, unless it is the only one. */
WK_API bool wk_check_add_audit(struct wk_check *check, const char *path);
/* A scenario's text. `name` is for reports. */
WK_API bool wk_check_add_scenario(struct wk_check *check, const char *name, const char *text);

/* Machine code with no file around it, such as a JIT's. Addresses are the guest's, without a Thumb
 * bit, and may be any that a process could use. */
struct wk_raw_code {
    uint32_t size; /* sizeof(struct wk_raw_code) */
    const char *name;
    const char *arch;
    struct wk_section code;
    const struct wk_function *functions; /* at least one, each inside `code` */
    size_t function_count;
    struct wk_section eh_frame; /* optional; on other pages than the code */
};

/* The function that the option "call" names is called; without it, the first. */
WK_API bool wk_check_add_code(struct wk_check *check, const struct wk_raw_code *code);
/* As the option "runtime-file" does, with the file's text. `name` is for messages. Errors in the
 * text fail wk_check_run, since they depend on each input's architecture. */
WK_API bool wk_check_set_runtime(struct wk_check *check, const char *name, const char *text);
/* The next argument of the program, or of the function that the option "call" names. */
WK_API void wk_check_add_argument(struct wk_check *check, const char *argument);

/* As the option "walker" does. `walker` is not copied, and must outlive the check. */
WK_API bool wk_check_add_walker(struct wk_check *check, const struct wk_walker *walker);

struct wk_progress {
    size_t programs;
    size_t programs_done;
    uint64_t walks;
};

/* `watch` is called about ten times a second during a run. False from it fails the run. */
WK_API void wk_check_watch(struct wk_check *check,
                           bool (*watch)(void *context, const struct wk_progress *progress),
                           void *context);

/* What a check found. It does not depend on the check, which may be destroyed first. */
struct wk_report;

/* Runs every input on every architecture under every walker. NULL on bad input. */
WK_API struct wk_report *wk_check_run(struct wk_check *check);
WK_API void wk_report_destroy(struct wk_report *report);

/* WK_STATUS_BAD_INPUT for NULL. */
WK_API enum wk_status wk_report_status(const struct wk_report *report);
/* How many instructions got this verdict, over all runs. */
WK_API uint64_t wk_report_count(const struct wk_report *report, enum wk_verdict verdict);
WK_API size_t wk_report_run_count(const struct wk_report *report);
/* NULL past the last. The report owns it. */
WK_API const struct wk_run *wk_report_run(const struct wk_report *report, size_t index);
/* As "text", "json", "junit", "sarif" or "html", which the caller frees; NULL for any other. */
WK_API char *wk_report_render(const struct wk_report *report, const char *format);

#ifdef __cplusplus
}
#endif
#endif
