/* A set of entries. */
#include "report/baseline.h"

#include "arch/arch.h"
#include "result/findings.h"
#include "result/text.h"

#include <search.h>
#include <strings.h>

struct wk_baseline *wk_baseline_create(void)
{
    return WK_NEW(struct wk_baseline);
}

static void keep_entry(void *entry)
{
    (void)entry;
}

static void destroy_entry(struct wk_baseline_entry *entry)
{
    for (size_t i = 0; i < WK_BASELINE_COLUMNS; i++)
        free(entry->columns[i]);
    free(entry->claimants.items);
    free(entry);
}

void wk_baseline_destroy(struct wk_baseline *baseline)
{
    if (!baseline)
        return;
    tdestroy(baseline->index, keep_entry);
    WK_EACH (entry, &baseline->entries)
        destroy_entry(*entry);
    free(baseline->entries.items);
    free(baseline);
}

static char *as_column(const char *text)
{
    if (!text)
        return NULL;
    char *printable = wk_printable(text);
    char *column = wk_resize(NULL, strlen(printable) + 1, 4);
    char *end = column;
    for (const char *at = printable; *at; at++)
        end = *at == '"' ? stpcpy(end, "\\x22") : mempcpy(end, at, 1);
    *end = 0;
    free(printable);
    return column;
}

/* Cortex-M's code is Thumb's, and so are its entries. Whether a real program counts as arm or as
 * thumb can change with the link. */
static const char *arch_column(const char *name, bool is_scenario)
{
    const struct wk_arch *arch = name ? wk_arch_named(name) : NULL;
    if (arch && arch->runs_firmware)
        return is_scenario ? "thumb" : "arm";
    return arch && !is_scenario ? wk_arch_in_mode(arch, 0)->target.name : name;
}

static struct wk_baseline_entry *entry_of(const struct wk_baseline_key *key)
{
    const char *const *columns = key->columns;
    struct wk_baseline_entry *entry = WK_NEW(struct wk_baseline_entry);
    entry->version = key->version;
    entry->functions = 1;
    for (size_t i = 0; i < WK_BASELINE_COLUMNS; i++)
        entry->columns[i] =
            as_column(i == WK_BASELINE_ARCH ? arch_column(columns[i], columns[WK_BASELINE_SCENARIO])
                                            : columns[i]);
    return entry;
}

/* Letter case matters only in a symbol. Entries that differ only in their file are siblings. */
static int compare_entries(const void *a, const void *b)
{
    int order = WK_ORDER(((const struct wk_baseline_entry *)a)->version,
                         ((const struct wk_baseline_entry *)b)->version);
    for (size_t i = 0; !order && i < WK_BASELINE_COLUMNS; i++) {
        if (i == WK_BASELINE_FILE || i == WK_BASELINE_ORIGIN)
            continue;
        const char *left = ((const struct wk_baseline_entry *)a)->columns[i];
        const char *right = ((const struct wk_baseline_entry *)b)->columns[i];
        order =
            (i == WK_BASELINE_FUNCTION ? strcmp : strcasecmp)(left ? left : "", right ? right : "");
    }
    return order;
}

struct wk_baseline_entry *wk_baseline_find_in_any_file(const struct wk_baseline *baseline,
                                                       const struct wk_baseline_key *key)
{
    struct wk_baseline_entry *wanted = entry_of(key);
    struct wk_baseline_entry **found = tfind(wanted, &baseline->index, compare_entries);
    destroy_entry(wanted);
    return found ? *found : NULL;
}

struct wk_baseline_entry *wk_baseline_find(const struct wk_baseline *baseline,
                                           const struct wk_baseline_key *key)
{
    char *file = as_column(key->columns[WK_BASELINE_FILE]);
    struct wk_baseline_entry *entry = wk_baseline_find_in_any_file(baseline, key);
    while (entry && wk_compare_texts(entry->columns[WK_BASELINE_FILE], file) != 0)
        entry = entry->sibling;
    free(file);
    return entry;
}

struct wk_baseline_entry *wk_baseline_add(struct wk_baseline *baseline,
                                          const struct wk_baseline_key *key)
{
    struct wk_baseline_entry *entry = wk_baseline_find(baseline, key);
    if (entry)
        return entry;
    entry = entry_of(key);
    struct wk_baseline_entry **first = tsearch(entry, &baseline->index, compare_entries);
    if (!first)
        abort();
    if (*first != entry) {
        entry->sibling = (*first)->sibling;
        (*first)->sibling = entry;
    }
    return WK_APPEND(&baseline->entries, entry);
}
