#include "explain/explain.h"
#include "command.h"
#include "result/text.h"
#include "worker/pool.h"

#define USUAL_ARCH "x64"

enum {
    AT,
    VISIT,
    STEP,
    BLAMED,
    CORE,
    ARCH,
    FORMAT
};

static const struct command_option options[] = {
    [AT] = {"at", "FUNC+OFF", "stop before this instruction"},
    [VISIT] = {"visit", "N", "on its Nth arrival there (default: 1)"},
    [STEP] = {"step", "N", "stop before the Nth instruction executed, as a finding gives it"},
    [BLAMED] = {"blamed", "ADDRESS",
                "refuse if that step is no longer the finding at this address"},
    [CORE] = {"core", "FILE", "also write an ELF core of that instant, for gdb"},
    [ARCH] = {"arch", "ARCH", "the architecture, for a scenario (default: " USUAL_ARCH ")"},
    [FORMAT] = {"format", "FORMAT", "text (default) or json"},
};

struct explain_request {
    const struct invocation *invocation;
    const struct wk_task *task;
    struct wk_instant instant;
    char *function;
    json_t *picture;
    struct wk_error error;
};

static bool parse_count(const char **values, size_t option, uint64_t *count, struct wk_error *error)
{
    return !values[option] || wk_parse_number(values[option], 1, INT64_MAX, count, error) ||
           wk_fail(error, "--%s: %s", options[option].name, error->message);
}

static bool parse_instant(struct explain_request *request, struct wk_error *error)
{
    const char **values = request->invocation->values;
    struct wk_instant *instant = &request->instant;
    if (!values[AT] == !values[STEP])
        return wk_fail(error, "`explain` needs either --at FUNC+OFF or --step N");
    if (values[VISIT] && !values[AT])
        return wk_fail(error, "--visit goes with --at");
    if (values[AT] && !wk_parse_place(values[AT], &request->function, &instant->offset, error))
        return wk_fail(error, "--at: %s", error->message);
    instant->function = request->function;
    return parse_count(values, STEP, &instant->step, error) &&
           parse_count(values, BLAMED, &instant->blamed, error) &&
           parse_count(values, VISIT, &instant->visit, error);
}

static bool apply_options(const struct invocation *invocation, struct wk_error *error)
{
    struct wk_check *check = invocation->check;
    const char *arch = invocation->values[ARCH];
    const char *format = invocation->values[FORMAT];
    if (check->inputs.count != 1)
        return wk_fail(error, "%s: `explain` takes one scenario or program",
                       invocation->operands.items[0]);
    if (!arch && check->inputs.items[0]->scenario)
        arch = USUAL_ARCH;
    if ((arch && !wk_options_set(&check->options, "arch", arch, error)) ||
        (format && !wk_options_set(&check->options, "format", format, error)))
        return false;
    if (check->options.format != WK_FORMAT_TEXT && check->options.format != WK_FORMAT_JSON)
        return wk_fail(error, "--format: `explain` writes text or json");
    return command_can_write(invocation, check->options.output, error) &&
           command_can_write(invocation, invocation->values[CORE], error);
}

static json_t *explain_audit(const struct explain_request *request, struct wk_prepared *prepared,
                             struct wk_worker *worker, struct wk_error *error)
{
    if (request->instant.step)
        wk_audit_narrow_to_step(prepared->audit, request->instant.step);
    else
        wk_audit_narrow_to_function(prepared->audit, request->instant.function);
    json_t *picture = wk_explain(&prepared->job, worker, &request->instant,
                                 request->invocation->values[CORE], error);
    const uint64_t step = (uint64_t)json_integer_value(json_object_get(picture, "step"));
    char *way = picture ? wk_audit_way_to(prepared->audit, step, error) : NULL;
    if (!way)
        return picture;
    json_t *branches = json_array();
    for (char *rest = way, *line; (line = strtok_r(rest, "\n", &rest));)
        json_array_append_new(branches, wk_json_text(line));
    json_object_set_new(picture, "branches", branches);
    free(way);
    return picture;
}

