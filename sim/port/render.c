#include "port/port.h"

#include "report/page.h"
#include "result/text.h"

#include <inttypes.h>

#define FORMAT_VERSION 1

static const char *state_of(const struct wk_item *item)
{
    if (item->was_interrupted && !item->gaps.count)
        return "interrupted";
    return item->gaps.count ? "gap" : item->checked ? "ok" : "not checked";
}

static void write_item(const struct wk_page *page, const struct wk_item *item)
{
    const enum wk_ink ink = item->gaps.count                          ? WK_INK_BAD
                            : item->checked && !item->was_interrupted ? WK_INK_GOOD
                                                                      : WK_INK_WARNING;
    wk_say(page, ink, "  %-4s", state_of(item));
    wk_say(page, WK_INK_PLAIN, " %s (%" PRIu64 " %s)", item->title, item->checked, item->unit);
    if (item->partly_judged)
        wk_say(page, WK_INK_WARNING, ", but %" PRIu64 " walk%s partly-judged", item->partly_judged,
               item->partly_judged == 1 ? " was" : "s were");
    wk_end_line(page);
    uint64_t seen = 0;
    WK_EACH (note, &item->notes) {
        if (wk_page_has_room(page, &seen))
            wk_line(page, WK_INK_FAINT, "         %s", *note);
    }
    wk_page_mention_rest(page, seen, "notes");
}

static void write_gap(const struct wk_page *page, const struct wk_gap *gap)
{
    wk_say(page, WK_INK_PLAIN, "  - %s", gap->text);
    if (gap->repeats)
        wk_say(page, WK_INK_FAINT, " (and %" PRIu64 " more like it)", gap->repeats);
    wk_end_line(page);
    if (gap->command) {
        wk_line(page, WK_INK_FAINT, "      %s", gap->command);
        return;
    }
    for (const char *line = gap->scenario; line && *line;) {
        const size_t length = strcspn(line, "\n");
        if (length)
            wk_line(page, WK_INK_FAINT, "      %.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

static void write_gaps(const struct wk_page *page, const struct wk_item *item)
{
    if (!item->gaps.count)
        return;
    wk_end_line(page);
    wk_line(page, WK_INK_BOLD, "Gaps in: %s", item->title);
    uint64_t seen = 0;
    WK_EACH (gap, &item->gaps) {
        if (wk_page_has_room(page, &seen))
            write_gap(page, gap);
    }
    wk_page_mention_rest(page, seen, "gaps");
}

static void write_result(const struct wk_page *page, const wk_checklist *checklist,
                         const struct wk_arch *against)
{
    size_t gaps = 0;
    size_t left_out = 0;
    wk_end_line(page);
    WK_EACH (item, checklist) {
        gaps += item->gaps.count;
        left_out += item->lacks_toolchain;
        if (item->lacks_toolchain)
            wk_line(page, WK_INK_WARNING, "Not checked, for want of a toolchain: %s", item->title);
    }
    const enum wk_ink ink = left_out ? WK_INK_WARNING : WK_INK_GOOD;
    const char *passed = left_out ? "The items that were checked have no gap." : "No gaps.";
    const bool was_interrupted = checklist->items[checklist->count - 1].was_interrupted;
    if (was_interrupted)
        wk_line(page, gaps ? WK_INK_BAD : WK_INK_WARNING,
                "Incomplete: interrupted, with %zu gap%s so far.", gaps, wk_plural(gaps));
    else if (gaps)
        wk_line(page, WK_INK_BAD, "%zu gap%s.", gaps, wk_plural(gaps));
    else if (wk_checklist_status(checklist) != WK_STATUS_OK)
        wk_line(page, WK_INK_WARNING, "Incomplete: an item had nothing to check.");
    else if (against)
        wk_line(page, ink, "%s Faults that %s has too are not counted: `run` lists those.", passed,
                against->target.name);
    else
        wk_line(page, ink, "%s", passed);
}

char *wk_port_text(const struct wk_port *port, const wk_checklist *checklist,
                   const struct wk_style *style)
{
    char *text = NULL;
    size_t size;
    const struct wk_page page = {open_memstream(&text, &size), style};
    if (!page.out)
        abort();
    wk_line(&page, WK_INK_BOLD, "Port %s, walker %s", port->arch->target.name,
            port->check->configs.items[0].name);
    WK_EACH (item, checklist)
        write_item(&page, item);
    WK_EACH (item, checklist)
        write_gaps(&page, item);
    write_result(&page, checklist, port->against);
    fclose(page.out);
    return text;
}

static json_t *item_to_json(const struct wk_item *item)
{
    json_t *notes = json_array();
    WK_EACH (note, &item->notes)
        json_array_append_new(notes, wk_json_text(*note));
    json_t *gaps = json_array();
    WK_EACH (gap, &item->gaps)
        json_array_append_new(gaps, json_pack("{so sI so so}", "text", wk_json_text(gap->text),
                                              "repeats", (json_int_t)gap->repeats, "command",
                                              wk_json_text(gap->command), "scenario",
                                              wk_json_text(gap->scenario)));
    return json_pack("{so ss sI ss sI sb so so}", "title", wk_json_text(item->title), "status",
                     state_of(item), "checked", (json_int_t)item->checked, "unit", item->unit,
                     "partly-judged", (json_int_t)item->partly_judged, "interrupted",
                     item->was_interrupted, "notes", notes, "gaps", gaps);
}

char *wk_port_json(const struct wk_port *port, const wk_checklist *checklist)
{
    json_t *items = json_array();
    WK_EACH (item, checklist)
        json_array_append_new(items, item_to_json(item));
    json_t *json =
        json_pack("{si ss ss? so so}", "format", FORMAT_VERSION, "arch", port->arch->target.name,
                  "against", port->against ? port->against->target.name : NULL, "walker",
                  wk_json_text(port->check->configs.items[0].name), "items", items);
    char *dumped = json_dumps(json, JSON_INDENT(2));
    char *text = wk_format("%s\n", dumped);
    free(dumped);
    json_decref(json);
    return text;
}
