#include "runtime/code_table.h"

enum {
    ROW_WORDS = 6,
    WINDOW_WORDS = 3
};

void wk_code_entry_begin(struct wk_code_table *table, struct wk_builder *b)
{
    if (table->rows.count == 0)
        WK_APPEND(&table->rows, 0); /* room for the count */
    table->start = wk_here(b);
    table->prologue = 0;
    table->windows.count = 0;
}

void wk_code_entry_prologue(struct wk_code_table *table, struct wk_builder *b)
{
    table->prologue = wk_here(b);
}

void wk_code_entry_end(struct wk_code_table *table, struct wk_builder *b, uint64_t kind)
{
    wk_window_close(table, b);
    const size_t words = table->windows.count;
    const uint64_t row[ROW_WORDS] = {
        table->start,
        wk_here(b),
        kind,
        table->prologue ? table->prologue : wk_here(b),
        words ? wk_add_table(b, NULL, table->windows.items, words) : 0,
        words / WINDOW_WORDS,
    };
    for (size_t i = 0; i < ROW_WORDS; i++)
        WK_APPEND(&table->rows, row[i]);
}

void wk_window_open(struct wk_code_table *table, struct wk_builder *b, uint64_t where)
{
    if (table->in_window && table->where == where)
        return;
    wk_window_close(table, b);
    table->in_window = true;
    table->window_start = wk_here(b);
    table->where = where;
}

void wk_window_close(struct wk_code_table *table, struct wk_builder *b)
{
    if (table->in_window && table->window_start < wk_here(b)) {
        const uint64_t window[WINDOW_WORDS] = {table->window_start, wk_here(b), table->where};
        for (size_t i = 0; i < WINDOW_WORDS; i++)
            WK_APPEND(&table->windows, window[i]);
    }
    table->in_window = false;
}

uint64_t wk_code_table_finish(struct wk_code_table *table, struct wk_builder *b)
{
    table->rows.items[0] = table->rows.count / ROW_WORDS;
    const uint64_t address = wk_add_table(b, "code_table", table->rows.items, table->rows.count);
    free(table->rows.items);
    free(table->windows.items);
    *table = (struct wk_code_table){0};
    return address;
}
