/* The walker-by-architecture table and the guard's, in 80 columns for ten architectures. */
#include "base/names.h"
#include "report/grid.h"
#include "report/page.h"
#include "result/run.h"

#include <inttypes.h>

#define SCREEN_COLUMNS 80

enum measure {
    EXACT,
    DECLINED,
    FAULTY,
    PARTLY_JUDGED,
    GUARD, /* plus an outcome */
};

struct table_entry {
    char text[24];
    enum wk_ink ink;
};

struct table_row {
    char *label;
    struct table_entry *entries; /* NULL in a heading, which names the architectures */
    bool spaced;
};

struct text_table {
    const struct wk_grid *grid;
    WK_ARRAY(struct table_row) rows;
};

static struct table_entry share(uint64_t part, uint64_t whole, enum wk_ink ink)
{
    struct table_entry entry = {.ink = part ? ink : WK_INK_FAINT};
    snprintf(entry.text, sizeof entry.text, "%s", wk_percent(part, whole).text);
    return entry;
}

static struct table_entry entry_of(const struct wk_cell *cell, uint32_t measure)
{
    if (!cell->runs && cell->not_applicable && measure == EXACT)
        return (struct table_entry){"n/a", WK_INK_FAINT};
    if (!cell->checked)
        return (struct table_entry){"-", WK_INK_FAINT};
    if (measure == EXACT && cell->partly_judged) {
        struct table_entry entry = {.ink = WK_INK_WARNING};
        snprintf(entry.text, sizeof entry.text, "%s*", wk_percent(cell->exact, cell->checked).text);
        return entry;
    }
    if (measure == PARTLY_JUDGED)
        return share(cell->partly_judged, cell->checked, WK_INK_WARNING);
    if (measure == EXACT)
        return share(cell->exact, cell->checked,
                     cell->exact == cell->checked ? WK_INK_GOOD : WK_INK_PLAIN);
    if (measure == DECLINED)
        return share(cell->declined, cell->checked, WK_INK_WARNING);
    if (measure == FAULTY)
        return share(cell->faulty, cell->checked, WK_INK_BAD);
    const uint64_t count = cell->guard[measure - GUARD];
    const bool wrong = measure - GUARD >= WK_GUARD_FALSE_POSITIVE;
    struct table_entry entry = {.ink = !count  ? WK_INK_FAINT
                                       : wrong ? WK_INK_WARNING
                                               : WK_INK_PLAIN};
    snprintf(entry.text, sizeof entry.text, "%" PRIu64, count);
    return entry;
}

static void add_row(struct text_table *table, char *label, size_t walker, uint32_t measure)
{
    const struct wk_grid *grid = table->grid;
    struct table_entry *entries = wk_zalloc(grid->archs.count, sizeof *entries);
    for (size_t arch = 0; arch < grid->archs.count; arch++)
        entries[arch] = entry_of(wk_grid_cell(grid, walker, arch), measure);
    WK_APPEND(&table->rows, (struct table_row){label, entries, false});
}

static void add_shares(struct text_table *table, bool only_survival)
{
    const struct wk_grid *grid = table->grid;
    WK_APPEND(&table->rows,
              (struct table_row){wk_strdup(only_survival ? "% survived" : "% exact"), NULL, false});
    for (size_t walker = 0; walker < grid->walkers.count; walker++) {
        const struct wk_cell all = wk_grid_row(grid, walker);
        add_row(table, wk_strdup(grid->walkers.items[walker]), walker, EXACT);
        if (all.declined)
            add_row(table, wk_strdup("  % declined"), walker, DECLINED);
        if (all.faulty)
            add_row(table, wk_strdup("  % faulty"), walker, FAULTY);
        if (all.partly_judged)
            add_row(table, wk_strdup("* % partly-judged"), walker, PARTLY_JUDGED);
    }
}

static void add_guard(struct text_table *table, size_t walker)
{
    char *heading = wk_format("%s guard", table->grid->walkers.items[walker]);
    WK_APPEND(&table->rows, (struct table_row){heading, NULL, true});
    for (uint32_t outcome = 0; outcome < WK_GUARD_OUTCOME_COUNT; outcome++)
        add_row(table, wk_strdup(wk_guard_outcome_names[outcome]), walker, GUARD + outcome);
}

static const char *text_at(const struct text_table *table, const struct table_row *row, size_t arch)
{
    return row->entries ? row->entries[arch].text : table->grid->archs.items[arch];
}

static void print_table(const struct wk_page *page, const struct text_table *table)
{
    const size_t archs = table->grid->archs.count;
    int *widths = wk_zalloc(archs, sizeof *widths);
    int label_width = 0;
    WK_EACH (row, &table->rows) {
        label_width = WK_MAX(label_width, wk_columns(row->label));
        for (size_t arch = 0; arch < archs; arch++)
            widths[arch] = WK_MAX(widths[arch], wk_columns(text_at(table, row, arch)));
    }
    int roomy = label_width;
    for (size_t arch = 0; arch < archs; arch++)
        roomy += widths[arch] + 2;
    const int gap = roomy <= SCREEN_COLUMNS ? 2 : 1;

    WK_EACH (row, &table->rows) {
        if (row->spaced)
            wk_end_line(page);
        wk_say(page, row->entries ? WK_INK_PLAIN : WK_INK_BOLD, "%s%*s", row->label,
               label_width - wk_columns(row->label), "");
        for (size_t arch = 0; arch < archs; arch++)
            wk_say(page, row->entries ? row->entries[arch].ink : WK_INK_BOLD, "%*s",
                   widths[arch] + gap, text_at(table, row, arch));
        wk_end_line(page);
    }
    free(widths);
}

void wk_page_tables(const struct wk_page *page, const struct wk_report *report)
{
    if (!report->runs.count)
        return;
    struct wk_grid *grid = wk_grid_create(report);
    struct text_table table = {.grid = grid};
    bool only_survival = false;
    bool has_planted = false;
    WK_EACH (run, &report->runs) {
        only_survival |= wk_run_has_note(*run, WK_NOTE_SURVIVAL);
        for (size_t i = 0; i < (*run)->finding_count; i++)
            has_planted |= (*run)->findings[i]->expected && !(*run)->findings[i]->baselined;
    }
    add_shares(&table, only_survival);
    for (size_t walker = 0; walker < grid->walkers.count; walker++)
        if (wk_grid_row(grid, walker).has_guard)
            add_guard(&table, walker);
    print_table(page, &table);
    if (has_planted)
        wk_line(page, WK_INK_FAINT,
                "Shares are of walks. Scenarios plant faults, and those that they expect pass.");
    WK_EACH (row, &table.rows) {
        free(row->label);
        free(row->entries);
    }
    free(table.rows.items);
    wk_grid_destroy(grid);
}
