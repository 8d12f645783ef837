/* Turns a fuzzer's bytes into a program, checks the walker that is linked in, and aborts on a
 * fault. Only the walker is instrumented, so its coverage alone drives the search. */
#include "fuzz/options.h"
#include "result/text.h"
#include "target.h"

#define OPTIONS_VARIABLE "WALKCHECK_FUZZ"
#define SPACES " \t\r\n"

static struct wk_fuzz_plan *plan;

static _Noreturn void refuse(const char *message)
{
    fprintf(stderr, "walkcheck: %s\n", wk_printable(message));
    exit(WK_STATUS_BAD_INPUT);
}

/* Words such as --arch=x64, or --arch x64, as the `fuzz` command takes them. */
static void take_options(const char *text, struct wk_fuzz_options *options, struct wk_check *check)
{
    char *rest = NULL;
    char *next = strtok_r(wk_options_keep(&check->options, text), SPACES, &rest);
    while (next) {
        char *name = next;
        char *value = strchr(name, '=');
        next = strtok_r(NULL, SPACES, &rest);
        if (strncmp(name, "--", 2) != 0)
            refuse(wk_format(OPTIONS_VARIABLE ": '%s' is not an option", name));
        if (value) {
            *value++ = '\0';
        } else if (next && strncmp(next, "--", 2) != 0) {
            value = next;
            next = strtok_r(NULL, SPACES, &rest);
        }
        struct wk_error error;
        if (!wk_fuzz_options_set(options, check, name + 2, value, &error))
            refuse(wk_format(OPTIONS_VARIABLE ": %s", error.message));
    }
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    struct wk_check *check = wk_check_create();
    struct wk_fuzz_options options = {0};
    struct wk_error error;
    const char *text = getenv(OPTIONS_VARIABLE);
    take_options(text ? text : "", &options, check);
    if (!wk_check_add_walker(check, wk_plugin()))
        refuse(wk_check_error(check));
    plan = wk_fuzz_plan_create(check, &options, &error);
    if (!plan)
        refuse(error.message);
    return 0;
}

static _Noreturn void fail(const struct wk_fuzz_decoded *decoded, const struct wk_trial *trial)
{
    const struct wk_symptom *symptom = &trial->symptoms.items[0];
    const char *text = getenv(OPTIONS_VARIABLE);
    fprintf(stderr,
            "walkcheck: %s on %s %s %s\n"
            "To shrink it to a scenario, build the walker as a plug-in, and run:\n"
            "  walkcheck fuzz --walker ./WALKER.so %s --from-bytes CRASH-FILE\n",
            symptom->verdict, decoded->lane->arch->target.name, *symptom->function ? "in" : "-",
            wk_printable(*symptom->function ? symptom->function : trial->run->reason),
            wk_printable(text ? text : ""));
    abort();
}

/* A search in which the walker is never asked must not look like one that finds nothing. */
static void note_refusal(const struct wk_run *run)
{
    enum {
        PATIENCE = 1000
    };
    static uint32_t unchecked;
    static bool has_checked;
    has_checked |= run->checked > run->verdicts[WK_DECLINED];
    if (has_checked || ++unchecked < PATIENCE)
        return;
    fprintf(stderr, "walkcheck: nothing was checked: %s\n",
            wk_printable(run->reason ? run->reason : "the walker declined every sample"));
    exit(WK_STATUS_INCOMPLETE);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct wk_fuzz_decoded decoded = wk_fuzz_decode(plan, bytes, size);
    if (!decoded.lane)
        refuse(plan->lanes.items[0].not_applicable);
    struct wk_trial trial;
    struct wk_error error = {"a generated program does not build, which is a bug in walkcheck"};
    if (!decoded.program.image ||
        !wk_trial_run(&trial, &decoded.lane->criteria, decoded.program.image, decoded.corruption,
                      NULL, &error))
        refuse(error.message);
    if (trial.symptoms.count)
        fail(&decoded, &trial);
    note_refusal(trial.run);
    wk_trial_release(&trial);
    wk_program_release(&decoded.program);
    return 0;
}