/* In a worker. It sends the picture, or a string that says why there is none. */
static void work(void *context, size_t task, struct wk_worker *worker)
{
    (void)task;
    const struct explain_request *request = context;
    struct wk_error error;
    struct wk_prepared prepared;
    json_t *answer = NULL;
    if (wk_task_prepare(request->invocation->check, request->task, &prepared, &error)) {
        if (prepared.not_applicable)
            wk_fail(&error, "%s: not applicable to %s: %s", prepared.job.input,
                    request->task->arch->target.name, prepared.not_applicable);
        else if (prepared.audit)
            answer = explain_audit(request, &prepared, worker, &error);
        else
            answer = wk_explain(&prepared.job, worker, &request->instant,
                                request->invocation->values[CORE], &error);
        wk_prepared_release(&prepared);
    }
    answer = answer ? answer : wk_json_text(error.message);
    char *text = json_dumps(answer, JSON_ENCODE_ANY);
    wk_worker_send(worker, text, strlen(text));
    free(text);
    json_decref(answer);
}

static bool receive(void *context, size_t task, const char *message, size_t size)
{
    (void)task;
    struct explain_request *request = context;
    json_t *answer = json_loadb(message, size, JSON_DECODE_ANY, NULL);
    if (json_is_object(answer))
        request->picture = json_incref(answer);
    else if (json_is_string(answer))
        wk_fail(&request->error, "%s", json_string_value(answer));
    json_decref(answer);
    return true;
}

static void done(void *context, size_t task, const char *failure)
{
    (void)task;
    struct explain_request *request = context;
    if (failure)
        wk_fail(&request->error, "%s", failure);
}

static void draw(struct explain_request *request)
{
    struct wk_check *check = request->invocation->check;
    check->only_replays = true;
    struct wk_plan *plan = wk_plan_create(check, &request->error);
    if (!plan)
        return;
    WK_EACH (note, &plan->notes)
        command_note(*note);
    request->task = plan->tasks.items;
    const struct wk_pool pool = {.task_count = 1,
                                 .workers = 1,
                                 .timeout_ms = check->options.walk_timeout_ms,
                                 .context = request,
                                 .work = work,
                                 .receive = receive,
                                 .done = done};
    if (plan->tasks.count == 1)
        wk_pool_run(&pool, &request->error);
    else
        wk_fail(&request->error, "--arch: `explain` takes one architecture");
    wk_plan_destroy(plan);
}

static bool show(const struct invocation *invocation, const json_t *picture)
{
    const struct wk_style style = command_style(invocation);
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    if (invocation->check->options.format == WK_FORMAT_JSON) {
        json_dumpf(picture, out, JSON_INDENT(1));
        fputc('\n', out);
    } else {
        wk_page_picture(&(struct wk_page){out, &style}, picture);
    }
    char *text = wk_text_stream_close(&stream);
    const bool written = command_write(invocation, text);
    free(text);
    return written;
}

static enum wk_status run(struct invocation *invocation)
{
    if (!command_add_inputs(invocation))
        return WK_STATUS_BAD_INPUT;
    struct explain_request request = {
        .invocation = invocation, .instant.visit = 1, .error = {"the worker sent no picture"}};
    if (parse_instant(&request, &request.error) && apply_options(invocation, &request.error))
        draw(&request);
    free(request.function);
    if (!request.picture)
        return command_fail("%s", request.error.message);
    const bool shown = show(invocation, request.picture);
    json_decref(request.picture);
    return shown ? WK_STATUS_OK : WK_STATUS_BAD_INPUT;
}

const struct command explain_command = {
    .name = "explain",
    .operands = "INPUT --at FUNC+OFF | --step N [OPTIONS] [-- GUEST-ARGUMENTS]",
    .summary = "show code, registers and stack at one instruction, and why a walk failed",
    .description =
        "Replays to one instruction, and shows the code, registers and stack there, the\n"
        "true and the walked frames, and the cause of any difference. Every finding in\n"
        "a report prints its `explain` command.",
    .examples = "  walkcheck explain calls --arch arm64 --walker fp --at next+0\n"
                "  walkcheck explain ./prog --within main --step 48211 --core prog.core\n",
    .shared = "walker, walker-options, within, only, own-code, module, except, entry-stub, guest, "
              "conventions, safety-only, audit, toolchain, limits, output, color",
    .options = options,
    .option_count = WK_COUNT(options),
    .least_operands = 1,
    .most_operands = 1,
    .takes_guest_arguments = true,
    .run = run,
};
