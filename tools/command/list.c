#include "base/names.h"
#include "base/runtimes.h"
#include "command.h"
#include "result/text.h"
#include "runtime/runtime.h"
#include "scenario/corpus.h"
#include "walkers/builtin.h"

enum topic {
    ARCHITECTURES,
    RUNTIMES,
    WALKERS,
    SCENARIOS,
    TOPIC_COUNT
};

static const char *const topics[TOPIC_COUNT] = {
    [ARCHITECTURES] = "architectures",
    [RUNTIMES] = "runtimes",
    [WALKERS] = "walkers",
    [SCENARIOS] = "scenarios",
};

static void add_item(json_t *items, const char *name, const char *key, json_t *value,
                     json_t *summary)
{
    json_array_append_new(items,
                          json_pack("{ss so* so}", "name", name, key, value, "summary", summary));
}

static void list_architectures(json_t *items)
{
    for (size_t i = 0; i < wk_arch_count(); i++) {
        const struct wk_arch *arch = wk_arch_at(i);
        add_item(items, arch->target.name, "aliases", json_string(arch->aliases),
                 json_sprintf("%u-bit, %s-endian%s", arch->target.word_size * 8,
                              arch->target.big_endian ? "big" : "little",
                              arch->runs_firmware ? ", runs firmware"
                              : arch->linux_abi   ? ", runs Linux programs"
                                                  : ""));
    }
}

static void list_runtimes(json_t *items)
{
    const struct wk_runtime *runtime;
    for (size_t i = 0; (runtime = wk_runtime_at(i)); i++)
        add_item(items, runtime->vocabulary->runtime, "", NULL, json_string(runtime->summary));
}

static void list_walkers(json_t *items)
{
    for (size_t i = 0; i < wk_builtin_count(); i++) {
        const struct wk_walker *walker = wk_builtin_at(i);
        add_item(items, walker->name, "runtimes", json_string(wk_runtimes_of(walker)),
                 json_string(walker->summary ? walker->summary : ""));
    }
}

static json_t *first_sentence(const char *comment)
{
    char *text = wk_strdup(comment ? comment + strspn(comment, " ") : "");
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ' ';
    char *stop = strstr(text, ". ");
    if (stop)
        stop[1] = 0;
    json_t *sentence = wk_json_text(text);
    free(text);
    return sentence;
}

static bool list_scenarios(json_t *items, struct wk_error *error)
{
    wk_inputs inputs = {0};
    const bool loaded = wk_inputs_add_corpus(&inputs, error);
    for (size_t i = 0; i < inputs.count; i++) {
        const char *theme = strchr(wk_corpus[i].path, '/') + 1;
        add_item(items, wk_corpus[i].name, "theme", json_stringn(theme, strcspn(theme, "/")),
                 first_sentence(inputs.items[i]->scenario->comment));
    }
    wk_inputs_clear(&inputs);
    return loaded;
}

static const char *text_at(const json_t *item, const char *key)
{
    const char *text = json_string_value(json_object_get(item, key));
    return text ? text : "";
}

static void print_items(FILE *out, const json_t *items)
{
    int width = 0;
    for (size_t i = 0; i < json_array_size(items); i++)
        width = WK_MAX(width, (int)strlen(text_at(json_array_get(items, i), "name")));
    const char *theme = "";
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (strcmp(theme, text_at(item, "theme")) != 0)
            fprintf(out, " %s:\n", theme = text_at(item, "theme"));
        fprintf(out, "  %-*s  %s", width, text_at(item, "name"), text_at(item, "summary"));
        if (*text_at(item, "aliases"))
            fprintf(out, " (also %s)", text_at(item, "aliases"));
        if (*text_at(item, "runtimes"))
            fprintf(out, " [%s]", text_at(item, "runtimes"));
        fputc('\n', out);
    }
}

static char *render(json_t *lists, enum wk_format format)
{
    struct wk_text_stream stream;
    FILE *out = wk_text_stream_open(&stream);
    if (format == WK_FORMAT_JSON) {
        json_dumpf(lists, out, JSON_INDENT(1));
        fputc('\n', out);
    }
    for (size_t i = 0; format == WK_FORMAT_TEXT && i < TOPIC_COUNT; i++) {
        const json_t *items = json_object_get(lists, topics[i]);
        if (items) {
            fprintf(out, "%s%s:\n", ftell(out) ? "\n" : "", topics[i]);
            print_items(out, items);
        }
    }
    return wk_text_stream_close(&stream);
}

static bool add_topic(json_t *lists, enum topic topic, struct wk_error *error)
{
    json_t *items = json_array();
    json_object_set_new(lists, topics[topic], items);
    if (topic == ARCHITECTURES)
        list_architectures(items);
    else if (topic == RUNTIMES)
        list_runtimes(items);
    else if (topic == WALKERS)
        list_walkers(items);
    return topic != SCENARIOS || list_scenarios(items, error);
}

static enum wk_status run(struct invocation *invocation)
{
    const char *wanted = invocation->operands.count ? invocation->operands.items[0] : NULL;
    const int32_t only = wanted ? wk_name_index(topics, TOPIC_COUNT, wanted) : -1;
    if (wanted && only < 0)
        return command_fail("'%s' is not one of: architectures runtimes walkers scenarios", wanted);
    const enum wk_format format = invocation->check->options.format;
    if (format != WK_FORMAT_TEXT && format != WK_FORMAT_JSON)
        return command_fail("--format: `list` writes text or json");
    json_t *lists = json_pack("{si}", "format", WK_REPORT_FORMAT);
    struct wk_error error;
    bool sound = true;
    for (int32_t topic = 0; sound && topic < TOPIC_COUNT; topic++)
        sound = (wanted && topic != only) || add_topic(lists, (enum topic)topic, &error);
    char *text = render(lists, format);
    json_decref(lists);
    if (!sound)
        command_fail("%s", error.message);
    sound = sound && command_write(invocation, text);
    free(text);
    return sound ? WK_STATUS_OK : WK_STATUS_BAD_INPUT;
}

const struct command list_command = {
    .name = "list",
    .operands = "[architectures | runtimes | walkers | scenarios]",
    .summary = "name the architectures, runtimes, walkers and built-in scenarios",
    .description =
        "Names what is built in, as text or json. `run` takes a scenario's name, or its\n"
        "theme, as an input.",
    .examples = "  walkcheck list walkers\n"
                "  walkcheck list --format json\n",
    .shared = "format, output",
    .most_operands = 1,
    .run = run,
};
